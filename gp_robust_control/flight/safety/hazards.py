"""Recognising danger from the estimate."""

import cmath
import math
from enum import IntEnum
from typing import NamedTuple

from gp_robust_control.flight.estimation.axes import NOMINAL_LAG, PAST, TILT
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.signals import GRAVITY, Health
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

SMOOTHING = 0.15
"""s over which tilts are averaged, to leave out the excitation."""
LEAST_TILT = 0.04
"""Below this, trim errors decide a tilt's direction."""
ESCAPE_DISTANCE, ESCAPE_SPEED = 0.15, 0.25
"""It escapes when it is this far (m) from its target, and leaves it this fast (m/s)."""
RESTING_SPEED = 0.1
"""m/s of a target that counts as resting."""
LAG_AT_REST, LAG_IN_MOTION, OPPOSITE = 1.1, 2.3, 2.0
"""rad between directions. A slow vehicle's tilt lags the command for a moving target by over a
right angle, and that for a resting one by much less."""
YOUNG = 10.0
"""s of flight in which a wrong frame shows. Later on, a sudden wind is the likelier cause."""
YAW_RUNAWAY = 0.3
"""The product of the yaw rate with the error, or against the command, of a vehicle that spins."""
LASTING = 0.4
"""s for which a sign of wrong wiring must last: longer than any gust or lag makes it."""


class Remedy(IntEnum):
    """What a hazard calls for, mildest first."""

    HOVER = 1
    """Back to the fallback controller, and hold."""
    LAND = 2
    LAND_LEVEL = 3
    """Steering makes it worse: land with no tilt and no yaw rate."""
    MOTORS_OFF = 4


class Hazard(NamedTuple):
    """A danger, and its cause with the fix."""

    remedy: Remedy
    reason: str
    suspect: bool = True
    """Whether the controller in charge may be to blame."""


def unhealthy(health: Health) -> str:
    """Why the vehicle must not fly, by its own account; empty if it may."""
    if not health.link:
        return health.fault or "the link to the vehicle is down: check the radio and the power"
    return health.fault or ("the battery is low: change it" if health.battery_low else "")


def _apart(first: complex, second: complex, angle: float) -> bool:
    return min(abs(first), abs(second)) > LEAST_TILT and abs(cmath.phase(first / second)) > angle


def _leaving_speed(estimate: Estimate, target: Target) -> float:
    """How fast the horizontal distance from the target grows, once it is `ESCAPE_DISTANCE`."""
    (x, u), (y, v) = (estimate.motion[:2, :2] - target.derivatives[:2, :2]).tolist()
    distance = math.hypot(x, y)
    return (x * u + y * v) / distance if distance > ESCAPE_DISTANCE else 0.0


class Hazards:
    """The limits of room, tilt and speed, and the signs of a vehicle that is set up wrongly."""

    def __init__(self, config: Config) -> None:
        self._room, limits = Room(config), config.limits
        self._tilt = math.tan(min(TILT_OVERSHOOT * limits.tilt + TILT_SLACK, MOST_TILT))
        self._speed = SPEED_OVERSHOOT * limits.speed + SPEED_SLACK
        self._smooth = [0j] * 3
        self._age = 0.0
        self._lasted: dict[str, float] = {}

    def find(self, estimate: Estimate, target: Target, elapsed: float) -> Hazard | None:
        """The worst hazard now, `elapsed` seconds after the last look."""
        tilt = math.hypot(*estimate.measured[:2, 1].tolist())
        if tilt > TUMBLE:
            return Hazard(Remedy.MOTORS_OFF, "the vehicle has tumbled: inspect it")
        if symptom := self._miswired(estimate, target, elapsed):
            reason = f"the vehicle {symptom}: a sign or the frame is wrong; run gp-robust check"
            return Hazard(Remedy.LAND_LEVEL, reason)

        position, velocity, acceleration = estimate.motion[:3].T.tolist()
        clearance = self._room.clearance(position)
        if clearance < -FAR_OUTSIDE:
            return Hazard(Remedy.LAND_LEVEL, "far outside the room: run gp-robust check")
        if clearance < 0:
            return Hazard(Remedy.LAND, "outside the room: check room.low and room.high")
        motions = zip(velocity, acceleration, target.derivatives[:3, 1:3].tolist(), strict=True)
        strays = [
            v - wanted_v + REACTION * (a - wanted_a) for v, a, (wanted_v, wanted_a) in motions
        ]
        stops = [
            p + REACTION * v + stray * (STRAY_REACTION + abs(stray) / (2 * BRAKING))
            for p, v, stray in zip(position, velocity, strays, strict=True)
        ]
        if self._room.clearance(stops) < 0:
            return Hazard(Remedy.HOVER, "about to leave the room: fly slower near its walls")
        if target.directive.flying and stops[2] < self._room.floor + self._room.margin / 2:
            return Hazard(Remedy.HOVER, "about to hit the floor")
        if target.directive.flying and _leaving_speed(estimate, target) > RUNAWAY_SPEED:
            return Hazard(Remedy.HOVER, "it was flying away from its target")
        if tilt > self._tilt:
            return Hazard(Remedy.HOVER, "tilted beyond the limit: fly a gentler reference")
        if math.hypot(*velocity) > self._speed:
            return Hazard(Remedy.HOVER, "faster than the limit: fly a gentler reference")
        return None

    def _miswired(self, estimate: Estimate, target: Target, elapsed: float) -> str:
        """How the vehicle has been moving against its commands, if it has."""
        position, velocity, acceleration = estimate.motion.T.tolist()
        place, pace = target.derivatives[:, :2].T.tolist()
        tilts, commands = estimate.z[:, (TILT, PAST + NOMINAL_LAG)].T.tolist()
        # Horizontal vectors are complex numbers here.
        latest = complex(*tilts[:2]), complex(*commands[:2]), complex(*acceleration[:2]) / GRAVITY
        self._smooth = [
            old + elapsed / SMOOTHING * (new - old)
            for old, new in zip(self._smooth, latest, strict=True)
        ]
        lean, command, push = self._smooth
        error = complex(position[0] - place[0], position[1] - place[1])
        outward = (error.conjugate() * complex(*velocity[:2])).real
        escaping = abs(error) > ESCAPE_DISTANCE and outward > ESCAPE_SPEED * abs(error)
        lag = LAG_AT_REST if math.hypot(*pace[:2]) < RESTING_SPEED else LAG_IN_MOTION
        spinning = min(position[3] - place[3], -commands[3], key=lambda each: each * velocity[3])
        self._age += elapsed
        symptoms = {
            "tilts in another direction than commanded": escaping and _apart(lean, command, lag),
            "accelerates against its tilt": (
                escaping and self._age < YOUNG and _apart(push, lean, OPPOSITE)
            ),
            "yaws against its command": spinning * velocity[3] > YAW_RUNAWAY,
        }
        for what, seen in symptoms.items():
            self._lasted[what] = self._lasted.get(what, 0.0) + elapsed if seen else 0.0
            if self._lasted[what] > LASTING:
                return what
        return ""
