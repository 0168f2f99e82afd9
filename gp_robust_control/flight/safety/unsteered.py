"""Stopping a vehicle that no controller may steer any more. Tilts are complex numbers."""

import math

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.signals import GRAVITY, PERIOD, TYPICAL_DRAG

UNDO_RATE = 4.0
"""1/s at which recent tilt commands are undone."""
MOST_UNDONE = 1.5
"""Commands worth more than this times the speed are not undone: they only held it in the wind."""
BRAKE_RATE, PENDING_TIME = 2.5, 0.6
"""It brakes at this rate (1/s) against its speed, plus the speed that the commands of the last so
many s have yet to give. That is stable with up to a second of delay and lag."""
TRIM_TIME = 8.0
"""s over which the tilt that holds it against the wind is averaged: several swings."""


class Unsteered:
    """Follows the tilt commands of one flight. Its tilts are forward and to the left."""

    def __init__(self) -> None:
        self._impulse = self._pending = self._trim = 0j

    def note(self, estimate: Estimate) -> None:
        """Take in the last period's command."""
        sent = complex(*estimate.sent.inputs[:2])
        self._impulse += PERIOD * (sent - TYPICAL_DRAG * self._impulse)
        self._trim += PERIOD / TRIM_TIME * (sent - self._trim)
        self._pending += PERIOD * (sent - self._trim - self._pending / PENDING_TIME)

    def undoing(self, estimate: Estimate) -> tuple[float, float]:
        """Undo the recent commands: that stops the vehicle however its axes are mixed up."""
        most = MOST_UNDONE * math.hypot(*estimate.motion[:2, 1].tolist()) / GRAVITY
        if abs(self._impulse) > most:
            self._impulse *= most / abs(self._impulse)
        return -UNDO_RATE * self._impulse.real, -UNDO_RATE * self._impulse.imag

    def braking(self, estimate: Estimate) -> tuple[float, float]:
        """Brake a vehicle whose signs are right, but whose answer comes very late."""
        velocity = complex(*estimate.turn.dot(estimate.motion[:, 1])[:2])
        tilt = self._trim - BRAKE_RATE * (velocity / GRAVITY + self._pending)
        return tilt.real, tilt.imag
