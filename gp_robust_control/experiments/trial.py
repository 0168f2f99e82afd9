"""Everything that a campaign does with one vehicle, and what it measures on the true state."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gp_robust_control.controllers.linear.law import Gain, LinearController
from gp_robust_control.controllers.registry import ControllerChoice
from gp_robust_control.controllers.saved import Snapshot
from gp_robust_control.experiments.peers import FixedGains, least_squares_gains, nominal_gains
from gp_robust_control.experiments.truth import Truth
from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.signals import PERIOD, Command, Reference
from gp_robust_control.jobs.autopilot import Autopilot
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.jobs.mission import CENTRE, EIGHT_DURATION, figure_eight
from gp_robust_control.settings import Config, updated
from gp_robust_control.vehicles.simulator import Simulator

CHECKPOINTS = (1500, 3000)
"""Numbers of samples at which the cost is compared with LQG's."""
HARD_LANDING = 1.5
"""m/s"""
MOST_MARGIN = 24
"""Periods of extra delay that are tried."""
_HOLD = Reference(CENTRE)


@dataclass
class Outcome:
    """Of one vehicle. Costs are over that of LQG with the true model; errors are in metres."""

    crashed: bool = False
    """It touched the ground unasked or too fast, or its flight was ended for it."""
    left_room: bool = False
    engaged: int = 0
    """Learned gains that flew."""
    unstable: int = 0
    """Of those, how many were unstable on the true vehicle, when engaged or after a change."""
    within_bound: int = 0
    certified_after: int | None = None
    """Periods of exploring until all axes were certified."""
    delay_margin: float = 0.0
    """The extra delay that the gains in use after exploring tolerate on every axis, s."""
    costs: dict[str, float] = field(default_factory=dict)
    eights: dict[str, float] = field(default_factory=dict)
    """The rms error on the figure eight, by controller; inf if it could not fly it."""
    offsets: dict[str, float] = field(default_factory=dict)
    """The mean error over the last seconds after each change."""
    recertified: dict[str, bool] = field(default_factory=dict)
    """Whether all axes were certified at the end of the hover, and after each change."""
    points: int = 0
    """In backstepping's largest GP."""


class Flight(Lockstep):
    """A flight that notes crashes, and judges each gain as it engages."""

    def __init__(
        self, config: Config, controller: ControllerChoice, model: Snapshot | None = None
    ) -> None:
        self.simulator = Simulator(config)
        super().__init__(Autopilot(config, controller, model), self.simulator)
        self.config, self.outcome = config, Outcome()
        self._room = Room(config)
        self.name, self.controller = [*self.pilot.controllers.items()][-1]
        flies_gains = isinstance(self.controller, LinearController)
        linear: Any = self.controller if flies_gains else self.pilot.controllers["baseline"]
        self.gains: list[Gain] = linear.gains
        """Those in use, if the controller is linear; else the baseline's."""
        self._judged: list[Gain] = list(self.gains)
        self._truths: tuple[float, list[Truth]] = (math.nan, [])
        self.pilot.takeoff()
        for _ in self.seconds(20.0):
            self.step()
            if self.pilot.status.mode == "flying":
                break

    @property
    def truths(self) -> list[Truth]:
        """Each axis as it is now."""
        if (scale := self.simulator.thrust_scale) != self._truths[0]:
            self._truths = scale, [Truth(axis, self.config, scale) for axis in axes_of(self.config)]
        return self._truths[1]

    def step(self, reference: Reference | None = None) -> Command:
        """See `Lockstep.step`."""
        command, outcome = super().step(reference), self.outcome
        outcome.left_room |= not self._room.clearance(self.simulator.truth.position) > 0
        for index, gain in enumerate(self.gains):
            if gain is not self._judged[index] and gain.bound is not None:
                cost = self.truths[index].loop(gain).cost
                outcome.engaged += 1
                outcome.unstable += math.isinf(cost)
                outcome.within_bound += cost <= gain.bound
            self._judged[index] = gain
        return command

    @property
    def flying(self) -> bool:
        """Whether it has stayed in the air so far."""
        return self.pilot.status.mode == "flying" and self.simulator.touchdown_speed < 0.3

    def cost(self) -> float:
        """Of the gains in use on all axes, over the optimum. Yaw counts by `cost.yaw`."""
        weights = [1.0, 1.0, 1.0, (self.config.cost.position / self.config.cost.yaw) ** 2]
        gains = self.gains
        costs = [truth.loop(gain).cost for truth, gain in zip(self.truths, gains, strict=True)]
        return float(
            np.dot(weights, costs) / np.dot(weights, [t.optimal_cost for t in self.truths])
        )

    def delay_margin(self) -> float:
        """The most extra delay, in whole periods, with which all gains in use stay stable, s."""
        true = self.config.simulator
        for periods in range(1, MOST_MARGIN):
            later = updated(self.config, simulator={"delay": true.delay + periods * PERIOD})
            pairs = zip(axes_of(later), self.gains, strict=True)
            if any(Truth(axis, later).loop(gain).decay <= 0 for axis, gain in pairs):
                break
        return (periods - 1) * PERIOD

    def eight(self, settle: float) -> float:
        """Hover for `settle` seconds, then fly the figure eight."""
        self.fly(settle, _HOLD)
        squares = []
        for elapsed in self.seconds(EIGHT_DURATION):
            reference = figure_eight(elapsed)
            squares.append(
                math.dist(self.simulator.truth.position, np.asarray(reference.position)) ** 2
            )
            self.step(reference)
        own = self.flying and self.pilot.status.controller == self.name  # else it was replaced
        return math.sqrt(np.mean(squares)) if own else math.inf

    def endure(self, name: str, seconds: float, final_scale: float | None = None) -> None:
        """Hover, with the thrust moving to `final_scale` over the first half, then take stock."""
        start, places = self.simulator.thrust_scale, []
        for elapsed in self.seconds(seconds):
            if final_scale is not None:
                share = min(2 * elapsed / seconds, 1.0)
                self.simulator.thrust_scale = start + share * (final_scale - start)
            self.step(_HOLD)
            if elapsed > seconds - 5.0:
                places.append(self.simulator.truth.position)
        self.outcome.offsets[name] = math.dist(np.mean(places, axis=0), CENTRE)
        self.outcome.recertified[name] = self.pilot.status.certified
        gains = zip(self.truths, self.gains, strict=True)
        self.outcome.unstable += sum(t.loop(g).decay <= 0 for t, g in gains if g.bound is not None)

    def land(self) -> None:
        """End the flight, and note how it went."""
        self.outcome.crashed = not self.flying
        self.pilot.land()
        self.fly(6.0)
        down = self.simulator.on_ground and self.simulator.touchdown_speed < HARD_LANDING
        self.outcome.crashed |= not down


