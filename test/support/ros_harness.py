"""Real node processes, and a node of the test's own that watches and commands them."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2: run `make test`")

from gp_robust_control.controllers.saved import load_model
from gp_robust_control.flight.signals import Motors, Pose
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.bag import Bag
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.client import Client
from gp_robust_control.nodes.graph import Options, describe
from gp_robust_control.nodes.runner import Runner, isolate
from gp_robust_control.outputs import BAG_FOLDER, MODEL_FILE
from gp_robust_control.settings import load_config

isolate()
_numbers = itertools.count()
WATCHED = (topics.POSE, topics.COMMAND, topics.STATUS, topics.HEALTH, topics.GAINS)


class Flight(Client):
    """A graph in a namespace of its own; keywords are `Options`. Exiting is Ctrl-C.

    Simulations run on their own clock, and so wait for a busy computer, unless told otherwise.
    `without` names nodes to leave out, which `start` can add later. `seen[topic]` lists
    (arrival time, message), and is filled while the test is in `wait`, `sleep` or `call`.
    """

    def __init__(self, folder, without=("display", "guidance"), watch=(), **options):
        options.setdefault("namespace", f"test_{os.getpid()}_{next(_numbers)}")
        options = {
            key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in options.items()
        }
        options.setdefault("use_sim_time", options.get("backend", "sim") in ("sim", "gazebo"))
        self.namespace = options["namespace"]
        self.out = folder / f"run{next(_numbers)}"
        self.out.mkdir()
        self.options = Options(out=str(self.out), **options)
        self.nodes = {node.name: node for node in describe(self.options)}
        self._log = (self.out / "nodes.log").open("w")
        self.runner = Runner([n for n in self.nodes.values() if n.name not in without], self._log)
        self.processes = self.runner.processes

        super().__init__(f"test_{self.out.name}", self.namespace, self._no_node_has_crashed)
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
        for name in self.processes:
            self.wait(lambda name=name: name in self.diagnostics, 120, f"the {name} node")
        self.wait(lambda: self.health.link and not self.health.fault, 20, "the link")
        for name in {"controller", "backstepping"} & set(self.diagnostics):
            self.wait(lambda name=name: self.diagnostics[name]["bridge"] == "heard", 20, "health")
        self.sleep(0.3)
        return self

    def command_times(self, since):
        """The controller's own stamps of the commands that arrived after `since`, s."""
        commands = self.seen[topics.COMMAND]
        return np.array([wire.seconds(m.header.stamp) for t, m in commands if t > since])

    def call(self, service, accepted=True):
        """Call a Trigger service, check that it is `accepted` or refused, and return its text."""
        reply = self.request(service)
        assert reply.accepted == accepted, reply.message
        return reply.message

    def _no_node_has_crashed(self):
        assert all(process.poll() != 1 for process in self.processes.values()), self.log

    def _note(self, topic, message):
        self.seen[topic].append((time.monotonic(), message))

    def _diagnosed(self, message):
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if namespace.strip("/") == self.namespace.strip("/"):
                values = {pair.key: pair.value for pair in status.values}
                self.diagnostics[name] = {"level": status.level, "message": status.message} | values


def goal(x, y, z):
    message = wire.message_type(topics.GOAL_POSE)()
    messages.fill_pose(message.pose, Pose((x, y, z), (0, 0, 0, 1)))
    return message


def fly_until_certified(*flights):
    """Take off, and explore for as long as it takes."""
    for flight in flights:
        flight.ready().call("takeoff")
    deadline = time.monotonic() + 90
    while not all(flight.status.certified for flight in flights):
        assert time.monotonic() < deadline, [flight.status for flight in flights]
        for flight in flights:
            if not flight.status.exploring and flight.status.mode == "flying":
                flight.call("explore")
            flight.sleep(0.2)


@contextmanager
def stand_in(folder, *arguments):
    """Run `gp-robust stand-in` and yield its config file. It must fly, and come down softly."""
    command = [sys.executable, "-m", "gp_robust_control.cli", "stand-in", "--json", "--out", folder]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["config"]
        finally:
            process.send_signal(signal.SIGINT)
        result = json.load(process.stdout)
    assert result["on_ground"]
    assert 0 < result["touchdown_speed"] < 1.5


def recorded(flight, topic):
    """The messages of one topic in the flight's bag, which must have been closed."""
    assert (flight.out / BAG_FOLDER / "metadata.yaml").exists()
    wanted = Bag(flight.out / BAG_FOLDER).decoded(lambda c: c.topic.endswith(f"/{topic.name}"))
    return [message for _, _, message in wanted]


def assert_landed_and_saved(flight, config):
    """What Ctrl-C in flight must leave behind. Returns the saved model."""
    poses = recorded(flight, topics.POSE)
    t = np.array([wire.seconds(pose.header.stamp) for pose in poses])
    z = np.array([pose.pose.position.z for pose in poses])
    assert z.max() > 0.8
    assert np.abs(z[-10:] - z[0]).max() < 0.02
    assert np.min((z[4:] - z[:-4]) / (t[4:] - t[:-4])) > -1.5
    assert messages.command_of(recorded(flight, topics.COMMAND)[-1].twist).motors == Motors.OFF
    assert topics.status_from_json(recorded(flight, topics.STATUS)[-1].data).mode == "idle"
    return load_model(flight.out / MODEL_FILE, load_config(config))
