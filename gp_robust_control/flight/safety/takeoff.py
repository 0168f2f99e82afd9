"""Whether the vehicle may take off, and whether its take-off goes as it should."""

import math

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.estimation.sensing import PoseHealth
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.safety.hazards import Hazard, Remedy, unhealthy
from gp_robust_control.flight.safety.lift_off import LiftOff
from gp_robust_control.flight.signals import Health, Place, TrueVertical
from gp_robust_control.settings import Config

OLDEST_POSE = 0.1
"""s. The same gap as `check` allows."""
WATCH = 0.2
"""s for which the poses must have been watched: long enough to show their age, and leaps."""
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
DROP_TIME, DROP_SPEED = 0.22, 0.4
"""Only a fall gets this fast (m/s) this soon (s): a simulator has started it in mid-air."""
SIDEWAYS_DISTANCE, SIDEWAYS_SPEED, STEEP, SLOWING = 0.4, 0.5, 0.25, 1.0
"""z does not point up if it has moved this far (m) and this fast (m/s), with less than this share
of it along z, and slows by less than this (m/s²), which a vehicle that fights a gust would."""
RISING, ALONG_Y = 0.1, 0.94
"""One that has lifted, and climbs this fast (m/s), is more likely heavy and in a fan, unless it
moves this closely along y (a cosine): that is the other axis that motion capture calls up."""
FIRST_TILT, TILT_GROWTH = 0.2, 0.5
"""The tilt allowed at lift-off, gentle if a sign is wrong, and its growth each s against a wind."""
SLIDING = 0.3
"""m/s sideways at lift-off. It has not steered yet, so that is a wind, and it gets all its tilt."""
GROUND_EFFECT, TABLE_REACH = 0.15, 0.3
"""m above a surface within which it disturbs the air, and m around the start that may be one."""


def falling(estimate: Estimate) -> bool:
    """Whether it falls, as when a simulator has started it in mid-air."""
    return estimate.motion.item(2, 1) < -DROP_SPEED


def late_poses(latency: float) -> str:
    """The fix for poses that are this late by their stamps, s."""
    return (
        f"the poses are {latency:.2f} s old on arrival: shorten the queues and filters of motion "
        "capture, or synchronise its clock with this computer's"
    )


def takeoff_refusal(
    config: Config, estimate: Estimate | None, poses: PoseHealth, health: Health
) -> str:
    """Why the motors must not start; empty if they may."""
    if estimate is None or poses.age > OLDEST_POSE:
        return poses.fault or "the poses have gaps: run gp-robust check"
    if poses.watched < WATCH and not falling(estimate):
        return "the poses have only just begun: try again"
    if poses.latency > config.pose.most_latency:
        return late_poses(poses.latency)
    room, (position, tilt) = Room(config), estimate.measured.T.tolist()
    if room.clearance(position) < room.margin / 2 or position[2] < room.floor - BELOW_FLOOR:
        x, y, z, _ = position
        return (
            f"({x:.2f}, {y:.2f}, {z:.2f}) is not well inside the room: check room.low and "
            "room.high, and that poses are in metres with z up"
        )
    if math.hypot(*tilt) > MOST_SLOPE:
        return "the vehicle is not level: check that poses are z-up and the body's axes are right"
    return poses.unsteady or unhealthy(health)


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
        self._dropped, self._windy = falling(estimate), False
        self._lifted_at, self._floor = math.inf, Room(config).floor
        self.lift_off = LiftOff(z)
        self.lift_off.settled = not self._thrust_input  # a held climb rate cannot run away

    def lifted(self, estimate: Estimate) -> bool:
        """Whether it has left the ground. Ask until it has."""
        self._dropped |= estimate.time - self._began < DROP_TIME and falling(estimate)
        self.lift_off.settled |= self._dropped
        if self._dropped or estimate.motion[2, 0] - self.start[2] > LIFTED:
            self._lifted_at = min(self._lifted_at, estimate.time)
            self._windy = math.hypot(*estimate.motion[:2, 1].tolist()) > SLIDING
        return self._lifted_at <= estimate.time

    def most_tilt(self, time: float) -> float:
        """The limit of the tilt during the climb."""
        if self._windy:
            return math.inf
        return FIRST_TILT + TILT_GROWTH * max(time - self._lifted_at, 0.0)

    def clear(self, estimate: Estimate) -> bool:
        """Whether it is out of the ground effect of the floor, and of what it took off from."""
        (x, y, z), start = estimate.motion[:3, 0].tolist(), self.start
        over_start = math.hypot(x - start[0], y - start[1]) < TABLE_REACH
        return z - (start[2] if over_start else min(start[2], self._floor)) > GROUND_EFFECT

    def arrived(self, estimate: Estimate) -> bool:
        """Whether the climb is over."""
        height, climb, _ = estimate.motion[2].tolist()
        there = abs(height - self.goal[2]) < ARRIVED_WITHIN and abs(climb) < ARRIVED_SPEED
        return there or estimate.time - self._began > 2 * self._patience

    def hazard(self, estimate: Estimate, *, lifted: bool) -> Hazard | None:
        """What has gone wrong with it, if anything."""
        position, velocity, acceleration = estimate.motion[:3].T
        moved = position - self.start
        distance = math.hypot(*moved)
        along = moved / max(distance, 1e-9)
        speed = float(velocity @ along)
        sideways = distance > SIDEWAYS_DISTANCE and speed > SIDEWAYS_SPEED and along[2] < STEEP
        if sideways and acceleration @ along > -SLOWING and not self._dropped:
            if lifted and velocity[2] > RISING and abs(along[1]) < ALONG_Y:
                return Hazard(Remedy.LAND, "a wind carries it away faster than it climbs")
            # It surely went up, so that is the direction to land along.
            self.true_vertical = TrueVertical(self.start, tuple(along.tolist()))
            return Hazard(
                Remedy.LAND_LEVEL, "it moved but hardly rose: make z point up, or move the fan"
            )
        if not lifted and estimate.poses.unsteady:
            return Hazard(Remedy.MOTORS_OFF, estimate.poses.unsteady)
        if not lifted and estimate.time - self._began > self._patience:
            reason = "no lift-off: check vehicle.mass, the propellers and the pose"
            return Hazard(Remedy.MOTORS_OFF, reason)
        return None
