"""Telling when a landing is over."""

import math

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.safety.takeoff import LIFTED
from gp_robust_control.flight.signals import PERIOD, Triple

NEAR = 0.15
"""m. A start this close to the floor was on it, and a place this close to the start is over it."""
HELD_ABOVE, RESTING_SPEED, RESTING_TIME = 0.2, 0.06, 1.0
"""It rests on something if it stays this far (m) above its target, this slow (m/s), this
long (s)."""


class Touchdown:
    """Watches one landing of a vehicle that took off at `start`."""

    def __init__(self, start: Triple, floor: float) -> None:
        self._start, self._floor = start, floor
        self._resting = 0.0

    def sensed(self, estimate: Estimate, target: Target) -> bool:
        """Whether the motors may stop. Ask once a period."""
        (x, y, z, _), velocity, _ = estimate.motion.T.tolist()
        # It may have taken off from a table: away from the start, only the floor is sure.
        known = self._start[2] < self._floor + NEAR or math.dist((x, y), self._start[:2]) < NEAR
        down = (known and z < self._start[2] + LIFTED) or z < self._floor + LIFTED
        held = z - target.derivatives[2, 0] > HELD_ABOVE and abs(velocity[2]) < RESTING_SPEED
        self._resting = self._resting + PERIOD if held else 0.0
        return down or self._resting > RESTING_TIME
