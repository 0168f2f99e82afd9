"""Reference shaping: a smooth target that stays in the room and that the vehicle can fly.

A leading point chases the reference within limits on speed and acceleration, and brakes before a
wall. The target is that point through three equal lags. So it is an average of places where the
point has been, and keeps every limit that the point keeps. The point chases the reference as it
will be after those lags, so a reference within the limits passes unchanged.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.dynamics import Dynamics
from gp_robust_control.flight.geometry import clamped
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.signals import GRAVITY, ORDERS, PERIOD
from gp_robust_control.settings import Config

ADVANCE = expm(PERIOD * np.eye(ORDERS, k=1)).T
"""Moves rows of a position and its derivatives on by one period."""

_CLOSING = 8.0
"""The rate at which the last of a distance is closed, 1/s."""
_FIRMNESS = 32.0
"""The rate at which the leading point takes up a velocity, 1/s."""
_GROUPS = ((0, 1), (2,), (3,))
_LAGS = np.geomspace(0.06, 0.35, 12)
_t = np.linspace(0.2, 8.0, 40)[:, None]
_REVERSAL = (
    2
    * np.exp(-_t)
    * np.hstack([1 + _t + _t**2 / 2, -(_t**2) / 2, _t**2 / 2 - _t, 2 * _t - 1 - _t**2 / 2])
)
_REVERSAL = (_REVERSAL - [1, 0, 0, 0]) / _LAGS[:, None, None] ** np.arange(4)
"""(lags, times, 4): the target's acceleration and its derivatives as the point's reverses."""


def _approach(distance: float, acceleration: float) -> float:
    """The speed from which `acceleration` stops within `distance`, and ends gently."""
    gentle = acceleration / _CLOSING
    return (
        math.sqrt(2 * acceleration * distance + gentle * gentle) - gentle if distance > 0 else 0.0
    )


def _limited(vector: complex, most: float) -> complex:
    return vector if abs(vector) <= most else vector * (most / abs(vector))


@dataclass(frozen=True, kw_only=True)
class _Pace:
    """How one leading point moves. The horizontal one is a complex number."""

    lag: float
    speed: float
    acceleration: float
    """For catching up."""
    braking: float
    """Before a wall."""
    most: float
    """Any acceleration, the reference's own included."""

    def chase(self, *motions: complex) -> complex:
        """The acceleration, from the place, velocity and acceleration of point and reference."""
        place, velocity, _, goal, wanted, copied = motions
        gap = goal - place
        wanted += gap * _approach(abs(gap), 0.95 * self.acceleration) / (abs(gap) + 1e-12)
        if abs(wanted) > self.speed:
            wanted, copied = _limited(wanted, self.speed), 0.0
        return copied + _limited(_FIRMNESS * (wanted - velocity), self.acceleration)

    def fenced(self, push: float, point: list[float], low: float, high: float) -> float:
        """`push`, or what it takes to stop between `low` and `high`."""
        place, velocity, _ = point
        least = _FIRMNESS * (-_approach(place - low, self.braking) - velocity)
        most = _FIRMNESS * (_approach(high - place, self.braking) - velocity)
        return clamped(push, least, most)

    def crackle(self, push: complex, current: complex) -> complex:
        """The change of the target's fifth derivative that gives the point this acceleration."""
        return (_limited(push, self.most) - current) / self.lag**3


class Shaper:
    """Shapes x and y together, height, and yaw."""

    def __init__(self, config: Config, dynamics: Dynamics) -> None:
        limits, room, thrust = config.limits, Room(config), config.vehicle.thrust_input
        spare = min(limits.thrust - GRAVITY, 4.0)
        self._speeds = (
            limits.speed,
            limits.climb_rate * (1.0 if thrust else 0.8),
            0.7 * limits.yaw_rate,
        )
        self._most = (0.9 * GRAVITY * math.tan(limits.tilt), spare if thrust else 2.5, 4.0)
        self._inputs = (
            limits.tilt,
            0.9 * (spare if thrust else limits.climb_rate),
            0.5 * limits.yaw_rate,
        )
        self._low, self._high = room.inner_low, room.inner_high
        self._both = np.zeros((4, 2, ORDERS))
        self.target = self._both[:, 0]
        """Position and its derivatives for x, y, z and yaw, in the room's frame."""
        self._leads = np.zeros((4, ORDERS, 3))
        self.adapt(dynamics)

    def reset(self, place: ArrayLike) -> None:
        """Rest at x, y, z, yaw."""
        self.target[:] = 0.0
        self.target[:, 0] = place

    def adapt(self, dynamics: Dynamics) -> None:
        """Take the pace that makes a 1 m move soonest without saturating the feed-forward."""
        self._paces = []
        for group, speed, most, budget in zip(
            _GROUPS, self._speeds, self._most, self._inputs, strict=True
        ):
            # Without a learned model the feed-forward may be off by a half, and the vehicle
            # overshoots its target, the more the harder it brakes.
            learned = all(dynamics.axes[axis].learned for axis in group)
            peaks = np.abs(_REVERSAL @ dynamics.feed_forward[group, 2:].T)
            usable = budget * (1.0 if learned else 0.7)
            accelerations = np.minimum(usable / peaks.max(axis=(1, 2)), 0.8 * most)
            best = np.argmin(2 / np.sqrt(accelerations) + 4 * _LAGS)
            lag, acceleration = float(_LAGS[best]), float(accelerations[best])
            braking = acceleration * (0.7 if learned else 0.3)
            self._paces.append(
                _Pace(lag=lag, speed=speed, acceleration=acceleration, braking=braking, most=most)
            )
            for order in range(3):
                self._leads[group, order : order + 4, order] = 1, 3 * lag, 3 * lag**2, lag**3

    def step(self, wanted: Array, *, landing: bool = False) -> Array:
        """Move on one period, toward `wanted` (4, ORDERS). Only a landing may reach the floor."""
        both, (level, height, yaw) = self._both, self._paces
        both[:, 0], both[:, 1] = self.target.dot(ADVANCE), wanted
        (x, to_x), (y, to_y), (z, to_z), (turn, to_turn) = (both @ self._leads).tolist()
        low, high = self._low, self._high
        push = level.chase(*map(complex, x + to_x, y + to_y))
        push = complex(
            level.fenced(push.real, x, low[0], high[0]), level.fenced(push.imag, y, low[1], high[1])
        )
        up = height.fenced(
            height.chase(*z, *to_z).real, z, -math.inf if landing else low[2], high[2]
        )
        across = level.crackle(push, complex(x[2], y[2]))
        self.target[:, -1] += (
            across.real,
            across.imag,
            height.crackle(up, z[2]).real,
            yaw.crackle(yaw.chase(*turn, *to_turn), turn[2]).real,
        )
        return self.target
