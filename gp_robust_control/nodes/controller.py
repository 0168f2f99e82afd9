"""The controller node: a pose in, a command out, and everything else after that."""

import math
import os
import time
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from gp_robust_control.controllers.plugged_pilot import PluggedPilot
from gp_robust_control.controllers.registry import find_all
from gp_robust_control.flight.signals import (
    AXES,
    PERIOD,
    Health,
    Motors,
    Quaternion,
    Reference,
    Reply,
    Triple,
)
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.topics import Topic
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import ERROR, OK, WARN, Diagnosis, GraphNode
from gp_robust_control.nodes.gamepad import Gamepad
from gp_robust_control.nodes.graph import Options
from gp_robust_control.nodes.time_limit import Alarm
from gp_robust_control.nodes.trajectory import PiecewiseTrajectory, goal_of

EXPLORE_TIME = 12.0
"""s of excitation for each call of the `explore` service."""
POSE_TIMEOUT = 2 * PERIOD
"""s without a pose before the controller steps by itself. Poses at 50 Hz never leave that gap."""
SILENCE = 1.0
"""s after which the poses or the bridge count as gone."""
STATUS_PERIOD = 0.1
SAVE_PERIOD = 2.0
"""s between messages with the controllers' own state, for the learner node to save."""
LINGER = 0.2
"""s of motors-off commands before an interrupted controller exits."""
HANG, SIMULATED_HANG = 0.2, 1.5
"""s after which a controller is interrupted: before the bridge would begin to land, and before a
simulation with its own clock would stop waiting."""


