"""What the user wants, kept inside the room and the speed limit."""

import math

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.plant import ORDERS
from gp_robust_control.flight.shaper import ADVANCE
from gp_robust_control.flight.signals import GRAVITY, PERIOD, Reference, Stick
from gp_robust_control.settings import Config

EXTRAPOLATE = 0.15
"""A moving reference runs on for this long without an update, then holds its last position, s."""
_PLAUSIBLE = np.array([60.0, 200.0, 1000.0])
"""The largest jerk, snap and crackle that are believed."""
_POWERS = np.maximum(np.subtract.outer(np.arange(ORDERS), np.arange(ORDERS)), 0)
_BRAKING = 2.5  # m/s²
_REACTION = 0.25  # s


class Guidance:
    """Turns references and sticks into rows of a position and its derivatives, one an axis."""

    def __init__(self, config: Config) -> None:
        room, limits = config.room, config.limits
        self._low = [low + room.margin for low in room.low]
        self._high = [high - room.margin for high in room.high]
        self._slack = room.margin / 2
        self._limits = limits
        self._climb = limits.speed if config.vehicle.thrust_input else limits.climb_rate
        self._sideways, self._upward = GRAVITY * math.tan(limits.tilt), limits.thrust - GRAVITY
        self._rows = np.zeros((4, ORDERS))
        self._goal = np.zeros(4)
        self._given = -math.inf
        self._pushed = [0.0] * 4

    @property
    def reference(self) -> Reference:
        """What is wanted now, before the limits."""
        position, velocity, acceleration, jerk = self._rows[:3, :4].T.copy()
        return Reference(position, velocity, acceleration, jerk, float(self._rows[3, 0]))

    def hold(self, place: Array) -> None:
        """Want to stay at x, y, z, yaw."""
        self._goal = np.array(place)
        self._rows = np.zeros((4, ORDERS))
        self._rows[:, 0] = place
        self._given = -math.inf

    def follow(self, now: float, reference: Reference) -> None:
        """Want `reference`, which is for the time `now`. Raises `InputError` if it is unusable."""
        rows, last, gap = np.zeros((4, ORDERS)), self._rows, now - self._given
        try:
            if np.shape(reference.position) != (3,):
                raise ValueError("its position is not three numbers")
            rows[:3, 0], rows[:3, 1], rows[:3, 2], rows[:3, 3], yaw = reference
            rows[3, 0] = last[3, 0]
            if yaw is not None:
                rows[3, 0] += math.remainder(yaw - last[3, 0], math.tau)
            if not np.abs(rows).max() < 1e6:
                raise ValueError("it is not finite")
        except (TypeError, ValueError) as error:
            raise InputError(f"the reference cannot be flown: {error}") from error
        if 1e-3 < gap < EXTRAPOLATE and last[:3, 2].any() and rows[:3, 2].any():
            # The feed-forward through a slow attitude loop needs more derivatives than are given.
            share = min(gap / 0.025, 1.0)
            for order in range(4 if rows[:3, 3].any() else 3, ORDERS):
                slope = (rows[:3, order - 1] - last[:3, order - 1]) / gap
                if np.abs(slope).max() < _PLAUSIBLE[order - 3]:
                    rows[:3, order] = last[:3, order] + share * (slope - last[:3, order])
        self._rows, self._goal, self._given = rows, rows[:, 0], now

    def steer(self, stick: Stick, heading: float) -> list[float]:
        """Move the goal by one period of `stick`. Returns its recent change, to add as a push."""
        cos, sin, limits = math.cos(heading), math.sin(heading), self._limits
        forward, left, up, turn = stick
        speed = limits.speed / 2
        velocity = (
            speed * (cos * forward - sin * left),
            speed * (sin * forward + cos * left),
            limits.climb_rate / 2 * up,
            limits.yaw_rate / 2 * turn,
        )
        goal = self._goal + PERIOD * np.array(velocity)
        goal[:3] = np.clip(goal[:3], self._low, self._high)
        self.hold(goal)
        self._pushed = [
            old + PERIOD / 0.3 * (new - old) for new, old in zip(stick, self._pushed, strict=True)
        ]
        return [new - old for new, old in zip(stick, self._pushed, strict=True)]

    def wanted(self, now: float) -> Array:
        """(4, ORDERS) at the time `now`. An axis that would leave the room holds at its edge."""
        ahead, rows = now - self._given, self._rows
        if ahead > EXTRAPOLATE:
            if self._given > -math.inf:
                self.hold(self._goal)
                rows = self._rows
        elif abs(ahead) > 1e-6:
            rows = rows @ (ADVANCE * (ahead / PERIOD) ** _POWERS)
        motion = rows[:3, :2].tolist()
        (_, vx, ax), (_, vy, ay), (_, vz, az) = rows[:3, :3].tolist()
        # What the vehicle cannot fly counts as a goal to reach, not as a motion to copy.
        too_fast = math.hypot(vx, vy, vz) > 1.01 * self._limits.speed or abs(vz) > self._climb
        too_fast |= math.hypot(ax, ay) > self._sideways or abs(az) > self._upward
        for axis, ((position, velocity), low, high) in enumerate(
            zip(motion, self._low, self._high, strict=True)
        ):
            stop = position + velocity * (_REACTION + abs(velocity) / (2 * _BRAKING))
            if too_fast or not (
                low <= position <= high and low - self._slack <= stop <= high + self._slack
            ):
                rows = rows.copy()
                rows[axis] = 0.0
                rows[axis, 0] = min(max(position, low), high)
        return rows
