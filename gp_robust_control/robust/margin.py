"""The line search on α: how much of the uncertainty can any gain tolerate?

Large multipliers drown the noise in (22), so it is feasible exactly when some gain keeps the H∞
norm from diag(τ)^(1/2) p to α diag(τ)^(−1/2) q below 1. For fixed τ one Riccati equation decides
that. The ratios of the τᵢ are balanced along the way.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .equations import inverse_root, lyapunov, regulator, squarings
from .nominal import Scaled


@dataclass(frozen=True, eq=False)
class Margin:
    """A gain that satisfies (22) at this α for a large enough multiple of τ, in scaled units."""

    K: Array
    tau: Array
    alpha: float
    balanced: Array  # Multipliers that promise a larger α.


def widest(plant: Scaled, tau: Array, alpha: float, balance: float) -> Margin | None:
    """Raise α from this guess to 1, or to within about 2 % of its limit (0.4 % above 0.9).

    `balance` is the weight that makes the cost count about as much as the margin. The search gives
    the cost only enough to keep the gain finite; at α = 1 it gets what can be spared.
    """
    regard = 1e-5 * balance
    for _ in range(40):
        if best := tolerant(plant, tau, alpha, regard):
            break
        alpha, regard = alpha / 3.0, regard / 3.0
    else:
        return None
    rise = 1.0
    for _ in range(100):
        if best.alpha == 1.0 or rise < (0.002 if best.alpha > 0.9 else 0.01):
            break
        alpha = min(1.0, best.alpha * np.exp(rise))
        if wider := tolerant(plant, best.balanced, alpha, regard):
            best, rise = wider, rise * 1.2
        else:
            rise = np.log(alpha / best.alpha) / 2.0
    for share in (1e-1, 1e-2, 1e-3, 1e-4) if best.alpha == 1.0 else ():
        if cheaper := tolerant(plant, best.tau, 1.0, share * balance):
            return cheaper
    return best


def tolerant(plant: Scaled, tau: Array, alpha: float, regard: float) -> Margin | None:
    """The central H∞ gain for these multipliers, with `regard` for the cost; or None."""
    n, size = plant.AB.shape
    E, B_p = plant.reach(tau, alpha), plant.B_p * np.sqrt(tau)
    weight = E.T @ E + regard * (plant.CD.T @ plant.CD + 1e-4 * np.eye(size))
    solution = regulator(plant.AB, weight, B_p)
    if solution is None or inverse_root(solution[1]) is None:
        return None
    K, P = solution
    G = np.concatenate([np.eye(n), K])
    closed, F, direct = plant.AB @ G, E @ G, B_p.T @ P @ B_p
    inverse = np.linalg.inv(np.eye(len(tau)) - direct)
    attack = inverse @ B_p.T @ P @ closed
    powers = squarings(closed + B_p @ attack, 1e-9)
    if powers is None:
        return None
    # At the best τ, each block takes as much power from the worst-case loop as it feeds in.
    X = lyapunov(powers, B_p @ inverse @ B_p.T)
    fed = np.abs((inverse * direct).sum(axis=1) + (attack @ X * attack).sum(axis=1)) + 1e-12
    taken = np.abs((F @ X * F).sum(axis=1) @ plant.membership) + 1e-12
    excess = np.log(taken / fed)
    step = np.clip((excess - excess @ fed / fed.sum()) / 4.0, -1.0, 1.0)
    return Margin(K, tau, alpha, tau * np.exp(step))
