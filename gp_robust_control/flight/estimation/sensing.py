"""From raw poses at any rate to checked measurements on the control grid."""

import math
from collections.abc import Sequence

from gp_robust_control.flight.estimation.clock import PoseClock
from gp_robust_control.flight.geometry import yaw_and_tilt
from gp_robust_control.flight.samples import LONGEST_GAP
from gp_robust_control.flight.signals import PERIOD

COAST = 0.5
"""Seconds without a valid pose after which the vehicle is landed."""
SILENCE = "no poses arrive: check the pose topic, its type and the body's name"
FROZEN = "the pose is frozen: motion capture repeats its last value; check the markers"

Tick = tuple[float, list[float] | None]
"""A time on the grid and its measurement, or None if there is none."""


class Sensing:
    """Rejects invalid poses and resamples the rest.

    `noise_free` admits poses that have never changed, as from a simulator without noise.
    """

    def __init__(self, *, noise_free: bool) -> None:
        self.clock = PoseClock()
        self.fault = SILENCE
        """Why the last pose was not used; empty if it was."""
        self.now = -math.inf
        self.guarded = False
        """Whether a pose must follow from the last one, as it need not while carried by hand."""
        self._noise_free = noise_free
        self._next = math.nan
        self._raw: tuple[float, ...] = ()
        self._lively = False
        self._last: list[float] = []
        self._last_time = -math.inf
        self._jumped = ""

    @property
    def age(self) -> float:
        """Seconds since the last valid pose."""
        return self.now - self._last_time if self._last else math.inf

    def step(
        self,
        t: float,
        pose: tuple[float, ...] | None,
        stamp: float | None,
        velocity: Sequence[float],
        airborne: bool,
    ) -> list[Tick]:
        """Take x, y, z, qx, qy, qz, qw, or None, and return the ticks that are due."""
        time = self.clock.now(t)
        measurement = None
        if pose is None:
            if time - self._last_time > COAST or not self.fault:
                self.fault = SILENCE
        else:
            time = self.clock.taken(time, stamp, pose[:3], velocity)
            measurement = self._accept(time, pose, velocity, airborne)
        self.now = time
        if not time - self._next < 2 * COAST:
            self._next = time

        ticks: list[Tick] = []
        gap = time - self._last_time
        while self._next <= time + PERIOD / 4:
            share = (self._next - time) / gap if gap > 0 else 0.0
            value = measurement
            if measurement is not None and abs(self._next - time) > 1e-6:
                if gap <= LONGEST_GAP:
                    pairs = zip(measurement, self._last, strict=True)
                    value = [new + share * (new - old) for new, old in pairs]
                elif self._next < time - PERIOD / 4:
                    value = None
            ticks.append((self._next, value))
            self._next += PERIOD
        if measurement is not None:
            self._last, self._last_time = measurement, time
            # Poses at the grid's own rate pull it onto them, which keeps the delay constant.
            slip = time + PERIOD - self._next
            if ticks and abs(self.clock.period / PERIOD - 1) < 0.01:
                self._next += max(-0.005 * PERIOD, min(0.005 * PERIOD, slip))
        return ticks

    def _accept(
        self, time: float, pose: tuple[float, ...], velocity: Sequence[float], airborne: bool
    ) -> list[float] | None:
        previous, self._raw = self._raw, pose
        if not math.isfinite(sum(pose[:3])):
            self.fault = "the position is not a number: motion capture has lost the body"
        elif not 0.9 < math.hypot(*pose[3:]) < 1.1:
            self.fault = (
                "the orientation is missing (a NaN or zero quaternion): track a rigid body of at "
                "least three markers"
            )
        elif (pose == previous or not previous) and not (
            self._noise_free and not (self._lively and airborne)
        ):
            self.fault = FROZEN
        else:
            if previous and pose != previous:
                self._lively = math.dist(pose, previous) > 1e-7
            measurement = [*pose[:3], *yaw_and_tilt(*pose[3:])]
            if self._last:
                last_yaw = self._last[3]
                measurement[3] = last_yaw + math.remainder(measurement[3] - last_yaw, math.tau)
            self.fault = self._implausible(time, measurement, velocity) if self.guarded else ""
            if not self.fault:
                self._jumped = ""
                return measurement
        return None

    def _implausible(self, time: float, measurement: list[float], velocity: Sequence[float]) -> str:
        last, gap = self._last, time - self._last_time
        speed = math.hypot(*velocity)
        reach = 0.04 + speed * (gap + 0.03) + min(3 * gap * gap, 0.12)
        if gap > COAST:  # after silence it may be anywhere near; after a jump nothing is believed
            if self._jumped:
                return self._jumped
            reach += 1.5 * (gap - COAST)
        if not any(measurement[:3]) and any(last[:3]):
            return "the position is exactly zero: motion capture has lost the body"
        if math.dist(measurement[:3], last[:3]) > reach:
            self._jumped = "the position jumps: look for reflections, and check the unit"
            return self._jumped
        turned, tilted = abs(measurement[3] - last[3]), math.dist(measurement[4:], last[4:])
        tilted /= 1 + max(last[4] * measurement[4] + last[5] * measurement[5], 0.0)  # as an angle
        if turned > min(0.2 + 3 * gap, 1.0) or tilted > min(0.15 + 15 * gap, 1.2):
            self._jumped = "the orientation flips: place the markers less symmetrically"
            return self._jumped
        return ""
