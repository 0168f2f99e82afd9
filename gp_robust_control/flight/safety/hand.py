"""Recognising that something, as a rule a hand, holds the vehicle up or turns it."""

import math

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target

ABOVE = 0.1
"""m over the target. A free vehicle is there, with its least thrust, only for a moment."""
SINKING = 0.12
"""m/s, from which nothing holds it."""
STILL, HELD_AFTER = 0.015, 0.25
"""With its least thrust, a free vehicle moves farther than this (m) within this time (s)."""
TURNED = 0.35
"""rad off its target. No air turns a vehicle this far, and a swing is stopped well before."""
RESTING = 0.1
"""rad/s of a target that no controller lags behind."""
AFTERMATH = 1.5
"""s in which a vehicle that was let go sinks and is caught."""


class Hand:
    """Watches one flight."""

    def __init__(self) -> None:
        self.holds = False
        """Whether the vehicle stays put, although it gets the least vertical input allowed."""
        self.turns = False
        """Whether its heading is far off, although it is told to turn back."""
        self.touched = False
        """Whether it may be in a hand, or has just left one. Such flight says nothing about it."""
        self._held_at = self._moved_at = -math.inf
        self._place = [0.0, 0.0, 0.0]

    def step(self, estimate: Estimate, target: Target) -> None:
        """One period. `target` is that of the period before."""
        now, climb = estimate.time, estimate.motion.item(2, 1)
        flying = target.directive.flying
        high = flying and target.error[2] > ABOVE and climb > -SINKING
        pressed = high and (self.holds or estimate.sent.excess[2] < 0)
        # As measured: in a hand, the filter takes each tilt for a motion.
        place = estimate.measured[:3, 0].tolist()
        if not pressed or math.dist(place, self._place) > STILL:
            self._moved_at, self._place = now, place
        self.holds = now - self._moved_at > HELD_AFTER
        turn, resting = target.error[3], abs(target.yaw_rate) < RESTING
        self.turns = (
            flying and abs(turn) > TURNED and turn * estimate.sent.inputs[3] < 0 and resting
        )
        if self.holds or self.turns:
            self._held_at = now
        self.touched = pressed or now - self._held_at < AFTERMATH
