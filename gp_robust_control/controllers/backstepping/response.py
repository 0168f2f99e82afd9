"""The part that backstepping takes as known, f, g and the delay, estimated in flight."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import Kind
from gp_robust_control.flight.signals import PERIOD, TYPICAL_DRAG

LAGS = 18
"""Delays of 0 to LAGS - 1 periods are told apart."""
WINDOW = 32
_STRIDE = 8
BATCH = 32
SPAN = WINDOW + LAGS - 1 + BATCH - _STRIDE
"""Samples that one update reads."""

_MEMORY = 400
"""Rows, a tenth of a second each, over which informative data fades."""
_DETREND = 0.12
"""How much of the running mean each row replaces."""
_CORRELATION = 3.0
"""Rows that count as one, since their windows overlap."""
LEARNED = 0.15
"""The doubt below which a response counts as learned."""
UNKNOWN = 0.4
"""The doubt about an attitude loop of which next to nothing is known."""
_CHANGED = 0.1
"""A learned response that misses this share of a batch loses half of its data."""
_CROSSOVER = 4j
"""Where the feedback needs the model most, rad/s."""
_DELAYS = PERIOD * np.arange(LAGS)
_DELAY_MISFIT = ((_DELAYS - 0.075) / 0.045) ** 2


def _smoothing() -> Array:
    bump = np.pad(np.hanning(WINDOW) ** 2, 1)
    bump /= bump.sum()
    slope = (bump[:-2] - bump[2:]) / (2 * PERIOD)
    return np.array([bump[1:-1], slope, np.diff(bump, 2) / PERIOD**2])


SMOOTH = _smoothing()
"""(3, WINDOW): weights that give a signal's value, rate and acceleration at the window's middle.

Smoothing both sides of a linear equation alike keeps it exact, and removes the noise that would
bias a fit on differences.
"""


def _placed(weights: Array, lag: int) -> Array:
    """(rows, SPAN): `weights` at each row of a batch, `lag` periods earlier."""
    starts = range(LAGS - 1 - lag, SPAN - WINDOW - lag + 1, _STRIDE)
    return np.array([np.pad(weights, (start, SPAN - WINDOW - start)) for start in starts])


_OF_OUTPUT = np.stack([_placed(weights, 0) for weights in SMOOTH], axis=1)
_OF_INPUT = np.stack([_placed(SMOOTH[0], lag) for lag in range(LAGS)], axis=1)
COLUMNS = 3 + LAGS


@dataclass(frozen=True, kw_only=True)
class _Prior:
    """y's derivative number `orders[0]` is θ₀ u(t − delay), less θᵢ times its `orders[i]`-th."""

    orders: tuple[int, ...]
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    least: tuple[float, ...]
    most: tuple[float, ...]
    noise: float


_PRIORS: dict[Kind, _Prior] = {
    "tilt": _Prior(
        orders=(0, 1, 2),
        mean=(1.0, 0.13, 0.007),
        deviation=(0.25, 0.08, 0.01),
        least=(0.3, 0.03, 1e-3),
        most=(2.2, 0.8, 0.08),
        noise=2e-3,
    ),
    "thrust": _Prior(
        orders=(2, 1),
        mean=(1.0, TYPICAL_DRAG),
        deviation=(0.15, 0.4),
        least=(0.5, 0.0),
        most=(2.0, 3.0),
        noise=0.1,
    ),
    "climb": _Prior(
        orders=(2, 1),
        mean=(3.5, 3.9),
        deviation=(1.5, 1.5),
        least=(0.7, 0.5),
        most=(12.0, 14.0),
        noise=0.1,
    ),
}


class InputResponse(NamedTuple):
    """How an axis answers an input u that was sent `lag` periods before.

    Tilt: y + damping y′ + inertia y″ = gain u. Height: y″ + damping y′ = gain u.
    `doubt` is the relative standard deviation of that answer near the loop's crossover.
    """

    lag: int
    doubt: float
    gain: float
    damping: float
    inertia: float = 0.0


