"""Solve (22) and the line search on α by Newton's method on the Riccati form of the bound."""

import numpy as np
from scipy.linalg.lapack import dposv

from ..arrays import Array
from .bound import Point
from .certificate import Certificate, certify
from .nominal import Scaled, lqr
from .system import UncertainSystem

_FLOOR = 1e-9  # Noise added to each state, as a share of its variance.
_TOLERANCE = 1e-4  # The share of the bound that a further step must promise.
_STEPS = 100


def synthesize(system: UncertainSystem, start: Certificate | None = None) -> Certificate | None:
    """The gain with the least bound in (22), as a certificate that passes `check`.

    If no gain covers the whole uncertainty, the certificate is for about the largest alpha < 1.
    None means that no gain stabilises even the mean model. `start`, the answer for a similar
    system, only saves time; it is ignored if it does not fit.
    """
    with np.errstate(all="ignore"):
        point = None if start is None else _warm_start(system, start)
        found = None if point is None else _solve(system, point)
        if found is None:
            point = _cold_start(system)
            found = None if point is None else _solve(system, point)
    return found


def _warm_start(system: UncertainSystem, start: Certificate) -> Point | None:
    if np.shape(start.K) != (system.m, system.n) or np.shape(start.tau) != (len(system.blocks),):
        return None
    plant = Scaled.around(system, start.K)
    if plant is None or not start.alpha > 0.0:
        return None
    K, tau = plant.gain(start.K), start.tau * plant.block**2
    for shrink in (1.0, 0.9, 0.7):
        if point := Point.at(plant, K, tau, min(start.alpha, 1.0) * shrink, _FLOOR):
            return point
    return None


def _cold_start(system: UncertainSystem) -> Point | None:
    """The LQR gain, at an α that it tolerates, with the τ that is best while α is small."""
    K = lqr(system)
    plant = None if K is None else Scaled.around(system, K)
    if K is None or plant is None:
        return None
    K, tiny = plant.gain(K), 1e-12
    point = Point.at(plant, K, np.full(len(system.blocks), tiny), tiny**2, _FLOOR)
    if point is None:
        return None
    # J ≈ J₀ + Σ noiseᵢ τᵢ + Σ reachᵢ α² / τᵢ
    noise, reach = point.prices[0] / tiny + tiny, point.prices[1] / tiny**3 + tiny**2
    alpha = min(1.0, 0.5 * point.J / (np.sqrt(noise * reach).sum() + tiny))
    tau = alpha * np.sqrt(reach / noise)
    for _ in range(_STEPS):
        if point := Point.at(plant, K, tau, alpha, _FLOOR):
            return point
        alpha /= 2.0
    return None


def _solve(system: UncertainSystem, point: Point) -> Certificate | None:
    """Optimise from this point, then give the answer a margin that `check` can see."""
    for candidate in reversed(_follow(point)):
        for floor in (0.0, 1e-9, 1e-7, 1e-5):
            final: Point | None = candidate
            if floor:
                floor *= candidate.Q.diagonal().max()
                final = Point.at(point.plant, candidate.K, candidate.tau, candidate.alpha, floor)
            if final is None:
                break
            solution = point.plant.restore(final.K, final.Q, final.tau)
            if certificate := certify(system, *solution, final.alpha):
                return certificate
    return None


def _follow(point: Point) -> list[Point]:
    """Follow the optimum as α rises to 1, or until the bound runs away. The last point is best."""
    path = [point]
    for _ in range(_STEPS):
        hessian, gradient = point.hessian(), point.gradient
        curvature = hessian[:-1, :-1]
        curvature[np.diag_indices_from(curvature)] *= 1.0 + 1e-11
        curvature[np.diag_indices_from(curvature)] += 1e-15 * point.J
        _, solved, singular = dposv(curvature, -np.column_stack([gradient[:-1], hessian[:-1, -1]]))
        if singular:
            break
        newton, tangent = solved.T
        promised = -gradient[:-1].dot(newton) / 2.0 / point.J
        if point.alpha < 1.0 and promised < 0.05:
            # The bound has a pole at the largest α, about 1 / slope away in log α.
            slope = max((gradient[-1] + gradient[:-1].dot(tangent)) / point.J, 1e-9)
            if slope > 15.0 and (slope * -np.log(point.alpha) > 3.0 or slope > 1e3):
                break
            better = _raise_alpha(point, newton, tangent, min(1.0, 1.0 / slope))
        elif promised < _TOLERANCE:
            break
        else:
            better = _descend(point, newton, promised)
        if better is None:
            break
        path.append(point := better)
    return path


def _descend(point: Point, newton: Array, promised: float) -> Point | None:
    for halvings in range(20):
        length = 0.5**halvings
        trial = point.moved(length * newton, point.alpha)
        if trial is not None and trial.J < point.J * (1.0 - 0.2 * length * promised):
            return trial
    return None


def _raise_alpha(point: Point, newton: Array, tangent: Array, rise: float) -> Point | None:
    rise = min(rise, -np.log(point.alpha))
    for halvings in range(20):
        length = 0.5**halvings
        alpha = point.alpha * np.exp(length * rise)
        trial = point.moved(length * (newton + rise * tangent), alpha if alpha < 1 - 1e-9 else 1.0)
        if trial is not None and trial.J < 10.0 * point.J:
            return trial
    return None
