"""The state filter of all four axes."""

import math
from collections.abc import Sequence

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.axes import (
    INPUT,
    POSITION,
    SLOW_TILT,
    SLOW_VELOCITY,
    TILT,
    VELOCITY,
    WIDTH,
    axes_of,
)
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

Measurement = Sequence[float]
"""x, y, z (m), yaw (rad, unwrapped), and the tilt along the room's x and y."""

_MEASURED, _INNOVATION, _MOTION = WIDTH + 1, WIDTH + 3, WIDTH + 5


def heading_frame(yaw: float | Array) -> Array:
    """(..., 4, 4): turns x, y, z, yaw rows from the room's frame into the heading frame."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    turn = np.zeros((*np.shape(yaw), 4, 4))
    turn[..., 0, 0] = turn[..., 1, 1] = cos
    turn[..., 0, 1], turn[..., 1, 0] = sin, -sin
    turn[..., 2, 2] = turn[..., 3, 3] = 1.0
    return turn


class Estimator:
    """Runs the filters of `axes` in the room's frame. The arrays are views, one row an axis."""

    def __init__(self, config: Config) -> None:
        self._update = np.zeros((4, _MOTION + 3, _INNOVATION))
        for update, axis in zip(self._update, axes_of(config), strict=True):
            innovation = np.hstack([-axis.predicted, np.eye(2)])
            update[:WIDTH] = np.pad(axis.F, ((0, 0), (0, 2))) + axis.L @ innovation
            update[INPUT:_INNOVATION, INPUT:] = np.eye(3)
            update[_INNOVATION:_MOTION] = innovation
            motion = np.vstack([axis.position, axis.velocity, axis.acceleration])
            update[_MOTION:] = motion[:, :WIDTH] @ update[:WIDTH]
        self._all = np.zeros((4, _MOTION + 3))
        self._before, self._after = self._all[:, :_INNOVATION, None], self._all[:, :, None]
        self.z = self._all[:, : WIDTH + 1]
        """(4, WIDTH + 1): the state, and the input that `apply` gave."""
        self.measured = self._all[:, _MEASURED:_INNOVATION]
        """(4, 2): position and tilt."""
        self.innovation = self._all[:, _INNOVATION:_MOTION]
        """(4, 2): of the last update."""
        self.motion = self._all[:, _MOTION:]
        """(4, 3): the best estimates of position, velocity and acceleration."""
        self.turn = np.eye(4)
        """`heading_frame` of the estimated yaw."""

    def reset(self, measurement: Measurement, velocity: float | Array = 0.0) -> None:
        """Start again, in steady motion, with no past inputs."""
        self._all[:] = 0.0
        self.z[:, POSITION] = self.measured[:, 0] = self.motion[:, 0] = measurement[:4]
        self.z[:2, TILT] = self.z[:2, SLOW_TILT] = self.measured[:2, 1] = measurement[4:]
        self.z[:, VELOCITY] = self.z[:, SLOW_VELOCITY] = self.motion[:, 1] = velocity
        self._face()

    def apply(self, inputs: Sequence[float]) -> None:
        """Note the input that acts until the next update, given in the heading frame."""
        self.z[:, INPUT] = np.dot(inputs, self.turn)

    def update(self, measurement: Measurement) -> None:
        """Move on one period."""
        self.measured[:, 0] = measurement[:4]
        self.measured[:2, 1] = measurement[4:]
        self._after[:] = self._update @ self._before
        self._face()

    def coast(self, innovation: Array) -> None:
        """Move on one period without a pose, as a model expects; (4, 2), heading frame."""
        expected = self.turn.T @ innovation + self._kinematic()
        self.update([*expected[:, 0], *expected[:2, 1]])

    def rejoin(self, measurement: Measurement, innovation: Array, gap: float) -> None:
        """Update after coasting for `gap` seconds: the error built up slowly, not in one period."""
        self.coast(innovation)
        error = measurement[:4] - self.measured[:, 0]
        self.z[:, POSITION] += error
        self.z[:, [VELOCITY, SLOW_VELOCITY]] += error[:, None] / max(gap, 8 * PERIOD)
        self.z[:2, [TILT, SLOW_TILT]] += (measurement[4:] - self.measured[:2, 1])[:, None]
        self.measured[:, 0] = self.motion[:, 0] = measurement[:4]

    def run(self, measurements: Array, inputs: Array) -> tuple[Array, Array]:
        """Filter rows of measurements (N, 6) and of the inputs that followed them (N, 4).

        Returns, in the heading frame, z before each row (N, 4, WIDTH + 1) and the innovations
        that the row brought (N, 4, 2).
        """
        before = np.empty((len(inputs), 4, WIDTH + 1))
        innovations = np.empty((len(inputs), 4, 2))
        for row, (measurement, applied) in enumerate(zip(measurements, inputs, strict=True)):
            before[row] = self.z
            self.update(measurement)
            innovations[row] = self.innovation
            self.apply(applied)
        turns = heading_frame(before[:, 3, POSITION])
        return turns @ before, turns @ innovations

    def _kinematic(self) -> Array:
        return -(self._update[:, _INNOVATION:_MOTION, : WIDTH + 1] @ self.z[:, :, None])[:, :, 0]

    def _face(self) -> None:
        yaw, turn = self.z[3, POSITION], self.turn
        turn[0, 0] = turn[1, 1] = math.cos(yaw)
        turn[0, 1] = sin = math.sin(yaw)
        turn[1, 0] = -sin
