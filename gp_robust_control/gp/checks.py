"""Checks on the arrays that callers hand to a GP."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError


def as_inputs(X: ArrayLike, dimension: int) -> Array:
    """Finite rows (N, d). A single input (d,) becomes one row."""
    rows = np.atleast_2d(np.asarray(X, dtype=float))
    if rows.ndim != 2 or rows.shape[1] != dimension:
        raise InputError(f"GP inputs must have shape (N, {dimension}), not {np.shape(X)}")
    if not np.isfinite(rows).all():
        raise InputError("GP inputs contain NaN or infinity")
    return rows


def as_point(a: ArrayLike, dimension: int) -> Array:
    """One finite input (d,)."""
    rows = as_inputs(a, dimension)
    if len(rows) != 1:
        raise InputError(f"expected one GP input, got {len(rows)}")
    return rows[0]


def as_data(X: ArrayLike, y: ArrayLike, dimension: int) -> tuple[Array, Array]:
    """Finite inputs (N, d) and targets (N,)."""
    rows = as_inputs(X, dimension)
    targets = np.atleast_1d(np.asarray(y, dtype=float))
    if targets.shape != (len(rows),):
        raise InputError(f"GP targets must have shape ({len(rows)},), not {np.shape(y)}")
    if not np.isfinite(targets).all():
        raise InputError("GP targets contain NaN or infinity")
    return rows, targets


def as_noise(noise: float) -> float:
    """A positive, finite standard deviation."""
    if not 0.0 < noise < math.inf:
        raise InputError(f"GP noise must be a positive standard deviation, not {noise}")
    return float(noise)
