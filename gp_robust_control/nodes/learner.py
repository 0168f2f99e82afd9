"""The learner node: it runs every controller's learner, and writes the saved model."""

import time
from functools import partial
from typing import Any

from std_msgs.msg import String

from gp_robust_control.controllers.hosts import LearnerHost
from gp_robust_control.controllers.registry import find_all
from gp_robust_control.controllers.saved import save_model
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Reply
from gp_robust_control.logs import messages, topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import OK, WARN, Diagnosis, GraphNode
from gp_robust_control.nodes.graph import run_folder
from gp_robust_control.outputs import MODEL_FILE, unused_path

SAVE_PERIOD = 20.0
"""s between automatic saves, which bounds what a kill or a power cut loses."""


class LearnerNode(GraphNode):
    """It saves on request, periodically and on exit, and never over a file that was there."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        origin = None if self.options.backend == "replay" else self.origin
        self._host = LearnerHost(self.config, origin, self.saved_model())
        self._path = unused_path(run_folder(self.options) / MODEL_FILE)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._batches = self._models = 0
        self._unsaved = False
        self._saved = Reply(True, "not yet")
        self._saved_at = time.monotonic()
        self._outputs = {}
        for plugin in find_all(self.options.controller):
            if plugin.learner:
                self._outputs[plugin.name] = wire.publisher(self, topics.model_of(plugin.name))
                self._publish(plugin.name, self._host.add(plugin))
                self.listen(wire.for_learner(plugin.name), partial(self._on_message, plugin.name))
        self.listen(topics.SAMPLES, self._on_samples)
        self.listen(wire.SAVED_STATE, self._on_saved_state)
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
        if self._host.failures:
            return WARN, "; ".join(self._host.failures.values()), values
        return OK, "learning" if self._batches else "waiting for samples", values

    def _on_samples(self, message: Any) -> None:
        for name, update in self._host.learn(messages.samples_in(message)).items():
            self._publish(name, update)
        self._batches += 1
        self._unsaved = True

    def _on_message(self, name: str, message: Any) -> None:
        self._publish(name, self._host.receive(name, message.data))
        self._unsaved = True

    def _on_saved_state(self, message: Any) -> None:
        self._host.keep(message.data)
        self._unsaved = True

    def _publish(self, name: str, update: str | None) -> None:
        if update is not None:
            self._models += 1
            self._outputs[name].publish(String(data=update))

    def _save(self) -> Reply:
        self._saved_at = time.monotonic()
        try:
            save_model(self._path, self._host.snapshot())
        except (OSError, InputError) as error:
            self._saved = Reply(False, f"the model is not saved: {error}")
        else:
            self._saved, self._unsaved = Reply(True, f"the model is in {self._path}"), False
        return self._saved
