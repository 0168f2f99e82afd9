"""The least bound that (22) proves for a fixed gain and multipliers, and its derivatives.

With G = [I; K], F = α diag(τ)^(−1/2) E G and W = B_w B_wᵀ + Σ τᵢ bᵢ bᵢᵀ, the smallest Q that
satisfies (22) solves the Riccati equation

    Q = W + A_K (Q⁻¹ − FᵀF)⁻¹ A_Kᵀ,    I − F Q Fᵀ ≻ 0.

That leaves the few variables (K, log τ) in place of the n²/2 of the LMI.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from ..arrays import Array
from .equations import inverse_root, lyapunov, riccati, squarings
from .nominal import Scaled

_TOLERANCE = 1e-3  # The share of the bound that a further step must promise.


@dataclass(frozen=True, eq=False)
class Point:
    """A feasible choice of K, τ and α in scaled units, with its Q and its bound J.

    `floor` is a variance added to every state's noise. It makes the inequality strict, and Q
    invertible where the noise reaches only some directions.
    """

    plant: Scaled
    K: Array
    tau: Array
    alpha: float
    floor: float
    Q: Array
    J: float
    weight: Array  # J = ⟨weight, Q⟩
    E: Array  # α diag(τ)^(−1/2) E
    F: Array
    whiten: Array  # whitenᵀ whiten = (I − F Q Fᵀ)⁻¹
    pull: Array  # (I − F Q Fᵀ)⁻¹ F Q A_Kᵀ: how the worst uncertainty follows the state
    worst: Array  # Ã = A_K + pullᵀ F, the closed loop under that uncertainty
    powers: list[Array]

    @classmethod
    def at(cls, plant: Scaled, K: Array, tau: Array, alpha: float, floor: float) -> "Point | None":
        """Solve the Riccati equation. None if (22) has no solution with these values."""
        identity = np.eye(len(plant.AB))
        G = np.concatenate([identity, K])
        closed, C = plant.AB.dot(G), plant.CD.dot(G)
        E = plant.reach(tau, alpha)
        F = E.dot(G)
        W = plant.B_w.dot(plant.B_w.T) + (plant.B_p * tau).dot(plant.B_p.T) + floor * identity
        Q = riccati(closed, W, -F.T.dot(F))
        if Q is None or inverse_root(Q) is None:
            return None
        FQ = F.dot(Q)
        whiten = inverse_root(np.eye(len(F)) - FQ.dot(F.T))
        if whiten is None:
            return None
        pull = whiten.T.dot(whiten.dot(FQ.dot(closed.T)))
        worst = closed + pull.T.dot(F)
        powers = squarings(worst, 1e-9)
        if powers is None:
            return None
        weight = C.T.dot(C) + 1e-9 * identity  # No state is quite free, so the optimum is finite.
        J = float(np.vdot(weight, Q))
        return cls(plant, K, tau, alpha, floor, Q, J, weight, E, F, whiten, pull, worst, powers)

    def moved(self, step: Array) -> "Point | None":
        """The point that is `step` away in (K, log τ)."""
        K = self.K + step[: self.K.size].reshape(self.K.shape)
        tau = self.tau * np.exp(step[self.K.size :])
        return Point.at(self.plant, K, tau, self.alpha, self.floor)

    @cached_property
    def P(self) -> Array:
        """The adjoint, P = weight + Ãᵀ P Ã: more noise dW raises J by ⟨P, dW⟩."""
        return lyapunov([A.T for A in self.powers], self.weight)

    @cached_property
    def B(self) -> Array:
        """B̃ (n, m), the input matrix under the worst uncertainty."""
        n = len(self.Q)
        return self.plant.AB[:, n:] + self.pull.T.dot(self.E[:, n:])

    @cached_property
    def prices(self) -> tuple[Array, Array]:
        """For each block, J's slope in log τᵢ through W, and minus its slope through F."""
        B_p = self.plant.B_p
        noise = self.tau * (self.P.dot(B_p) * B_p).sum(axis=0)
        return noise, (self.pull.dot(self.P) * self.pull).sum(axis=1).dot(self.plant.membership)

    @cached_property
    def gradient(self) -> Array:
        """dJ / d(K, log τ), (m n + blocks,)."""
        n, CD = len(self.Q), self.plant.CD
        D = CD[:, n:]
        direct = D.T.dot(CD[:, :n] + D.dot(self.K))
        gain = 2.0 * (direct + self.B.T.dot(self.P).dot(self.worst)).dot(self.Q)
        noise, reach = self.prices
        return np.concatenate([gain.ravel(), noise - reach])

    def hessian(self) -> Array:
        """J's curvature in (K, log τ), taken in the LMI's own variables Q and R = K Q.

        The problem is convex in those, so this is positive semidefinite everywhere, and it equals
        the Hessian in K at the optimum. Without uncertainty its Newton step is policy iteration.
        """
        (m, n), plant, blocks = self.K.shape, self.plant, len(self.tau)
        Q, B, F, pull = self.Q, self.B, self.F, self.pull
        QA = Q.dot(self.worst.T)
        # What a unit step in each variable does to the rows of `pull`, and to Q.
        shrink = plant.membership.T[:, :, None] * pull
        push = _outer(B, QA)
        source = np.concatenate([push + push.transpose(0, 2, 1), -pull.T @ shrink])
        source[m * n :] += (plant.B_p * self.tau).T[:, :, None] * plant.B_p.T[:, None, :]
        change = F @ lyapunov(self.powers, source) @ self.worst.T
        change[: m * n] += _outer(self.E[:, n:], QA) + _outer(B, Q.dot(F.T)).transpose(0, 2, 1)
        change[m * n :] -= shrink
        change = self.whiten @ change
        rows = (len(change), len(F) * n)
        hessian = 2.0 * (change @ self.P).reshape(rows).dot(change.reshape(rows).T)
        D = plant.CD[:, n:]
        R = D.T.dot(D) + B.T.dot(self.P).dot(B)
        hessian[: m * n, : m * n] += 2.0 * (R[:, None, :, None] * Q[:, None]).reshape(m * n, -1)
        # The logarithm's own curvature, where it is positive, keeps a step in log τ near 1 at most.
        index = np.arange(m * n, m * n + blocks)
        hessian[index, index] += np.maximum(self.gradient[index], 0.0) + 1e-9 * self.J
        return hessian


