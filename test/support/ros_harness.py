"""Real node processes, and a node of the test's own that watches and commands them."""

import itertools
import os
import time
from collections import defaultdict
from functools import partial

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2: run `make test`")

from gp_robust_control.logs import messages, topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.client import Client
from gp_robust_control.nodes.graph import Options, describe
from gp_robust_control.nodes.runner import Runner, isolate

isolate()
_numbers = itertools.count()
WATCHED = (topics.POSE, topics.COMMAND, topics.STATUS, topics.HEALTH, topics.GAINS)


class Flight(Client):
    """A graph in a namespace of its own; keywords are `Options`. Exiting is Ctrl-C.

    `without` names nodes to leave out, which `start` can add later. `seen[topic]` lists
    (arrival time, message), and is filled while the test is in `wait`, `sleep` or `call`.
    """

    def __init__(self, folder, without=("display", "guidance"), watch=(), **options):
        options.setdefault("namespace", f"test_{os.getpid()}_{next(_numbers)}")
        options = {
            key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in options.items()
        }
        self.namespace = options["namespace"]
        self.out = folder / f"run{next(_numbers)}"
        self.out.mkdir()
        self.options = Options(out=str(self.out), **options)
        self.nodes = {node.name: node for node in describe(self.options)}
        self._log = (self.out / "nodes.log").open("w")
        self.runner = Runner([n for n in self.nodes.values() if n.name not in without], self._log)
        self.processes = self.runner.processes

        super().__init__("test", self.namespace)
        self.seen = defaultdict(list)
        self.diagnostics = {}
        for topic in (*WATCHED, *watch):
            wire.subscribe(self.node, topic, partial(self._note, topic), depth=200)
        wire.subscribe(self.node, wire.DIAGNOSTICS, self._diagnosed, depth=50)

    def __enter__(self):
        return self

    def __exit__(self, failed, *_):
        self.runner.stop()
        self.close()
        self._log.close()
        print(self.log, self.seen[topics.STATUS][-1:], self.diagnostics, sep="\n")
        assert failed or "Traceback" not in self.log

    @property
    def log(self):
        """What the nodes have printed."""
        return (self.out / "nodes.log").read_text()

    @property
    def status(self):
        """The controller's last `Status`; waits for the first."""
        return topics.status_from_json(self.last(topics.STATUS).data)

    @property
    def health(self):
        return topics.health_from_json(self.last(topics.HEALTH).data)

    @property
    def position(self):
        return messages.pose_of(self.last(topics.POSE).pose).position

    @property
    def commands(self):
        return [messages.command_of(message.twist) for _, message in self.seen[topics.COMMAND]]

    def last(self, topic):
        self.wait(lambda: self.seen[topic], 60, f"a message on {topic.name}")
        return self.seen[topic][-1][1]

    def start(self, name, prefix=()):
        self.runner.start(self.nodes[name], prefix)

    def ready(self):
        """Wait until every running node reports, and the vehicle is linked."""
        self.wait(lambda: set(self.processes) <= set(self.diagnostics), 60, "every node")
        self.wait(lambda: self.health.link and not self.health.fault, 20, "the link")
        self.sleep(0.3)
        return self

    def call(self, service, accepted=True):
        """Call a Trigger service, check that it is `accepted` or refused, and return its text."""
        reply = self.request(service)
        assert reply.accepted == accepted, reply.message
        return reply.message

    def _note(self, topic, message):
        self.seen[topic].append((time.monotonic(), message))

    def _diagnosed(self, message):
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if namespace.strip("/") == self.namespace.strip("/"):
                values = {pair.key: pair.value for pair in status.values}
                self.diagnostics[name] = {"level": status.level, "message": status.message} | values
