"""The supervisor stage: an estimate in, a `Directive` out. Nothing else changes the mode."""

import logging
import math

from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.estimation.poses import COAST
from gp_robust_control.flight.estimation.sensing import PoseHealth
from gp_robust_control.flight.geometry import clamped
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.safety.descent import blind_duration
from gp_robust_control.flight.safety.hand import Hand
from gp_robust_control.flight.safety.hazards import Hazard, Hazards, Remedy, unhealthy
from gp_robust_control.flight.safety.phases import TRANSITIONS, UNSTEERED, Event, FlightPhase
from gp_robust_control.flight.safety.takeoff import Takeoff, takeoff_refusal
from gp_robust_control.flight.safety.touchdown import Touchdown
from gp_robust_control.flight.signals import (
    PERIOD,
    Action,
    BlindStart,
    Directive,
    Health,
    Place,
    Reply,
)
from gp_robust_control.settings import Config

LOG = logging.getLogger("gp_robust_control")

LANDING_RATE = 0.4
"""m/s: gentle on the airframe, and quickly through the ground effect."""
CALM = 3.0
"""Seconds of hover after a hazard before references count again."""
LONGEST_TROUBLE, MOST_TROUBLES = 2.0, 3
"""It lands if hovering has not ended a hazard within this many s, or after this many hazards."""
GAP_ON_GROUND = COAST / 4
"""s without poses before lift-off. Cutting the motors costs nothing there."""
RECOVERY = COAST / 2
"""s of unbroken poses after which a blind descent trusts them again: the filter has settled."""
RUN_ON = 0.2
"""A stop is aimed this many s ahead along the velocity, so that the vehicle need not turn back."""
RETREAT = 0.3
"""m farther from a wall than `room.margin` that it hovers after a hazard: the fallback is soft."""
LOOK_EVERY = 4
"""Periods between looks for a hazard. Twenty looks a second are quicker than any vehicle."""
_HELD = "something holds the vehicle up: it does not steer until it is let go"
_TURNED = "something has turned the vehicle: it turns back"


