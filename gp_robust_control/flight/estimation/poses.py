"""The one judge of whether a pose can be believed, for flight, the bridge, `check` and logs."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from gp_robust_control.flight.geometry import yaw_and_tilt

COAST = 0.5
"""Seconds without a valid pose that a model can bridge. After them the vehicle is landed."""
FARTHEST = 1e7
"""A coordinate beyond this is no measurement, even in millimetres."""
QUATERNION_SLACK = 0.1
"""How far a quaternion's length may be from 1. Rounding in a log stays well below it."""
LEAST_NOISE = 1e-7
"""Poses that differ by less come from a simulator without noise, not from cameras."""

POSITION_SLACK = 0.04
"""m that a position may be off its course: several times the noise of a poor calibration."""
TIMING_SLACK = 0.03
"""s by which the time of a pose may be wrong, which counts at speed."""
HALF_ACCELERATION, MOST_SURPRISE = 3.0, 0.12
"""During a gap the vehicle may leave its course at this m/s² times the gap squared, up to
this m."""
BLIND_SPEED = 1.5
"""m/s at which it may have moved during a gap longer than `COAST`."""
TURN_SLACK, TURN_RATE, MOST_TURN = 0.2, 3.0, 1.0
"""The heading may change by this (rad), plus this (rad/s) over the gap, up to this (rad).
Swapped markers turn it by a right angle or more."""
TILT_SLACK, TILT_RATE, MOST_TILT = 0.15, 15.0, 1.2
"""The same for the tilt, which changes much faster."""
HAND_SPEED = 2.0
"""m/s at which a vehicle may be carried."""
AT_REST = 8
"""If poses change among this many first ones, they are noisy, and so must always change."""
SMALL_LEAP, STALL = 0.16, 0.1
"""A leap of this many m, plus the way flown in this many s, may be a bump or a hiccup of the clock.
After a longer one, poses that carry on from the wrong place stay wrong."""
SPEED_MEMORY = 0.05
"""s over which the validator averages its own estimate of the speed."""


class PoseFault(StrEnum):
    """Why a pose is not used, with the fix."""

    NONE = ""
    SILENCE = "no poses arrive: check the pose topic, its type and the body's name"
    NO_POSITION = "the position is not a number: motion capture has lost the body"
    NO_ORIENTATION = (
        "the orientation is missing (a NaN or zero quaternion): track a rigid body of at least "
        "three markers"
    )
    ZERO = "the position is exactly zero: motion capture has lost the body"
    FROZEN = "the pose is frozen: motion capture repeats its last value; check the markers"
    JUMP = "the position jumps: look for reflections, and check the unit"
    FLIP = "the orientation flips: place the markers less symmetrically"


class _Leap(NamedTuple):
    """The newest of the poses that have been refused since a jump or a flip."""

    fault: PoseFault
    far: bool
    time: float
    measurement: list[float]


