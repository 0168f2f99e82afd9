"""Event-triggered GP backstepping for x, y and height."""

import math
from typing import Any

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.backstepping import chain
from gp_robust_control.controllers.backstepping.learner import BacksteppingLearner
from gp_robust_control.controllers.backstepping.messages import (
    HEIGHT,
    Knowledge,
    Lesson,
    Motion,
    Observation,
    trigger_of,
)
from gp_robust_control.controllers.backstepping.response import BATCH, LEARNED, UNKNOWN
from gp_robust_control.controllers.backstepping.window import SampleWindow
from gp_robust_control.controllers.linear.law import LinearController
from gp_robust_control.flight.control.interface import Advice, ControllerStatus, Situation
from gp_robust_control.flight.estimation.axes import TILT, axes_of
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import GRAVITY, PERIOD, AxisStatus, Command
from gp_robust_control.settings import Config

_JOBS = 8
"""In each BATCH of periods: the trigger, x, y, height, the trigger, and three pauses."""
_GUST_RATE = 8.0
"""How fast the wind is followed while the response is unknown, rad/s. Acceleration less measured
tilt owes nothing to the response, so it stands in for the law's observer while that is slow."""
_LONGEST_PAUSE = 0.1
"""s without a call after which the observers start again, as at a take-off or a switch."""


