"""The exact posterior."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .checks import as_data, as_inputs, as_noise, as_point
from .kernels import Kernel
from .triangular import cholesky, solve


class ExactGP:
    """A zero-mean GP that starts with no data. Adding M points to N costs O(N² M).

    `X` (N, d) and `y` (N,) are the data so far, and `weights` (N,) is K̄⁻¹ y.
    """

    def __init__(self, kernel: Kernel, noise: float) -> None:
        self.kernel = kernel
        self._noise = as_noise(noise)
        self.X: Array = np.empty((0, kernel.dimension))
        self.y: Array = np.empty(0)
        self.weights: Array = np.empty(0)
        self._factor: Array = np.empty((0, 0))
        self._whitened: Array = np.empty(0)

    @property
    def noise(self) -> float:
        """The standard deviation of a measurement."""
        return self._noise

    def __len__(self) -> int:
        return len(self.y)

    def information_gain(self) -> float:
        """½ log |I + K / noise²| of the data held, in nats."""
        return float(np.log(self._factor.diagonal() / self._noise).sum())

    def add(self, X: ArrayLike, y: ArrayLike) -> None:
        """Condition on targets y (M,) at X (M, d) by extending the Cholesky factor of K̄."""
        X, y = as_data(X, y, self.kernel.dimension)
        old, new = len(self), len(y)
        cross = solve(self._factor, self.kernel(X, self.X).T)
        schur = self.kernel(X, X) - cross.T @ cross
        schur.flat[:: new + 1] += self._noise**2
        corner = cholesky(schur)
        factor = np.zeros((old + new, old + new), order="F")
        factor[:old, :old], factor[old:, :old], factor[old:, old:] = self._factor, cross.T, corner
        self._factor = factor
        self._whitened = np.append(self._whitened, solve(corner, y - cross.T @ self._whitened))
        self.weights = solve(factor, self._whitened, transposed=True)
        self.X, self.y = np.vstack([self.X, X]), np.append(self.y, y)

    def mean(self, X: ArrayLike) -> Array:
        """The posterior mean (M,) at X (M, d); (5)."""
        return self.kernel(as_inputs(X, self.kernel.dimension), self.X) @ self.weights

    def predict(self, X: ArrayLike) -> tuple[Array, Array]:
        """The mean (M,) and variance (M,) of the noise-free function at X (M, d); (5), (6)."""
        X = as_inputs(X, self.kernel.dimension)
        K = self.kernel(X, self.X)
        V = solve(self._factor, K.T)
        variance = self.kernel.diagonal(X) - np.einsum("ij,ij->j", V, V)
        return K @ self.weights, np.maximum(variance, 0.0)

    def slope(self, a: ArrayLike) -> tuple[Array, Array]:
        """The mean (d,) and covariance (d, d) of the gradient at a (d,); (10), (11)."""
        G = self.kernel.gradient(as_point(a, self.kernel.dimension), self.X)
        V = solve(self._factor, G)
        return self.weights @ G, np.diag(self.kernel.slope_variances) - V.T @ V
