"""The fast solver for (22) and its line search on α.

It takes the cheapest route that works. From a good guess (the last answer, or the LQR gain under
mild uncertainty) a few Newton steps suffice. Otherwise the line search finds a feasible gain, and
an interior-point method takes that to the optimum.
"""

import numpy as np

from ..arrays import Array
from .bound import Point, descend
from .certificate import Certificate, certify
from .interior import minimize
from .margin import Margin, widest
from .nominal import Scaled, lqr
from .system import UncertainSystem

_FLOOR = 1e-9  # Noise added to each state, as a share of its variance.


def synthesize(system: UncertainSystem, start: Certificate | None = None) -> Certificate | None:
    """The gain with the least bound in (22), as a certificate that passes `check`.

    If no gain covers the whole uncertainty, the certificate is for about the largest alpha < 1;
    that gain is chosen for its margin alone, and its bound is loose. None means that no gain
    stabilises even the mean model. `start`, the answer for a similar system, only saves time; it
    is ignored if it does not fit.
    """
    with np.errstate(all="ignore"):
        return (None if start is None else _warm(system, start)) or _cold(system)


def _warm(system: UncertainSystem, start: Certificate) -> Certificate | None:
    shapes = (system.m, system.n), (len(system.blocks),)
    if (np.shape(start.K), np.shape(start.tau)) != shapes or start.alpha != 1.0:
        return None
    plant = Scaled.around(system, start.K)
    if plant is None:
        return None
    K, tau = plant.gain(start.K), start.tau * plant.block**2
    point = Point.at(plant, K, tau, 1.0, _FLOOR) or Point.at(plant, K, 2.0 * tau, 1.0, _FLOOR)
    return _certify(system, point and descend(point))


def _cold(system: UncertainSystem) -> Certificate | None:
    K = lqr(system)
    plant = None if K is None else Scaled.around(system, K)
    if K is None or plant is None:
        return None
    K, tiny = plant.gain(K), 1e-12
    nominal = Point.at(plant, K, np.full(len(system.blocks), tiny), tiny**2, _FLOOR)
    if nominal is None:
        return None
    # While α is small, J ≈ J₀ + Σ noiseᵢ τᵢ + Σ reachᵢ α² / τᵢ. `alpha` is where that doubles J.
    noise, reach = nominal.prices[0] / tiny + tiny, nominal.prices[1] / tiny**3 + tiny**2
    tau = np.sqrt(reach / noise)
    price = float(noise @ tau) + tiny
    alpha = min(1.0, 0.5 * nominal.J / price)
    if alpha == 1.0:
        point = Point.at(plant, K, tau, 1.0, _FLOOR)
        if certificate := _certify(system, point and descend(point)):
            return certificate
    margin = widest(plant, alpha * tau, min(1.0, 2.0 * alpha), 1.0 / (alpha * price))
    return (margin and _from_margin(system, plant, margin)) or _certify(system, nominal)


def _from_margin(system: UncertainSystem, plant: Scaled, margin: Margin) -> Certificate | None:
    for share in (1.0, 0.95, 0.7, 0.3, 0.01):  # At the very limit, rounding may hide the proof.
        point = _inside(plant, margin.K, margin.tau, share * margin.alpha)
        solution = minimize(point) if point and point.alpha == 1.0 else None
        best = solution and certify(system, *plant.restore(*solution), 1.0)
        if certificate := best or _certify(system, point):
            return certificate
    return None


def _inside(plant: Scaled, K: Array, tau: Array, alpha: float) -> Point | None:
    """A point well inside (22): τ is scaled up until ample noise on every state fits."""
    for power in range(1, 20):
        if point := Point.at(plant, K, tau * 8.0**power, alpha, 0.03):
            return point
    return None


def _certify(system: UncertainSystem, point: Point | None) -> Certificate | None:
    """The point in the user's units, with its floor raised until `check` can see the margin."""
    for _ in range(4):
        if point is None:
            break
        solution = point.plant.restore(point.K, point.Q, point.tau)
        if certificate := certify(system, *solution, point.alpha):
            return certificate
        point = Point.at(point.plant, point.K, point.tau, point.alpha, 30.0 * point.floor)
    return None
