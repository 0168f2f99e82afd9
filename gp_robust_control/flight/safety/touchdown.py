"""Sensing that a landing vehicle has made contact. Nothing is assumed about where the ground is."""

from gp_robust_control.flight.estimation.axes import INPUT, MAIN
from gp_robust_control.flight.estimation.estimate import Estimate

THRUST_DEFICIT = 1.9
"""m/s² below the hover thrust: more than any ground effect or updraught gives back."""
SINK_COMMAND = 0.3
"""The same for a vehicle that takes a climb rate, m/s."""
LONGEST_DELAY = 0.4
"""s from a command to its first effect in the poses. The fallback cannot fly with more."""
RESTING_RANGE = 0.015
THRUST_RESTING, CLIMB_RESTING = 0.45, 0.7
"""It rests on something if, after that delay, its height stays within this range (m) for this long
(s). In the air, even the slowest vehicle passes through the top of a climb sooner."""


class Touchdown:
    """Watches one landing, from the `estimate` at its start."""

    def __init__(self, estimate: Estimate) -> None:
        self._sinking_below, self._resting = -SINK_COMMAND, CLIMB_RESTING
        if estimate.thrust_factor is not None:
            self._sinking_below = estimate.average.item(MAIN, 2, INPUT) - THRUST_DEFICIT
            self._resting = THRUST_RESTING
        self._pressed_since = self._still_since = estimate.time
        self._height = estimate.motion.item(2, 0)

    def sensed(self, estimate: Estimate) -> bool:
        """Whether the motors may stop. Ask once a period."""
        now, height = estimate.time, estimate.motion.item(2, 0)
        if not estimate.sent.inputs[2] < self._sinking_below:
            self._pressed_since = now
        if not (estimate.fresh and abs(height - self._height) < RESTING_RANGE):
            self._still_since, self._height = now, height
        return now - max(self._pressed_since + LONGEST_DELAY, self._still_since) > self._resting
