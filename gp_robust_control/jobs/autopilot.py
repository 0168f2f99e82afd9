"""The whole learning loop in lockstep."""

from pathlib import Path

from numpy.typing import ArrayLike

from gp_robust_control.controllers.linear.model import Model
from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.controllers.saved import Snapshot, load_model, save_model
from gp_robust_control.flight.pilot import Pilot
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import Command, ControllerName, Reference
from gp_robust_control.flight.steering.law import Law
from gp_robust_control.settings import Config


class Autopilot(Pilot):
    """A `Pilot` with its own learner and synthesis. Deterministic, with no ROS and no threads.

    `model` is a saved model, or its path, to resume from.
    """

    def __init__(
        self,
        config: Config,
        controller: ControllerName | Law = "robust",
        model: Snapshot | str | Path | None = None,
    ) -> None:
        super().__init__(config, controller, noise_free=True)
        snapshot = load_model(model, config) if isinstance(model, str | Path) else model
        self.learner = RobustLearner(config, snapshot)
        self._synthesizer = Synthesizer(config)
        self.batch: Samples | None = None
        """This and the next two are what the last step made, for a recorder; mostly None."""
        self.model: Model | None = None
        self.gains: Gains | None = None
        if snapshot is not None:
            self.restore(snapshot)
            self.offer(self._synthesizer.solve(self.learner.model))

    def step(
        self,
        t: float,
        position: ArrayLike | None,
        quaternion: ArrayLike | None,
        reference: Reference | None = None,
        *,
        stamp: float | None = None,
    ) -> Command:
        """Call once a pose, or with None twice when none came. The quaternion is x, y, z, w."""
        command = super().step(t, position, quaternion, reference, stamp=stamp)
        self.batch, self.model, self.gains = self.drain(), None, None
        if self.batch is not None and self.learns:
            self.model = self.learner.add(self.batch)
        if self.model is not None:
            self.gains = self._synthesizer.solve(self.model)
            self.offer(self.gains)
        self.tend()
        return command

    def save(self, path: str | Path) -> None:
        """Store all that was learned, atomically."""
        save_model(path, self.snapshot(self.learner.snapshot()))
