"""The filters of all four axes, at each of their bandwidths."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import (
    FILTERS,
    INPUT,
    MAIN,
    POSITION,
    SLOW_TILT,
    SLOW_VELOCITY,
    TILT,
    VELOCITY,
    WIDTH,
    Axis,
    axes_of,
)
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

Measurement = Sequence[float]
"""x, y, z (m), yaw (rad, unwrapped), and the tilt along the room's x and y."""

_MEASURED, _INNOVATION, _MOTION, _END = WIDTH + 1, WIDTH + 3, WIDTH + 5, WIDTH + 8
_PICKS = np.eye(7, 6)[[[0, 4], [1, 5], [2, 6], [3, 6]]]
"""(4, 2, 6): each axis's position and tilt, out of a `Measurement`. Height and yaw have no tilt."""


def heading_frame(yaw: float | Array) -> Array:
    """(..., 4, 4): turns x, y, z, yaw rows from the room's frame into the heading frame."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    turn = np.zeros((*np.shape(yaw), 4, 4))
    turn[..., 0, 0] = turn[..., 1, 1] = cos
    turn[..., 0, 1], turn[..., 1, 0] = sin, -sin
    turn[..., 2, 2] = turn[..., 3, 3] = 1.0
    return turn


def _update(axis: Axis) -> Array:
    """[z, measured, innovations, motion] after a period, from z before it and what was measured."""
    update = np.zeros((_END, _INNOVATION))
    innovation = np.hstack([-axis.predicted, np.eye(2)])
    update[:WIDTH] = np.pad(axis.F, ((0, 0), (0, 2))) + axis.L @ innovation
    update[INPUT:_INNOVATION, INPUT:] = np.eye(3)
    update[_INNOVATION:_MOTION] = innovation
    motion = np.vstack([axis.position, axis.velocity, axis.acceleration])
    update[_MOTION:] = motion[:, :WIDTH] @ update[:WIDTH]
    return update


@cache
def _bank_update(axes: tuple[Axis, ...]) -> csr_array:
    """`_update` of every filter and axis at once, from their results in a row and a `Measurement`.

    Nearly all entries are zero, and a sparse product stays in the processor's cache.
    """
    updates = [_update(axis.with_filter(index)) for index in range(len(FILTERS)) for axis in axes]
    states = [np.pad(each[:, :_MEASURED], ((0, 0), (0, _END - _MEASURED))) for each in updates]
    measured = [each[:, _MEASURED:] @ _PICKS[index % 4] for index, each in enumerate(updates)]
    return csr_array(np.hstack([block_diag(*states), np.vstack(measured)]))


class FilterBank:
    """Runs the filters of `axes` in the room's frame. The arrays are views, one row an axis."""

    def __init__(self, config: Config) -> None:
        self._update = _bank_update(axes_of(config))
        self._vector = np.zeros(self._update.shape[1])
        self._flat, self._latest = np.split(self._vector, [self._update.shape[0]])
        self._all = self._flat.reshape(len(FILTERS), 4, _END)
        self.bank = self._all[..., : WIDTH + 1]
        """(filters, 4, WIDTH + 1): each filter's state, and the input that `apply` gave."""
        main = self._all[MAIN]
        self.z = main[:, : WIDTH + 1]
        """(4, WIDTH + 1): the main filter's part of `bank`."""
        self.measured = main[:, _MEASURED:_INNOVATION]
        """(4, 2): the position and the tilt that were last measured."""
        self.innovation = main[:, _INNOVATION:_MOTION]
        """(4, 2): the main filter's innovations at the last update."""
        self.motion = main[:, _MOTION:]
        """(4, 3): the best estimates of position, velocity and acceleration."""
        self.turn = np.eye(4)
        """`heading_frame` of the estimated yaw."""

    def main_copy(self) -> tuple[Array, Array, Array, Array]:
        """Read-only copies of `z`, `measured`, `innovation` and `motion`."""
        main = self._all[MAIN].copy()
        main.setflags(write=False)
        return (
            main[:, :_MEASURED],
            main[:, _MEASURED:_INNOVATION],
            main[:, _INNOVATION:_MOTION],
            main[:, _MOTION:],
        )

    def reset(self, measurement: Measurement, velocity: float | Array = 0.0) -> None:
        """Start again, in steady motion, with no past inputs."""
        bank, self._all[:] = self.bank, 0.0
        bank[..., POSITION] = self.measured[:, 0] = self.motion[:, 0] = measurement[:4]
        bank[:, :2, TILT] = bank[:, :2, SLOW_TILT] = self.measured[:2, 1] = measurement[4:]
        bank[..., VELOCITY] = bank[..., SLOW_VELOCITY] = self.motion[:, 1] = velocity
        self._face()

    def apply(self, inputs: Sequence[float]) -> None:
        """Note the input that acts until the next update, given in the heading frame."""
        self.bank[..., INPUT] = np.dot(inputs, self.turn)

    def update(self, measurement: Measurement) -> None:
        """Move on one period."""
        self._latest[:] = measurement
        self._flat[:] = self._update @ self._vector
        self._face()

    def coast(self, expected: Array) -> None:
        """Move on without a pose, on a model's position and tilt; (4, 2), heading frame."""
        position, tilt = (self.turn.T @ expected).T
        self.update([*position, *tilt[:2]])

    def rejoin(self, measurement: Measurement, expected: Array, gap: float) -> None:
        """Update after coasting for `gap` seconds: the error built up slowly, not in one period."""
        self.coast(expected)
        error = measurement[:4] - self.measured[:, 0]
        self.bank[..., POSITION] += error
        self.bank[..., [VELOCITY, SLOW_VELOCITY]] += error[:, None] / max(gap, 8 * PERIOD)
        self.bank[:, :2, [TILT, SLOW_TILT]] += (measurement[4:] - self.measured[:2, 1])[:, None]
        self.measured[:, 0] = self.motion[:, 0] = measurement[:4]

    def run(self, measurements: Array, inputs: Array) -> Array:
        """Filter rows of measurements (N, 6) and of the inputs that followed them (N, 4).

        Returns (N, filters, 4, WIDTH + 3), in the heading frame: z before each row, then the
        innovations that the row brought.
        """
        rows = np.empty((len(inputs), len(FILTERS), 4, WIDTH + 3))
        for row, measurement, applied in zip(rows, measurements, inputs, strict=True):
            row[..., : WIDTH + 1] = self.bank
            self.update(measurement)
            row[..., WIDTH + 1 :] = self._all[..., _INNOVATION:_MOTION]
            self.apply(applied)
        return heading_frame(rows[:, MAIN, 3, POSITION])[:, None] @ rows

    def _face(self) -> None:
        yaw, turn = self.z.item(3, POSITION), self.turn
        turn[0, 0] = turn[1, 1] = math.cos(yaw)
        turn[0, 1] = sin = math.sin(yaw)
        turn[1, 0] = -sin
