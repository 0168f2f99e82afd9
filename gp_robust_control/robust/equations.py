"""Discrete Lyapunov and Riccati equations by doubling.

Each pass doubles the horizon with a few matrix products. For the small matrices of a controller
that is several times quicker than a Schur decomposition, and it needs no inverse of A.
"""

import numpy as np
from scipy.linalg.lapack import dgesv, dpotrf, dtrtri

from ..arrays import Array

_PASSES = 30  # A horizon of 10⁹ steps: anything slower counts as unstable.
_DIVERGED = 1e100


def squarings(A: Array, tolerance: float = 1e-15) -> list[Array] | None:
    """A, A², A⁴, … while the squared norm is above the tolerance. None if A is not stable."""
    powers: list[Array] = []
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
        W = W + A @ W.reshape(-1, len(A)).dot(A.T).reshape(W.shape)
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


def regulator(AB: Array, weight: Array, B_p: Array) -> tuple[Array, Array] | None:
    """The gain K (m, n) and value P (n, n) of a game against the disturbance p, or None.

    x⁺ = [A B] [x; u] + B_p p. The input minimises the sum of [x; u]ᵀ weight [x; u] − ‖p‖², which p
    then maximises. If B_p has no columns this is the linear quadratic regulator.
    """
    n = len(AB)
    A, B, R, S = AB[:, :n], AB[:, n:], weight[n:, n:], weight[n:, :n]
    root = inverse_root(R)
    if root is None:
        return None
    effort, cross = B @ root.T, root @ S
    P = riccati(
        (A - effort @ cross).T, weight[:n, :n] - cross.T @ cross, effort @ effort.T - B_p @ B_p.T
    )
    root = None if P is None else inverse_root(np.eye(B_p.shape[1]) - B_p.T @ P @ B_p)
    if P is None or root is None:
        return None
    gain = root @ B_p.T @ P
    BP = B.T @ (P + gain.T @ gain)
    _, _, K, singular = dgesv(R + BP @ B, -BP @ A - S)
    return None if singular or squarings(A + B @ K) is None else (K, P)


def inverse_root(matrix: Array) -> Array | None:
    """L⁻¹ where L Lᵀ is the matrix. None if that is not positive definite."""
    if not matrix.size:
        return matrix
    root, indefinite = dpotrf(matrix, lower=True)
    return None if indefinite or not np.isfinite(root.trace()) else dtrtri(root, lower=True)[0]
