"""From raw poses at any rate to checked measurements on the control grid.

A missing, repeated or invalid pose is simply waited out, while the last command stays in force.
The next valid pose then gives the ticks in between by interpolation. So the filter, and the loop
that a certificate is about, get a measurement in every period. Only after `LONGEST_GAP` do ticks
go without one.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gp_robust_control.flight.estimation.clock import LONGEST_STEP, PoseClock
from gp_robust_control.flight.estimation.poses import COAST, PoseFault, PoseValidator
from gp_robust_control.flight.signals import PERIOD

LONGEST_GAP = 0.07
"""s between poses that are interpolated: two lost ones at 50 Hz. It errs by 3 mm at full tilt."""
LEAP_MEMORY = 2.0
"""s for which a leap counts against a take-off."""
_EARLY = PERIOD / 4
"""A pose that comes this much before its tick serves it, so that jitter skips none."""
_SAME_RATE, _PULL = 0.01, 0.005 * PERIOD
"""Poses within this share of the grid's rate pull the grid onto them, by this many s a tick."""
_LATENCIES = 8
"""The least of this many is the poses' own, without the hiccups of their delivery."""


class PoseHealth(NamedTuple):
    """How the stream of poses is doing."""

    age: float = math.inf
    """Seconds since the last valid pose arrived."""
    fault: str = PoseFault.SILENCE
    """Why the newest one was not used."""
    watched: float = 0.0
    """Seconds since the first valid one."""
    latency: float = 0.0
    """How old they are on arrival, by their stamps; 0 if those do not say."""
    unsteady: str = ""
    """How they have leapt, if they have done so more than once lately."""


class Tick(NamedTuple):
    """A time on the grid, and its measurement if there is one."""

    time: float
    measurement: list[float] | None
    health: PoseHealth


def latency_of(arrivals: Sequence[float], stamps: Sequence[float]) -> float:
    """The age of poses on arrival, s. It is 0 if the stamps stand still or are another clock's."""
    if len(stamps) < 2 or not stamps[-1] > stamps[0]:
        return 0.0
    least = min(arrival - stamp for arrival, stamp in zip(arrivals, stamps, strict=True))
    return least if 0 < least < LONGEST_STEP else 0.0


class Sensing:
    """Rejects invalid poses and resamples the rest. `noise_free` is `PoseValidator`'s."""

    def __init__(self, *, noise_free: bool) -> None:
        self.clock = PoseClock()
        self.health = PoseHealth()
        self.now = -math.inf
        """The caller's time, on the clock of the ticks."""
        self._validator = PoseValidator(noise_free=noise_free)
        self._noise_free = noise_free
        self._next, self._first = math.nan, math.inf
        self._arrivals = deque[float](maxlen=_LATENCIES)
        self._stamps = deque[float](maxlen=_LATENCIES)
        self._leaps = deque([(-math.inf, PoseFault.NONE)] * 2, maxlen=2)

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
        validator, fault = self._validator, self.health.fault
        last, last_time = validator.measurement, validator.time
        if pose is not None and validator.is_frozen(pose, airborne=airborne):
            pose, fault = None, fault if fault not in ("", PoseFault.SILENCE) else PoseFault.FROZEN
        elif pose is None and (self.health.age > COAST or not fault):
            fault = PoseFault.SILENCE
        time = self.now = self.clock.now(t, posed=pose is not None or fault == PoseFault.FROZEN)
        if pose is not None:
            time = self.clock.taken(time, stamp, pose[:3], velocity)
            self.now = time if self.clock.bunched else self.now
            fault = self._judge(time, pose, math.hypot(*velocity), running, airborne)
            if stamp is not None and not running:
                self._arrivals.append(t)
                self._stamps.append(stamp)
        valid = pose is not None and not fault
        (earlier, leap), _ = self._leaps
        self.health = PoseHealth(
            age=time - validator.time,
            fault=str(fault),
            watched=max(time - self._first, 0.0),
            latency=self.health.latency if running else latency_of(self._arrivals, self._stamps),
            unsteady=str(leap) if time - earlier < LEAP_MEMORY else "",
        )
        if not time - self._next < 2 * COAST:
            self._next = time
        if valid:
            return self._measured_ticks(time, time - last_time, last)
        return [] if self.health.age <= LONGEST_GAP else self._ticks(time, lambda _: None)

    def _judge(
        self, time: float, pose: tuple[float, ...], speed: float, running: bool, airborne: bool
    ) -> PoseFault:
        validator, first = self._validator, not self._validator.measurement
        fault = validator.check(time, pose, continuous=running, airborne=airborne, speed=speed)
        refused = fault in (PoseFault.JUMP, PoseFault.FLIP) and not validator.carries_on
        if leap := fault if refused else validator.unchecked_leap:
            self._leaps.append((time, leap))
        if not fault and first and not self._noise_free:
            return PoseFault.FROZEN  # one pose cannot show that the stream is alive
        self._first = min(self._first, math.inf if fault else time)
        return fault

    def _measured_ticks(self, time: float, gap: float, last: list[float]) -> list[Tick]:
        measurement = self._validator.measurement

        def at(tick: float) -> list[float] | None:
            if abs(tick - time) <= 1e-6:
                return measurement
            if gap > LONGEST_GAP:
                return None if tick < time - _EARLY else measurement
            share = (tick - time) / gap if gap > 0 else 0.0
            return [new + share * (new - old) for new, old in zip(measurement, last, strict=True)]

        ticks = self._ticks(time, at)
        # Keeping the grid on the poses keeps the delay constant.
        if ticks and abs(self.clock.period / PERIOD - 1) < _SAME_RATE:
            self._next += max(-_PULL, min(_PULL, time + PERIOD - self._next))
        return ticks

    def _ticks(self, time: float, at: Callable[[float], list[float] | None]) -> list[Tick]:
        ticks = []
        while self._next <= time + _EARLY:
            ticks.append(Tick(self._next, at(self._next), self.health))
            self._next += PERIOD
        return ticks
