"""Recognising danger from the estimate."""

import math
from enum import IntEnum
from typing import NamedTuple

from gp_robust_control.flight.axes import NOMINAL_LAG, PAST, TILT
from gp_robust_control.flight.estimator import Estimator
from gp_robust_control.flight.signals import GRAVITY, PERIOD
from gp_robust_control.settings import Config

LEASH = (0.5, 0.5, 0.5, 0.7)
"""The largest error that a controller is shown, m and rad."""
TUMBLE = math.tan(1.35)


class Response(IntEnum):
    """What a hazard calls for, mildest first."""

    HOVER = 1
    """Back to the baseline, and hold."""
    LAND = 2
    LAND_LEVEL = 3
    """Steering makes it worse: land with no tilt and no yaw rate."""
    MOTORS_OFF = 4


class Hazard(NamedTuple):
    """A danger, and its cause with the fix."""

    response: Response
    reason: str
    suspect: bool = True
    """Whether the controller in use may be to blame."""


class Hazards:
    """The limits of room, tilt and speed, and the signs of a vehicle that is set up wrongly."""

    def __init__(self, config: Config) -> None:
        self._low, self._high = config.room.low, config.room.high
        self._tilt = math.tan(min(1.6 * config.limits.tilt + 0.15, 1.15))
        self._speed = 1.5 * config.limits.speed + 0.5
        self._contrary = [0.0] * 5

    def clearance(self, position: list[float]) -> float:
        """The distance to the nearest wall or the ceiling; negative outside."""
        (x, y, z), low, high = position[:3], self._low, self._high
        return min(x - low[0], high[0] - x, y - low[1], high[1] - y, high[2] - z)

    def find(self, estimator: Estimator, yaw_error: float, periods: int) -> Hazard | None:
        """The worst hazard now, `periods` after the last look."""
        position, velocity, acceleration = estimator.motion.T.tolist()
        tilt = math.hypot(*estimator.measured[:2, 1].tolist())
        if tilt > TUMBLE:
            return Hazard(Response.MOTORS_OFF, "the vehicle has tumbled: inspect it")

        turn = estimator.turn[:2, :2]
        tilts, commands = (turn @ estimator.z[:2, (TILT, PAST + NOMINAL_LAG)]).T.tolist()
        pushes = (turn @ acceleration[:2]).tolist()
        symptoms = (
            *(
                a * b < 0 and min(abs(a), abs(b)) > 0.06
                for a, b in zip(tilts, commands, strict=True)
            ),
            *(abs(a) > 0.06 and b / a < -0.5 * GRAVITY for a, b in zip(tilts, pushes, strict=True)),
            abs(yaw_error) > 0.9 * LEASH[3] and yaw_error * velocity[3] > 0.4,
        )
        self._contrary = [
            lasted + periods * PERIOD if seen else 0.0
            for lasted, seen in zip(self._contrary, symptoms, strict=True)
        ]
        if (lasted := max(self._contrary)) > 0.55:
            what = (
                "pitches against its command",
                "rolls against its command",
                "accelerates against its pitch",
                "accelerates against its roll",
                "yaws against its command",
            )[self._contrary.index(lasted)]
            return Hazard(
                Response.LAND_LEVEL, f"the vehicle {what}: a sign is wrong; run gp-robust check"
            )

        clearance = self.clearance(position)
        if clearance < -0.5:
            return Hazard(Response.LAND_LEVEL, "far outside the room: run gp-robust check")
        if clearance < 0:
            return Hazard(Response.LAND, "outside the room: check room.low and room.high")
        if self.clearance([p + 0.3 * v for p, v in zip(position, velocity, strict=True)]) < 0:
            return Hazard(Response.HOVER, "about to leave the room: fly slower near its walls")
        if tilt > self._tilt:
            return Hazard(Response.HOVER, "tilted beyond the limit: fly a gentler reference")
        if math.hypot(*velocity[:3]) > self._speed:
            return Hazard(Response.HOVER, "faster than the limit: fly a gentler reference")
        return None