class Identifier:
    """Bayesian linear regression of one axis's `InputResponse`, for every delay at once.

    It keeps only `moments` (COLUMNS, COLUMNS), the fading sum of r rᵀ over `count` smoothed rows
    r = [y, y′, y″, u at each lag]. `response` is the most probable one.
    """

    def __init__(self, kind: Kind) -> None:
        self._prior = prior = _PRIORS[kind]
        self._trend: Array | None = None
        columns = np.array([[3 + lag, *prior.orders[1:], prior.orders[0]] for lag in range(LAGS)])
        self._entries = COLUMNS * columns[:, :, None] + columns[:, None, :]
        # Columns are scaled so that the weights' prior is N(0, I), and the target is taken less
        # the prior mean's prediction.
        signs = np.r_[1.0, -np.ones(len(prior.orders) - 1)]
        self._whiten = np.diag(np.r_[signs * prior.deviation, 1.0])
        self._whiten[:-1, -1] = -signs * prior.mean
        self._powers = _CROSSOVER ** np.array(prior.orders)
        self._columns, self._signs = columns, signs
        self.restore(np.zeros((COLUMNS, COLUMNS)), 0.0)

    def restore(self, moments: Array, count: float) -> None:
        """Start from saved statistics. The vehicle may have changed since, so the doubt stays
        high until new motion agrees with them.
        """
        self.moments, self.count = moments, count
        self._unconfirmed = UNKNOWN if count else 0.0
        self._solve()

    def interrupt(self) -> None:
        """The next batch does not continue the last one."""
        self._trend = None

    def add(self, outputs: Array, inputs: Array) -> None:
        """Learn from the last BATCH of SPAN outputs, each with the input that came before it."""
        rows = np.concatenate([_OF_OUTPUT @ outputs, _OF_INPUT @ inputs], axis=1)
        # Trim, a mass error and the wind change slowly: a high-pass on all columns removes them.
        trend = rows.mean(axis=0) if self._trend is None else self._trend
        for row in rows:
            row -= trend
            trend = trend + _DETREND * row
        self._trend, keep = trend, 1 - len(rows) / _MEMORY
        terms = rows[:, self._columns[self.response.lag]] * self._equation
        miss, answer = np.square([terms.sum(axis=1), terms[:, 0]]).mean(axis=1).tolist()
        if self._learned:
            pose_variance = np.square(np.diff(outputs, 3)).mean() / 20
            noise = self._prior.noise**2 + pose_variance * self._amplification
            keep /= 1 + (max(miss - 6 * noise, 0.0) / (_CHANGED**2 * answer + noise)) ** 2
        self._unconfirmed *= 1 - 0.7 * keep
        self.moments = keep * self.moments + rows.T @ rows
        self.count = keep * self.count + len(rows)
        self._solve()

    def _solve(self) -> None:
        """Each delay's posterior and evidence, then the spread of their answers at crossover."""
        prior, size = self._prior, len(self._powers)
        M = self._whiten.T @ self.moments.take(self._entries) @ self._whiten
        values, vectors = np.linalg.eigh(M[:, :size, :size])
        values = np.maximum(values, 0.0)
        projected = (M[:, size:, :size] @ vectors)[:, 0]
        variance = prior.noise**2
        for _ in range(2):
            damped = values + _CORRELATION * variance
            misfit = np.maximum(M[:, size, size] - (projected**2 / damped).sum(axis=1), 0.0)
            variance = (misfit.min() + 2 * prior.noise**2) / (self.count + 2)
        weights = (vectors @ (projected / damped)[:, :, None])[:, :, 0]
        free = prior.mean + weights * prior.deviation
        theta = np.clip(free, prior.least, prior.most)
        clipped = (((theta - free) / prior.deviation)[:, None] @ vectors)[:, 0]
        misfit += (damped * clipped**2).sum(axis=1)
        misfit = misfit / (_CORRELATION * variance) + np.log(damped).sum(axis=1) + _DELAY_MISFIT
        lag = int(misfit.argmin())
        chances = np.exp(0.5 * (misfit[lag] - misfit))

        lagging = self._powers[0] + theta[:, 1:] @ self._powers[1:]
        answers = theta[:, 0] * np.exp(-_CROSSOVER * _DELAYS) / lagging
        between = chances @ np.abs(answers / answers[lag] - 1) ** 2 / chances.sum()
        change = np.append(1 / theta[lag, 0], -self._powers[1:] / lagging[lag]) * prior.deviation
        within = np.abs(change @ vectors[lag]) ** 2 @ (1 - values[lag] / damped[lag])
        doubt = math.sqrt(between + within)
        self._learned = doubt < LEARNED
        self._equation = np.append(self._signs * theta[lag], -1.0)
        of_outputs = self._equation[1:] @ SMOOTH[self._columns[0, 1:]]
        self._amplification = of_outputs @ of_outputs
        self.response = InputResponse(lag, max(doubt, self._unconfirmed), *theta[lag].tolist())
