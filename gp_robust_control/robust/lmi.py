"""The reference solver: (22) as a semidefinite program, through cvxpy and Clarabel."""

import warnings

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .certificate import Certificate, certify
from .nominal import Scaled, lqr
from .system import UncertainSystem


def synthesize_lmi(system: UncertainSystem, alpha: float = 1.0) -> Certificate | None:
    """The optimum of (22) at this alpha. None if the solver finds nothing that passes `check`."""
    if not 0.0 < alpha < np.inf:
        raise InputError(f"alpha is {alpha}, expected a positive number")
    K = lqr(system)
    plant = None if K is None else Scaled.around(system, K)
    if plant is None:
        return None
    # The solver meets an inequality only to its tolerance: ask for the least margin that works.
    for margin in (1e-8, 1e-7, 1e-6, 1e-5):
        solution = solve_scaled(plant, alpha, margin)
        if solution is None:
            return None
        if certificate := certify(system, *plant.restore(*solution), alpha):
            return certificate
    return None


def solve_scaled(plant: Scaled, alpha: float, margin: float) -> tuple[Array, Array, Array] | None:
    """One unchecked solve for K, Q and τ, with the stability inequality tightened by the margin."""
    import cvxpy as cp

    n, m, (rows, blocks) = len(plant.state), len(plant.input), plant.membership.shape
    Q, R = cp.Variable((n, n), symmetric=True), cp.Variable((m, n))
    W = cp.Variable((len(plant.CD),) * 2, symmetric=True)
    tau = cp.Variable(max(blocks, 1), nonneg=True)
    S = cp.vstack([Q, R])
    AS, CS = plant.AB @ S, plant.CD @ S
    room = Q - plant.B_w @ plant.B_w.T - margin * np.eye(n)
    if blocks:
        room = room - plant.B_p @ cp.diag(tau) @ plant.B_p.T
    stability = cp.bmat([[Q, AS.T], [AS, room]])
    if rows:
        multipliers = cp.diag(plant.membership @ tau * (1.0 - 100.0 * margin) - margin)
        ES = cp.hstack([alpha * plant.E @ S, np.zeros((rows, n))])
        stability = cp.bmat([[stability, ES.T], [ES, multipliers]])
    problem = cp.Problem(
        cp.Minimize(cp.trace(W)), [cp.bmat([[W, CS], [CS.T, Q]]) >> 0, stability >> 0]
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        try:
            problem.solve(solver=cp.CLARABEL)
        except cp.SolverError:
            return None
    if Q.value is None or R.value is None:
        return None
    covariance, product = np.asarray(Q.value, float), np.asarray(R.value, float)
    found = np.maximum(np.asarray(tau.value, float), 1e-3 * margin) if blocks else np.empty(0)
    return np.asarray(np.linalg.solve(covariance, product.T).T, float), covariance, found
