"""Cholesky factors straight from LAPACK, whose SciPy wrappers cost more than small solves do."""

import numpy as np
from scipy.linalg import lapack

from ..arrays import Array


def cholesky(A: Array) -> Array:
    """The lower factor of the symmetric positive definite A (N, N), which is overwritten."""
    L, info = lapack.dpotrf(A.T, lower=1, overwrite_a=1)
    if info:
        raise np.linalg.LinAlgError("the GP's noise is too small beside its prior deviations")
    return L


def solve(L: Array, B: Array, *, transposed: bool = False) -> Array:
    """L⁻¹ B, or L⁻ᵀ B, for a lower triangular L (N, N) and B (N,) or (N, M)."""
    if not B.size:
        return B
    return lapack.dtrtrs(L, B, lower=1, trans=int(transposed))[0]