class Supervisor:
    """The state machine of `phases`, and the decisions that drive it."""

    _takeoff: Takeoff
    _touchdown: Touchdown
    _hazards: Hazards
    _estimate: Estimate

    def __init__(self, config: Config) -> None:
        self._config, self._room = config, Room(config)
        self._phase = FlightPhase.IDLE
        self.reason = ""
        """The last action or refusal."""
        self.health = Health()
        self._place: Place = (0.0, 0.0, 0.0, 0.0)
        self._blind: BlindStart | None = None
        self._alarm = ""
        self._hand = Hand()
        self._ticks = self._troubles = 0
        self._troubled = self._calm_at = 0.0

    @property
    def phase(self) -> FlightPhase:
        """Where the state machine is."""
        return self._phase

    def note(self, reason: str) -> None:
        """Publish and log what happened."""
        if reason != self.reason:
            LOG.warning(reason)
        self.reason = reason

    def takeoff(self, estimate: Estimate | None, poses: PoseHealth, obstacle: str = "") -> Reply:
        """Start the motors if everything is in order. `obstacle` is the caller's own objection."""
        if self._phase.action != Action.OFF:
            return Reply(False, f"take-off refused: the mode is {self._phase.mode}")
        if self._phase == FlightPhase.KILLED:
            obstacle = "after an emergency stop, restart the vehicle and the controller"
        refusal = obstacle or takeoff_refusal(self._config, estimate, poses, self.health)
        if refusal or estimate is None:
            self.note(f"take-off refused: {refusal}")
            return Reply(False, self.reason)
        self._takeoff, self._hazards = (
            Takeoff(self._config, estimate),
            Hazards(self._config, estimate),
        )
        self._estimate, self._place = estimate, self._takeoff.goal
        self.reason, self._alarm, self._troubled, self._troubles = "", "", 0.0, 0
        self._fire(Event.TAKE_OFF)
        return Reply(True, "taking off")

    def land(self) -> Reply:
        """Stop, and descend."""
        if self._phase.action == Action.OFF:
            return Reply(False, "not in the air")
        self._fire(Event.LAND)
        return Reply(True, "landing")

    def stop(self) -> Reply:
        """Cut the motors for good."""
        self._fire(Event.KILL)
        self.note("emergency stop: restart the vehicle and the controller to fly again")
        return Reply(True, self.reason)

    def give_up(self, reason: str) -> None:
        """Come down on neither the poses nor a controller."""
        self._fire(Event.STEERING_HARMS, f"landing level: {reason}", alarm=True)
        self._fire(Event.POSES_LOST)

    def step(self, estimate: Estimate, target: Target) -> Directive:
        """Decide on one period with the motors running. `target` is that of the period before."""
        self._estimate = estimate
        self._ticks += 1
        self._watch_poses(estimate)
        self._watch_hand(estimate, target)
        if self._phase == FlightPhase.SPOOLING and self._takeoff.lifted(estimate):
            self._fire(Event.LIFT_OFF)
        if self._phase.mode == "takeoff" and (late := self._takeoff.lift_off.step(estimate)):
            self.give_up(f"the poses are about {late[0]:.1f} s late: run gp-robust check")
            self._blind = late[1]._replace(
                height=late[1].height + self._takeoff.start[2] - self._ground
            )
        if self._phase.action == Action.LAND:
            x, y, z, yaw = self._place
            self._place = (x, y, z - LANDING_RATE * PERIOD, yaw)
            if self._touchdown.sensed(estimate):
                self._fire(Event.TOUCHDOWN)
        if not self._ticks % LOOK_EVERY and self._phase.action not in (
            Action.LAND_BLIND,
            Action.OFF,
        ):
            self._look(estimate, target)
        directive, self._alarm = self.directive, ""
        return directive

    @property
    def directive(self) -> Directive:
        """What the present phase asks for."""
        phase = self._phase
        if phase.action == Action.OFF:
            return Directive(Action.OFF, airborne=False)
        takeoff, estimate, taking_off = self._takeoff, self._estimate, phase.mode == "takeoff"
        return Directive(
            action=phase.action,
            place=self._place,
            sink_rate=LANDING_RATE if phase.action == Action.LAND else 0.0,
            taking_off=taking_off,
            airborne=phase != FlightPhase.SPOOLING,
            steer=phase not in UNSTEERED,
            brake=phase == FlightPhase.BRAKING,
            most_tilt=takeoff.most_tilt(estimate.time) if taking_off else math.inf,
            most_vertical=takeoff.lift_off.most_vertical if taking_off else math.inf,
            clear=phase != FlightPhase.SPOOLING and takeoff.clear(estimate),
            held=self._hand.holds,
            touched=self._hand.touched,
            alarm=self._alarm,
            blind=self._blind if phase.action == Action.LAND_BLIND else None,
            true_vertical=self._takeoff.true_vertical,
        )

    def _fire(self, event: Event, reason: str = "", *, alarm: bool = False) -> bool:
        """The only writer of the phase. If `event` changes it, `reason` is noted."""
        before, after = self._phase, TRANSITIONS[event].get(self._phase)
        if after is None:
            return False
        if after.action != before.action and Action.OFF not in (before.action, after.action):
            self._place = self._stopping_place(RETREAT * (after == FlightPhase.HOLDING))
        if after.action == Action.LAND and before.action != Action.LAND:
            self._touchdown = Touchdown(self._estimate)
        if after.action == Action.LAND_BLIND and before.action != Action.LAND_BLIND:
            height, climb, _ = self._estimate.motion[2].tolist()
            self._blind = BlindStart(self._estimate.time, height - self._ground, climb)
        self._phase = after
        if reason:
            self.note(reason)
        if alarm:
            self._alarm = reason
        return True

    @property
    def _ground(self) -> float:
        """The lowest that it may have to come down to."""
        return min(self._takeoff.start[2], self._room.floor)

    def _stopping_place(self, retreat: float) -> Place:
        room, motion = self._room, self._estimate.motion
        x, y, z, yaw = (motion[:, 0] + RUN_ON * motion[:, 1]).tolist()
        if vertical := self._takeoff.true_vertical:
            if self._phase.mode == "takeoff":  # just found, so the estimate is in the wrong frame
                x, y, z = vertical.straightened((x, y, z))
        elif self._phase == FlightPhase.SPOOLING:
            return x, y, z, yaw
        low, high = room.inner_low, room.inner_high
        back_x, back_y = (min(retreat, (high[i] - low[i]) / 2) for i in (0, 1))
        x, y = (
            clamped(x, low[0] + back_x, high[0] - back_x),
            clamped(y, low[1] + back_y, high[1] - back_y),
        )
        return x, y, min(z, high[2]), yaw

    def _watch_poses(self, estimate: Estimate) -> None:
        age, fault = estimate.poses[:2]
        if self._phase == FlightPhase.SPOOLING and age > GAP_ON_GROUND:
            self._fire(Event.CUT, f"motors off: {fault or 'the poses have gaps'}")
        elif age > COAST:
            self._fire(Event.POSES_LOST, f"landing: {fault or 'the poses had a long gap'}")
        elif self._phase is FlightPhase.BLIND and estimate.unbroken > RECOVERY:
            self._fire(Event.POSES_BACK)
        if self._phase.action == Action.LAND_BLIND and self._blind:
            began, height = self._blind[:2]
            if estimate.time - began >= blind_duration(self._config, height):
                self._fire(Event.CUT)

    def _watch_hand(self, estimate: Estimate, target: Target) -> None:
        self._hand.step(estimate, target)
        if self._hand.holds:
            self.note(_HELD)
        elif self._hand.turns and self._phase == FlightPhase.TRACKING:
            self.note(_TURNED)
        elif self.reason in (_HELD, _TURNED) and not self._hand.touched:
            self.reason = ""

    def _look(self, estimate: Estimate, target: Target) -> None:
        if self._phase.mode == "takeoff":
            lifted = self._phase == FlightPhase.CLIMBING
            if hazard := self._takeoff.hazard(estimate, lifted=lifted):
                self._respond(hazard)
                return
            if self._takeoff.arrived(estimate):
                self._fire(Event.ARRIVAL)
        if trouble := unhealthy(self.health):
            self._respond(Hazard(Remedy.LAND, trouble, suspect=False))
        if not estimate.fresh:
            return
        if self._phase == FlightPhase.BRAKING and not self._hazards.tumbled(estimate):
            return  # the lag that it brakes against would pass for a wrong sign
        if hazard := self._hazards.find(estimate, target, LOOK_EVERY * PERIOD):
            self._respond(hazard)
        elif self._phase.mode == "flying" and estimate.time > self._calm_at:
            self._troubled = 0.0
            self._fire(Event.CALM)

    def _respond(self, hazard: Hazard) -> None:
        remedy, reason, suspect = hazard
        if remedy == Remedy.HOVER:
            self._troubles += not self._troubled
            self._troubled += LOOK_EVERY * PERIOD
            self._calm_at = self._estimate.time + CALM
            if self._troubled > LONGEST_TROUBLE or self._troubles > MOST_TROUBLES:
                remedy, reason, _ = self._hazards.lasting(reason, self._estimate.time)
        match remedy:
            case Remedy.HOVER:
                self._fire(Event.TROUBLE, f"hovering: {reason}", alarm=True)
            case Remedy.LAND:
                event = Event.ABORT if suspect else Event.LAND
                self._fire(event, f"landing: {reason}", alarm=suspect)
            case Remedy.LAND_BRAKING:
                self._fire(Event.FALLBACK_SWINGS, f"landing: {reason}", alarm=True)
            case Remedy.LAND_LEVEL:
                changed = self._fire(Event.STEERING_HARMS, f"landing level: {reason}", alarm=True)
                if changed and not self._config.vehicle.thrust_input:
                    self._fire(Event.POSES_LOST)  # its firmware holds a sink rate without them
            case Remedy.MOTORS_OFF:
                self._fire(Event.CUT, f"motors off: {reason}")