class ControllerNode(GraphNode):
    """Drives a `Pilot`. When interrupted, it lands before it exits."""

    exclusive = "controller"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        alarm = Alarm(SIMULATED_HANG if self.options.use_sim_time else HANG)
        self._pilot = pilot = PluggedPilot(
            self.config, self.saved_model(), origin=self.origin, time_limit=lambda: alarm
        )
        self._goal: Reference | None = None
        self._trajectory: PiecewiseTrajectory | None = None
        self._issued = 0.0
        self._updates: dict[str, tuple[Topic, str]] = {}  # the newest for each controller
        self._verdict = "none yet"
        self._posed_at = self._spun_at = self._status_at = self._saved_at = -math.inf
        self._heard_at = -math.inf if self.real else math.inf
        self._due = time.monotonic()
        self._saved: str | None = None
        self._landing = False

        self._command, self._state, self._reference = TwistStamped(), Odometry(), PoseStamped()
        self._command.twist.linear.y = float(os.getpid())  # tells two controllers apart
        outputs = (topics.COMMAND, topics.STATE, topics.REFERENCE, topics.SAMPLES, topics.STATUS)
        self._send = {t: wire.publisher(self, t).publish for t in (*outputs, wire.SAVED_STATE)}
        self.subscribe_poses(self._on_pose)
        self._load_controllers(name)
        self.listen(topics.GOAL_POSE, self._on_goal)
        self.listen(wire.PIECES, self._on_pieces)
        self.listen(topics.HEALTH, self._on_health)
        Gamepad(self, self.config, pilot, self._takeoff)
        self.serve("takeoff", self._takeoff)
        self.serve("land", pilot.land)
        self.serve("stop", pilot.stop)
        self.serve("explore", lambda: pilot.explore(EXPLORE_TIME))
        self.serve("freeze", pilot.freeze)
        self.serve("rollback", pilot.rollback)
        for controller in pilot.controllers:
            self.serve(f"switch/{controller}", partial(pilot.switch, controller))

    def _load_controllers(self, executable: str) -> None:
        """Those of the `controller` option. An executable named after one flies that one."""
        named = self.options.controller
        if executable != "controller":
            named = executable if named == Options.controller else f"{executable},{named}"
        plugins = find_all(named)
        for plugin in plugins:
            if not self._pilot.loaded(plugin):
                self._pilot.load(plugin)
            if plugin.learner:
                to_learner = wire.for_learner(plugin.name)
                self._send[to_learner] = wire.publisher(self, to_learner).publish
                updates = (topics.gains_of if plugin.synthesis else topics.model_of)(plugin.name)
                self.listen(updates, partial(self._on_update, plugin.name, updates))
        self._pilot.switch(plugins[0].name)

    def work(self) -> float:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + PERIOD
            self._step(None, None, None)
        return self._due - time.monotonic()

    def finished(self) -> bool:
        if not self._landing:
            self._landing = True
            self.get_logger().info(f"shutting down: {self._pilot.land().message}")
        elif self._pilot.status.mode in ("takeoff", "flying"):
            self._pilot.land()
        return time.monotonic() - self._spun_at > LINGER

    def close(self) -> None:
        self._publish_status()
        self._publish_saved_state()

    def diagnose(self) -> Diagnosis:
        status = self._pilot.status
        values = {"certified": status.certified, "samples": status.samples, "gains": self._verdict}
        for name, axis in zip(AXES, status.axes, strict=False):
            values[name] = "certified" if axis.certified else axis.reason
        values["controller"] = status.controller
        values["bridge"] = (
            "heard" if 0 <= self.steady_time() - self._heard_at < SILENCE else "silent"
        )
        if problem := self.conflict() or self._silence():
            return ERROR, problem, values
        if status.reason:
            return WARN, f"{status.mode}: {status.reason}", values
        return OK, status.mode, values

    def _on_pose(self, position: Triple, quaternion: Quaternion, stamp: float) -> None:
        self._step(position, quaternion, stamp)
        self._posed_at = time.monotonic()
        self._due = self._posed_at + POSE_TIMEOUT

    def _step(self, position: Triple | None, quaternion: Quaternion | None, stamp: Any) -> None:
        now = self.ros_time()
        asked, self._goal = (
            self._trajectory.at(now * 1e-9) if self._trajectory else self._goal,
            None,
        )
        t = self.steady_time()
        if stamp is not None:
            stamp += t - now * 1e-9  # onto the same clock, so that the pose's age shows
        command = self._pilot.step(t, position, quaternion, asked, stamp=stamp)
        messages.fill_header(self._command, now, self.command_frame)
        messages.fill_command(self._command.twist, command)
        self._send[topics.COMMAND](self._command)

        # From here on there is a whole period of slack.
        if self._trajectory and now * 1e-9 > self._trajectory.times[-1]:
            self._trajectory = None
        if command.motors == Motors.ON:
            self._spun_at = time.monotonic()
        if state := self._pilot.state:
            messages.fill_header(self._state, now)
            messages.fill_state(self._state, state)
            self._send[topics.STATE](self._state)
            messages.fill_header(self._reference, now)
            messages.fill_reference(self._reference.pose, self._pilot.reference)
            self._send[topics.REFERENCE](self._reference)
        self._one_chore()

    def _one_chore(self) -> None:
        now = time.monotonic()
        if (samples := self._pilot.drain()) is not None:
            self._send[topics.SAMPLES](wire.samples_message(samples))
        elif now - self._status_at >= STATUS_PERIOD:
            self._status_at = now
            if self.steady_time() - self._heard_at > SILENCE:
                self._pilot.report(Health(link=False, fault="the bridge is silent"))
            self._publish_status()
        elif now - self._saved_at >= SAVE_PERIOD:
            self._saved_at = now
            self._publish_saved_state()
        else:
            if self._updates:
                name = next(iter(self._updates))
                self._offer(name, *self._updates.pop(name))
            for name, text in self._pilot.tend_sealed().items():
                if send := self._send.get(wire.for_learner(name)):
                    send(String(data=text))

    def _publish_saved_state(self) -> None:
        if (saved := self._pilot.sealed_states()) not in (None, self._saved):
            self._saved = saved
            self._send[wire.SAVED_STATE](String(data=saved))

    def _publish_status(self) -> None:
        self._send[topics.STATUS](String(data=topics.status_to_json(self._pilot.status)))

    def _on_update(self, controller: str, topic: Topic, message: Any) -> None:
        self._updates[controller] = topic, message.data

    def _offer(self, controller: str, topic: Topic, text: str) -> None:
        conflict, what = self.conflict(), topic.name.partition("/")[0]
        reply = Reply(False, conflict) if conflict else self._pilot.offer(controller, text, what)
        self._verdict = reply.message
        if not reply.accepted:
            self.refused(topic, reply.message)

    def _takeoff(self) -> Reply:
        """The one way into the air, for every source of requests. Nothing waits to start later."""
        leaving = "the controller is shutting down" if self.stopping else ""
        reply = self._pilot.takeoff(self.conflict() or self._silence() or leaving)
        if reply.accepted:
            self._goal = self._trajectory = None
        return reply

    def _silence(self) -> str:
        if time.monotonic() - self._posed_at < SILENCE:
            return ""
        pose = self.config.pose
        topic = self.resolve_topic_name(pose.topic)
        offered = {info.topic_type for info in self.get_publishers_info_by_topic(topic)}
        source = f"its publishers offer {', '.join(offered)}" if offered else "nothing publishes it"
        return f"no {pose.type} arrives on {topic}: {source}; see pose.topic and pose.type"

    def _on_goal(self, message: Any) -> None:
        height = np.asarray(self._pilot.reference.position)[2]
        self._goal, self._trajectory = goal_of(message, height), None
        self._issued = self.ros_time() * 1e-9

    def _on_pieces(self, message: Any) -> None:
        trajectory = PiecewiseTrajectory.from_array(messages.array_of(message))
        if trajectory.issued >= self._issued:
            self._trajectory = trajectory

    def _on_health(self, message: Any) -> None:
        self._pilot.report(topics.health_from_json(message.data))
        self._heard_at = self.steady_time()