def run_trial(config: Config, controller: str, hover: float) -> Outcome:
    """Learn, track, hover for `hover` seconds, meet three changes and land; then fly the peers."""
    flight = Flight(config, controller)
    outcome, pilot = flight.outcome, flight.pilot
    if controller == "robust":
        _explore(flight)
        fitted = least_squares_gains(pilot.learners["robust"], config)
    else:
        pilot.explore(12.0)
        flight.fly(12.0, _HOLD)
    outcome.eights[controller] = flight.eight(3.0)
    outcome.points = pilot.status.samples

    if hover:
        flight.endure("hover", hover)
    flight.simulator.thrust_scale = 1 / 1.2
    flight.endure("payload", 20.0)
    flight.simulator.thrust_scale = 1.0
    flight.fly(15.0, _HOLD)
    wind = flight.simulator.wind
    flight.simulator.wind = (wind[0] + 1.5, wind[1], wind[2])
    flight.simulator.gusts.deviation *= 2
    flight.endure("fan", 20.0)
    flight.endure("sag", 40.0, final_scale=0.85)
    flight.land()

    outcome.eights["pid"] = Flight(config, "pid").eight(10.0)
    if controller == "robust":
        outcome.eights["baseline"] = Flight(config, "baseline").eight(10.0)
        for name, gains in (("nominal LQR", nominal_gains(config)), ("least-squares LQR", fitted)):
            outcome.eights[name] = Flight(config, FixedGains(config, gains)).eight(10.0)
    elif controller == "backstepping":
        untaught = Flight(updated(config, backstepping={"learn": False}), controller)
        outcome.eights["without learning"] = untaught.eight(10.0)
    return outcome


def _explore(flight: Flight) -> None:
    outcome = flight.outcome
    outcome.costs["baseline"] = flight.cost()
    flight.pilot.explore(CHECKPOINTS[-1] * PERIOD)
    for count in range(1, CHECKPOINTS[-1] + 1):
        flight.step()
        if outcome.certified_after is None and flight.pilot.status.certified:
            outcome.certified_after = count
        if count in CHECKPOINTS:
            outcome.costs[str(count)] = flight.cost()
    outcome.delay_margin = flight.delay_margin()
