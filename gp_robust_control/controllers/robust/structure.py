"""Choosing the form of an axis's model: its delay, input history, filter and disturbance memory.

Each function takes `moments`, the sum of r rᵀ over the data's rows r = [z, innovations, 1].
"""

import itertools
import math
from functools import cache

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import (
    FILTERS,
    INPUT,
    MAIN,
    MAX_HISTORY,
    VELOCITY,
    WIDTH,
    Axis,
    Regressors,
)

MARGIN = 3
"""Past inputs kept beyond the longest plausible delay."""
_EVIDENCE = 5.0
"""The gain in log likelihood that a change of filter or memory must bring."""
_CALM = 0.5
"""Favours slow filters. Exciting all axes at once shakes each more than flying will."""


@cache
def _columns(channel: Regressors) -> Array:
    """[1, features, target] of one GP, as rows over r."""
    rows = np.zeros((len(channel.features) + 2, WIDTH + 4))
    rows[0, -1] = rows[-1, WIDTH + 1 + channel.innovation] = 1.0
    rows[1:, : WIDTH + 1] = np.vstack([channel.features, -channel.known])
    return rows


def channel_moments(channel: Regressors, moments: Array) -> Array:
    """The moments of [1, features, target] of one GP."""
    return _columns(channel) @ moments @ _columns(channel).T


def scan_delay(axis: Axis, moments: Array, latest: float) -> tuple[float, int]:
    """Find the one past input, no older than `latest`, that best explains the innovation.

    Returns that lag in samples, and the history that covers every lag the data cannot rule out.
    """
    channel = axis.channels(MAX_HISTORY)[-1]
    noise = _fit(channel, moments)[1] / moments[-1, -1]
    moments, first = channel_moments(channel, moments), 1 + len(channel.features) - channel.taps
    ridge = np.diag(np.r_[0.0, channel.prior[: first - 1] ** -2]) * noise
    explained = np.linalg.solve(moments[:first, :first] + ridge, moments[:first, first:])
    rest = moments[first:, first:] - moments[first:, :first] @ explained
    slopes = np.maximum(rest[:-1, -1], 0.0) / np.maximum(np.diag(rest)[:-1], 1e-18)
    misfit = rest[-1, -1] - slopes * rest[:-1, -1]
    misfit[math.ceil(latest) + 1 :] = 2 * rest[-1, -1]
    best = int(np.argmin(misfit))

    # A likelihood-ratio test at about 4σ, with only every fourth residual taken as independent.
    plausible = misfit <= misfit[best] * (1 + 64 / moments[0, 0]) + 1e-18
    longest = best + int(np.argmin(np.append(plausible[best:], False))) - 1
    lag = float(best)
    if 0 < best < min(latest, channel.taps - 1):
        before, at, after = misfit[best - 1 : best + 2]
        lag += (before - after) / max(2 * (before - 2 * at + after), 1e-300)
    return lag, longest + MARGIN + (axis.kind != "tilt")


def step_response(axis: Axis, moments: Array) -> Array:
    """The tilt, or else the velocity, over 0.6 s after a unit step, with the longest history."""
    channel = axis.channels(MAX_HISTORY)[-1]
    innovation = channel.known + _fit(channel, moments)[0] @ channel.features
    output = axis.velocity
    if axis.kind == "tilt":
        innovation[VELOCITY] = 0.0  # the attitude loop alone
        output = axis.predicted[1] + innovation
    step = axis.F + np.outer(axis.L[:, channel.innovation], innovation)
    z, response = np.eye(WIDTH + 1)[INPUT], [0.0]
    for _ in range(48):
        response.append(output @ z)
        z[:WIDTH] = step @ z
    return np.array(response)


def dead_time(response: Array) -> float:
    """In samples: the delay of the first-order lag that fits a step response at two points.

    Unlike the scan's lag it does not depend on how a model shares the lag among its poles.
    """
    rise = np.maximum.accumulate(response)
    early, late = np.interp(rise[-1] * np.array([0.283, 0.632]), rise, np.arange(len(rise)))
    return max(float(early - (late - early) / 2), 0.0)


def likeliest_noise(
    axis: Axis, history: int, current: tuple[int, float], moments: Array
) -> tuple[int, float]:
    """The filter and the disturbance memory that predict best, given each filter's `moments`.

    It is `current` unless another pair is clearly better.
    """
    filters = [MAIN] if axis.kind == "yaw" else range(len(FILTERS))
    pairs = list(itertools.product(filters, axis.tuning.memories))
    channels = [axis.with_filter(index).channels(history, memory)[0] for index, memory in pairs]
    each = zip(channels, pairs, strict=True)
    stacked = np.array([channel_moments(channel, moments[index]) for channel, (index, _) in each])
    squares = _ridge(stacked, np.array([channel.prior for channel in channels]))[1]
    speeds = np.array([FILTERS[index] for index, _ in pairs])
    misfits = moments[0, -1, -1] / 2 * np.log(squares * speeds**_CALM)
    return pairs[int(np.argmin(misfits - [_EVIDENCE * (pair == current) for pair in pairs]))]


def _fit(channel: Regressors, moments: Array) -> tuple[Array, float]:
    """Ridge regression under the channel's prior: slopes, and the residual sum of squares."""
    slopes, squares = _ridge(channel_moments(channel, moments)[None], channel.prior[None])
    return slopes[0], float(squares[0])


def _ridge(moments: Array, priors: Array) -> tuple[Array, Array]:
    """The same for a stack of `channel_moments` (k, d + 2, d + 2), with their priors (k, d)."""
    slopes, squares = np.arange(1, moments.shape[1] - 1), moments[:, -1, -1]
    weights = -np.ones((*moments.shape[:2], 1))  # the last one stays, and is the target's
    for _ in range(2):
        damped = moments[:, :-1, :-1].copy()
        noise = np.maximum(squares / moments[:, 0, 0], 1e-14)
        damped[:, slopes, slopes] += noise[:, None] / priors**2
        weights[:, :-1] = np.linalg.solve(damped, moments[:, :-1, -1:])
        squares = np.maximum((weights * (moments @ weights)).sum(axis=(1, 2)), 1e-20)
    return weights[:, slopes, 0], squares
