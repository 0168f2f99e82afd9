"""The learner node: samples in, models out. It also writes the saved model."""

import time
from typing import Any

from std_msgs.msg import String

from gp_robust_control.controllers.linear.model import Model
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.saved import Snapshot, save_model
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import Reply
from gp_robust_control.logs import messages, topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import OK, WARN, Diagnosis, GraphNode
from gp_robust_control.nodes.graph import MODEL_FILE, run_folder

SAVE_PERIOD = 20.0
"""s between automatic saves, which bounds what a kill or a power cut loses."""


class LearnerNode(GraphNode):
    """Drives a learner. It saves on request, periodically and on exit, never over `model`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        simulated = self.options.backend in ("sim", "gazebo")
        self._learner = RobustLearner(self.config, self.saved_model(), simulated=simulated)
        self._path = run_folder(self.options) / MODEL_FILE
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._points: dict[str, Any] = {}
        self._batches = self._models = 0
        self._unsaved = False
        self._saved = Reply(True, "not yet")
        self._saved_at = time.monotonic()
        self._publisher = wire.publisher(self, topics.MODEL)
        if self.options.controller == "robust":
            self._publish(self._learner.model)
            self.listen(topics.SAMPLES, self._on_samples)
        self.listen(wire.POINTS, self._on_points)
        self.serve("save", self._save)

    def work(self) -> float:
        if self._unsaved and time.monotonic() - self._saved_at > SAVE_PERIOD:
            self._save()
        return super().work()

    def close(self) -> None:
        self.get_logger().info(self._save().message)

    def diagnose(self) -> Diagnosis:
        values = {"batches": self._batches, "models": self._models, "saved": self._saved.message}
        if not self._saved.accepted:
            return WARN, self._saved.message, values
        return OK, "learning" if self._batches else "waiting for samples", values

    def _on_samples(self, message: Any) -> None:
        model = self._learner.add(Samples.from_array(messages.array_of(message)))
        self._batches += 1
        self._unsaved = True
        self._publish(model)

    def _on_points(self, message: Any) -> None:
        snapshot = Snapshot.from_json(message.data)
        snapshot.require(self.config)
        self._points, self._unsaved = {"backstepping": snapshot.backstepping}, True

    def _publish(self, model: Model | None) -> None:
        if model is not None:
            self._models += 1
            self._publisher.publish(String(data=model.to_json()))

    def _save(self) -> Reply:
        self._saved_at = time.monotonic()
        try:
            save_model(self._path, self._learner.snapshot().model_copy(update=self._points))
        except OSError as error:
            self._saved = Reply(False, f"the model is not saved: {error}")
        else:
            self._saved, self._unsaved = Reply(True, f"the model is in {self._path}"), False
        return self._saved
