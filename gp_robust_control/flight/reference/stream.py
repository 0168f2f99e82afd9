"""What the user wants: a stream of references, or a gamepad's sticks."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.reference.shaper import ADVANCE
from gp_robust_control.flight.reference.target import reference_of
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.signals import ORDERS, PERIOD, Reference, Stick
from gp_robust_control.settings import Config

EXTRAPOLATE = 0.15
"""A moving reference runs on for this long without an update, then holds its last position, s."""
_PLAUSIBLE = (10.0, 60.0, 200.0, 1000.0)
"""The largest acceleration, jerk, snap and crackle that are believed."""
_SMOOTHING = 0.02
"""s over which derivatives that are taken from differences are smoothed."""
_PUSH_TIME = 0.3
"""s for which a moved stick also pushes the input, so that the vehicle answers at once."""
_POWERS = np.maximum(np.subtract.outer(np.arange(ORDERS), np.arange(ORDERS)), 0)


class ReferenceStream:
    """Turns references and sticks into rows of a position and its derivatives, one an axis."""

    def __init__(self, config: Config) -> None:
        self._room, self._limits = Room(config), config.limits
        self._rows = np.zeros((4, ORDERS))
        self._given = -math.inf
        self._pushed = [0.0] * 4

    @property
    def reference(self) -> Reference:
        """What is wanted now."""
        return reference_of(self._rows)

    def hold(self, place: ArrayLike) -> None:
        """Want to stay at x, y, z, yaw."""
        self._rows = np.zeros((4, ORDERS))
        self._rows[:, 0] = place
        self._given = -math.inf

    def follow(self, now: float, reference: Reference) -> None:
        """Want `reference`, which is for the time `now`. Raises `InputError` if it is unusable."""
        rows, last, gap = np.zeros((4, ORDERS)), self._rows, now - self._given
        try:
            if np.asarray(reference.position).shape != (3,):
                raise ValueError("its position is not three numbers")
            rows[:3, 0], rows[:3, 1], rows[:3, 2], rows[:3, 3], yaw, rows[3, 1] = reference
            rows[3, 0] = last[3, 0]
            if yaw is not None:
                rows[3, 0] += math.remainder(yaw - last[3, 0], math.tau)
            if not np.vdot(rows, rows) < 1e12:
                raise ValueError("it is not finite")
        except (TypeError, ValueError) as error:
            raise InputError(f"the reference cannot be flown: {error}") from error
        if 1e-3 < gap < EXTRAPOLATE and any(last[:3, 1].tolist()) and any(rows[:3, 1].tolist()):
            # The feed-forward through a slow attitude loop needs more derivatives than are given.
            now_rows, last_rows, share = (
                rows[:3].T.tolist(),
                last[:3].T.tolist(),
                min(gap / _SMOOTHING, 1),
            )
            first = 4 if any(now_rows[3]) else 3 if any(now_rows[2]) else 2
            for order in range(first, min(first + 2, ORDERS)):
                slopes = [
                    (a - b) / gap
                    for a, b in zip(now_rows[order - 1], last_rows[order - 1], strict=True)
                ]
                if math.hypot(*slopes) < _PLAUSIBLE[order - 2]:
                    now_rows[order] = [
                        b + share * (a - b) for a, b in zip(slopes, last_rows[order], strict=True)
                    ]
            rows[:3].T[:] = now_rows
        self._rows, self._given = rows, now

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
        goal = self._rows[:, 0] + PERIOD * np.array(velocity)
        goal[:3] = np.clip(goal[:3], self._room.inner_low, self._room.inner_high)
        self.hold(goal)
        self._pushed = [
            old + PERIOD / _PUSH_TIME * (new - old)
            for new, old in zip(stick, self._pushed, strict=True)
        ]
        return [new - old for new, old in zip(stick, self._pushed, strict=True)]

    def wanted(self, now: float) -> Array:
        """(4, ORDERS) at the time `now`."""
        ahead = now - self._given
        if ahead > EXTRAPOLATE:
            if self._given > -math.inf:
                self.hold(self._rows[:, 0])
        elif abs(ahead) > 1e-6:
            return self._rows @ (ADVANCE * (ahead / PERIOD) ** _POWERS)
        return self._rows