class PoseValidator:
    """Judges a stream of poses, each by itself and against the last one that it believed.

    `noise_free` admits what only a simulator without noise gives: a vehicle that rests at exactly
    the origin, or whose pose has never changed. A `forgiving` one lets poses return from a leap
    after more than `COAST`, when it can no longer be sure that they have.
    """

    def __init__(self, *, noise_free: bool = False, forgiving: bool = False) -> None:
        self.measurement: list[float] = []
        """Of the last valid pose: x, y, z, unwrapped yaw, and the tilt along the room's x and y."""
        self.time = -math.inf
        """Of the last valid pose, s."""
        self.unchecked_leap = PoseFault.NONE
        """How the last valid pose leapt, if it did and did not need to be continuous."""
        self.carries_on = False
        """Whether the last pose was refused only for following on from one that had leapt."""
        self._noise_free, self._forgiving = noise_free, forgiving
        self._raw: Sequence[float] = ()
        self._lively = self._noisy = False
        self._count = 0
        self._leap: _Leap | None = None
        self._velocity = [0.0, 0.0, 0.0]

    def check(
        self,
        time: float,
        pose: Sequence[float],
        *,
        continuous: bool = True,
        airborne: bool = True,
        speed: float | None = None,
    ) -> PoseFault:
        """Judge x, y, z, qx, qy, qz, qw, and keep it as `measurement` if it is valid.

        A pose need not be `continuous` with the last one while the vehicle is carried by hand.
        It is not `airborne` if it may be resting on something. `speed` is the caller's estimate,
        m/s, if it has a better one than differences give.
        """
        if fault := self._fault_of_its_own(pose, continuous, airborne):
            return fault
        measurement, last = [*pose[:3], *yaw_and_tilt(*pose[3:])], self.measurement
        gap = time - self.time
        if last:
            measurement[3] = last[3] + math.remainder(measurement[3] - last[3], math.tau)
            known = math.hypot(*self._velocity) if speed is None else speed
            if continuous and (fault := self._leapt(time, measurement, known)):
                return fault
            if not continuous:
                self.unchecked_leap = _discontinuity(last, measurement, gap, known + HAND_SPEED)
            if speed is None:
                span = max(gap, SPEED_MEMORY)
                self._velocity = [
                    v + (new - old - v * gap) / span
                    for v, new, old in zip(self._velocity, measurement, last, strict=False)
                ]
        self.measurement, self.time, self._leap = measurement, time, None
        return PoseFault.NONE

    def is_frozen(self, pose: Sequence[float], *, airborne: bool) -> bool:
        """Whether `pose` only repeats the last one, where a new one would differ."""
        must_change = not self._noise_free or self._noisy or (self._lively and airborne)
        return must_change and pose == self._raw

    def _fault_of_its_own(
        self, pose: Sequence[float], continuous: bool, airborne: bool
    ) -> PoseFault:
        frozen, previous, self._raw = self.is_frozen(pose, airborne=airborne), self._raw, pose
        self.unchecked_leap = PoseFault.NONE
        if not math.hypot(*pose[:3]) < FARTHEST:
            return PoseFault.NO_POSITION
        if not abs(math.hypot(*pose[3:]) - 1) < QUATERNION_SLACK:
            return PoseFault.NO_ORIENTATION
        rests_there = self._noise_free and not (continuous and any(self.measurement[:3]))
        if not any(pose[:3]) and not rests_there:
            return PoseFault.ZERO
        self._count += 1
        if previous and pose != previous:
            self._lively = math.dist(pose, previous) > LEAST_NOISE
            self._noisy |= self._lively and self._count <= AT_REST and not continuous
        return PoseFault.FROZEN if frozen else PoseFault.NONE

    def _leapt(self, time: float, measurement: list[float], speed: float) -> PoseFault:
        gap, leap = time - self.time, self._leap
        fault = _discontinuity(self.measurement, measurement, gap, speed)
        far = math.dist(measurement[:3], self.measurement[:3]) > SMALL_LEAP + speed * (gap + STALL)
        self.carries_on = False
        if leap:
            self.carries_on = not _discontinuity(
                leap.measurement, measurement, time - leap.time, speed
            )
            if self.carries_on:
                far = leap.far
            if (self.carries_on and far) or (
                gap > COAST and (self.carries_on or not self._forgiving)
            ):
                fault = leap.fault
        if fault:
            self._leap = _Leap(fault, far, time, measurement)
        return fault


def _discontinuity(last: list[float], new: list[float], gap: float, speed: float) -> PoseFault:
    """Whether a vehicle at this speed can get from one measurement to another within `gap`."""
    surprise = min(HALF_ACCELERATION * gap * gap, MOST_SURPRISE) + BLIND_SPEED * max(gap - COAST, 0)
    if math.dist(new[:3], last[:3]) > POSITION_SLACK + speed * (gap + TIMING_SLACK) + surprise:
        return PoseFault.JUMP
    turned, tilted = abs(math.remainder(new[3] - last[3], math.tau)), math.dist(new[4:], last[4:])
    tilted /= 1 + max(last[4] * new[4] + last[5] * new[5], 0.0)  # as an angle
    if turned > min(TURN_SLACK + TURN_RATE * gap, MOST_TURN):
        return PoseFault.FLIP
    return (
        PoseFault.FLIP if tilted > min(TILT_SLACK + TILT_RATE * gap, MOST_TILT) else PoseFault.NONE
    )


def screen(
    times: Iterable[float],
    poses: Iterable[Sequence[float]],
    patience: float = 0.0,
    gap: float = 0.0,
) -> list[PoseFault]:
    """The fault of each pose of a recording. By default, each is judged by itself alone.

    Nothing flies on a recording. So poses that have not returned from a leap within `patience`
    seconds are right where they are, as are those after a `gap` without any.
    """
    validator, faults, doubted = PoseValidator(forgiving=True), list[PoseFault](), list[int]()
    settled_at, placed_at = math.inf, -math.inf
    for time, pose in zip(times, poses, strict=True):
        if (outlasted := time - validator.time > patience) or time - placed_at > gap:
            for index in doubted if outlasted else ():
                faults[index] = PoseFault.NONE
            doubted.clear()
            settled_at = time + 2 * SPEED_MEMORY  # by when the speed is known again
        fault = validator.check(time, pose, continuous=time > settled_at)
        if fault in (PoseFault.NONE, PoseFault.JUMP, PoseFault.FLIP):
            placed_at = time
            if not fault:
                doubted.clear()
            elif validator.carries_on:
                doubted.append(len(faults))
        faults.append(fault)
    return faults
