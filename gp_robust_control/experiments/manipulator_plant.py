"""The backstepping paper's one-link manipulator with motor dynamics, and one run of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gp_robust_control.arrays import Array
from gp_robust_control.backstepping import (
    EventTriggeredController,
    Law,
    Measure,
    Step,
    StrictFeedback,
)
from gp_robust_control.gp import ExactGP, SquaredExponential

PERIOD = 1e-3
DURATION = 10.0
GAINS = (5.0, 5.0, 5.0)
INPUT_GAIN = 20.0
START_DEVIATION = 10.0
MEASUREMENT_NOISE = 1e-4
OFFLINE_POINTS = 400
OFFLINE_DURATION = 1.0
KNOWN = StrictFeedback(f=[lambda w: 0.0] * 3, g=[lambda w: 1.0] * 2 + [lambda w: INPUT_GAIN])
LOG_HYPERPARAMETERS = (((5,), -15, -10), ((-1, 3), 5, -6), ((5, 1, 2), 7, -6))
"""For each hᵢ, the logarithms of the lengths, the signal's deviation and the noise's."""

Method = Literal["event", "refit", "offline", "none", "exact"]
Policy = Callable[[Sequence[float], float, float], float]


@dataclass(frozen=True)
class Trace:
    """One run: states (T, 3), ‖e‖ (T,), and for event-triggered runs ‖σ‖ (T,) and events' rows."""

    states: Array
    errors: Array
    deviations: Array
    events: NDArray[np.intp]

    @property
    def times(self) -> Array:
        """Of each row, s."""
        return PERIOD * np.arange(len(self.errors), dtype=float)


def unknown(x: Sequence[float]) -> tuple[float, float, float]:
    """h₁, h₂ and h₃: gravity and friction on the link, and the motor's own dynamics."""
    return 0.0, -10 * math.sin(x[0]) - x[1], -200 * x[1] - 10 * x[2]


def priors() -> list[ExactGP]:
    """The paper's three GPs, without data."""
    return [
        ExactGP(SquaredExponential(math.exp(signal), np.exp(lengths)), math.exp(noise))
        for lengths, signal, noise in LOG_HYPERPARAMETERS
    ]


def simulate(
    method: Method, seed: int, start: int, eta: float = 1.0, duration: float = DURATION
) -> Trace:
    """Track sin 2πt from random start number `start`, which is the same for every method."""
    generator = np.random.default_rng([seed, start])
    x, elsewhere = generator.normal(0, START_DEVIATION, (2, 3)).tolist()

    def measure(x: Sequence[float]) -> Sequence[float]:
        return (unknown(x) + generator.normal(0, MEASUREMENT_NOISE, 3)).tolist()

    if method in ("none", "exact"):
        return _with_fixed_model(unknown if method == "exact" else _nothing, x, duration)
    models = priors()
    if method == "offline":
        visited = _with_fixed_model(_nothing, elsewhere, OFFLINE_DURATION).states
        X = generator.choice(visited, OFFLINE_POINTS, replace=False)
        Y = np.array([measure(row) for row in X])
        for i, model in enumerate(models):
            model.add(X[:, : i + 1], Y[:, i])
        return _with_fixed_model(
            lambda x: [model.mean(x[: i + 1]).item() for i, model in enumerate(models)], x, duration
        )

    law = Law(KNOWN, GAINS, PERIOD)
    controller = EventTriggeredController(law, models, eta=eta, refit=method == "refit")
    steps: list[Step] = []

    def policy(x: Sequence[float], target: float, rate: float) -> float:
        steps.append(controller.step(x, target, rate, measure))
        return steps[-1].u

    states, errors = _integrate(law, policy, x, duration)
    deviations = np.array([step.deviation for step in steps])
    return Trace(states, errors, deviations, np.flatnonzero([step.event for step in steps]))


def _nothing(x: Sequence[float]) -> Sequence[float]:
    return 0.0, 0.0, 0.0


def _with_fixed_model(h: Measure, x: Sequence[float], duration: float) -> Trace:
    law = Law(KNOWN, GAINS, PERIOD)
    run = _integrate(law, lambda x, target, rate: law.step(x, target, rate, h(x)), x, duration)
    return Trace(*run, np.empty(0), np.empty(0, dtype=np.intp))


def _integrate(
    law: Law, policy: Policy, x: Sequence[float], duration: float
) -> tuple[Array, Array]:
    """States and ‖e‖. The paper's control is continuous, so plant and law take one Euler step
    together: holding the input over a finer plant step would add an error that it does not have.
    """
    states, errors = [], []
    for step in range(round(duration / PERIOD)):
        phase = math.tau * step * PERIOD
        u = policy(x, math.sin(phase), math.tau * math.cos(phase))
        states.append(x)
        errors.append(math.hypot(*law.errors))
        drive = (x[1], x[2], INPUT_GAIN * u)
        x = [value + PERIOD * (a + h) for value, a, h in zip(x, drive, unknown(x), strict=True)]
    return np.array(states), np.array(errors)
