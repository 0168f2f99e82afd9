"""The unknown part h of the velocity's equation: drag, wind and the error in the mass."""

import math
from collections import deque

import numpy as np
from pydantic import Field

from gp_robust_control.flight.signals import Triple
from gp_robust_control.flight.values import Value
from gp_robust_control.gp import Linear, SparseGP, SquaredExponential
from gp_robust_control.settings import Config

LEAST_NOISE = 0.02
"""m/s²"""
_NOISE_SHARE = 0.04
"""The weight of each new residual in the measured noise."""
_CELLS = 24


class DragTable(Value):
    """A `DragModel`'s posterior on a grid of velocities, for the control loop to read."""

    reach: float = Field(gt=0)
    """The grid runs from −reach to reach, m/s."""
    means: list[float] = Field(min_length=_CELLS + 1, max_length=_CELLS + 1)
    deviations: list[float] = Field(min_length=_CELLS + 1, max_length=_CELLS + 1)
    gain: float
    """Of the known part that h is the rest of."""
    decay: float

    def at(self, velocity: float) -> Triple:
        """The mean of h (m/s²), its slope (1/s) and its standard deviation."""
        width = 2 * self.reach / _CELLS
        place = (velocity + self.reach) / width
        cell = int(place) if 0 <= place < _CELLS else _CELLS - 1 if place > 0 else 0
        low, high = self.means[cell], self.means[cell + 1]
        return low + (place - cell) * (high - low), (high - low) / width, self.deviations[cell]

    def unknown(self, point: Triple) -> float:
        """The value of h that a point (v, drive, v′) shows."""
        velocity, drive, acceleration = point
        return acceleration - self.gain * drive + self.decay * velocity


class DragModel:
    """A GP for h in v′ = gain · drive − decay · v + h(v), along one axis of the room.

    `points` are raw (v, drive, v′), so that they outlive a change of the known part. `noise` is
    σ_ε as measured, gusts included, in m/s². Between events the posterior is read from `table`.
    """

    def __init__(self, config: Config, offset: float) -> None:
        self._reach = 1.5 * config.limits.speed
        self._grid = np.linspace(-self._reach, self._reach, _CELLS + 1)[:, None]
        kernel = Linear([0.5], offset) + SquaredExponential(0.1, [self._reach / 2])
        self.noise = 0.15
        self._gp = SparseGP(kernel, self.noise, self._grid[::4])
        self.points: deque[Triple] = deque(maxlen=config.backstepping.max_points)
        self._held = np.empty((0, 1)), np.empty(0)
        self.refit(0.0, 0.0)

    @property
    def stale(self) -> bool:
        """Whether the noise has moved away from what the table was made with."""
        return not 0.75 < self.noise / self._gp.noise < 1.33

    @property
    def outdated(self) -> bool:
        """Whether new measurements miss the GP by far more than its own points do."""
        own = max(self._gp.residual_deviation(), LEAST_NOISE)
        return len(self.points) >= 12 and self.noise > 2.5 * own

    def refit(self, gain: float, decay: float) -> None:
        """Condition on `points`, given the known part."""
        self._gp.remove(*self._held)
        points = np.array(self.points).reshape(-1, 3)
        self._held = points[:, :1], points @ (decay, -gain, 1.0)
        self._gp.add(*self._held)
        self._gp.noise = self.noise
        mean, variance = self._gp.predict(self._grid)
        self.table = DragTable(
            reach=self._reach,
            means=mean.tolist(),
            deviations=np.sqrt(variance).tolist(),
            gain=gain,
            decay=decay,
        )

    def observe(self, point: Triple) -> None:
        """Measure the noise on a point, which is not kept."""
        mean, _, deviation = self.table.at(point[0])
        residual = self.table.unknown(point) - mean
        # Of the residual, only the noise's share is evidence about the noise.
        square = residual**2 * self.noise**2 / (self.noise**2 + deviation**2)
        variance = self.noise**2 + _NOISE_SHARE * (square - self.noise**2)
        self.noise = max(math.sqrt(variance), LEAST_NOISE)
