"""Recognising danger from the estimate."""

import math
from enum import IntEnum
from typing import NamedTuple

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.safety.swings import Swing
from gp_robust_control.flight.safety.wiring import Wiring, leaving_speed
from gp_robust_control.flight.signals import Health
from gp_robust_control.settings import Config

TUMBLE = math.tan(1.35)
"""The tilt from which no on-board loop recovers within a room."""
TILT_OVERSHOOT, TILT_SLACK, MOST_TILT = 1.6, 0.15, 1.15
"""A sound vehicle tilts up to this times its command, plus this (rad), and never past this."""
SPEED_OVERSHOOT, SPEED_SLACK = 1.5, 0.5
"""The same for its speed against `limits.speed`, m/s."""
FAR_OUTSIDE = 0.5
"""m beyond a wall. A vehicle gets this far only if steering back does not work."""
REACTION, STRAY_REACTION, BRAKING = 0.15, 0.25, 4.0
"""The fallback's stopping distance. It runs on for the first time (s), and the speed that the
target does not ask for runs on for the second too, and is then braked at this m/s²."""
RUNAWAY_SPEED = 1.3
"""m/s at which a vehicle that has been lost leaves its target. The fallback stops that
within a metre."""
FULL_TILT, BLOWN_SPEED, BLOWN_DISTANCE, BLOWN_TIME = 0.9, 0.05, 0.45, 0.8
"""A wind wins if, at this share of the tilt limit, it drifts away this fast (m/s) and this far from
its target (m), for this long (s)."""
FASTEST_DRIFT = 1.0
"""m/s. What leaves faster than this at full tilt is more likely swinging than blown."""
BLOWN_SLOWING = 0.6
"""One that has slowed to this share of its speed meanwhile is winning."""
LARGE_SWING = 0.45
"""m/s against the target. Gusts stay below it."""
SWING_BY_EXPLORING = 0.25
"""m/s by which it is higher while the excitation or a stick adds to the inputs."""
SWING_BY_PACE, PACE_FADE = 0.3, 3.0
"""Sideways it is more by this share of the target's top speed, which fades over this many s: a fast
path makes a sound controller's error swing too."""
SWING_MEMORY = 8.0
"""s. A second swing within this time shows that the fallback has not calmed the first."""


class Remedy(IntEnum):
    """What a hazard calls for, mildest first."""

    HOVER = 1
    """Back to the fallback controller, and hold."""
    LAND = 2
    LAND_BRAKING = 3
    """Even the fallback swings, but the signs are right: land on far gentler feedback."""
    LAND_LEVEL = 4
    """Steering makes it worse: land with no tilt and no yaw rate."""
    MOTORS_OFF = 5


class Hazard(NamedTuple):
    """A danger, and its cause with the fix."""

    remedy: Remedy
    reason: str
    suspect: bool = True
    """Whether the controller in charge may be to blame."""


_UNSTABLE = Hazard(
    Remedy.LAND_BRAKING,
    "it swings even on the fallback: the poses or the commands are late, or its own loops are slow",
)


def unhealthy(health: Health) -> str:
    """Why the vehicle must not fly, by its own account; empty if it may."""
    if not health.link:
        return health.fault or "the link to the vehicle is down: check the radio and the power"
    return health.fault or ("the battery is low: change it" if health.battery_low else "")


def _tilt_of(estimate: Estimate) -> float:
    return math.hypot(*estimate.measured[:2, 1].tolist())


