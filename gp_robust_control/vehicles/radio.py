"""The simulated way of a command to the vehicle."""

import math
from collections import deque

from gp_robust_control.flight.signals import Command
from gp_robust_control.settings.simulator import SimulatorSettings
from gp_robust_control.vehicles.randomness import Stream, uniforms

DRIFT_PERIOD = 40.0
"""s"""


class Radio:
    """Delays commands, and loses some. Those that arrive keep their order."""

    def __init__(self, true: SimulatorSettings) -> None:
        self._true, self._draws = true, uniforms(true.seed, Stream.RADIO)
        self._queue: deque[tuple[float, Command]] = deque()
        self._received = Command()
        self._burst = self._pause()

    def send(self, t: float, command: Command) -> None:
        """Put `command` on the air at time `t`."""
        true = self._true
        while t > self._burst + true.command_loss_time:
            self._burst += true.command_loss_time + self._pause()
        if t >= self._burst:
            return
        delay = true.delay + true.delay_step * (t >= true.delay_step_at)
        delay += true.delay_drift * math.sin(math.pi * t / DRIFT_PERIOD) ** 2
        self._queue.append((t + delay + true.delay_jitter * next(self._draws), command))

    def received(self, t: float) -> Command:
        """The last command to have arrived before `t`."""
        queue = self._queue
        while queue and queue[0][0] < t:
            self._received = queue.popleft()[1]
        return self._received

    def _pause(self) -> float:
        rate = self._true.command_loss
        return -math.log1p(-next(self._draws)) / rate if rate else math.inf
