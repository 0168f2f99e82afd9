"""From a learned nonlinear model (1) to its operating point (12, 13) and linearisation (14)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..gp import ExactGP, SparseGP
from .equations import inverse_root
from .system import Block, UncertainSystem, box_blocks, ellipsoid_block


@dataclass(frozen=True, eq=False)
class LearnedDynamics:
    """x⁺ = known(x, u) + directions · g([x; u]), with one GP for each entry of g; (1).

    `directions` (n, len(gps)) says where each GP's output enters the state. It defaults to the
    identity, one GP a state as in the paper. Rows that no GP enters stay free of uncertainty.
    """

    known: Callable[[Array, Array], Array]
    gps: Sequence[ExactGP | SparseGP]
    directions: Array | None = None

    def mean(self, x: Array, u: Array) -> Array:
        """The expected next state (n,) from x (n,) and u (m,)."""
        learned = [gp.mean(np.concatenate([x, u]))[0] for gp in self.gps]
        return self.known(x, u) + self._directions(len(x)) @ learned

    def jacobian(self, x: Array, u: Array) -> Array:
        """[A B] (n, n + m) of (14). The known part is differentiated numerically."""
        n, a = len(x), np.concatenate([x, u])
        steps = 1e-5 * np.maximum(np.abs(a), 1.0)
        change = [
            self.known(*np.split(a + step, [n])) - self.known(*np.split(a - step, [n]))
            for step in np.diag(steps)
        ]
        slopes = [gp.slope(a)[0] for gp in self.gps]
        return np.transpose(change) / (2.0 * steps) + self._directions(n) @ slopes

    def operating_point(
        self, x: Array, u: Array, weight: Array | None = None
    ) -> tuple[Array, Array]:
        """The equilibrium (x_s, u_s) of the mean model whose state is nearest to x; (12).

        u is a first guess, and `weight` (n, n) defines "nearest". InputError if none is found.
        """
        from scipy.optimize import minimize

        def parts(a: Array) -> list[Array]:
            return np.split(np.nan_to_num(a), [n])  # Old SciPy steps to NaN before it gives up.

        n, root = len(x), _root(weight, len(x))
        result = minimize(
            lambda a: np.square(root @ (a[:n] - x)).sum(),
            np.concatenate([x, u]),
            jac=lambda a: np.concatenate([2.0 * root.T @ root @ (a[:n] - x), np.zeros(len(u))]),
            constraints={
                "type": "eq",
                "fun": lambda a: self.mean(*parts(a)) - a[:n],
                "jac": lambda a: self.jacobian(*parts(a)) - np.eye(n, len(a)),
            },
            method="SLSQP",
            options={"ftol": 1e-10, "maxiter": 200},
        )
        if not result.success:
            raise InputError(f"the model has no equilibrium near this state: {result.message}")
        return result.x[:n], result.x[n:]

    def steady_input(self, x: Array, u: Array, weight: Array | None = None) -> Array:
        """The input (m,) that comes closest to holding the state x, from the guess u; (13)."""
        from scipy.optimize import least_squares

        n, root = len(x), _root(weight, len(x))
        result = least_squares(
            lambda u: root @ (self.mean(x, u) - x),
            u,
            jac=lambda u: root @ self.jacobian(x, u)[:, n:],
            gtol=None,  # It is absolute, and a short sampling period makes every slope small.
        )
        return np.asarray(result.x)

    def linearize(
        self,
        x: Array,
        u: Array,
        C_z: Array,
        D_z: Array,
        shape: Literal["ellipsoid", "box"] = "ellipsoid",
    ) -> UncertainSystem:
        """The model (16) around (x, u), with each GP's 99 % ellipsoid or the paper's 2σ box (15).

        B_w holds each GP's standard deviation (6) at that point, as in the paper.
        """
        if shape not in ("ellipsoid", "box"):
            raise InputError(f"shape is {shape!r}, expected 'ellipsoid' or 'box'")
        n, a, directions = len(x), np.concatenate([x, u]), self._directions(len(x))
        blocks: list[Block] = []
        for b, gp in zip(directions.T, self.gps, strict=True):
            spread = gp.slope(a)[1]
            blocks += box_blocks(b, spread) if shape == "box" else [ellipsoid_block(b, spread)]
        B_w = directions * np.sqrt([gp.predict(a)[1][0] for gp in self.gps])
        AB = self.jacobian(x, u)
        return UncertainSystem(AB[:, :n], AB[:, n:], B_w, C_z, D_z, tuple(blocks))

    def _directions(self, n: int) -> Array:
        directions = np.eye(n) if self.directions is None else np.asarray(self.directions)
        if directions.shape != (n, len(self.gps)):
            raise InputError(
                f"{n} states and {len(self.gps)} GPs do not fit directions {directions.shape}"
            )
        return directions


def _root(weight: Array | None, n: int) -> Array:
    if weight is None:
        return np.eye(n)
    if np.shape(weight) != (n, n) or (root := inverse_root(np.asarray(weight, float))) is None:
        raise InputError(f"the weight must be a positive definite ({n}, {n}) matrix")
    return np.asarray(np.linalg.inv(root).T, float)
