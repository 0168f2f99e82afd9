"""Tuning our baseline on the lab fleet, and the PID on the clean one, where we compete with it."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.law import Gain, fixed_gain
from gp_robust_control.experiments.fleet import corners, vehicle
from gp_robust_control.experiments.lab_fleet import RANGES, STOCK_ESTIMATOR, lab_vehicle
from gp_robust_control.experiments.truth import Loop, Truth
from gp_robust_control.flight.estimation.axes import Axis, axes_of
from gp_robust_control.flight.signals import GRAVITY, ORDERS, PERIOD
from gp_robust_control.jobs.mission import EIGHT_DURATION, EIGHT_RATE
from gp_robust_control.settings import Config, updated

EXTRA_DELAY = 0.04
"""The baseline must also be safe with this much more delay than any vehicle of the fleet, s."""
ROUGH = {
    "motor_lag": RANGES["motor_lag"][1],
    "thrust_bend": RANGES["thrust_bend"][1],
    "estimator_rate": STOCK_ESTIMATOR,
}
"""And with the slowest motors, the steepest thrust curve and a stock Crazyflie's estimator."""
RINGING = {
    "motor_lag": 0.072,
    "attitude_frequency": 17.6,
    "attitude_damping": 1.62,
    "lag_compensation": 0.0,
}
"""And with a plain PD attitude loop round such motors, as RotorPy gives its Crazyflie."""
LEAST_DECAY, LEAST_ROUGH_DECAY = 0.2, 0.02
"""Safe means that every mode of every corner dies out at least this fast, 1/s. The `ROUGH` corners,
where eight flaws are all at their worst, need only be stable."""
LEAST_DAMPING = {"tilt": 0.03, "thrust": 0.12, "climb": 0.03, "yaw": 0.03}
"""And faster by this share of its frequency: a quick mode that rings drives the motors to their
limits. The height's mode lies among the tones of exploring, so it needs more."""
PUSH = {"tilt": 0.2, "thrust": 1.0, "climb": 0.3}
"""The input by which a fan or a payload pushes, once in the time of a figure eight."""
STABLE_SHARE = 0.9
_EIGHT = ((1.0, EIGHT_RATE), (0.5, 2 * EIGHT_RATE))
"""The amplitude (m) and frequency (rad/s) of the figure eight along x and along y."""
_CORNERS = {
    "tilt": ("attitude_frequency", "attitude_damping", "attitude_gain", "drag"),
    "thrust": ("mass_ratio", "drag"),
    "climb": ("mass_ratio", "drag", "climb_lag"),
    "yaw": ("yaw_lag",),
}
_PLACES = {"tilt": (0, 0, 1), "thrust": (2, 0, 2), "climb": (2, 1, 2), "yaw": (3, 0, 1)}
"""Each kind's axis, and the first index and the stride of the vehicles that have it."""


def _fleet(
    kind: str, draw: Callable[[int, int], Config], seed: int, count: int
) -> tuple[Axis, list[Config]]:
    index, first, stride = _PLACES[kind]
    configs = [draw(seed, first + stride * each) for each in range(count)]
    return axes_of(configs[0])[index], configs


def _eight_error(loop: Loop, feed_forward: Array) -> float:
    """The mean squared error on the figure eight, given the input for each derivative of it."""
    error = 0.0
    for size, w in _EIGHT:
        shift = np.exp(1j * w * PERIOD)
        forcing = loop.B * (feed_forward @ (1j * w) ** np.arange(ORDERS))
        forcing[-1] -= PERIOD * shift
        position = np.linalg.solve(shift * np.eye(len(loop.A)) - loop.A, forcing)[0]
        error += (size * abs(position - 1)) ** 2 / 2
    return error


def _margin(loop: Loop, decay: float, damping: float) -> float:
    """How much faster than that the worst mode dies out, 1/s."""
    poles = np.log(np.linalg.eigvals(loop.A) + 1e-12j) / PERIOD
    return float((-poles.real - damping * np.abs(poles.imag)).min() - decay)


def tune_baseline(kind: str, seed: int, count: int) -> tuple[float, ...]:
    """The gains with the least geometric-mean cost among those that are safe at every corner."""
    axis, configs = _fleet(kind, lab_vehicle, seed, count)
    fleet = [Truth(axis, config) for config in configs]
    clean = vehicle(seed, _PLACES[kind][1])
    names, ringing = _CORNERS[kind], updated(clean, simulator=RINGING)
    usual = corners(clean, *names, extra_delay=EXTRA_DELAY)
    usual += corners(ringing, "attitude_gain", "drag")
    rough = corners(updated(clean, simulator=ROUGH), *names, extra_delay=EXTRA_DELAY)
    worst = [Truth(axis, corner) for corner in usual + rough]
    least = [(LEAST_DECAY, LEAST_DAMPING[kind])] * len(usual) + [(LEAST_ROUGH_DECAY, 0.0)] * len(
        rough
    )
    start = np.array(getattr(configs[0].baseline, kind))
    free = np.flatnonzero(start)

    def weights(factors: Array) -> list[float]:
        scaled = start.copy()
        scaled[free] *= factors
        return list(scaled)

    def cost(gain: Gain, truth: Truth) -> float:
        loop = truth.loop(gain)
        if kind == "yaw":  # gusts do not turn the simulated vehicle, so its input is disturbed
            return loop.cost_under(loop.B[:, None])
        if loop.decay <= 0:
            return math.inf
        # A lasting push that sets in is an impulse of the state that it would settle at.
        settled = np.linalg.solve(np.eye(len(loop.A)) - loop.A, PUSH[kind] * loop.B)
        pushed = loop.covariance(settled.astype(float)[:, None])[0, 0] * PERIOD / EIGHT_DURATION
        tracking = _eight_error(loop, gain.feed_forward) if kind == "tilt" else 0.0
        return float(loop.cost + pushed + tracking)

    def objective(factors: Array) -> float:
        gains = [fixed_gain(axis, config, weights(factors)) for config in configs]
        return float(np.log(np.minimum(list(map(cost, gains, fleet)), 1e3)).mean())

    def margins(factors: Array) -> Array:
        gain = fixed_gain(axis, clean, weights(factors))
        each = zip(worst, least, strict=True)
        return np.array([_margin(truth.loop(gain), *limits) for truth, limits in each])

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
    axis, configs = _fleet(kind, vehicle, seed, count)
    fleet = [Truth(axis, config) for config in configs]
    unit = GRAVITY if kind == "tilt" else 1.0

    def squared_error(config: Config, loop: Loop, terms: Array) -> float:
        error = float(loop.covariance(loop.B_w)[0, 0])
        if kind != "tilt":
            return error
        # What the integrator has left of the wind's and the trim's offset, 15 s after take-off.
        true = config.simulator
        push = math.hypot(true.drag * math.hypot(*true.wind), GRAVITY * math.hypot(*true.trim[:2]))
        offset = push / (true.attitude_gain * terms[0]) * math.exp(-15 * terms[2] / terms[0])
        feed_forward = np.r_[terms[:2], 1.0, np.zeros(ORDERS - 3)] / unit
        return float(2 * error + offset**2 + _eight_error(loop, feed_forward))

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
