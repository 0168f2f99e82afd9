"""Recognising danger from the estimate."""

import cmath
import math
from enum import IntEnum
from typing import NamedTuple

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import NOMINAL_LAG, PAST, TILT
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.signals import GRAVITY, PERIOD
from gp_robust_control.settings import Config

LEASH = (0.5, 0.5, 0.5, 0.7)
"""The largest error that a controller is shown, m and rad."""
TUMBLE = math.tan(1.35)
_SMOOTHING = 0.15  # s


class Remedy(IntEnum):
    """What a hazard calls for, mildest first."""

    HOVER = 1
    """Back to the baseline, and hold."""
    LAND = 2
    LAND_LEVEL = 3
    """Steering makes it worse: land with no tilt and no yaw rate."""
    MOTORS_OFF = 4


class Hazard(NamedTuple):
    """A danger, and its cause with the fix."""

    response: Remedy
    reason: str
    suspect: bool = True
    """Whether the controller in use may be to blame."""


def _apart(first: complex, second: complex, angle: float) -> bool:
    return min(abs(first), abs(second)) > 0.04 and abs(cmath.phase(first / second)) > angle


class Hazards:
    """The limits of room, tilt and speed, and the signs of a vehicle that is set up wrongly."""

    def __init__(self, config: Config) -> None:
        self._low, self._high = config.room.low, config.room.high
        self._tilt = math.tan(min(1.6 * config.limits.tilt + 0.15, 1.15))
        self._speed = 1.5 * config.limits.speed + 0.5
        self._smooth = [0j] * 3
        self._age = 0.0
        self._lasted: dict[str, float] = {}

    def clearance(self, position: list[float]) -> float:
        """The distance to the nearest wall or the ceiling; negative outside."""
        (x, y, z), low, high = position[:3], self._low, self._high
        return min(x - low[0], high[0] - x, y - low[1], high[1] - y, high[2] - z)

    def find(self, estimator: Estimator, target: Array, periods: int) -> Hazard | None:
        """The worst hazard now, `periods` after the last look."""
        position, velocity, acceleration = estimator.motion.T.tolist()
        tilt = math.hypot(*estimator.measured[:2, 1].tolist())
        if tilt > TUMBLE:
            return Hazard(Remedy.MOTORS_OFF, "the vehicle has tumbled: inspect it")

        # Horizontal vectors are complex numbers here, smoothed to leave out the excitation.
        tilts, commands = estimator.z[:2, (TILT, PAST + NOMINAL_LAG)].T.tolist()
        latest = complex(*tilts), complex(*commands), complex(*acceleration[:2]) / GRAVITY
        share = periods * PERIOD / _SMOOTHING
        self._smooth = [
            old + share * (new - old) for old, new in zip(self._smooth, latest, strict=True)
        ]
        lean, command, push = self._smooth
        error = complex(position[0] - target[0, 0], position[1] - target[1, 0])
        escaping = abs(error) > 0.15 and (
            error.conjugate() * complex(*velocity[:2])
        ).real > 0.25 * abs(error)
        # A slow vehicle lags a moving target by up to a right angle; a resting one by much less.
        widest = 1.1 if abs(complex(*target[:2, 1].tolist())) < 0.1 else 2.3
        self._age += periods * PERIOD
        young = self._age < 10.0  # later on, a sudden wind is the likelier cause
        yaw_error = position[3] - target[3, 0]
        symptoms = {
            "tilts in another direction than commanded": escaping and _apart(lean, command, widest),
            "accelerates against its tilt": escaping and young and _apart(push, lean, 2.0),
            "yaws against its command": yaw_error * velocity[3] > 0.3
            and estimator.z[3, PAST + NOMINAL_LAG] * velocity[3] < -0.3,
        }
        for what, seen in symptoms.items():
            self._lasted[what] = self._lasted.get(what, 0.0) + periods * PERIOD if seen else 0.0
            if self._lasted[what] > 0.4:
                reason = f"the vehicle {what}: a sign or the frame is wrong; run gp-robust check"
                return Hazard(Remedy.LAND_LEVEL, reason)

        clearance = self.clearance(position)
        if clearance < -0.5:
            return Hazard(Remedy.LAND_LEVEL, "far outside the room: run gp-robust check")
        if clearance < 0:
            return Hazard(Remedy.LAND, "outside the room: check room.low and room.high")
        # What the target does not ask for takes the baseline about this far to stop.
        strays = [v - wanted for v, wanted in zip(velocity, target[:, 1].tolist(), strict=True)]
        stops = [
            p + 0.15 * v + stray * (0.25 + abs(stray) / 8)
            for p, v, stray in zip(position, velocity, strays, strict=True)
        ]
        if self.clearance(stops) < 0:
            return Hazard(Remedy.HOVER, "about to leave the room: fly slower near its walls")
        if tilt > self._tilt:
            return Hazard(Remedy.HOVER, "tilted beyond the limit: fly a gentler reference")
        if math.hypot(*velocity[:3]) > self._speed:
            return Hazard(Remedy.HOVER, "faster than the limit: fly a gentler reference")
        return None
