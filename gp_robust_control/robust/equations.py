"""Discrete Lyapunov and Riccati equations by doubling.

Each pass doubles the horizon with a few matrix products. For the small matrices of a controller
that is several times quicker than a Schur decomposition, and it needs no inverse of A.
"""

import numpy as np
from scipy.linalg.lapack import dgesv

from ..arrays import Array

_PASSES = 30  # A horizon of 10⁹ steps: anything slower counts as unstable.
_DIVERGED = 1e100


def squarings(A: Array, tolerance: float = 1e-15) -> list[Array] | None:
    """A, A², A⁴, … while the squared norm is above the tolerance. None if A is not stable."""
    powers = []
    for _ in range(_PASSES):
        size = np.vdot(A, A)
        if size < tolerance:
            return powers
        if not size < _DIVERGED:
            break
        powers.append(A)
        A = A.dot(A)
    return None


def lyapunov(powers: list[Array], W: Array) -> Array:
    """Solve X = A X Aᵀ + W, given the `squarings` of A. W is (n, n) or a stack (p, n, n)."""
    for A in powers:
        W = W + A @ W @ A.T
    return W


def riccati(A: Array, W: Array, H: Array) -> Array | None:
    """The stabilising solution of X = W + A (I + X H)⁻¹ X Aᵀ, all (n, n), or None.

    W is positive semidefinite. H is semidefinite of either sign: positive for a regulator,
    negative for a worst-case disturbance, where X may escape to infinity.
    """
    identity = np.eye(len(A))
    X = W
    for _ in range(_PASSES):
        _, _, inverse, singular = dgesv(identity + X.dot(H), identity)
        forward = inverse.dot(A)
        growth = A.dot(inverse).dot(X).dot(A.T)
        H = H + A.T.dot(H).dot(forward)
        A = A.dot(forward)
        size = np.vdot(A, A)
        # X grows with the horizon. It can only shrink by passing through infinity.
        if singular or not size < _DIVERGED or growth.trace() < -1e-9 * X.trace():
            break
        X = X + growth
        if size < 1e-15:
            return (X + X.T) / 2.0
    return None
