"""Covariance functions and their derivatives."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError

# Beyond this exponent the covariance is zero for every purpose, and subnormal numbers are slow.
_LEAST_EXPONENT = -100.0


class Kernel(ABC):
    """The prior covariance of a function of d inputs, without measurement noise."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The number of inputs, d."""

    @abstractmethod
    def __call__(self, A: Array, B: Array) -> Array:
        """Covariances (N, M) between the values at A (N, d) and at B (M, d)."""

    @abstractmethod
    def diagonal(self, A: Array) -> Array:
        """Prior variances (N,) at A (N, d)."""

    @abstractmethod
    def gradient(self, a: Array, B: Array) -> Array:
        """Covariances (M, d) between the values at B (M, d) and the slope at a (d,); (8)."""

    @property
    @abstractmethod
    def slope_variances(self) -> Array:
        """The diagonal (d,) of the prior slope covariance, which has no other entries; (9)."""

    @property
    def terms(self) -> tuple[Kernel, ...]:
        """The summands."""
        return (self,)

    def __add__(self, other: Kernel) -> Sum:
        return Sum(self.terms + other.terms)


@dataclass(frozen=True, init=False)
class SquaredExponential(Kernel):
    """Equation (3): a smooth function with standard deviation `deviation`.

    `lengths` (d,) are in the inputs' units. A length of inf makes that input irrelevant.
    """

    deviation: float
    lengths: tuple[float, ...]

    def __init__(self, deviation: float, lengths: ArrayLike) -> None:
        object.__setattr__(self, "deviation", float(deviation))
        object.__setattr__(self, "lengths", _floats(lengths, "lengths"))
        if not 0.0 <= deviation < math.inf:
            raise InputError(f"kernel deviation must be finite and not negative, not {deviation}")
        if not all(length > 0.0 for length in self.lengths):
            raise InputError(f"kernel lengths must be positive, not {self.lengths}")

    @cached_property
    def rates(self) -> Array:
        """The inverse lengths (d,)."""
        return 1.0 / np.array(self.lengths)

    @property
    def dimension(self) -> int:
        return len(self.lengths)

    def __call__(self, A: Array, B: Array) -> Array:
        if len(A) == 1:
            return self._around(A[0], B)[None]
        # Measuring from a data point keeps the expanded square accurate far from the origin.
        centre = B[0] if len(B) else 0.0
        U, V = (A - centre) * self.rates, (B - centre) * self.rates
        K = U @ V.T
        K -= 0.5 * np.einsum("ij,ij->i", U, U)[:, None]
        K -= 0.5 * np.einsum("ij,ij->i", V, V)
        np.exp(K.clip(_LEAST_EXPONENT, 0.0, out=K), out=K)
        K *= self.deviation**2
        return K

    def diagonal(self, A: Array) -> Array:
        return np.full(len(A), self.deviation**2)

    def gradient(self, a: Array, B: Array) -> Array:
        return (B - a) * self.rates**2 * self._around(a, B)[:, None]

    def _around(self, a: Array, B: Array) -> Array:
        return self.deviation**2 * np.exp(np.square(B - a) @ (-0.5 * self.rates**2))

    @cached_property
    def slope_variances(self) -> Array:
        return (self.deviation * self.rates) ** 2


@dataclass(frozen=True, init=False)
class Linear(Kernel):
    """An affine function: slopes with prior standard deviations `deviations` (d,), plus a
    constant with prior standard deviation `offset`.
    """

    deviations: tuple[float, ...]
    offset: float

    def __init__(self, deviations: ArrayLike, offset: float = 0.0) -> None:
        object.__setattr__(self, "deviations", _floats(deviations, "deviations"))
        object.__setattr__(self, "offset", float(offset))
        if not all(0.0 <= value < math.inf for value in (*self.deviations, offset)):
            raise InputError(f"kernel deviations must be finite and not negative: {self}")

    @property
    def dimension(self) -> int:
        return len(self.deviations)

    def __call__(self, A: Array, B: Array) -> Array:
        K = (A * self.slope_variances) @ B.T
        K += self.offset**2
        return K

    def diagonal(self, A: Array) -> Array:
        return (A * A) @ self.slope_variances + self.offset**2

    def gradient(self, a: Array, B: Array) -> Array:
        return B * self.slope_variances

    @cached_property
    def slope_variances(self) -> Array:
        return np.array(self.deviations) ** 2


@dataclass(frozen=True)
class Sum(Kernel):
    """The sum of independent functions. Write it as `a + b`."""

    parts: tuple[Kernel, ...]

    def __post_init__(self) -> None:
        dimensions = [part.dimension for part in self.parts]
        if len(set(dimensions)) != 1:
            raise InputError(f"summed kernels must share one number of inputs, not {dimensions}")

    @property
    def terms(self) -> tuple[Kernel, ...]:
        return self.parts

    @property
    def dimension(self) -> int:
        return self.parts[0].dimension

    def __call__(self, A: Array, B: Array) -> Array:
        return _total([part(A, B) for part in self.parts])

    def diagonal(self, A: Array) -> Array:
        return _total([part.diagonal(A) for part in self.parts])

    def gradient(self, a: Array, B: Array) -> Array:
        return _total([part.gradient(a, B) for part in self.parts])

    @cached_property
    def slope_variances(self) -> Array:
        return _total([part.slope_variances for part in self.parts])


def _total(arrays: list[Array]) -> Array:
    return sum(arrays[1:], arrays[0])


def _floats(values: ArrayLike, name: str) -> tuple[float, ...]:
    array = np.atleast_1d(np.asarray(values, dtype=float))
    if array.ndim != 1 or not array.size:
        raise InputError(f"kernel {name} need one value an input, not shape {array.shape}")
    return tuple(array.tolist())
