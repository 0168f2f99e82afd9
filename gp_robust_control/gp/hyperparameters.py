"""Maximum-likelihood hyperparameters."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack

from ..arrays import Array
from ..errors import InputError
from .checks import as_data, as_noise
from .kernels import Kernel, Linear, SquaredExponential, Sum
from .triangular import cholesky, solve

MAX_POINTS = 5000
_MAX_EVALUATIONS = 200
_MAX_STEP = 2.0  # in the logarithm of any hyperparameter
_STRETCH = 1.5  # in the logarithm
_NEARLY_LINEAR = 10.0  # the log likelihood that such data loses by that stretch, at most
_TOLERANCE = 1e-4  # a gain in log likelihood that no test could tell from none


class Fit(NamedTuple):
    """Fitted hyperparameters, and the log marginal likelihood of the data under them."""

    kernel: Kernel
    noise: float
    log_likelihood: float


def fit(
    kernel: Kernel,
    noise: float,
    X: ArrayLike,
    y: ArrayLike,
    *,
    spread: float = 1e3,
    min_noise: float = 0.0,
    fit_linear: bool = False,
) -> Fit:
    """Maximise the marginal likelihood of y (N,) at X (N, d), starting from `kernel` and `noise`.

    Each hyperparameter stays within a factor `spread` of its start, and the noise above
    `min_noise`. Infinite lengths and zero deviations stay as they are. So do `Linear` deviations
    unless `fit_linear`: fitting them switches weak inputs off, and their slope intervals then
    claim a certainty that the data do not hold.

    The search is a damped Newton method on the average information matrix, which costs little
    beside the gradient and needs far fewer O(N³) evaluations than a quasi-Newton method.
    """
    X, y = as_data(X, y, kernel.dimension)
    if not 1 <= len(y) <= MAX_POINTS:
        raise InputError(f"fitting takes 1 to {MAX_POINTS} points, not {len(y)}: pass a subset")
    if not 1.0 <= spread < math.inf:
        raise InputError(f"spread must be a finite factor of at least 1, not {spread}")
    likelihood = Likelihood(kernel, max(as_noise(noise), min_noise), X, y, fit_linear)
    theta = likelihood.start
    lower, upper = theta - math.log(spread), theta + math.log(spread)
    if min_noise > 0.0:
        lower[-1] = max(lower[-1], math.log(min_noise))

    theta, value = _climb(likelihood, theta, lower, upper)
    # Nearly linear data has a second optimum, at longer lengths and a larger deviation.
    stretched = np.clip(theta + likelihood.stretch, lower, upper)
    if value - _NEARLY_LINEAR < _attempt(likelihood, stretched):
        other, rival = _climb(likelihood, stretched, lower, upper)
        if rival > value + _TOLERANCE:
            theta, value = other, rival
    return Fit(*likelihood.unpack(theta), value)


def _attempt(likelihood: "Likelihood", theta: Array) -> float:
    try:
        return likelihood.evaluate(theta)
    except np.linalg.LinAlgError:
        return -math.inf


def _climb(
    likelihood: "Likelihood", theta: Array, lower: Array, upper: Array
) -> tuple[Array, float]:
    """The nearest maximum within the bounds, and its value."""
    value = likelihood.evaluate(theta)
    gradient, information = likelihood.derivatives()
    damping = 1.0
    for _ in range(_MAX_EVALUATIONS):
        free = np.where(gradient > 0.0, theta < upper, theta > lower)
        values, vectors = np.linalg.eigh(information * np.outer(free, free))
        projected = vectors.T @ (gradient * free)
        if np.sum(projected**2 / (values + min(damping, 0.1))) < _TOLERANCE or damping > 1e8:
            break
        while np.abs(step := vectors @ (projected / (values + damping))).max() > _MAX_STEP:
            damping *= 2.0
        trial = np.clip(theta + step, lower, upper)
        step = trial - theta
        gain = _attempt(likelihood, trial) - value
        if gain <= 0.0:
            damping = 4.0 * max(damping, 0.1)
            continue
        foreseen = step @ (gradient - 0.5 * information @ step)
        damping = max(damping * (0.25 if gain > 0.5 * foreseen else 2.0), 1e-3)
        theta, value = trial, value + gain
        gradient, information = likelihood.derivatives()
    return theta, value


class Likelihood:
    """The log marginal likelihood as a function of θ, the logarithms of the free hyperparameters.

    The order is, term by term, the deviation and the lengths or the offset and the deviations,
    and last the noise.
    """

    def __init__(self, kernel: Kernel, noise: float, X: Array, y: Array, fit_linear: bool) -> None:
        self._X, self._y = X, y
        self._terms = kernel.terms
        self._values = np.array([*(v for term in self._terms for v in _values(term)), noise])
        fitted = [fit_linear or not isinstance(term, Linear) for term in self._terms]
        self._free = np.append(np.repeat(fitted, X.shape[1] + 1), True)
        self._free &= (self._values > 0.0) & np.isfinite(self._values)
        self.start: Array = np.log(self._values[self._free])
        curved = [isinstance(term, SquaredExponential) for term in self._terms]
        self.stretch: Array = _STRETCH * np.append(np.repeat(curved, X.shape[1] + 1), 0)[self._free]
        """A step in θ that straightens the squared-exponential terms, and keeps their slopes."""

    def unpack(self, theta: Array) -> tuple[Kernel, float]:
        """The kernel and noise that θ stands for."""
        values = self._values.copy()
        values[self._free] = np.exp(theta)
        rows = values[:-1].reshape(len(self._terms), -1)
        terms = tuple(
            Linear(row[1:], row[0])
            if isinstance(term, Linear)
            else SquaredExponential(row[0], row[1:])
            for term, row in zip(self._terms, rows, strict=True)
        )
        return terms[0] if len(terms) == 1 else Sum(terms), float(values[-1])

    def evaluate(self, theta: Array) -> float:
        """log p(y | X, θ)."""
        kernel, self._noise = self.unpack(theta)
        self._parts = [(term, term(self._X, self._X)) for term in kernel.terms]
        K = sum((part for _, part in self._parts[1:]), self._parts[0][1].copy())
        K.flat[:: len(K) + 1] += self._noise**2
        self._factor = cholesky(K)
        self._whitened = solve(self._factor, self._y)
        volume = np.log(self._factor.diagonal()).sum() + 0.5 * len(K) * math.log(2.0 * math.pi)
        return float(-0.5 * self._whitened @ self._whitened - volume)

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient ½ (αᵀ Kᵢ α − tr K̄⁻¹ Kᵢ) and the average information ½ αᵀ Kᵢ K̄⁻¹ Kⱼ α at
        the θ last evaluated, where α = K̄⁻¹ y and Kᵢ = ∂K̄/∂θᵢ. No Kᵢ is ever formed.
        """
        alpha = solve(self._factor, self._whitened, transposed=True)
        inverse = lapack.dpotri(self._factor, lower=1)[0]  # its lower triangle, column-major
        ones = np.ones((len(alpha), 1))
        products, traces = [], []  # Kᵢ α and tr K̄⁻¹ Kᵢ
        for term, K in self._parts:
            if isinstance(term, SquaredExponential):
                U = (self._X - self._X.mean(axis=0)) * term.rates
                d = U.shape[1]
                M = K @ (np.hstack([ones, U, U * U]) * alpha[:, None])
                Ka, KUa, KUUa = M[:, :1], M[:, 1 : d + 1], M[:, d + 1 :]
                products += [2.0 * Ka, U * U * Ka - 2.0 * U * KUa + KUUa]
                W = blas.dsymm(1.0, inverse * K.T, np.hstack([ones, U]), lower=1)
                traces += [[2.0 * W[:, 0].sum()], 2.0 * (U * (U * W[:, :1] - W[:, 1:])).sum(axis=0)]
            else:
                F = np.hstack([ones, self._X]) * _values(term)
                products.append(2.0 * F * (alpha @ F))
                traces.append(2.0 * (F * blas.dsymm(1.0, inverse, F, lower=1)).sum(axis=0))
        products.append(2.0 * self._noise**2 * alpha[:, None])
        traces.append([2.0 * self._noise**2 * inverse.trace()])
        product = np.hstack(products)[:, self._free]
        V = solve(self._factor, product)
        return 0.5 * (alpha @ product - np.concatenate(traces)[self._free]), 0.5 * V.T @ V


def _values(term: Kernel) -> tuple[float, ...]:
    if isinstance(term, Linear):
        return (term.offset, *term.deviations)
    if isinstance(term, SquaredExponential):
        return (term.deviation, *term.lengths)
    raise InputError(f"only Linear and SquaredExponential terms can be fitted, not {term}")
