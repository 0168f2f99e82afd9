"""From the controllers' inputs to commands within the limits."""

import math
from collections.abc import Sequence

from gp_robust_control.flight.estimation.axes import TILT, TILT_RATE
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.geometry import roll_and_pitch
from gp_robust_control.flight.signals import GRAVITY, Command, Motors
from gp_robust_control.settings import Config

LEAST_THRUST = 2.5
"""Below this the on-board loop has too little to steer with, m/s²."""
_LEAD = 0.08
"""Thrust is raised for the tilt expected this much later, when it arrives, s."""


class Actuation:
    """Applies `config.limits`."""

    def __init__(self, config: Config) -> None:
        self._limits = config.limits
        self._tilt = math.tan(config.limits.tilt)
        self._thrust_input = config.vehicle.thrust_input

    def command(
        self, inputs: Sequence[float], estimator: Estimator | None = None
    ) -> tuple[Command, list[float]]:
        """The command for four inputs, and the inputs as limited. No estimate means level."""
        forward, left, vertical, yaw_rate = inputs
        limits = self._limits
        if (tilt := math.hypot(forward, left)) > self._tilt:
            forward, left = forward * self._tilt / tilt, left * self._tilt / tilt
        yaw_rate = max(-limits.yaw_rate, min(limits.yaw_rate, yaw_rate))
        if self._thrust_input:
            secant = 1.0
            if estimator is not None:
                (a, da), (b, db) = estimator.z[:2, TILT : TILT_RATE + 1].tolist()
                secant = min(math.hypot(1.0, a + _LEAD * da, b + _LEAD * db), 1.5)
            sent = max(LEAST_THRUST, min(limits.thrust, (GRAVITY + vertical) * secant))
            vertical = sent / secant - GRAVITY
        else:
            sent = vertical = max(-limits.climb_rate, min(limits.climb_rate, vertical))
        command = Command(*roll_and_pitch(forward, left), yaw_rate, sent, Motors.ON)
        return command, [forward, left, vertical, yaw_rate]

    def vertical_input(self, command: Command) -> float:
        """The vertical input that `command` amounts to once its tilt is reached."""
        if not self._thrust_input:
            return command.vertical
        return command.vertical * math.cos(command.roll) * math.cos(command.pitch) - GRAVITY