def descend(point: Point) -> Point | None:
    """Newton's method from a point near the optimum. None if it does not converge promptly.

    The Riccati equation stops having a solution at a boundary that J hardly feels until it is
    close. Steps shrink there, so this gives up rather than mistake short steps for an optimum.
    """
    for _ in range(8):
        hessian = point.hessian()
        np.fill_diagonal(hessian, hessian.diagonal() * (1.0 + 1e-11) + 1e-15 * point.J)
        _, step, singular = dposv(hessian, -point.gradient)
        promised = -point.gradient.dot(step) / (2.0 * point.J)
        if singular:
            break
        sensitivity = 2.0 * point.prices[1].sum() / point.J  # d log J / d log α: large near it.
        if promised * max(1.0, sensitivity) < _TOLERANCE:
            return point
        for length in (1.0, 0.4, 0.15):
            trial = point.moved(length * step)
            if trial is not None and point.J * (1.0 - 0.2 * length * promised) > trial.J:
                point = trial
                break
        else:
            break
    return None


def _outer(columns: Array, rows: Array) -> Array:
    """Every column (a, m) times every row (n, b), as (m n, a, b) in the order of K's entries."""
    products = columns.T[:, None, :, None] * rows[None, :, None, :]
    return products.reshape(columns.shape[1] * len(rows), len(columns), rows.shape[1])
