"""The backstepping law (6, 7), with command filters for the virtual controls' derivatives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from gp_robust_control.errors import InputError

Part = Callable[[Sequence[float]], float]
"""A function of wᵢ = (x₁, …, xᵢ)."""


@dataclass(frozen=True)
class StrictFeedback:
    """The known part of (1): xᵢ′ = fᵢ(wᵢ) + gᵢ(wᵢ) xᵢ₊₁ + hᵢ(wᵢ), where xₙ₊₁ is the input."""

    f: Sequence[Part]
    g: Sequence[Part]

    def __post_init__(self) -> None:
        if not 0 < len(self.f) == len(self.g):
            raise InputError(f"each state needs an f and a g, not {len(self.f)} and {len(self.g)}")


class CommandFilter:
    """A second-order low-pass filter that gives a signal's `value` and `rate`.

    It is exact for a signal held over each `period` (s). `frequency` is in rad/s.
    """

    def __init__(self, period: float, frequency: float, damping: float = 1.0) -> None:
        if not all(0 < value < math.inf for value in (period, frequency, damping)):
            raise InputError("a command filter's period, frequency and damping must be positive")
        A = np.array([[0.0, 1.0], [-(frequency**2), -2 * damping * frequency]])
        self._transition: list[float] = expm(A * period).ravel().tolist()
        self.value = self.rate = 0.0

    def advance(self, signal: float) -> None:
        """Follow `signal` for one period."""
        a, b, c, d = self._transition
        offset = self.value - signal
        self.value, self.rate = signal + a * offset + b * self.rate, c * offset + d * self.rate


class Law:
    """Equations (6, 7) with `gains` k₁ … kₙ (1/s), run once every `period` (s).

    Each virtual control αᵢ passes through a command filter, started on the signal. The
    compensation states of Farrell et al. (2009) take up the filters' lag, so that the compensated
    errors obey (8). After a step, `errors` holds e against the filtered commands and
    `compensated` the compensated errors.
    """

    def __init__(
        self,
        system: StrictFeedback,
        gains: Sequence[float],
        period: float,
        frequency: float = 200.0,
        damping: float = 1.0,
    ) -> None:
        self.order = len(system.f)
        if len(gains) != self.order or not all(0 < k < math.inf for k in gains):
            raise InputError(f"the law needs {self.order} positive gains, not {gains}")
        if not 0 < period * max(gains) < 1:
            raise InputError(f"the period must be between 0 and 1 / the largest gain, not {period}")
        self.gains = tuple(gains)
        self._system, self._period = system, period
        self._filters = [CommandFilter(period, frequency, damping) for _ in gains[1:]]
        self._lags = [0.0] * (self.order + 1)
        self._started = False
        self.errors = [0.0] * self.order
        self.compensated = [0.0] * self.order

    def error(self, x: Sequence[float], target: float) -> float:
        """‖e‖ at state x (n,) against the filtered commands; before the first step, |e₁|."""
        commands = [command.value for command in self._filters] if self._started else x[1:]
        return math.dist(x, [target, *commands])

    def step(self, x: Sequence[float], target: float, rate: float, h: Sequence[float]) -> float:
        """The input u at state x (n,), for x_d = `target`, x_d′ = `rate` and estimates h (n,)."""
        if not len(x) == len(h) == self.order or not math.isfinite(sum(x) + sum(h) + target + rate):
            raise InputError(f"the law needs a finite target and {self.order} finite states and h")
        lags, errors, compensated = self._lags, [], []
        coupling = alpha = 0.0
        for i, k in enumerate(self.gains):
            w = x[: i + 1]
            g = self._system.g[i](w)
            if g == 0:
                raise InputError(f"g{i + 1} is zero at {w}: the system has no control there")
            errors.append(x[i] - target)
            compensated.append(errors[i] - lags[i])
            alpha = (rate - k * errors[i] - coupling - self._system.f[i](w) - h[i]) / g
            if i < self.order - 1:
                command = self._filters[i]
                if not self._started:
                    command.value = alpha
                target, coupling = command.value, g * compensated[i]
                command.advance(alpha)
                rate = (command.value - target) / self._period
                lags[i] += self._period * (g * (target - alpha + lags[i + 1]) - k * lags[i])
        self.errors, self.compensated, self._started = errors, compensated, True
        return alpha
