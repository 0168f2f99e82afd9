"""The peer that tracking is measured against: a geometric PID with acceleration feed-forward."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.signals import GRAVITY, PERIOD, AxisStatus
from gp_robust_control.settings import Config

Terms = tuple[float, float, float]
"""Proportional, derivative and integral."""

TUNED: dict[str, Terms] = {
    "tilt": (5.29, 4.65, 0.611),
    "thrust": (16.8, 3.41, 17.7),
    "climb": (8.83, 0.55, 0.00073),
}
"""From `gp-robust campaign --tune`. The first two give m/s², the last m/s."""


class PidController:
    """A `Law`: it points the thrust along the acceleration that it wants.

    It gets the same filter, reference shaping, limits and take-off as our controllers.
    """

    samples = events = 0

    def __init__(self, config: Config) -> None:
        self._thrust_input = config.vehicle.thrust_input
        vertical = TUNED["thrust" if self._thrust_input else "climb"]
        self._gains = np.array([TUNED["tilt"], TUNED["tilt"], vertical])
        self._errors = np.zeros((3, 3))
        self._started = False

    def axes(self) -> Sequence[AxisStatus]:
        """Nothing is certified."""
        return [AxisStatus(reason="a PID has no certificate")] * 3

    def control(
        self, estimator: Estimator, target: Array, applied: Sequence[float], learn: bool
    ) -> Sequence[float]:
        """See `Law.control`."""
        errors = self._errors
        errors[:, :2] = target[:3, :2] - estimator.motion[:3, :2]
        if learn and not self._started:  # take over the baseline's hover thrust
            self._started, errors[2, 2] = True, applied[2] / self._gains[2, 2]
        errors[:, 2] += PERIOD * learn * errors[:, 0]
        x, y, z = ((self._gains * errors).sum(axis=1) + target[:3, 2]).tolist()
        if not self._thrust_input:
            z += target[2, 1] - target[2, 2]
        hover = self._gains[2, 2] * errors[2, 2]
        lift = GRAVITY + (z - hover if self._thrust_input else target[2, 2])
        lift = max(lift, 0.3 * GRAVITY)
        yaw = estimator.motion[3, 0]
        cos, sin = math.cos(yaw), math.sin(yaw)
        return (cos * x + sin * y) / lift, (cos * y - sin * x) / lift, z

    def tend(self) -> None:
        """Nothing can wait."""

    def dump(self) -> JsonValue:
        """Nothing is learned."""
        return None

    def load(self, saved: JsonValue) -> None:
        """Nothing is learned."""
