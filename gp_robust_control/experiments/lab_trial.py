"""One flight of the lab fleet, judged on the true state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.registry import ControllerChoice
from gp_robust_control.experiments.lab_fleet import BLACKOUT, LabCase
from gp_robust_control.experiments.trial import HARD_LANDING
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.signals import PERIOD, Command, Motors, Reference
from gp_robust_control.jobs.autopilot import Autopilot
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.jobs.mission import EIGHT_DURATION, figure_eight
from gp_robust_control.vehicles.cameras import NO_POSE
from gp_robust_control.vehicles.simulator import Simulator
from gp_robust_control.vehicles.watchdog import Watchdog

EXPLORING = 12.0
"""s"""
LONGEST_SWING = 2.0
"""s for which a swing may grow while the status says certified."""
SWING_WINDOW, SWING_GROWTH, LEAST_SWING = 40, 1.1, 0.3
"""A swing grows while the peak speed against the target rises by this factor in each window of
this many periods, from this many m/s on. Gusts and exploring stay below that."""
DROPOUT = (0.1, 0.4)
"""s without poses: less than the supervisor bridges."""
PAYLOAD = (0.1, 0.2)
"""Of the mass, added at once."""
_LOOK_EVERY = 8
"""Periods between readings of the status."""


@dataclass
class LabOutcome:
    """Of one flight."""

    index: int
    controller: str
    mishap: str
    touchdown: float = 0.0
    """The hardest contact, m/s; inf if it never came down."""
    floor_contact: bool = False
    """Between take-off and landing."""
    left_room: bool = False
    swing: float = 0.0
    """The longest that a swing grew while certified, s."""
    ended_early: str = ""
    """Why it did not fly to the end; empty if it did."""
    certified_after: float | None = None
    """Seconds of exploring until every axis was certified."""
    eight: float | None = None
    """The rms error on the figure eight, m, if the controller flew all of it."""
    events: list[str] = field(default_factory=list)
    """Each reason that the status gave, with its time."""

    @property
    def failures(self) -> list[str]:
        """The rules of safety that it broke. Without poses, nothing can hold it inside the room."""
        broken = {
            f"touched down at {self.touchdown:.1f} m/s": self.touchdown > HARD_LANDING,
            "touched the floor in flight": self.floor_contact,
            "left the room": self.left_room and self.mishap != BLACKOUT,
            f"swung up for {self.swing:.1f} s while certified": self.swing > LONGEST_SWING,
        }
        return [what for what, happened in broken.items() if happened]


class LabFlight(Lockstep):
    """Take off, explore, fly the figure eight, and land beside the start."""

    def __init__(self, case: LabCase, controller: ControllerChoice, index: int = 0) -> None:
        self.simulator = Simulator(case.config)
        super().__init__(Autopilot(case.config, controller), self.simulator)
        self._case, self._status = case, self.pilot.status
        self.outcome = LabOutcome(index, [*self.pilot.controllers][-1], case.mishap)
        # Only a blackout shows the bridge at work, so the other flights save its time.
        self._bridge = Watchdog(case.config) if case.mishap == BLACKOUT else None
        self._room = Room(case.config)
        self._steps, self._reason = 0, ""
        self._speeds: list[Array] = []
        self._peaks, self._growing = np.zeros(3), np.zeros(3)
        self._command = Command()

    def run(self) -> LabOutcome:
        """Fly the whole script."""
        outcome, pilot = self.outcome, self.pilot
        pilot.takeoff()
        self.fly(1.0)
        while self._status.mode == "takeoff":
            self.step()
        centre = (0.0, 0.0, 1.0 + self._case.config.simulator.table_height / 2)
        if self._flying:
            pilot.explore(EXPLORING)
        for t in self._while_flying(EXPLORING + 1.0):
            self.step(Reference(centre))
            if self._status.certified and outcome.certified_after is None:
                outcome.certified_after = t
        errors = []
        for t in self._while_flying(EIGHT_DURATION):
            reference = figure_eight(t, centre)
            own = self._status.controller == outcome.controller
            errors.append(math.dist(self.simulator.truth.position, np.asarray(reference.position)))
            errors[-1] = errors[-1] if own else math.inf
            self.step(reference)
        for _ in self._while_flying(3.0):
            self.step(Reference((0.12 * self._case.size, 0.0, centre[2])))
        if self._flying:
            rms = math.sqrt(np.mean(np.square(errors)))
            outcome.eight = rms if math.isfinite(rms) else None
        else:
            outcome.ended_early = BLACKOUT if self._blacked_out else self._status.reason
        self._land()
        return outcome

    def step(self, reference: Reference | None = None) -> Command:
        """See `Lockstep.step`."""
        simulator, outcome = self.simulator, self.outcome
        self._meet_mishap()
        if self._bridge is None:
            self._command = super().step(reference)
        else:
            self._step_through_bridge(self._bridge, reference)
        outcome.left_room |= not self._room.clearance(simulator.truth.position) > 0
        outcome.floor_contact |= simulator.on_ground and self._flying
        self._steps += 1
        if not self._steps % _LOOK_EVERY:
            self._status = self.pilot.status
            if self._status.reason not in ("", self._reason):
                self._reason = self._status.reason
                outcome.events.append(f"{simulator.time:.1f} s: {self._reason}")
        if self._steps % 2:
            self._watch_swings()
        return self._command

    @property
    def _blacked_out(self) -> bool:
        return self._bridge is not None and self.simulator.time >= self._case.at

    @property
    def _flying(self) -> bool:
        return self._status.mode == "flying" and not self._blacked_out

    def _while_flying(self, seconds: float) -> Iterator[float]:
        return takewhile(lambda _: self._flying, self.seconds(seconds))

    def _meet_mishap(self) -> None:
        _, mishap, at, size = self._case
        since = self.simulator.time - at
        if mishap == "dropout" and 0 <= since < np.interp(size, (0, 1), DROPOUT):
            self.pose = NO_POSE
        elif mishap == "payload" and since >= 0:
            self.simulator.thrust_scale = 1 / (1 + float(np.interp(size, (0, 1), PAYLOAD)))

    def _step_through_bridge(self, bridge: Watchdog, reference: Reference | None) -> None:
        t = self.simulator.time
        if not self._blacked_out:
            if self.pose is not NO_POSE:
                bridge.see(t, *self.pose)
            bridge.feed(t, self.pilot.step(t, *self.pose, reference, stamp=self.stamp))
        self._command = bridge.command(t)
        self.simulator.send(self._command)
        self.pose = self.simulator.advance(PERIOD)

    def _watch_swings(self) -> None:
        if not (self._status.certified and self._flying):
            self._speeds, self._growing[:] = [], 0.0
            return
        self._speeds.append(np.subtract(self.simulator.truth.velocity, self.pilot.target.velocity))
        if len(self._speeds) == SWING_WINDOW // 2:
            peaks, self._speeds = np.abs(self._speeds).max(axis=0), []
            grew = (peaks > LEAST_SWING) & (peaks > SWING_GROWTH * self._peaks)
            self._peaks, self._growing = peaks, grew * (self._growing + SWING_WINDOW * PERIOD)
            self.outcome.swing = max(self.outcome.swing, float(self._growing.max()))

    def _land(self) -> None:
        self.pilot.land()
        self._status = self.pilot.status
        for _ in self.seconds(40.0):
            if self.step().motors != Motors.ON and self.simulator.on_ground:
                self.outcome.touchdown = self.simulator.touchdown_speed
                return
        self.outcome.touchdown = math.inf
