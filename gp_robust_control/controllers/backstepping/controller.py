"""Event-triggered GP backstepping for x, y and height."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from gp_robust_control.arrays import Array
from gp_robust_control.backstepping import Trigger
from gp_robust_control.controllers.backstepping import chain
from gp_robust_control.controllers.backstepping.drag import DragModel
from gp_robust_control.controllers.backstepping.response import BATCH, LEARNED, UNKNOWN, Identifier
from gp_robust_control.controllers.backstepping.saved import Saved, SavedAxis
from gp_robust_control.controllers.backstepping.window import SampleWindow
from gp_robust_control.flight.estimation.axes import TILT, axes_of
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.signals import PERIOD, AxisStatus
from gp_robust_control.settings import Config

HEIGHT = 2
_JOBS = 8
"""In each BATCH of periods: the trigger, x, y, height, the trigger, and three pauses."""
_GUST_RATE = 8.0
"""How fast the wind is followed while the response is unknown, rad/s. Acceleration less measured
tilt owes nothing to the response, so it stands in for the law's observer while that is slow."""


class BacksteppingController:
    """A `Law`. `control` is one matrix product; `tend` learns, one bounded job at a time.

    `responses` are in the heading frame, where the on-board loops act, and `airs` in the room's.
    """

    def __init__(self, config: Config) -> None:
        self._settings = config.backstepping
        self._axes = axes_of(config)[:3]
        self._identifiers = [Identifier(axis.kind) for axis in self._axes]
        self.responses = [identifier.response for identifier in self._identifiers]
        self.airs = [DragModel(config, offset) for offset in (1.0, 1.0, 2.0)]
        self.events = 0
        self._chains = [
            chain.design(axis.kind, response)
            for axis, response in zip(self._axes, self.responses, strict=True)
        ]
        self._update = np.array([each.update for each in self._chains])
        self._vector = np.zeros((3, chain.SIZE))
        self._velocity, self._inputs, self._gusts = [0.0] * 3, [0.0] * 3, [0.0] * 2
        self._height = 0.0
        self._trail = SampleWindow()
        self._waited = self._job = 0
        for index in range(3):
            self._refit(index)

    @property
    def samples(self) -> int:
        """The points in the largest GP."""
        return max(len(air.points) for air in self.airs)

    def axes(self) -> Sequence[AxisStatus]:
        """x, y and height. The bound is in metres, and is no certificate."""
        statuses = []
        for index, response in enumerate(self.responses):
            if not self._settings.learn:
                reason = "learning is off: see backstepping.learn"
            elif response.doubt > LEARNED:
                reason = "flying gently until it has moved more: explore, or fly a trajectory"
            else:
                reason = "backstepping on the learned model"
            trigger, deviation = self._trigger(index, self._velocity[index])
            # Gusts move the vehicle as well as spoiling measurements, so they count in the bound.
            bound = trigger.bound(math.hypot(deviation, trigger.noise))
            statuses.append(AxisStatus(False, reason, bound, response.doubt, PERIOD * response.lag))
        return statuses

    def control(
        self, estimator: Estimator, target: Array, applied: Sequence[float], learn: bool
    ) -> Sequence[float]:
        """See `Law.control`."""
        vector = self._vector
        vector[:, chain.ERROR : chain.INPUT] = estimator.turn[:3, :3] @ self._sense(
            estimator, target
        )
        vector[:, chain.INPUT] = applied[:3]
        vector = self._vector = (self._update @ vector[:, :, None])[:, :, 0]
        if learn and self._settings.learn:
            pushes = vector[:, chain.TARGET + 1].tolist()
            causes = [
                pushes[index] / axis.tuning.input_gain + applied[index] - self._inputs[index]
                for index, axis in enumerate(self._axes)
            ]
            self._trail.add(estimator, target, applied, causes)
            self._waited += 1
        else:
            self._trail.clear()
        self._inputs = vector[:, chain.INPUT].tolist()
        return self._inputs

    def tend(self) -> None:
        """Every few periods, look at the trigger or at one axis's response."""
        if self._waited < BATCH // _JOBS:
            return
        self._waited, self._job = 0, (self._job + 1) % _JOBS
        if 1 <= self._job <= 3:
            self._identify(self._job - 1)
        elif self._job in (0, 4) and self._trail.ready:
            self._measure()

    def dump(self) -> JsonValue:
        """The GPs' points and the responses' statistics."""
        axes = [
            SavedAxis(moments=it.moments, count=it.count, noise=air.noise, points=list(air.points))
            for it, air in zip(self._identifiers, self.airs, strict=True)
        ]
        return Saved(axes=axes).model_dump(mode="json")

    def load(self, saved: JsonValue) -> None:
        """Resume from `dump`, or raise `InputError` and keep what was there."""
        for index, axis in enumerate(Saved.parse(saved).axes):
            self._identifiers[index].restore(axis.moments, axis.count)
            air = self.airs[index]
            air.noise = axis.noise
            air.points.clear()
            air.points.extend(axis.points)
            self._redesign(index)
            self._refit(index)

    def _sense(self, estimator: Estimator, target: Array) -> list[list[float]]:
        """The entries from ERROR to CHANGE, one row an axis of the room."""
        rows, motion, wanted = [], estimator.motion.tolist(), target.tolist()
        doubt = max(self.responses[0].doubt, self.responses[1].doubt)
        share = PERIOD * _GUST_RATE * min(doubt / UNKNOWN, 1.0)
        for index, air in enumerate(self.airs):
            (position, velocity, acceleration), (place, *rates) = motion[index], wanted[index]
            mean, slope, _ = air.at(velocity)
            if index == HEIGHT:
                position = estimator.measured.item(HEIGHT, 0)
                change, self._height = position - self._height, position
            else:
                change = velocity - self._velocity[index]
                felt = air.unknown((velocity, estimator.z.item(index, TILT), acceleration))
                self._gusts[index] += share * (felt - mean - self._gusts[index])
                mean += self._gusts[index]
            self._velocity[index] = velocity
            air_rates = slope * rates[1], slope * rates[2]
            rows.append([position - place, *rates, velocity, mean, *air_rates, change])
        return rows

    def _identify(self, index: int) -> None:
        unit = self._axes[index].tuning.unit
        if self._trail.ready and (motion := self._trail.motion(index, unit)):
            self._identifiers[index].add(*motion)
            self._redesign(index)
            if index == HEIGHT:
                self._refit(index)
        else:
            self._identifiers[index].interrupt()

    def _redesign(self, index: int) -> None:
        old, new = self.responses[index], self._identifiers[index].response
        if index == HEIGHT:  # keep the acceleration that the model expects now
            row = self._vector[HEIGHT]
            row[chain.MISSED] -= (new.gain - old.gain) * row[chain.PAST :].mean()
            row[chain.MISSED] += (new.damping - old.damping) * row[chain.CLIMB]
        self.responses[index] = new
        self._chains[index] = chain.design(self._axes[index].kind, new)
        self._update[index] = self._chains[index].update

    def _measure(self) -> None:
        """Take the newest measurement of h, and keep it where the trigger (11) says so."""
        x, y, z = (
            math.hypot(*(law.errors @ row))
            for law, row in zip(self._chains, self._vector, strict=True)
        )
        level = math.hypot(x, y) / math.sqrt(2)  # the same in the room's frame
        points = self._trail.points(self.responses[HEIGHT].lag)
        for index, (point, error) in enumerate(zip(points, (level, level, z), strict=True)):
            air = self.airs[index]
            air.observe(point)
            trigger, deviation = self._trigger(index, point[0])
            event = self._settings.max_points > 0 and trigger.fires(error, deviation)
            if event or air.stale:
                if air.outdated:
                    air.points.clear()
                if event:
                    air.points.append(point)
                    self.events += 1
                self._refit(index)

    def _trigger(self, index: int, velocity: float) -> tuple[Trigger, float]:
        """The trigger of one axis, and the GP's deviation as it enters (8)."""
        law, air, settings = self._chains[index], self.airs[index], self._settings
        trigger = Trigger(law.gain, air.noise / law.coupling, settings.beta, settings.eta)
        return trigger, air.at(velocity)[2] / law.coupling

    def _refit(self, index: int) -> None:
        """What the GP takes over, an observer gives up, so that the input does not jump."""
        air, velocity = self.airs[index], self._velocity[index]
        before = air.at(velocity)[0]
        air.refit(*chain.known_part(self._axes[index].kind, self.responses[index]))
        change = air.at(velocity)[0] - before
        if index == HEIGHT:
            self._vector[HEIGHT, chain.MISSED] -= change
        else:
            self._gusts[index] -= change
