"""A primal-dual interior-point method for (22) that exploits its Kronecker structure.

With Σ = [Q Rᵀ; R U], a bound on the covariance of [x; u], and N = [A B; α E], (22) reads

    minimise ⟨[C_z D_z]ᵀ [C_z D_z], Σ⟩   subject to   Σ ≻ 0,   diag(Q − W, τ) − N Σ Nᵀ ≻ 0,

where W = B_w B_wᵀ + Σᵢ τᵢ bᵢ bᵢᵀ. The steps are Mehrotra's predictor and corrector in the
Helmberg-Kojima-Monteiro direction. Every iterate satisfies the inequalities.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dsyevr

from ..arrays import Array
from .bound import Point
from .equations import inverse_root

_GAP = 2e-3  # The duality gap to stop at, as a share of the bound.
_STEPS = 60


class _Program:
    """Both inequalities as one: S(y) = Σₐ ±Mₐ Σ Mₐᵀ + V diag(signs τ) Vᵀ − noise ≻ 0.

    y holds Σ's upper triangle, its diagonal halved, and then τ.
    """

    def __init__(self, start: Point) -> None:
        plant = start.plant
        (n, s), (rows, blocks) = plant.AB.shape, plant.membership.shape
        size = s + n + rows
        self.M = np.zeros((3, size, s))
        self.M[0, :s] = np.eye(s)
        self.M[1, s : s + n, :n] = np.eye(n)
        self.M[2, s:] = np.concatenate([plant.AB, start.alpha * plant.E])
        self.signed = self.M * np.array([1.0, 1.0, -1.0])[:, None, None]
        self.V = np.zeros((size, blocks + rows))
        self.V[s : s + n, :blocks] = plant.B_p
        self.V[s + n :, blocks:] = np.eye(rows)
        self.signs = np.concatenate([-np.eye(blocks), plant.membership])
        self.noise = np.zeros((size, size))
        self.noise[s : s + n, s : s + n] = plant.B_w @ plant.B_w.T + 1e-9 * np.eye(n)
        self.i, self.j = np.triu_indices(s)
        weight = plant.CD.T @ plant.CD + 1e-9 * np.eye(s)
        self.c = np.concatenate([2.0 * weight[self.i, self.j], np.zeros(blocks)])

    def pack(self, covariance: Array, tau: Array) -> Array:
        return np.concatenate([covariance[self.i, self.j] / (1.0 + (self.i == self.j)), tau])

    def unpack(self, y: Array) -> tuple[Array, Array]:
        upper = np.zeros((self.M.shape[2],) * 2)
        upper[self.i, self.j] = y[: len(self.i)]
        return upper + upper.T, y[len(self.i) :]

    def apply(self, y: Array) -> Array:
        """S's linear part."""
        covariance, tau = self.unpack(y)
        terms = self.signed @ covariance @ self.M.transpose(0, 2, 1)
        return terms.sum(axis=0) + (self.V * self.signs.dot(tau)).dot(self.V.T)

    def adjoint(self, X: Array) -> Array:
        """The transpose of `apply`."""
        Y = (self.signed.transpose(0, 2, 1) @ X @ self.M).sum(axis=0)
        multipliers = (X.dot(self.V) * self.V).sum(axis=0).dot(self.signs)
        return np.concatenate([(Y + Y.T)[self.i, self.j], multipliers])

    def normal(self, X: Array, Z: Array) -> Array:
        """The upper triangle of the matrix of y ↦ adjoint(X apply(y) Z)."""
        i, j, M, V, count = self.i, self.j, self.M, self.V, len(self.i)
        MX, MZ = self.signed.transpose(0, 2, 1) @ X, M.transpose(0, 2, 1) @ Z
        a, b = [0, 1, 1, 2, 2], [0, 1, 2, 1, 2]  # M₀ shares no row with the others.
        left, right = MX[a] @ self.signed[b], MZ[a] @ M[b]
        left, right = np.concatenate([left, right]), np.concatenate([right, left])
        images = left.transpose(1, 2, 0)[i] @ right.transpose(1, 0, 2)[j]
        matrix = np.zeros((len(self.c),) * 2, order="F")
        matrix[:count, :count] = images[:, i, j]
        matrix[:count, :count] += images[:, j, i]
        XV, ZV = MX @ V, MZ @ V
        matrix[:count, count:] = (XV[:, i] * ZV[:, j] + XV[:, j] * ZV[:, i]).sum(
            axis=0
        ) @ self.signs
        matrix[count:, count:] = self.signs.T @ ((V.T @ X @ V) * (V.T @ Z @ V)) @ self.signs
        return matrix


def minimize(start: Point) -> tuple[Array, Array, Array] | None:
    """The optimal K, Q and τ at the start's α, in its units. None if it has no room to start."""
    program, n = _Program(start), len(start.Q)
    G = np.concatenate([np.eye(n), start.K])
    for spare in start.floor * 0.1 ** np.arange(8):
        covariance = G @ start.Q @ G.T
        covariance[n:, n:] += spare * np.eye(len(start.K))
        y = program.pack(covariance, start.tau)
        if (root := inverse_root(S := program.apply(y) - program.noise)) is not None:
            break
    else:
        return None
    X = root.T.dot(root) * start.J / len(S)
    infeasible = 1.0  # The share that is left of the dual's first residual.
    for _ in range(_STEPS):
        Z, gap, dual_root = root.T.dot(root), np.vdot(X, S), inverse_root(X)
        if dual_root is None or (gap < _GAP * program.c.dot(y) and infeasible < _GAP):
            break
        factor = _factor(program.normal(X, Z))
        if factor is None:
            break
        target = np.zeros_like(X)
        for predictor in (True, False):
            dy = dpotrs(factor, program.adjoint(target) - program.c)[0]
            dS = program.apply(dy)
            dX = target - X - X.dot(dS).dot(Z)
            dX = (dX + dX.T) / 2.0
            primal, dual = _longest(root, dS), _longest(dual_root, dX)
            if predictor:
                centring = np.vdot(X + dual * dX, S + primal * dS) ** 2 / (gap * len(S))
                target = centring * Z - dX.dot(dS).dot(Z)
        S = program.apply(y + primal * dy) - program.noise
        if (root := inverse_root(S)) is None:
            break
        y, X, infeasible = y + primal * dy, X + dual * dX, infeasible * (1.0 - dual)
    covariance, tau = program.unpack(y)
    Q = covariance[:n, :n]
    return np.asarray(np.linalg.solve(Q, covariance[:n, n:]).T, float), Q, tau


def _factor(matrix: Array) -> Array | None:
    """The Cholesky factor, after the least shift that rounding makes necessary."""
    diagonal = matrix.diagonal().copy()
    for shift in (1e-14, 1e-12, 1e-10):
        np.fill_diagonal(matrix, diagonal * (1.0 + shift))
        factor, indefinite = dpotrf(matrix, clean=False)
        if not indefinite:
            return factor
    return None


def _longest(root: Array, step: Array) -> float:
    """The step length, up to 1, that stops a little short of the cone's boundary."""
    least = dsyevr(root.dot(step).dot(root.T), compute_v=False, range="I", il=1, iu=1)[0][0]
    return 0.95 / max(0.95, -float(least))
