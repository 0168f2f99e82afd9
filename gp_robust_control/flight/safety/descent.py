"""Coming down without poses."""

from gp_robust_control.flight.signals import GRAVITY, Command, Motors
from gp_robust_control.settings import Config

SINK_RATE = 0.5
"""m/s"""
PUSH_TIME = 0.5
"""Seconds in which it is brought to that rate."""
MOST_CHANGE, MOST_PUSH = 4.0, 5.0
"""The fastest climb (m/s) that is believed, and the hardest push (m/s²) against it."""
DEFICIT = 0.1
"""Thrust left out afterwards, m/s²."""
GROWTH = 0.08
"""The deficit grows by this each second, until it outweighs any gust or error of the hover trim."""
FADE = 1.0
"""Seconds over which the thrust goes to zero at the end."""
BASE_TIME, TIME_PER_METRE = 4.0, 2.5
"""s that a descent at a held sink rate is given. Under thrust the rate is unsure, so it
gets twice."""


def blind_duration(config: Config, height: float) -> float:
    """Seconds until the motors are off. Thrust that is left on the ground does no harm there."""
    return (2 if config.vehicle.thrust_input else 1) * (BASE_TIME + TIME_PER_METRE * max(height, 0))


class BlindDescent:
    """An open-loop descent that is gentle with any drag from 0 to 1 /s.

    `hover` is the command that held the vehicle still; its trim against the wind is kept.
    `height` above the ground (m) and `climb` (m/s) are the last known.
    """

    def __init__(self, config: Config, hover: Command, height: float, climb: float = 0.0) -> None:
        self._hover = hover
        self._thrust_input = config.vehicle.thrust_input
        self._change = max(-MOST_CHANGE, min(MOST_CHANGE / 2, -SINK_RATE - climb))
        self._push_time = max(PUSH_TIME, abs(self._change) / MOST_PUSH)
        self.duration = blind_duration(config, height)
        """Seconds until the motors are off."""

    def command(self, elapsed: float) -> Command:
        """The command `elapsed` seconds into the descent."""
        if elapsed >= self.duration:
            return Command()
        vertical = -SINK_RATE
        if self._thrust_input:
            change = (
                self._change / self._push_time
                if elapsed < self._push_time
                else -DEFICIT - GROWTH * elapsed
            )
            fade = min(1.0, (self.duration - elapsed) / FADE)
            vertical = self._hover.vertical * (1 + change / GRAVITY) * fade
        return Command(self._hover.roll, self._hover.pitch, 0.0, vertical, Motors.ON)