class Hazards:
    """The limits of room, tilt and speed, and the signs of a vehicle that is set up wrongly."""

    def __init__(self, config: Config, estimate: Estimate) -> None:
        self._room, limits = Room(config), config.limits
        self._tilt = math.tan(min(TILT_OVERSHOOT * limits.tilt + TILT_SLACK, MOST_TILT))
        self._speed = SPEED_OVERSHOOT * limits.speed + SPEED_SLACK
        self._wiring = Wiring(estimate)
        self._swings, self._swung_at = [Swing(wary=True) for _ in range(3)], -math.inf
        self._full_tilt = FULL_TILT * math.tan(limits.tilt)
        self._stir = self._blown_for = self._blown_speed = 0.0

    @staticmethod
    def tumbled(estimate: Estimate) -> bool:
        """Whether it is past recovery."""
        return _tilt_of(estimate) > TUMBLE

    def find(self, estimate: Estimate, target: Target, elapsed: float) -> Hazard | None:
        """The worst hazard now, `elapsed` seconds after the last look."""
        if self.tumbled(estimate):
            return Hazard(Remedy.MOTORS_OFF, "the vehicle has tumbled: inspect it")
        if symptom := self._wiring.symptom(estimate, target, elapsed):
            reason = f"the vehicle {symptom}: a sign or the frame is wrong; run gp-robust check"
            return Hazard(Remedy.LAND_LEVEL, reason)
        if swinging := self._swinging(estimate, target, elapsed):
            return swinging

        position, velocity, acceleration = estimate.motion[:3].T.tolist()
        clearance = self._room.clearance(position)
        if clearance < -FAR_OUTSIDE:
            return Hazard(Remedy.LAND_LEVEL, "far outside the room, and not coming back")
        if clearance < 0:
            return self.lasting("outside the room", estimate.time)
        drift = self._drift_at_full_tilt(estimate, target)
        if self._blown(drift, elapsed):
            reason = "a wind carries it away at the full limits.tilt"
            return Hazard(Remedy.LAND, reason, suspect=False)
        motions = zip(velocity, acceleration, target.derivatives[:3, 1:3].tolist(), strict=True)
        strays = [
            v - wanted_v + REACTION * (a - wanted_a) for v, a, (wanted_v, wanted_a) in motions
        ]
        stops = [
            p + REACTION * v + stray * (STRAY_REACTION + abs(stray) / (2 * BRAKING))
            for p, v, stray in zip(position, velocity, strays, strict=True)
        ]
        # Against a wind no fallback could do more, and a new target would make it ease off.
        fighting = 0 < drift < FASTEST_DRIFT
        if self._room.clearance(stops) < 0 and not fighting:
            return Hazard(Remedy.HOVER, "about to leave the room")
        # After a hand it drops at first, and `Support` catches it as well as the fallback would.
        falling = stops[2] < self._room.floor + self._room.margin / 2
        if falling and target.directive.flying and not target.directive.touched:
            return Hazard(Remedy.HOVER, "about to hit the floor")
        running_away = not fighting and leaving_speed(estimate, target) > RUNAWAY_SPEED
        if target.directive.flying and running_away:
            return Hazard(Remedy.HOVER, "it was flying away from its target")
        if _tilt_of(estimate) > self._tilt:
            return Hazard(Remedy.HOVER, "tilted far beyond limits.tilt")
        if math.hypot(*velocity) > self._speed:
            return Hazard(Remedy.HOVER, "far faster than limits.speed")
        return None

    def lasting(self, reason: str, time: float) -> Hazard:
        """What to do about a hazard that is past hovering."""
        if time - self._swung_at < SWING_MEMORY:
            return _UNSTABLE
        return Hazard(Remedy.LAND, reason)

    def _drift_at_full_tilt(self, estimate: Estimate, target: Target) -> float:
        """How fast it moves away from a far target that it tilts fully toward, m/s; or else 0."""
        away, tilt = complex(*target.error[:2]), complex(*estimate.sent.inputs[:2])
        if abs(away) < BLOWN_DISTANCE or -(tilt / away).real * abs(away) < self._full_tilt:
            return 0.0
        return (complex(*estimate.turn.dot(estimate.motion[:, 1])[:2]) / away).real * abs(away)

    def _blown(self, speed: float, elapsed: float) -> bool:
        if speed < max(BLOWN_SPEED, BLOWN_SLOWING * self._blown_speed):
            self._blown_for, self._blown_speed = 0.0, 0.0
        else:
            self._blown_for, self._blown_speed = (
                self._blown_for + elapsed,
                max(self._blown_speed, speed),
            )
        return self._blown_for > BLOWN_TIME

    def _swinging(self, estimate: Estimate, target: Target, elapsed: float) -> Hazard | None:
        stir = SWING_BY_PACE * math.hypot(*target.derivatives[:2, 1].tolist())
        self._stir = max(stir, self._stir * (1 - elapsed / PACE_FADE))
        least = LARGE_SWING + SWING_BY_EXPLORING * any(target.push)
        sizes = least + self._stir, least + self._stir, least
        speeds = (estimate.motion[:3, 1] - target.derivatives[:3, 1]).tolist()
        each = zip(self._swings, speeds, sizes, strict=True)
        if not sum(swing.grows(estimate.time, v, size) for swing, v, size in each):
            return None
        again, self._swung_at = estimate.time - self._swung_at < SWING_MEMORY, estimate.time
        self._swings = [Swing(wary=True, sustained=3) for _ in self._swings]
        if not (again or target.directive.taking_off):
            remedy = Remedy.HOVER if target.directive.flying else Remedy.LAND
            return Hazard(remedy, "it swings more and more")
        return _UNSTABLE
