"""The flight modes, and the escalation from hover to landing to motors off."""

import logging
import math

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.plant import ORDERS
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.estimation.sensing import COAST, Sensing
from gp_robust_control.flight.safety.hazards import Hazard, Hazards, Remedy
from gp_robust_control.flight.signals import PERIOD, Health, Mode, Reply
from gp_robust_control.settings import Config

LOG = logging.getLogger("gp_robust_control")
SINK_RATE = 0.4
LIFTED = 0.04
"""Height above the start at which the vehicle counts as airborne, m."""
CALM = 3.0
"""Seconds of hover after a hazard before references count again."""
_EVERY = 4
"""Periods between looks for a hazard."""


class Supervisor:
    """Owns the mode. It decides; `Pilot` acts on its attributes."""

    def __init__(self, config: Config, sensing: Sensing, estimator: Estimator) -> None:
        self._config, self._sensing, self._estimator = config, sensing, estimator
        self.hazards = Hazards(config)
        self.mode: Mode = "idle"
        self.reason = ""
        self.health = Health()
        self.killed = False
        self.lifted = False
        self.level = False
        """Land without steering."""
        self.blind = False
        """Land without poses."""
        self.goal: Array | None = None
        """(4, ORDERS): where to fly in place of the user's reference."""
        self.interventions = 0
        """Rises whenever learned control must give way to the baseline."""
        self.start = np.zeros(4)
        self._up: Array | None = None
        self._dropped = False
        self._ticks = self._since = self._stalled = 0
        self._troubled = self._calm_at = self._strikes = 0

    @property
    def active(self) -> bool:
        """Whether the motors run."""
        return self.mode in ("takeoff", "flying", "landing")

    def note(self, reason: str) -> None:
        """Publish and log what happened."""
        if reason != self.reason:
            LOG.warning(reason)
        self.reason = reason

    def takeoff(self) -> Reply:
        """Start the motors if everything is in order."""
        if self.active:
            return Reply(False, f"take-off refused: the mode is {self.mode}")
        if refusal := self._unfit():
            self.note(f"take-off refused: {refusal}")
            return Reply(False, self.reason)
        self.start = self._estimator.measured[:, 0].copy()
        room, goal = self._config.room, self.start.copy()
        goal[2] = min(goal[2] + self._config.limits.takeoff_height, room.high[2] - room.margin)
        self.lifted = self.level = self.blind = self._dropped = False
        self._up, self.hazards = None, Hazards(self._config)
        self.reason, self._troubled, self._strikes = "", 0, 0
        self._enter("takeoff", goal)
        return Reply(True, "taking off")

    def land(self) -> Reply:
        """Stop, and descend."""
        if not self.active:
            return Reply(False, "not in the air")
        if self.mode != "landing":
            self._enter("landing", self._stopping_place())
        return Reply(True, "landing")

    def stop(self) -> Reply:
        """Cut the motors for good."""
        self.killed, self.mode = True, "stopped"
        self.note("emergency stop: restart the vehicle and the controller to fly again")
        return Reply(True, self.reason)

    def finish(self, mode: Mode) -> None:
        """The flight is over."""
        self.mode, self.lifted, self.blind = mode, False, False

    def regain(self) -> None:
        """Poses are back during a blind descent: finish it under control."""
        self.blind = False
        self._enter("landing", self._stopping_place())

    def watch(self, target: Array) -> None:
        """One period in the air."""
        self._ticks += 1
        sensing = self._sensing
        if sensing.age > COAST / 4 and not self.lifted:
            self._respond(Hazard(Remedy.MOTORS_OFF, sensing.fault or "the poses have gaps"))
            return
        if sensing.age > COAST and not self.blind:
            self._respond(Hazard(Remedy.LAND, sensing.fault or "the poses had a long gap", False))
            self.blind = True
        if self.blind:
            return
        height = self._estimator.motion[2, 0] - self.start[2]
        self.lifted |= height > LIFTED
        if self.mode == "landing":
            self._descend(target, height)
        if self._ticks % _EVERY or not self.active:
            return
        if self.mode == "takeoff":
            self._climb(target)
        if trouble := self._unhealthy():
            self._respond(Hazard(Remedy.LAND, trouble, False))
        if not sensing.fault and (hazard := self.hazards.find(self._estimator, target, _EVERY)):
            self._respond(hazard)
        elif self.mode == "flying" and self._ticks > self._calm_at:
            self.goal, self._troubled = None, 0

    def _enter(self, mode: Mode, place: Array) -> None:
        self.mode, self._since, self._stalled = mode, self._ticks, 0
        self.goal = np.zeros((4, ORDERS))
        self.goal[:, 0] = place

    def _stopping_place(self) -> Array:
        room, motion = self._config.room, self._estimator.motion
        place = motion[:, 0] + 0.2 * motion[:, 1]
        if self.lifted:
            place[:2] = np.maximum(place[:2], np.add(room.low[:2], room.margin))
            place[:3] = np.minimum(place[:3], np.subtract(room.high, room.margin))
        return place

    def _respond(self, hazard: Hazard) -> None:
        response = hazard.response
        if response == Remedy.HOVER:
            self._troubled += _EVERY
            self._calm_at = self._ticks + round(CALM / PERIOD)
            first = self._troubled == _EVERY
            self._strikes += first
            if self._troubled * PERIOD > 2.0 or self._strikes > 3:
                response = Remedy.LAND
            elif first and self.mode == "flying":
                self.interventions += 1
                self._enter("flying", self._stopping_place())
                self.note(f"hovering on the baseline: {hazard.reason}")
        if response == Remedy.MOTORS_OFF:
            self.finish("stopped")
            self.note(f"motors off: {hazard.reason}")
        elif response == Remedy.LAND_LEVEL and not self.level:
            self.level = True
            self.blind |= not self._config.vehicle.thrust_input  # its firmware holds a sink rate
            self.interventions += 1
            self.land()
            self.note(f"landing level: {hazard.reason}")
        elif response == Remedy.LAND and self.mode != "landing":
            self.interventions += hazard.suspect
            self.land()
            self.note(f"landing: {hazard.reason}")

    def righted(self, measurement: list[float]) -> list[float]:
        """The measurement, or its height along the true vertical once the frame proved wrong."""
        if self._up is None or not self.active:
            return measurement
        height = float((measurement[:3] - self.start[:3]) @ self._up)
        return [*self.start[:2], self.start[2] + height, *measurement[3:]]

    def _climb(self, target: Array) -> None:
        assert self.goal is not None
        position, velocity, acceleration = self._estimator.motion[:3].T
        elapsed = (self._ticks - self._since) * PERIOD
        patience = 4.0 if self._config.vehicle.thrust_input else 8.0
        moved = position - self.start[:3]
        distance = math.hypot(*moved)
        up = moved / max(distance, 1e-9)
        speed = float(velocity @ up)
        # Under thrust a light vehicle runs ahead in height, which is no fault.
        astray = (position - target[:3, 0])[
            : 2 if self._config.vehicle.thrust_input or self._dropped else 3
        ]
        # Only a drop is this quick: a simulator has started it in mid-air, with its motors off.
        self._dropped |= elapsed < 0.22 and velocity[2] < -0.6
        self.lifted |= self._dropped
        if (
            not self._dropped
            and distance > 0.4
            and up[2] < 0.5
            and speed > 0.5
            and acceleration @ up > -1.0
        ):
            # It surely went up, so that is the direction to land along.
            self._up, self.lifted = up, True
            raw = [*self._estimator.measured[:, 0], *self._estimator.measured[:2, 1]]
            self._estimator.reset(self.righted(raw), np.array([0.0, 0.0, speed, 0.0]))
            self._respond(Hazard(Remedy.LAND_LEVEL, "it moved but did not rise: make z point up"))
        elif distance > 0.5 and speed > 1.1 and math.hypot(*astray) > 0.45:
            self._respond(
                Hazard(Remedy.LAND_LEVEL, "it drifts off at take-off: run gp-robust check")
            )
        elif not self.lifted and elapsed > patience:
            reason = "no lift-off: check vehicle.mass, the propellers and the pose"
            self._respond(Hazard(Remedy.MOTORS_OFF, reason))
        elif self.lifted and (
            (abs(position[2] - self.goal[2, 0]) < 0.08 and abs(velocity[2]) < 0.25)
            or elapsed > 2 * patience
        ):
            self.mode, self.goal = "flying", None

    def _descend(self, target: Array, height: float) -> None:
        assert self.goal is not None
        (x, y, z, _), velocity, _ = self._estimator.motion.T.tolist()
        self.goal = self.goal.copy()
        self.goal[2, :2] = self.goal[2, 0] - SINK_RATE * PERIOD, -SINK_RATE
        # It may have taken off from a table: away from the start, only the floor is sure.
        floor = self._config.room.low[2]
        known = self.start[2] < floor + 0.15 or math.dist((x, y), self.start[:2]) < 0.15
        down = (known and height < LIFTED) or z < floor + LIFTED
        resting = z - target[2, 0] > 0.2 and abs(velocity[2]) < 0.06
        self._stalled = self._stalled + 1 if resting else 0
        if down or self._stalled * PERIOD > 1.0:
            self.finish("idle")

    def _unhealthy(self) -> str:
        health = self.health
        if not health.link:
            return health.fault or "the link to the vehicle is down: check the radio and the power"
        return health.fault or ("the battery is low: change it" if health.battery_low else "")

    def _unfit(self) -> str:
        if self.killed:
            return "after an emergency stop, restart the vehicle and the controller"
        if self._sensing.age > 0.1:
            return self._sensing.fault or "the poses have gaps: run gp-robust check"
        position, tilt = self._estimator.measured.T.tolist()
        room = self._config.room
        if self.hazards.clearance(position) < room.margin / 2 or position[2] < room.low[2] - 0.3:
            x, y, z, _ = position
            return (
                f"({x:.2f}, {y:.2f}, {z:.2f}) is not well inside the room: check room.low and "
                "room.high, and that poses are in metres with z up"
            )
        if math.hypot(*tilt) > 0.3:
            return (
                "the vehicle is not level: check that poses are z-up and the body's axes are right"
            )
        return self._unhealthy()