class BacksteppingController:
    """A command is one matrix product. The baseline's gains hold the heading."""

    learner = BacksteppingLearner

    def __init__(self, config: Config) -> None:
        self._settings = config.backstepping
        self._axes = axes_of(config)[:3]
        self.knowledge = BacksteppingLearner(config).first_update()
        self._chains = [
            chain.design(axis.kind, known.response)
            for axis, known in zip(self._axes, self.knowledge.axes, strict=True)
        ]
        self._update = np.array([each.update for each in self._chains])
        self._vector = np.zeros((3, chain.SIZE))
        self._velocity, self._inputs, self._gusts = [0.0] * 3, [0.0] * 3, [0.0] * 2
        self._height, self._time = 0.0, -math.inf
        self._heading = LinearController(config)
        self._window = SampleWindow()
        self._waited = self._job = 0

    def command(self, state: Estimate, target: Target) -> Command:
        """See `Controller.command`."""
        own = self._inputs
        self._advance(state, target)
        # What was sent beyond its own inputs, and what the target's acceleration takes.
        pushes = self._vector[:, chain.TARGET + 1].tolist()
        causes = [
            pushes[index] / axis.tuning.input_gain + state.sent.inputs[index] - own[index]
            for index, axis in enumerate(self._axes)
        ]
        self._record(state, target, causes)
        return state.command_for([*self._inputs, self._heading.inputs(state, target)[3]])

    def observe(self, state: Estimate, target: Target) -> None:
        """Keep the observer and the past inputs current, and learn from another's flight."""
        self._advance(state, target)
        self._record(state, target, list(state.sent.drive[:3]))

    def reset(self, state: Estimate, hover: Command) -> None:
        """Only the heading has an integrator."""
        self._heading.reset(state, hover)

    def tend(self, situation: Situation) -> Advice | None:
        """Every few periods, send the learner a measurement of h, or one axis's motion."""
        if self._waited < BATCH // _JOBS:
            return None
        self._waited, self._job = 0, (self._job + 1) % _JOBS
        if 1 <= self._job <= 3:
            return Advice(for_learner=Lesson(motion=self._motion(self._job - 1)))
        if self._job in (0, 4) and self._window.ready:
            return Advice(for_learner=Lesson(observations=self._observations()))
        return None

    def receive(self, update: dict[str, Any]) -> None:
        """Fly on new knowledge.

        What the model takes over an observer gives up, so nothing jumps.
        """
        before, self.knowledge = self.knowledge, Knowledge.parse(update)
        height = self._vector[HEIGHT]
        for index, (old, new) in enumerate(zip(before.axes, self.knowledge.axes, strict=True)):
            if new.response != old.response:
                self._chains[index] = chain.design(self._axes[index].kind, new.response)
                self._update[index] = self._chains[index].update
            velocity = self._velocity[index]
            change = new.drag.at(velocity)[0] - old.drag.at(velocity)[0]
            if index == HEIGHT:
                change += (new.response.gain - old.response.gain) * height[chain.PAST :].mean()
                change -= (new.response.damping - old.response.damping) * height[chain.CLIMB]
                height[chain.MISSED] -= change
            else:
                self._gusts[index] -= change

    def status(self) -> ControllerStatus:
        """Each bound is in metres, and is no certificate."""
        axes = []
        for known, law, velocity in zip(
            self.knowledge.axes, self._chains, self._velocity, strict=True
        ):
            response = known.response
            if not self._settings.learn:
                reason = "learning is off: see backstepping.learn"
            elif response.doubt > LEARNED:
                reason = "flying gently until it has moved more: explore, or fly a trajectory"
            else:
                reason = "backstepping on the learned model"
            trigger = trigger_of(self._settings, law.gain, law.coupling, known.noise)
            # Gusts move the vehicle as well as spoiling measurements, so they count in the bound.
            deviation = math.hypot(known.drag.at(velocity)[2] / law.coupling, trigger.noise)
            bound, delay = trigger.bound(deviation), PERIOD * response.lag
            axes.append(AxisStatus(False, reason, bound, response.doubt, delay))
        return ControllerStatus(
            axes=(*axes, AxisStatus(reason="held by the baseline")),
            samples=self.knowledge.points,
            events=self.knowledge.events,
        )

    def _advance(self, state: Estimate, target: Target) -> None:
        if not state.time - self._time < _LONGEST_PAUSE:
            self._start_observers(state)
        vector, self._time = self._vector, state.time
        sensed = self._sense(state, target.derivatives)
        vector[:, chain.ERROR : chain.INPUT] = state.turn[:3, :3].dot(sensed)
        vector[:, chain.INPUT] = state.sent.inputs[:3]
        self._vector = (self._update @ vector[:, :, None])[:, :, 0]
        self._inputs = self._vector[:, chain.INPUT].tolist()

    def _start_observers(self, state: Estimate) -> None:
        """As if the last inputs had long been in force, and had given the present motion."""
        self._vector = vector = np.zeros((3, chain.SIZE))
        self._velocity, self._height = state.velocity.tolist(), state.measured.item(HEIGHT, 0)
        self._gusts, self._inputs = [0.0] * 2, list(state.sent.inputs[:3])
        self._window.clear()
        turn, known = state.turn[:3, :3], self.knowledge.axes
        drags = [each.drag.at(v)[0] for each, v in zip(known, self._velocity, strict=True)]
        velocity, unexplained = turn @ state.velocity, turn @ (state.acceleration - drags)
        vector[:, chain.VELOCITY], vector[:, chain.PAST :] = velocity, np.c_[self._inputs]
        for index, (each, row) in enumerate(zip(known, vector, strict=True)):
            drive = each.response.gain * self._inputs[index] * (1 if index == HEIGHT else GRAVITY)
            row[chain.MISSED] = unexplained[index] - drive + each.drag.decay * velocity[index]
            if index == HEIGHT:
                row[chain.CLIMB] = velocity[index]
            else:
                row[chain.DRIVE] = drive

    def _record(self, state: Estimate, target: Target, causes: list[float]) -> None:
        if self._settings.learn and target.learning:
            self._window.add(state, target.derivatives, causes)
            self._waited += 1
        else:
            self._window.clear()

    def _sense(self, state: Estimate, target: Array) -> list[list[float]]:
        """The entries from ERROR to CHANGE, one row an axis of the room."""
        rows, motion, wanted, known = (
            [],
            state.motion.tolist(),
            target.tolist(),
            self.knowledge.axes,
        )
        doubt = max(known[0].response.doubt, known[1].response.doubt)
        share = PERIOD * _GUST_RATE * min(doubt / UNKNOWN, 1.0)
        for index, drag in enumerate(each.drag for each in known):
            (position, velocity, acceleration), (place, *rates) = motion[index], wanted[index]
            mean, slope, _ = drag.at(velocity)
            if index == HEIGHT:
                position = state.measured.item(HEIGHT, 0)
                change, self._height = position - self._height, position
            else:
                change = velocity - self._velocity[index]
                felt = drag.unknown((velocity, state.z.item(index, TILT), acceleration))
                self._gusts[index] += share * (felt - mean - self._gusts[index])
                mean += self._gusts[index]
            self._velocity[index] = velocity
            drag_rates = slope * rates[1], slope * rates[2]
            rows.append([position - place, *rates, velocity, mean, *drag_rates, change])
        return rows

    def _motion(self, index: int) -> Motion:
        unit = self._axes[index].tuning.unit
        if self._window.ready and (moved := self._window.motion(index, unit)):
            return Motion(axis=index, window=(moved[0].tolist(), moved[1].tolist()))
        return Motion(axis=index)

    def _observations(self) -> tuple[Observation, Observation, Observation]:
        x, y, z = (
            math.hypot(*(law.errors @ row))
            for law, row in zip(self._chains, self._vector, strict=True)
        )
        level = math.hypot(x, y) / math.sqrt(2)  # the same in the room's frame
        points = self._window.points(self.knowledge.axes[HEIGHT].response.lag)
        first, second, third = (
            Observation(point=point, error=error, gain=law.gain, coupling=law.coupling)
            for point, error, law in zip(points, (level, level, z), self._chains, strict=True)
        )
        return first, second, third
