"""The synthesis node: a model in, gains with their certificates out."""

import time
from typing import Any

from std_msgs.msg import String

from gp_robust_control.controllers.linear.model import Model
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.flight.signals import AXES
from gp_robust_control.logs import topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import OK, Diagnosis, GraphNode


class SynthesisNode(GraphNode):
    """Drives a `Synthesizer`. Its queue holds one model, so it always solves for the newest."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._synthesizer = Synthesizer(self.config)
        self._last: dict[str, Any] = {}
        self._publisher = wire.publisher(self, topics.GAINS)
        self.listen(topics.MODEL, self._on_model, depth=1)

    def diagnose(self) -> Diagnosis:
        return OK, "solving" if self._last else "waiting for a model", self._last

    def _on_model(self, message: Any) -> None:
        start = time.monotonic()
        model = Model.from_json(message.data)
        model.require(self.config)
        gains = self._synthesizer.solve(model)
        self._publisher.publish(String(data=gains.to_json()))
        self._last = {"seconds": round(time.monotonic() - start, 3)}
        for name, axis in zip(AXES, gains.axes, strict=True):
            self._last[name] = "certified" if axis.certified else axis.reason
