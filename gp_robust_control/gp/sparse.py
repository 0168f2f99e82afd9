"""A posterior whose cost does not grow with the data."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from .checks import as_data, as_inputs, as_noise, as_point
from .kernels import Kernel, Linear, Sum
from .triangular import cholesky, solve

# Directions of the inducing covariance below this share of its largest eigenvalue are rounding.
_RANK_TOLERANCE = 1e-12


class SparseGP:
    """A zero-mean GP in weight space: f(x) = φ(x)ᵀ w + r(x), with w ~ N(0, I) a priori.

    `Linear` terms are exact features. The other terms are projected on their values at the fixed
    `inducing` points (M, d). The remainder r keeps its prior variance, so that far from the data
    the uncertainty returns to the prior. The data are taken to hold no r (the projected-process
    approximation): place the inducing points where the data are, or count r in `noise`.

    Only ΦᵀΦ, Φᵀy and yᵀy are stored. `noise` may be changed at any time.
    """

    def __init__(self, kernel: Kernel, noise: float, inducing: ArrayLike | None = None) -> None:
        self.kernel = kernel
        self.noise = noise
        d = kernel.dimension
        linear = [term for term in kernel.terms if isinstance(term, Linear)]
        smooth = tuple(term for term in kernel.terms if not isinstance(term, Linear))
        self._scales = np.sqrt(sum((term.slope_variances for term in linear), np.zeros(d)))
        self._offset = sum(term.offset**2 for term in linear) ** 0.5
        self._smooth = Sum(smooth) if smooth else None
        self._projection: Array = np.empty((0, 0))
        if self._smooth is not None:
            if inducing is None or not np.size(inducing):
                raise InputError(
                    "a sparse GP with a squared-exponential term needs inducing points"
                )
            self._inducing = as_inputs(inducing, d).copy()
            values, vectors = np.linalg.eigh(self._smooth(self._inducing, self._inducing))
            kept = values > _RANK_TOLERANCE * values[-1]
            self._projection = vectors[:, kept] / np.sqrt(values[kept])
        self._size = d + 1 + self._projection.shape[1]
        self._moments: Array = np.zeros((self._size + 1, self._size + 1))  # [Φ y]ᵀ [Φ y]
        self._count = 0

    @property
    def noise(self) -> float:
        """The standard deviation of a measurement."""
        return self._noise

    @noise.setter
    def noise(self, value: float) -> None:
        self._noise = as_noise(value)
        self._solved: tuple[Array, Array] | None = None

    def __len__(self) -> int:
        return self._count

    def add(self, X: ArrayLike, y: ArrayLike) -> None:
        """Condition on targets y (N,) at X (N, d), in O(N)."""
        self._accumulate(X, y, 1)

    def remove(self, X: ArrayLike, y: ArrayLike) -> None:
        """Forget rows that were added before, in O(N)."""
        self._accumulate(X, y, -1)

    def mean(self, X: ArrayLike) -> Array:
        """The posterior mean (N,) at X (N, d); (5)."""
        return self._features(as_inputs(X, self.kernel.dimension)) @ self._posterior()[1]

    def predict(self, X: ArrayLike) -> tuple[Array, Array]:
        """The mean (N,) and variance (N,) of the noise-free function at X (N, d); (5), (6)."""
        X = as_inputs(X, self.kernel.dimension)
        factor, weights = self._posterior()
        features = self._features(X)
        V = solve(factor, features.T)
        variance = np.einsum("ij,ij->j", V, V)
        if self._smooth is not None:
            P = features[:, X.shape[1] + 1 :]
            variance += np.maximum(self._smooth.diagonal(X) - np.einsum("ij,ij->i", P, P), 0.0)
        return features @ weights, variance

    def slope(self, a: ArrayLike) -> tuple[Array, Array]:
        """The mean (d,) and covariance (d, d) of the gradient at a (d,); (10), (11)."""
        d = self.kernel.dimension
        a = as_point(a, d)
        factor, weights = self._posterior()
        J = np.zeros((self._size, d))
        J.flat[: d * d : d + 1] = self._scales
        remainder: Array | float = 0.0
        if self._smooth is not None:
            J[d + 1 :] = P = self._projection.T @ self._smooth.gradient(a, self._inducing)
            remainder = np.diag(self._smooth.slope_variances) - P.T @ P
        V = solve(factor, J)
        return weights @ J, V.T @ V + remainder

    def leverage(self, X: ArrayLike) -> Array:
        """Posterior variance over noise variance (N,) at X (N, d): how new each row would be."""
        return self.predict(X)[1] / self._noise**2

    def residual_deviation(self) -> float:
        """The rms residual of the data held, corrected for the degrees of freedom fitted.

        It is `noise` while the data leave less than one degree of freedom to judge by.
        """
        factor, weights = self._posterior()
        inverse = solve(factor, np.eye(self._size))
        freedom = self._count - self._size + np.vdot(inverse, inverse)
        if freedom < 1.0:
            return self._noise
        v = np.append(weights, -1.0)
        return float(np.sqrt(max(v @ self._moments @ v, 0.0) / freedom))

    def _features(self, X: Array) -> Array:
        d = X.shape[1]
        features = np.empty((len(X), self._size))
        features[:, :d] = X * self._scales
        features[:, d] = self._offset
        if self._smooth is not None:
            features[:, d + 1 :] = self._smooth(X, self._inducing) @ self._projection
        return features

    def _accumulate(self, X: ArrayLike, y: ArrayLike, sign: int) -> None:
        X, y = as_data(X, y, self.kernel.dimension)
        count = self._count + sign * len(y)
        if count < 0:
            raise InputError(f"cannot remove {len(y)} rows from a GP that holds {self._count}")
        rows = np.concatenate([self._features(X), y[:, None]], axis=1)
        self._moments += sign * (rows.T @ rows)
        if not count:
            self._moments[:] = 0.0
        self._count, self._solved = count, None

    def _posterior(self) -> tuple[Array, Array]:
        """The Cholesky factor of the weights' precision, and their mean."""
        if self._solved is None:
            scaled = self._moments[:-1] / self._noise**2
            precision = scaled[:, :-1].copy()
            precision.flat[:: self._size + 1] += 1.0
            factor = cholesky(precision)
            self._solved = factor, solve(factor, solve(factor, scaled[:, -1]), transposed=True)
        return self._solved
