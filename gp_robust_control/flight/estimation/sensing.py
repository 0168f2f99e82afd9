"""From raw poses at any rate to checked measurements on the control grid."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gp_robust_control.flight.estimation.clock import PoseClock
from gp_robust_control.flight.estimation.poses import COAST, PoseFault, PoseValidator
from gp_robust_control.flight.signals import PERIOD

LONGEST_GAP = 0.05
"""Poses further apart than this are not interpolated, s."""
_EARLY = PERIOD / 4
"""A pose that comes this much before its tick serves it, so that jitter skips none."""
_SAME_RATE, _PULL = 0.01, 0.005 * PERIOD
"""Poses within this share of the grid's rate pull the grid onto them, by this many s a tick."""


class PoseHealth(NamedTuple):
    """The seconds since the last valid pose, and why the newest one was not used."""

    age: float = math.inf
    fault: str = PoseFault.SILENCE


class Tick(NamedTuple):
    """A time on the grid, and its measurement if there is one."""

    time: float
    measurement: list[float] | None
    health: PoseHealth


class Sensing:
    """Rejects invalid poses and resamples the rest. `noise_free` is `PoseValidator`'s."""

    def __init__(self, *, noise_free: bool) -> None:
        self.clock = PoseClock()
        self.health = PoseHealth()
        self.now = -math.inf
        self._validator = PoseValidator(noise_free=noise_free)
        self._noise_free = noise_free
        self._next = math.nan

    def step(
        self,
        t: float,
        pose: tuple[float, ...] | None,
        stamp: float | None,
        velocity: Sequence[float],
        *,
        running: bool,
        airborne: bool,
    ) -> list[Tick]:
        """Take x, y, z, qx, qy, qz, qw, or None, and return the ticks that are due.

        `velocity` is the filter's, and `running` says whether the motors are.
        """
        validator, time, fault = self._validator, self.clock.now(t), self.health.fault
        last, last_time = validator.measurement, validator.time
        if pose is not None:
            time = self.clock.taken(time, stamp, pose[:3], velocity)
            fault = validator.check(
                time, pose, continuous=running, airborne=airborne, speed=math.hypot(*velocity)
            )
            if not (fault or last or self._noise_free):
                # One pose cannot show that the stream is alive, so the second is the first to
                # count.
                fault = PoseFault.FROZEN
        elif time - last_time > COAST or not fault:
            fault = PoseFault.SILENCE
        self.now, self.health = time, PoseHealth(time - validator.time, str(fault))
        if not time - self._next < 2 * COAST:
            self._next = time

        ticks, gap = [], time - last_time
        measurement = None if fault else validator.measurement
        while self._next <= time + _EARLY:
            value = measurement
            if measurement is not None and abs(self._next - time) > 1e-6:
                if gap <= LONGEST_GAP:
                    share = (self._next - time) / gap if gap > 0 else 0.0
                    pairs = zip(measurement, last, strict=True)
                    value = [new + share * (new - old) for new, old in pairs]
                elif self._next < time - _EARLY:
                    value = None
            ticks.append(Tick(self._next, value, self.health))
            self._next += PERIOD
        # Keeping the grid on the poses keeps the delay constant.
        if ticks and not fault and abs(self.clock.period / PERIOD - 1) < _SAME_RATE:
            self._next += max(-_PULL, min(_PULL, time + PERIOD - self._next))
        return ticks
