"""What backstepping learns, outside the control process: each axis's response, and the GPs of h."""

from typing import Any

import numpy as np

from gp_robust_control.controllers.backstepping.chain import known_part
from gp_robust_control.controllers.backstepping.drag import DragModel
from gp_robust_control.controllers.backstepping.messages import (
    HEIGHT,
    AxisKnowledge,
    Knowledge,
    Lesson,
    Motion,
    Observation,
    trigger_of,
)
from gp_robust_control.controllers.backstepping.response import Identifier
from gp_robust_control.controllers.backstepping.saved import SavedAxis, SavedBackstepping
from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.settings import Config

_OFFSETS = (1.0, 1.0, 2.0)
"""The prior deviation of a constant h, m/s²: a wind along x and y, a wrong mass in height."""


class BacksteppingLearner:
    """Identifies the known part, and takes a point for a GP whenever the trigger (11) fires."""

    def __init__(self, config: Config) -> None:
        self._settings = config.backstepping
        self._kinds = [axis.kind for axis in axes_of(config)[:3]]
        self._identifiers = [Identifier(kind) for kind in self._kinds]
        self._drags = [DragModel(config, offset) for offset in _OFFSETS]
        self._events = 0
        for index in range(3):
            self._refit(index)

    def first_update(self) -> Knowledge:
        """What it knows now."""
        x, y, z = (
            AxisKnowledge(response=identifier.response, drag=drag.table, noise=drag.noise)
            for identifier, drag in zip(self._identifiers, self._drags, strict=True)
        )
        points = max(len(drag.points) for drag in self._drags)
        return Knowledge(axes=(x, y, z), points=points, events=self._events)

    def receive(self, message: dict[str, Any]) -> Knowledge | None:
        """Do one job for the controller. Returns what it knows then, unless that is the same."""
        lesson = Lesson.parse(message)
        if lesson.motion and not self._identify(lesson.motion):
            return None
        for index, observation in enumerate(lesson.observations or ()):
            self._observe(index, observation)
        return self.first_update()

    def save(self) -> SavedBackstepping:
        """The GPs' points and the responses' statistics."""
        axes = [
            SavedAxis(moments=it.moments, count=it.count, noise=drag.noise, points=[*drag.points])
            for it, drag in zip(self._identifiers, self._drags, strict=True)
        ]
        return SavedBackstepping(axes=axes)

    def restore(self, saved: Any) -> None:
        """Resume from `save`, or raise `InputError` and keep what was there."""
        for index, axis in enumerate(SavedBackstepping.parse(saved, "backstepping model").axes):
            self._identifiers[index].restore(axis.moments, axis.count)
            drag = self._drags[index]
            drag.noise = axis.noise
            drag.points.clear()
            drag.points.extend(axis.points)
            self._refit(index)

    def _identify(self, motion: Motion) -> bool:
        identifier = self._identifiers[motion.axis]
        if motion.window is None:
            identifier.interrupt()
            return False
        identifier.add(*np.array(motion.window))
        if motion.axis == HEIGHT:  # there the response is the GP's known part
            self._refit(HEIGHT)
        return True

    def _observe(self, index: int, seen: Observation) -> None:
        drag = self._drags[index]
        drag.observe(seen.point)
        trigger = trigger_of(self._settings, seen.gain, seen.coupling, drag.noise)
        deviation = drag.table.at(seen.point[0])[2] / seen.coupling
        event = self._settings.max_points > 0 and trigger.fires(seen.error, deviation)
        if event or drag.stale:
            if drag.outdated:
                drag.points.clear()
            if event:
                drag.points.append(seen.point)
                self._events += 1
            self._refit(index)

    def _refit(self, index: int) -> None:
        self._drags[index].refit(*known_part(self._kinds[index], self._identifiers[index].response))
