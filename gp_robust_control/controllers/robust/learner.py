"""The learner: samples in, models out."""

from typing import Any

import numpy as np

from gp_robust_control.controllers.robust.axis_learner import (
    BLOCK,
    PATIENCE,
    AxisLearner,
    SampleBlock,
)
from gp_robust_control.controllers.robust.memory import Memory, SavedLearner
from gp_robust_control.controllers.robust.model import Model
from gp_robust_control.controllers.robust.regression import Refilter
from gp_robust_control.flight.estimation.axes import MAIN, OF_INPUTS, SLOW_VELOCITY, axes_of
from gp_robust_control.flight.samples import Samples
from gp_robust_control.settings import Config

SPINNING = 0.65
"""rad/s of yaw, beyond which the tilt points off the heading and x and y mix."""
_CHUNK = 3200  # rows filtered at once, which bounds the memory that a long log takes


class RobustLearner:
    """Learns all four axes from a stream of `Samples`, in bounded time and memory.

    With a `patience` of 0, every informative batch gives every axis a new model.
    """

    def __init__(self, config: Config, *, patience: int = PATIENCE) -> None:
        self._refilter = Refilter(config)
        self.axes = [AxisLearner(axis, patience) for axis in axes_of(config)]
        self._counts = [0, 0, 0, 0]
        self._stamp: float | None = None

    @property
    def model(self) -> Model:
        """The newest model. Axes without data hold the prior and say so."""
        x, y, z, yaw = (learner.model for learner in self.axes)
        return Model(stamp=self._stamp, samples=max(self._counts), axes=(x, y, z, yaw))

    def first_update(self) -> Model:
        """What synthesis starts from: the saved model, or else the prior."""
        return self.model

    def learn(self, samples: Samples) -> Model | None:
        """Learn from a batch of any size. Returns the new model, or None if nothing changed."""
        changed = False
        for start in range(0, len(samples), _CHUNK):
            changed |= self._add(samples[start : start + _CHUNK])
        return self.model if changed else None

    def save(self) -> SavedLearner:
        """All that it needs to go on."""
        x, y, z, yaw = (Memory.of(learner.blocks) for learner in self.axes)
        model = self.model.model_copy(update={"stamp": None})
        return SavedLearner(model=model, memories=(x, y, z, yaw))

    def restore(self, saved: Any) -> None:
        """Go on from what `save` returned, or raise `InputError`."""
        parts = SavedLearner.parse(saved, "robust model")
        self._counts = [parts.model.samples] * 4
        for learner, memory, model in zip(self.axes, parts.memories, parts.model.axes, strict=True):
            learner.learn(memory.blocks())
            learner.crosstalk = model.crosstalk
            learner.model = model.model_copy(update={"changes": 0})

    def _add(self, samples: Samples) -> bool:
        stretches = list(self._refilter.rows(samples))
        changed = False
        for index, learner in enumerate(self.axes):
            if (changes := int(np.max(samples.changes[:, index]))) > learner.changes:
                learner.changes = changes
                learner.forget()
                changed = True
                continue
            blocks: list[SampleBlock] = []
            for rows in stretches:
                usable = rows.usable
                if learner.axis.kind == "tilt":
                    usable = usable & (np.abs(rows.steps[:, MAIN, 3, SLOW_VELOCITY]) < SPINNING)
                steps, others = rows.steps[usable, :, index], rows.steps[usable, MAIN, 1 - index]
                blocks += learner.select(steps, rows.drive[usable, index], others[:, OF_INPUTS])
            if learned := learner.learn(blocks):
                self._counts[index] += BLOCK * learned
                changed = True
        if changed:
            self._stamp = float(samples.t.max())
        return changed
