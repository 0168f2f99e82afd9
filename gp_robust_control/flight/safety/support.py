"""The least vertical input that any controller is allowed: it keeps the vehicle from dropping.

A hand that holds the vehicle up makes every controller take thrust away, and an integrator takes it
all. A wrong controller does the same by itself. The vehicle then falls before anything can react.
So the input may go below what carries the weight only by a margin, and less so near the floor.
"""

import math

from gp_robust_control.flight.estimation.axes import INPUT, MAIN
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.geometry import clamped
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

THRUST_MARGIN, THRUST_BRAKING = 2.6, 3.0
"""m/s² that feedback may take off: more than dropping a payload of 25 % needs. It may take this
much more (1/s) for each m/s of climb beyond the target's, and so much less when it sinks."""
CLIMB_MARGIN, CLIMB_BRAKING = 0.4, 1.0
"""The same for a climb rate, m/s and a share. Its on-board loop winds up against a hand too."""
LOWEST = 0.1
"""m above the floor, below which the bound lifts it."""
FLOOR_RATE = 3.0
"""rad/s of the critically damped approach to that height that is the fastest allowed."""
CALM = 0.15
"""m of height error within which the mean input is the weight's, and no hand's."""
QUICK, SLOW = 2.0, 0.2
"""m/s³ at which the estimate of the weight follows that mean: when calm, and otherwise."""


class Support:
    """Keeps its own estimate of the input that carries the weight, through one flight."""

    def __init__(self, config: Config) -> None:
        self._floor = Room(config).floor + LOWEST
        self._weight = 0.0

    def least_vertical(self, estimate: Estimate, target: Target) -> float:
        """The bound for this period. Ask once a period."""
        directive = target.directive
        height, climb, _ = estimate.motion[2].tolist()
        _, wanted_climb, wanted_push = target.derivatives[2, :3].tolist()
        above = height - self._floor if directive.flying else math.inf
        if estimate.thrust_factor is None:
            asked = min(wanted_climb + wanted_push / FLOOR_RATE, 0.0) + min(target.push[2], 0.0)
            least = asked - CLIMB_MARGIN - CLIMB_BRAKING * max(climb - wanted_climb, 0.0)
            return -math.inf if directive.taking_off else max(least, -FLOOR_RATE * above)

        most = PERIOD * (QUICK if directive.taking_off or abs(target.error[2]) < CALM else SLOW)
        if directive.flying or directive.taking_off:
            mean = estimate.average.item(MAIN, 2, INPUT)
            self._weight += clamped(mean - self._weight, -most, most)
        if directive.taking_off:
            return -math.inf
        asked = min(wanted_push, 0.0) + min(target.push[2], 0.0)
        least = asked - THRUST_MARGIN - THRUST_BRAKING * (climb - wanted_climb)
        return self._weight + max(least, -FLOOR_RATE * (FLOOR_RATE * above + 2 * climb))
