"""Recognising that something, as a rule a hand, holds the vehicle up or turns it."""

import math

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target

ABOVE = 0.1
"""m over the target. A free vehicle is there, with its least thrust, only for a moment."""
SINKING = 0.12
"""m/s, from which nothing holds it."""
STILL, HELD_AFTER = 0.015, 0.25
"""With its least thrust, a free vehicle rises or sinks farther than this (m) within this
time (s)."""
TURNED = 0.35
"""rad off its target. No air turns a vehicle this far, and a swing is stopped well before."""
TOLD, TURNING = 0.3, 0.15
"""rad/s. Told to turn back at the first, a free vehicle soon does so faster than the second."""
WOBBLE = 0.05
"""m sideways that the markers of a held vehicle may move, as it tilts."""
AFTERMATH = 1.5
"""s in which a vehicle that was let go sinks and is caught."""


class Hand:
    """Watches one flight."""

    def __init__(self) -> None:
        self.holds = False
        """Whether the vehicle stays put, although it gets the least vertical input allowed."""
        self.turns = False
        """Whether its heading stays far off, although it is told to turn back."""
        self.touched = False
        """Whether it may be in a hand, or has just left one. Such flight says nothing about it."""
        self._held_at = self._moved_at = self._free_at = -math.inf
        self._place = [0.0, 0.0, 0.0]

    def step(self, estimate: Estimate, target: Target) -> None:
        """One period. `target` is that of the period before."""
        now, flying = estimate.time, target.directive.flying
        pressed = flying and self._pressed(estimate, target)
        twisted = flying and _twisted(estimate, target)
        # As measured: in a hand, the filter takes each tilt for a motion.
        place = estimate.measured[:3, 0].tolist()
        sideways, up = math.dist(place[:2], self._place[:2]), abs(place[2] - self._place[2])
        if not pressed or up > STILL or sideways > WOBBLE:
            self._moved_at, self._place = now, place
        if not twisted:
            self._free_at = now
        self.holds, self.turns = now - self._moved_at > HELD_AFTER, now - self._free_at > HELD_AFTER
        if self.holds or self.turns:
            self._held_at = now
        self.touched = pressed or twisted or now - self._held_at < AFTERMATH

    def _pressed(self, estimate: Estimate, target: Target) -> bool:
        high = target.error[2] > ABOVE and estimate.motion.item(2, 1) > -SINKING
        return high and (self.holds or estimate.sent.excess[2] < 0)


def _twisted(estimate: Estimate, target: Target) -> bool:
    if abs(error := target.error[3]) < TURNED:
        return False
    back, sent = -math.copysign(1.0, error), estimate.sent
    return (
        back * (sent.inputs[3] - sent.push[3]) > TOLD
        and back * estimate.motion.item(3, 1) < TURNING
    )
