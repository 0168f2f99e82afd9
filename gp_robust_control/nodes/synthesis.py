"""The synthesis node: a learner's model in, its controller's update out."""

import time
from functools import partial
from typing import Any

from std_msgs.msg import String

from gp_robust_control.controllers.hosts import SynthesisHost
from gp_robust_control.controllers.registry import find_all
from gp_robust_control.logs import topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import OK, Diagnosis, GraphNode


class SynthesisNode(GraphNode):
    """Runs each controller's synthesis. A queue holds one model, so it solves for the newest."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._last: dict[str, Any] = {}
        for plugin in find_all(self.options.controller):
            if plugin.synthesis:
                host = SynthesisHost(self.config, plugin.synthesis)
                publisher = wire.publisher(self, topics.gains_of(plugin.name))
                solve = partial(self._on_model, host, publisher)
                self.listen(topics.model_of(plugin.name), solve, depth=1)

    def diagnose(self) -> Diagnosis:
        return OK, "solving" if self._last else "waiting for a model", self._last

    def _on_model(self, host: SynthesisHost, publisher: Any, message: Any) -> None:
        start = time.monotonic()
        publisher.publish(String(data=host.solve(message.data)))
        self._last = {"seconds": round(time.monotonic() - start, 3)}
