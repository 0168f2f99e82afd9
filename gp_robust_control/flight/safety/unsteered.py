"""Stopping a vehicle that no controller may steer any more. Level vectors are complex numbers."""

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
"""s over which the inputs that hold it still are averaged: several swings."""
RESTING, SETTLING = 0.1, 1.5
"""While it is slower than this (m/s) although it should sink, its thrust falls at this m/s³."""


class Unsteered:
    """Follows the commands of one flight. Its tilts are forward and to the left."""

    def __init__(self) -> None:
        self._impulse = self._pending = self._trim = 0j
        self._weight = self._pending_climb = self._settled = self._age = 0.0

    def note(self, estimate: Estimate) -> None:
        """Take in the last period's command, in the air."""
        forward, left, vertical, _ = estimate.sent.inputs
        sent, self._age = complex(forward, left), min(self._age + PERIOD, TRIM_TIME)
        self._impulse += PERIOD * (sent - TYPICAL_DRAG * self._impulse)
        self._trim += PERIOD / self._age * (sent - self._trim)
        self._pending += PERIOD * (sent - self._trim - self._pending / PENDING_TIME)
        vertical += self._settled
        self._weight += PERIOD / self._age * (vertical - self._weight)
        self._pending_climb += PERIOD * (
            vertical - self._weight - self._pending_climb / PENDING_TIME
        )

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

    def sinking(self, estimate: Estimate, sink_rate: float) -> float:
        """The vertical input that brings such a vehicle down. Ask once a period."""
        if estimate.thrust_factor is None:
            return -sink_rate
        climb = estimate.motion.item(2, 1)
        self._settled = self._settled + PERIOD * SETTLING if abs(climb) < RESTING else 0.0
        return self._weight - self._settled - BRAKE_RATE * (climb + sink_rate + self._pending_climb)
