"""Estimating the command delay."""

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.axes import MAX_HISTORY, Axis

MARGIN = 3
"""Past inputs kept beyond the longest plausible delay."""


def estimate_delay(axis: Axis, moments: Array) -> tuple[float, int, bool]:
    """Scan for the one past input that, with the state, best explains the innovation.

    `moments` is the sum of r rᵀ over rows r = [1, features, target] of the axis's last channel at
    `MAX_HISTORY`. Returns that lag in samples (motor lag counts in part), the history that covers
    every lag the data cannot rule out, and whether the vehicle moves the way it is told.
    """
    taps = axis.channels(MAX_HISTORY)[-1].taps
    first = len(moments) - 1 - taps
    explained = np.linalg.lstsq(moments[:first, :first], moments[:first, first:], rcond=1e-12)[0]
    rest = moments[first:, first:] - moments[first:, :first] @ explained
    slopes = rest[:-1, -1] / np.maximum(np.diag(rest)[:-1], 1e-18)
    misfit = rest[-1, -1] - slopes * rest[:-1, -1]
    best = int(np.argmin(misfit))

    # A likelihood-ratio test at about 4σ, with only every fourth residual taken as independent.
    plausible = misfit <= misfit[best] * (1 + 64 / moments[0, 0]) + 1e-18
    longest = best + int(np.argmin(np.append(plausible[best:], False))) - 1
    lag = float(best)
    if 0 < best < taps - 1:
        before, at, after = misfit[best - 1 : best + 2]
        lag += (before - after) / max(2 * (before - 2 * at + after), 1e-300)
    return lag, longest + MARGIN, bool(slopes[best] > 0)
