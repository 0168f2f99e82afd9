"""A node outside the graph that commands it and waits for things, for the demo and the tests."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from gp_robust_control.flight.signals import Reply
from gp_robust_control.logs.topics import Topic
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.standalone import standalone_node

PATIENCE = 60.0
"""s that a graph may take to start on a busy computer."""


class Client:
    """Callbacks on `node` run while a method here waits. `check` may raise to end any wait."""

    def __init__(
        self, name: str, namespace: str = "", check: Callable[[], None] = lambda: None
    ) -> None:
        self._held = ExitStack()
        self.node = self._held.enter_context(standalone_node(name, namespace))
        self._executor = SingleThreadedExecutor(context=self.node.context)
        self._executor.add_node(self.node)
        self._held.callback(self._executor.shutdown)
        self._check = check
        self._clients: dict[str, Any] = {}
        self._publishers: dict[Topic, Any] = {}

    def wait(
        self, condition: Callable[[], object], seconds: float, what: str = "a condition"
    ) -> None:
        """Serve callbacks until `condition()`, or raise `TimeoutError`."""
        deadline = time.monotonic() + seconds
        while not condition():
            self._check()
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {seconds:g} s for {what}")
            self._executor.spin_once(0.02)

    def sleep(self, seconds: float) -> None:
        """Serve callbacks for a while."""
        with suppress(TimeoutError):
            self.wait(lambda: False, seconds)

    def request(self, service: str) -> Reply:
        """Call a Trigger service."""
        if service not in self._clients:
            self._clients[service] = self.node.create_client(Trigger, service)
        client = self._clients[service]
        self.wait(client.service_is_ready, PATIENCE, f"the {service} service")
        future = client.call_async(Trigger.Request())
        self.wait(future.done, PATIENCE, f"an answer from {service}")
        return Reply(future.result().success, future.result().message)

    def advertise(self, *topics: Topic) -> None:
        """Create publishers, and wait until their subscribers know them."""
        new = {t: wire.publisher(self.node, t) for t in topics if t not in self._publishers}
        self._publishers |= new
        for topic, publisher in new.items():
            self.wait(publisher.get_subscription_count, PATIENCE, f"a subscriber to {topic.name}")
        self.sleep(0.5 * bool(new))

    def publish(self, topic: Topic, message: Any) -> None:
        """Publish, after `advertise` if that is still due."""
        if topic not in self._publishers:
            self.advertise(topic)
        self._publishers[topic].publish(message)

    def close(self) -> None:
        """Leave the graph."""
        self._held.close()
