"""Coming down without poses."""

import math

from gp_robust_control.flight.signals import GRAVITY, Command, Motors
from gp_robust_control.settings import Config

SINK_RATE = 0.4
"""m/s"""
PUSH = 1.5
"""Acceleration that starts the descent, m/s²."""
DEFICIT = 0.25
"""Thrust left out afterwards, m/s²: without drag it adds under 1.2 m/s over 2.5 m."""
FADE = 1.0
"""Seconds over which the thrust goes to zero at the end."""


class BlindDescent:
    """An open-loop descent that is gentle with any drag from 0 to 1 /s.

    `hover` is the command that held the vehicle still; its trim against the wind is kept.
    `height` above the ground (m) and `climb` (m/s) are the last known.
    """

    def __init__(self, config: Config, hover: Command, height: float, climb: float = 0.0) -> None:
        self._hover = hover
        self._thrust_input = config.vehicle.thrust_input
        height = max(height, 0.0)
        self._change = max(-3.0, min(3.0, -SINK_RATE - climb))
        self._deficit = DEFICIT * min(1.0, 2.5 / max(height, 1e-3))
        # The slowest fall is at the terminal speed under the most drag; gusts get a margin.
        slowest = self._deficit if self._thrust_input else SINK_RATE
        self.duration = 1.3 * height / slowest + 1.0 + FADE
        """Seconds until the motors are off."""

    def command(self, elapsed: float) -> Command:
        """The command `elapsed` seconds into the descent."""
        if elapsed >= self.duration:
            return Command()
        vertical = -SINK_RATE
        if self._thrust_input:
            pushing = elapsed < abs(self._change) / PUSH
            change = math.copysign(PUSH, self._change) if pushing else -self._deficit
            fade = min(1.0, (self.duration - elapsed) / FADE)
            vertical = self._hover.vertical * (1 + change / GRAVITY) * fade
        return Command(self._hover.roll, self._hover.pitch, 0.0, vertical, Motors.ON)
