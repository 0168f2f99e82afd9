"""Telling from the lift-off whether the poses are late, when their stamps do not say so.

A vehicle that takes thrust rises as soon as the thrust exceeds its weight. If the poses are late,
the controller sees nothing and pushes on, and the vehicle is metres up before it knows. So the
push is bounded until a rise is seen, and many vehicles are simulated on the commands that were
sent. They differ in mass, motor lag, the time that the motors take to start, and the delay from
command to pose. If only a long delay explains what was seen, that vehicle's state is the best guess
of the true one, and the landing starts from it.
"""

import math

import numpy as np

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.signals import GRAVITY, PERIOD, TYPICAL_DRAG, BlindStart

FIRST_PUSH, PUSH_TIME = 2.7, 0.6
"""m/s² beyond the configured weight, and s: enough to lift a vehicle that is 25 % heavier."""
PAUSE, PAUSE_END = -1.2, 1.3
"""If no rise shows, the thrust drops by this (m/s²) until then (s), when even late poses
show one."""
SECOND_PUSH = 2.5
"""m/s³ at which the bound rises after that, for a vehicle that is heavier still."""
RISE = 0.012
"""m above the start that is no noise."""
PROMPT = 0.28
"""s. A rise that is seen this soon leaves no room for late poses."""
JUDGED_FOR = 0.9
"""s after the rise was seen by which late poses have shown."""
SOUND, LATE = 0.2, 0.25
"""s of dead time. The fallback flies well up to the first, and is unstable soon after the
second."""
CLEAR_MISFIT, LEAST_MISFIT = 6.0, 1e-3
"""Poses are late if every sound vehicle misses this many times worse, plus this sum of m²."""

_MASSES, _MOTOR_LAGS, _START_TIMES = (
    grid.ravel()
    for grid in np.meshgrid(np.geomspace(0.7, 1.6, 36), (0.02, 0.06, 0.12), np.arange(5) * 0.15)
)
_MOTOR_SHARES = -np.expm1(-PERIOD / _MOTOR_LAGS)
_DELAYS = np.arange(0, 80, 2)  # in periods


class LiftOff:
    """Watches one lift-off from the height `ground`, until it is `settled`."""

    def __init__(self, ground: float) -> None:
        self.settled = False
        self._ground, self._ticks, self._seen_at = ground, 0, math.inf
        self._thrust, self._climb = np.zeros((2, len(_MASSES)))
        self._heights = np.zeros((_DELAYS[-1] + 1, len(_MASSES)))  # a ring, over time
        self._misfit = np.zeros((len(_DELAYS), len(_MASSES)))

    @property
    def most_vertical(self) -> float:
        """The bound on the vertical input now."""
        elapsed = self._ticks * PERIOD
        if self.settled:
            return math.inf
        if PUSH_TIME < elapsed < min(PAUSE_END, self._seen_at):
            return PAUSE
        return FIRST_PUSH + SECOND_PUSH * max(elapsed - PAUSE_END, 0.0)

    def step(self, estimate: Estimate) -> tuple[float, BlindStart] | None:
        """One period.

        If the poses are late, returns by how much, and how the vehicle really moves.
        """
        self._ticks += 1
        elapsed, rise = self._ticks * PERIOD, estimate.measured.item(2, 0) - self._ground
        if rise > RISE:
            self._seen_at = min(self._seen_at, elapsed)
        self.settled |= self._seen_at < PROMPT or elapsed > self._seen_at + JUDGED_FOR
        if self.settled:
            return None

        sent = (GRAVITY + estimate.sent.inputs[2]) * (elapsed > _START_TIMES)
        self._thrust += _MOTOR_SHARES * (sent - self._thrust)
        self._climb += PERIOD * (self._thrust / _MASSES - GRAVITY - TYPICAL_DRAG * self._climb)
        ring = len(self._heights)
        height = self._heights[(self._ticks - 1) % ring] + PERIOD * self._climb
        self._climb[height <= 0] = 0.0
        self._heights[self._ticks % ring] = height = np.maximum(height, 0.0)
        if estimate.fresh:
            self._misfit += (self._heights[(self._ticks - _DELAYS) % ring] - rise) ** 2
        if elapsed < self._seen_at:
            return None

        best, delays = self._misfit.min(axis=1), _DELAYS * PERIOD
        if best[delays <= SOUND].min() < CLEAR_MISFIT * best[delays >= LATE].min() + LEAST_MISFIT:
            return None
        self.settled = True
        delay, vehicle = np.unravel_index(self._misfit.argmin(), self._misfit.shape)
        hover = GRAVITY * (_MASSES[vehicle] - 1)
        return delays[delay], BlindStart(
            estimate.time, height[vehicle], self._climb[vehicle], hover
        )
