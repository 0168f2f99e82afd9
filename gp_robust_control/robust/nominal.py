"""The mean model alone: its optimal gain, a gain's cost, and the units that suit the solvers."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .equations import lyapunov, regulator, squarings
from .system import UncertainSystem


def covariance(system: UncertainSystem, K: Array) -> Array | None:
    """Of [x; u] in the mean model under u = K x, (n + m, n + m); None if that is unstable."""
    powers = squarings(system.A + system.B @ K)
    if powers is None:
        return None
    G = np.concatenate([np.eye(system.n), K])
    return G @ lyapunov(powers, system.B_w @ system.B_w.T) @ G.T


def cost(system: UncertainSystem, K: Array) -> float:
    """E‖z‖², the squared H2 norm, of the mean model under u = K x; inf if that is unstable."""
    spread, CD = covariance(system, K), np.hstack([system.C_z, system.D_z])
    return np.inf if spread is None else float(np.vdot(CD @ spread, CD))


def lqr(system: UncertainSystem) -> Array | None:
    """The gain K (m, n), u = K x, that minimises `cost`. None if no gain stabilises the model.

    Where the cost leaves an input free or an unstable mode unseen, a small weight is added to all.
    """
    AB, CD = np.hstack([system.A, system.B]), np.hstack([system.C_z, system.D_z])
    exact = CD.T @ CD
    for extra in (0.0, 1e-8, 1e-4, 1.0):
        weight = exact + extra * (exact.max() or 1.0) * np.eye(len(exact))
        with np.errstate(all="ignore"):
            if solution := regulator(AB, weight, np.empty((system.n, 0))):
                return solution[0]
    return None


@dataclass(frozen=True, eq=False)
class Scaled:
    """A system in units where a given closed loop has unit variances and unit cost.

    The solvers work here, so their tolerances and their answers do not depend on the user's units.
    `state` (n,), `input` (m,) and `block` (blocks,) are the sizes of the new units.
    """

    AB: Array
    B_w: Array
    CD: Array
    B_p: Array
    E: Array
    membership: Array
    state: Array
    input: Array
    block: Array

    @classmethod
    def around(cls, system: UncertainSystem, K: Array) -> "Scaled | None":
        """Scale by the mean model's closed loop under K. None if that is unstable."""
        closed = system.A + system.B @ K
        powers = squarings(closed)
        if powers is None:
            return None
        Q = lyapunov(powers, system.B_w @ system.B_w.T)
        C = system.C_z + system.D_z @ K
        J = float(np.vdot(C @ Q, C))
        J = (
            max(J, 1e-4 * np.vdot(system.C_z @ Q, system.C_z), 0.0) or 1.0
        )  # The input may cancel z.
        state = np.sqrt(np.abs(Q.diagonal()))
        state = np.maximum(
            state, 1e-3 * np.abs(closed) @ state
        )  # A variance may cancel to nothing.
        if not state.all():
            # The noise never reaches these states: size them by their effect on the others.
            seen = C.T @ C / J + np.diag(_reciprocal(state) ** 2)
            effect = lyapunov([A.T for A in powers], seen).diagonal()
            state = np.where(state > 0.0, state, _unit(np.sqrt(_reciprocal(effect))))
        B = system.B / state[:, None]
        size = np.sqrt(np.square(B).sum(axis=0) + np.square(system.D_z).sum(axis=0) / J)
        units = np.concatenate([state, 1.0 / _unit(size)])
        B_p = system.B_p / state[:, None]
        block = _unit(np.sqrt(np.square(B_p).sum(axis=0)))
        return cls(
            AB=np.hstack([system.A, system.B]) * units / state[:, None],
            B_w=system.B_w / state[:, None],
            CD=np.hstack([system.C_z, system.D_z]) * units / np.sqrt(J),
            B_p=B_p / block,
            E=system.E * units * (system.membership @ block)[:, None],
            membership=system.membership,
            state=state,
            input=units[system.n :],
            block=block,
        )

    def gain(self, K: Array) -> Array:
        """The user's gain in these units."""
        return K * self.state / self.input[:, None]

    def reach(self, tau: Array, alpha: float) -> Array:
        """α diag(τ)^(−1/2) E, (rows, n + m)."""
        return (alpha / np.sqrt(self.membership.dot(tau)))[:, None] * self.E

    def restore(self, K: Array, Q: Array, tau: Array) -> tuple[Array, Array, Array]:
        """A solution in the user's units."""
        state = self.state
        return K * self.input[:, None] / state, Q * np.outer(state, state), tau / self.block**2


def _unit(size: Array) -> Array:
    return np.where(size > 0.0, size, 1.0)


def _reciprocal(value: Array) -> Array:
    return (value > 0.0) / _unit(value)
