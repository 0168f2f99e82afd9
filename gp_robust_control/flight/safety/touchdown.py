"""Sensing that a landing vehicle has made contact. Nothing is assumed about where the ground is."""

from gp_robust_control.flight.estimation.axes import INPUT, MAIN
from gp_robust_control.flight.estimation.estimate import Estimate

THRUST_DEFICIT = 1.9
"""m/s² below the hover thrust: more than any ground effect or updraught gives back."""
SINK_COMMAND = 0.3
"""The same for a vehicle that takes a climb rate, m/s."""
RESTING_TIME, RESTING_RANGE = 0.45, 0.015
"""It rests on something if, so commanded, its height stays for this long (s) within this range (m).
In the air it would have sunk several times as far, even after the longest delay."""


class Touchdown:
    """Watches one landing, from the `estimate` at its start."""

    def __init__(self, estimate: Estimate) -> None:
        self._sinking_below = -SINK_COMMAND
        if estimate.thrust_factor is not None:
            self._sinking_below = estimate.average.item(MAIN, 2, INPUT) - THRUST_DEFICIT
        self._since, self._height = estimate.time, estimate.motion.item(2, 0)

    def sensed(self, estimate: Estimate) -> bool:
        """Whether the motors may stop. Ask once a period."""
        height = estimate.motion.item(2, 0)
        pressed = estimate.sent.inputs[2] < self._sinking_below
        if not (pressed and estimate.fresh and abs(height - self._height) < RESTING_RANGE):
            self._since, self._height = estimate.time, height
        return estimate.time - self._since > RESTING_TIME
