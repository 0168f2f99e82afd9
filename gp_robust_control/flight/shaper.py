"""Reference shaping: jumps become moves that the vehicle can fly without saturating."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import expm

from gp_robust_control.arrays import Array
from gp_robust_control.flight.plant import ORDERS
from gp_robust_control.flight.signals import GRAVITY, PERIOD
from gp_robust_control.settings import Config

_SHIFT = np.eye(ORDERS, k=1)
ADVANCE = expm(PERIOD * _SHIFT).T
"""Moves rows of a position and its derivatives on by one period."""

_BESSEL = np.array([945.0, 945.0, 420.0, 105.0, 15.0])
_DURATIONS = np.geomspace(0.4, 6.0, 30)
_TIMES = np.linspace(0.03, 1.8, 30)
"""At which a move is checked, in units of its duration."""
_GROUPS = (slice(0, 2), slice(2, 3), slice(3, 4))
_SMOOTH = np.array([0.03, 0.15, 1.0])
"""The most that position, velocity and acceleration may differ from their last prediction."""


def _decay(duration: float, t: float) -> Array:
    """(ORDERS, ORDERS): where a row of errors is after t, under a fifth-order Bessel filter."""
    closing = np.vstack([np.eye(5), -_BESSEL / duration ** np.arange(5, 0, -1)])
    return np.pad(closing @ expm(t * closing[1:]), ((0, 0), (0, 1))).T


_STEP = np.array([_decay(duration, PERIOD) for duration in _DURATIONS])
_SCALE = _DURATIONS[:, None] ** np.arange(ORDERS)
_AHEAD = (
    np.array([_decay(1.0, t) for t in _TIMES]) * (_SCALE[:, :, None] / _SCALE[:, None, :])[:, None]
)
"""(durations, times, ORDERS, ORDERS)"""


class Shaper:
    """The target is the wanted reference plus an offset that takes up its jumps and then decays.

    A smooth reference passes unchanged. After a jump the decay is the fastest for which the
    model's feed-forward stays within a share of the input limits.
    """

    def __init__(self, config: Config) -> None:
        limits = config.limits
        spare = (
            min(limits.thrust - GRAVITY, 5.0) if config.vehicle.thrust_input else limits.climb_rate
        )
        self._inputs = (0.7 * limits.tilt, 0.6 * spare, 0.7 * limits.yaw_rate)
        self._speeds = (limits.speed, limits.climb_rate, 0.7 * limits.yaw_rate)
        room = config.room
        self._low = np.append(np.add(room.low, room.margin / 2), -np.inf)[:, None, None]
        self._high = np.append(np.subtract(room.high, room.margin / 2), np.inf)[:, None, None]
        self._steps = np.array([_STEP[0]] * 4)
        self.target = np.zeros((4, ORDERS))
        """Position and its derivatives for x, y, z and yaw, in the room's frame."""
        self._wanted = np.zeros((4, ORDERS))
        self._offset = np.zeros((4, 1, ORDERS))

    def reset(self, motion: Array) -> None:
        """Start from (4, k) positions and derivatives."""
        self._offset[:] = self._wanted[:] = 0.0
        self._wanted[:, : motion.shape[1]] = motion
        self.target = self._wanted.copy()

    def step(self, wanted: Array, needed: Sequence[Array]) -> Array:
        """Follow `wanted` (4, ORDERS), given the input that each axis needs per derivative."""
        self._offset = self._offset @ self._steps
        offset = self._offset[:, 0]
        jump = (self._wanted @ ADVANCE - wanted)[:, :3]
        self._wanted = wanted
        if jump.any():
            rough = (np.abs(jump) > _SMOOTH).any(axis=1) | ~wanted[:, 1:].any(axis=1)
            rough &= jump.any(axis=1)
            if rough.any():
                offset[rough, :3] += jump[rough]
                for index, group in enumerate(_GROUPS):
                    if rough[group].any():
                        self._steps[group] = _STEP[self._fastest(index, needed[group])]
        self.target = wanted + offset
        return self.target

    def drag(self, axis: int, distance: float) -> None:
        """Pull the target toward a vehicle that has fallen behind."""
        self._offset[axis, 0, 0] += distance
        self.target[axis, 0] += distance

    def _fastest(self, index: int, needed: Sequence[Array]) -> int:
        """The shortest duration within the limits; a shorter one if that would leave the room."""
        group, speed = _GROUPS[index], np.eye(ORDERS)[1] / self._speeds[index]
        ahead = np.tensordot(self._offset[group, 0], _AHEAD, (1, 2))
        demands = ahead @ np.vstack([speed, np.divide(needed, self._inputs[index])]).T
        loads = (demands * demands).sum(axis=0).max(axis=(1, 2))
        choice = int(np.argmax(loads <= max(1.0, 1.2 * loads.min())))
        wanted = self._wanted[group, :2, None, None]
        moving = wanted[:, 0] + wanted[:, 1] * _DURATIONS[:, None] * _TIMES
        places = ahead[..., 0] + np.clip(moving, self._low[group], self._high[group])
        outside = np.maximum(self._low[group] - places, places - self._high[group])
        beyond = np.maximum(outside.max(axis=2) - np.maximum(outside[:, :1, 0], 0.0), 0.0).max(
            axis=0
        )
        options = np.flatnonzero(loads[: choice + 1] <= max(3.0, loads[choice]))
        return int(options[beyond[options] <= beyond[options].min() + 0.02][-1])
