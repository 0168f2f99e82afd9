"""Whether the vehicle may take off, and whether its take-off goes as it should."""

import math

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.estimation.sensing import PoseHealth
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.safety.hazards import Hazard, Remedy, unhealthy
from gp_robust_control.flight.signals import Health, Place, TrueVertical
from gp_robust_control.settings import Config

OLDEST_POSE = 0.1
"""s. The same gap as `check` allows."""
BELOW_FLOOR = 0.3
"""m that the start may be under the room's floor, as when the origin was set on a box."""
MOST_SLOPE = 0.3
"""The tilt at rest beyond which the frame is wrong, or the vehicle would slide."""

LIFTED = 0.04
"""Height above the start at which the vehicle counts as airborne, m: clear of any pose noise."""
THRUST_PATIENCE, CLIMB_PATIENCE = 4.0, 8.0
"""s until it must have lifted off. A climb-rate vehicle first starts its motors by itself."""
ARRIVED_WITHIN, ARRIVED_SPEED = 0.08, 0.25
"""The take-off ends this close to its height (m) and this slow (m/s), or after twice the
patience."""
DROP_TIME, DROP_SPEED = 0.22, 0.6
"""Only a fall gets this fast (m/s) this soon (s): a simulator has started it in mid-air."""
SIDEWAYS_DISTANCE, SIDEWAYS_SPEED, STEEP, SLOWING = 0.4, 0.5, 0.5, 1.0
"""z does not point up if it has moved this far (m) and this fast (m/s), with less than this share
of it along z, and slows by less than this (m/s²), which a vehicle that fights a gust would."""
DRIFT_DISTANCE, DRIFT_SPEED, DRIFT_ERROR = 0.5, 1.1, 0.45
"""It drifts off if it has moved this far (m) and this fast (m/s), and is this far (m) off
course."""


def takeoff_refusal(
    room: Room, estimate: Estimate | None, poses: PoseHealth, health: Health
) -> str:
    """Why the motors must not start; empty if they may."""
    if estimate is None or poses.age > OLDEST_POSE:
        return poses.fault or "the poses have gaps: run gp-robust check"
    position, tilt = estimate.measured.T.tolist()
    if room.clearance(position) < room.margin / 2 or position[2] < room.floor - BELOW_FLOOR:
        x, y, z, _ = position
        return (
            f"({x:.2f}, {y:.2f}, {z:.2f}) is not well inside the room: check room.low and "
            "room.high, and that poses are in metres with z up"
        )
    if math.hypot(*tilt) > MOST_SLOPE:
        return "the vehicle is not level: check that poses are z-up and the body's axes are right"
    return unhealthy(health)


class Takeoff:
    """Watches one take-off, from `start` to `goal`."""

    def __init__(self, config: Config, estimate: Estimate) -> None:
        x, y, z, yaw = estimate.measured[:, 0].tolist()
        self.start = (x, y, z)
        top = min(z + config.limits.takeoff_height, Room(config).inner_high[2])
        self.goal: Place = (x, y, top, yaw)
        self.true_vertical: TrueVertical | None = None
        """Set once z has proved not to point up."""
        self._thrust_input = config.vehicle.thrust_input
        self._patience = THRUST_PATIENCE if self._thrust_input else CLIMB_PATIENCE
        self._began = estimate.time
        self._dropped = False

    def lifted(self, estimate: Estimate) -> bool:
        """Whether it has left the ground."""
        height, climb, _ = estimate.motion[2].tolist()
        self._dropped |= estimate.time - self._began < DROP_TIME and climb < -DROP_SPEED
        return self._dropped or height - self.start[2] > LIFTED

    def arrived(self, estimate: Estimate) -> bool:
        """Whether the climb is over."""
        height, climb, _ = estimate.motion[2].tolist()
        there = abs(height - self.goal[2]) < ARRIVED_WITHIN and abs(climb) < ARRIVED_SPEED
        return there or estimate.time - self._began > 2 * self._patience

    def hazard(self, estimate: Estimate, target: Target, *, lifted: bool) -> Hazard | None:
        """What has gone wrong with it, if anything."""
        position, velocity, acceleration = estimate.motion[:3].T
        moved = position - self.start
        distance = math.hypot(*moved)
        along = moved / max(distance, 1e-9)
        speed = float(velocity @ along)
        sideways = distance > SIDEWAYS_DISTANCE and speed > SIDEWAYS_SPEED and along[2] < STEEP
        if sideways and acceleration @ along > -SLOWING and not self._dropped:
            # It surely went up, so that is the direction to land along.
            self.true_vertical = TrueVertical(self.start, tuple(along.tolist()))
            return Hazard(Remedy.LAND_LEVEL, "it moved but did not rise: make z point up")
        # Under thrust a light vehicle runs ahead in height, which is no fault.
        judged = 2 if self._thrust_input or self._dropped else 3
        astray = math.hypot(*(position - target.position)[:judged])
        if distance > DRIFT_DISTANCE and speed > DRIFT_SPEED and astray > DRIFT_ERROR:
            return Hazard(Remedy.LAND_LEVEL, "it drifts off at take-off: run gp-robust check")
        if not lifted and estimate.time - self._began > self._patience:
            reason = "no lift-off: check vehicle.mass, the propellers and the pose"
            return Hazard(Remedy.MOTORS_OFF, reason)
        return None
