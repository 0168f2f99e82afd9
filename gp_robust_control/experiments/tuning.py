"""Tuning the fixed controllers on the fleet: our baseline, and the PID that we compete with."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.law import fixed_gain
from gp_robust_control.experiments.fleet import corners, vehicle
from gp_robust_control.experiments.truth import Loop, Truth
from gp_robust_control.flight.estimation.axes import Axis, axes_of
from gp_robust_control.flight.signals import GRAVITY, PERIOD
from gp_robust_control.jobs.mission import EIGHT_RATE
from gp_robust_control.settings import Config, updated

EXTRA_DELAY = 0.04
"""The baseline must also be safe with this much more delay than any vehicle of the fleet, s."""
SLOW_MOTORS = 0.08
"""And with motors as slow as a worn Crazyflie's, s."""
RINGING = {
    "motor_lag": 0.072,
    "attitude_frequency": 17.6,
    "attitude_damping": 1.62,
    "lag_compensation": 0.0,
}
"""And with a plain PD attitude loop round such motors, as RotorPy gives its Crazyflie."""
LEAST_DECAY = 0.2
"""Safe means that every mode of every corner dies out at least this fast, 1/s."""
STABLE_SHARE = 0.9
_CORNERS = {
    "tilt": ("attitude_frequency", "attitude_damping", "attitude_gain", "drag"),
    "thrust": ("mass_ratio", "drag"),
    "climb": ("mass_ratio", "drag", "climb_lag"),
    "yaw": ("yaw_lag",),
}
_PLACES = {"tilt": (0, 0, 1), "thrust": (2, 0, 2), "climb": (2, 1, 2), "yaw": (3, 0, 1)}
"""Each kind's axis, and the first index and the stride of the vehicles that have it."""


def _fleet(kind: str, seed: int, count: int) -> tuple[Axis, list[Config]]:
    index, first, stride = _PLACES[kind]
    configs = [vehicle(seed, first + stride * each) for each in range(count)]
    return axes_of(configs[0])[index], configs


def tune_baseline(kind: str, seed: int, count: int) -> tuple[float, ...]:
    """The gains with the least geometric-mean cost among those that are safe at every corner."""
    axis, configs = _fleet(kind, seed, count)
    fleet = [Truth(axis, config) for config in configs]
    slow = updated(configs[0], simulator={"motor_lag": SLOW_MOTORS})
    worst = [
        Truth(axis, corner)
        for config in (configs[0], slow)
        for corner in corners(config, *_CORNERS[kind], extra_delay=EXTRA_DELAY)
    ]
    worst += [
        Truth(axis, corner)
        for corner in corners(updated(configs[0], simulator=RINGING), "attitude_gain", "drag")
    ]
    start = np.array(getattr(configs[0].baseline, kind))
    free = np.flatnonzero(start)

    def weights(factors: Array) -> list[float]:
        scaled = start.copy()
        scaled[free] *= factors
        return list(scaled)

    def loops(factors: Array, truths: list[Truth]) -> list[Loop]:
        gain = fixed_gain(axis, configs[0], weights(factors))
        return [truth.loop(gain) for truth in truths]

    def objective(factors: Array) -> float:
        # Gusts do not turn the simulated vehicle, so yaw is judged by a disturbance of its input.
        costs = [
            loop.cost_under(loop.B[:, None]) if kind == "yaw" else loop.cost
            for loop in loops(factors, fleet)
        ]
        return float(np.log(np.minimum(costs, 1e3)).mean())

    def margins(factors: Array) -> Array:
        return np.array([loop.decay for loop in loops(factors, worst)]) - LEAST_DECAY

    found = minimize(
        objective,
        np.ones(len(free)),
        method="SLSQP",
        constraints={"type": "ineq", "fun": margins},
        options={"eps": 1e-5, "ftol": 1e-4, "maxiter": 40},
    )
    return _rounded(weights(found.x))


def _rounded(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(float(f"{value:.3g}") for value in values)


def tune_pid(kind: str, seed: int, count: int, start: Sequence[float]) -> tuple[float, ...]:
    """The gains with the least median figure-eight error among those that keep 90 % stable."""
    axis, configs = _fleet(kind, seed, count)
    fleet = [Truth(axis, config) for config in configs]
    unit = GRAVITY if kind == "tilt" else 1.0
    waves = ((1.0, EIGHT_RATE), (0.5, 2 * EIGHT_RATE)) if kind == "tilt" else ()

    def squared_error(config: Config, loop: Loop, terms: Array) -> float:
        error = loop.covariance(loop.B_w)[0, 0] * max(len(waves), 1)
        # What the integrator has left of the wind's and the trim's offset, 15 s after take-off.
        true = config.simulator
        push = math.hypot(true.drag * math.hypot(*true.wind), GRAVITY * math.hypot(*true.trim[:2]))
        if kind == "tilt":
            error += (
                push / (true.attitude_gain * terms[0]) * math.exp(-15 * terms[2] / terms[0])
            ) ** 2
        for size, w in waves:
            shift = np.exp(1j * w * PERIOD)
            forcing = loop.B * (terms[0] + 1j * w * terms[1] - w * w) / unit
            forcing[-1] -= PERIOD * shift
            position = np.linalg.solve(shift * np.eye(len(loop.A)) - loop.A, forcing)[0]
            error += (size * abs(position - 1)) ** 2 / 2
        return float(error)

    def objective(terms: Array) -> float:
        gain = fixed_gain(axis, configs[0], [*(terms / unit), 0.0, 0.0, 0.0])
        loops = [truth.loop(gain) for truth in fleet]
        decays = [loop.decay for loop in loops]
        if (decay := float(np.quantile(decays, 1 - STABLE_SHARE, method="lower"))) <= 0:
            return 100.0 - decay
        errors = [
            squared_error(config, loop, terms) if loop.decay > 0 else math.inf
            for config, loop in zip(configs, loops, strict=True)
        ]
        return math.log(np.median(errors))

    logs = np.log(start)
    for size in (0.6, 0.2):
        options = {"initial_simplex": logs + size * np.eye(4, 3, -1), "maxfev": 90, "xatol": 0.01}
        logs = minimize(
            lambda x: objective(np.exp(x)), logs, method="Nelder-Mead", options=options
        ).x
    return _rounded(np.exp(logs))


def tune_all(seed: int, count: int) -> dict[str, dict[str, tuple[float, ...]]]:
    """The config's `baseline` and `pid` sections, from `count` vehicles of each kind."""
    start = vehicle(seed, 0).pid.model_dump()
    return {
        "baseline": {kind: tune_baseline(kind, seed, count) for kind in tqdm(_PLACES, "baseline")},
        "pid": {kind: tune_pid(kind, seed, count, start[kind]) for kind in tqdm(start, "PID")},
    }
