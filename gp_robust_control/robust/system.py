"""The uncertain linear model (16) to (21)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, chdtri

from ..arrays import Array
from ..errors import InputError

_LEAST_WEIGHT = 0.15
"""So no radius of a shaped ellipsoid is over 2.6 times another."""


def _store(owner: object, name: str, *shape: int | None) -> Array:
    """Replace a frozen field by a finite, read-only copy of that shape (None: any length)."""
    try:
        array = np.array(getattr(owner, name), dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers") from error
    if array.ndim != len(shape) or any(
        wanted not in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    ):
        expected = ", ".join("any" if size is None else str(size) for size in shape)
        raise InputError(f"{name} has shape {array.shape}, expected ({expected})")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds a value that is not finite")
    array.flags.writeable = False
    object.__setattr__(owner, name, array)
    return array


@dataclass(frozen=True, eq=False)
class Block:
    """One term b δᵀ E [x; u] of the model error, with ‖δ‖ ≤ α. b is (n,), E is (k, n + m)."""

    b: Array
    E: Array

    def __post_init__(self) -> None:
        _store(self, "b", None)
        _store(self, "E", None, None)


@dataclass(frozen=True, eq=False)
class UncertainSystem:
    """x⁺ = A x + B u + B_w w + Σ bᵢ δᵢᵀ Eᵢ [x; u] with the error z = C_z x + D_z u, (17) to (20).

    A is (n, n), B (n, m), B_w (n, q), C_z (r, n), D_z (r, m). w is white with unit variance, so
    B_w holds standard deviations.
    """

    A: Array
    B: Array
    B_w: Array
    C_z: Array
    D_z: Array
    blocks: tuple[Block, ...] = ()

    def __post_init__(self) -> None:
        n, m = _store(self, "B", None, None).shape
        if not (n and m):
            raise InputError(f"B has shape {(n, m)}: a system needs a state and an input")
        _store(self, "A", n, n)
        _store(self, "B_w", n, None)
        _store(self, "D_z", len(_store(self, "C_z", None, n)), m)
        object.__setattr__(self, "blocks", tuple(self.blocks))
        for index, block in enumerate(self.blocks):
            if block.b.shape != (n,) or block.E.shape[1] != n + m:
                raise InputError(
                    f"block {index} has b {block.b.shape} and E {block.E.shape}, "
                    f"expected ({n},) and (any, {n + m})"
                )

    @property
    def n(self) -> int:
        """The number of states."""
        return len(self.A)

    @property
    def m(self) -> int:
        """The number of inputs."""
        return int(self.B.shape[1])

    @cached_property
    def B_p(self) -> Array:
        """Every block's b as a column, (n, blocks)."""
        return np.array([block.b for block in self.blocks]).reshape(-1, self.n).T

    @cached_property
    def E(self) -> Array:
        """Every block's E stacked, (rows, n + m): the paper's [C_q D_q]."""
        return np.concatenate([np.empty((0, self.n + self.m)), *(b.E for b in self.blocks)])

    @cached_property
    def membership(self) -> Array:
        """(rows, blocks), 1 where a row of `E` belongs to a block."""
        return np.repeat(np.eye(len(self.blocks)), [len(b.E) for b in self.blocks], axis=0)


def box_blocks(b: Array, covariance: Array, sigmas: float = 2.0) -> tuple[Block, ...]:
    """The paper's box (15, 21): one scalar block for each uncertain slope of one GP.

    b (n,) is where the GP's output enters the state; covariance (n + m, n + m) is Σ′ of (11).
    """
    widths = np.diag(sigmas * np.sqrt(np.maximum(np.diag(covariance), 0.0)))
    return tuple(Block(b, row[None]) for row in widths if row.any())


def ellipsoid_block(
    b: Array, covariance: Array, confidence: float = 0.99, *, exposure: Array | None = None
) -> Block:
    """The ellipsoid that holds one GP's slopes with this probability: EᵀE = χ² Σ′.

    Arguments as for `box_blocks`. χ² has as many degrees of freedom as Σ′ has rank, so slopes that
    are known (zero rows) do not widen it.

    Many ellipsoids hold that probability. `exposure` (n + m, n + m), the covariance of what the
    slopes multiply, chooses one that is narrower where an error would do most harm, and wider
    elsewhere. The probability is the same whatever `exposure` is.
    """
    if not 0.0 < confidence < 1.0:
        raise InputError(f"confidence is {confidence}, expected a probability between 0 and 1")
    if not np.isfinite(covariance).all():
        raise InputError("the slope covariance holds a value that is not finite")
    deviation = np.sqrt(np.maximum(np.diag(covariance), 0.0))
    unit = np.where(deviation > 0.0, deviation, 1.0)
    values, vectors = np.linalg.eigh(covariance / np.outer(unit, unit))
    keep = values > 1e-14 * len(values)
    root = (vectors[:, keep] * np.sqrt(values[keep])).T * deviation  # the error is N(0, I) · root
    if exposure is None or not len(root):
        return Block(b, np.sqrt(chdtri(len(root), 1.0 - confidence)) * root)

    # The set is Σ wᵢ δᵢ² ≤ c. For a given probability, Σ harmᵢ c / wᵢ is least near wᵢ ∝ √harmᵢ.
    harm, directions = np.linalg.eigh(root @ exposure @ root.T)
    weights = np.sqrt(np.maximum(harm / (np.abs(harm).max() or 1.0), _LEAST_WEIGHT**2))
    radii = np.sqrt(_quantile(weights, confidence) / weights)
    return Block(b, (directions * radii).T @ root)


def _quantile(weights: Array, probability: float) -> float:
    """Of Σ wᵢ δᵢ² with δ ~ N(0, I), by Ruben's series of χ² distributions.

    The terms that are left out of the series weigh less than 10⁻⁹.
    """
    least, terms = weights.min(), 150 + 6 * len(weights)
    # The share of the term with 2k more degrees of freedom is the kth Taylor coefficient of this.
    circle = np.exp(-2j * np.pi * np.arange(terms // 2 + 1) / terms)[:, None]
    ratios = least / weights
    shares = np.fft.irfft(np.sqrt(ratios / (1 - (1 - ratios) * circle)).prod(axis=1))
    used = np.flatnonzero(shares > 1e-12)
    shares, freedoms = shares[used], len(weights) + 2.0 * used
    # Secant steps on the logarithm of the tail, which is nearly straight.
    c = chdtri(len(weights), 1.0 - probability) * weights.mean() / least
    last = 1.05 * c
    miss, last_miss = (np.log(shares @ chdtrc(freedoms, x) / (1 - probability)) for x in (c, last))
    for _ in range(50):
        if abs(miss) < 1e-12 or miss == last_miss:
            break
        c, last = max(c - miss * (c - last) / (miss - last_miss), c / 4), c
        miss, last_miss = np.log(shares @ chdtrc(freedoms, c) / (1 - probability)), miss
    return float(least * c)
