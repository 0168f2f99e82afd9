"""The controller node: a pose in, a command out, and everything else after that."""

import logging
import math
import os
import time
from contextlib import suppress
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from std_msgs.msg import String

from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.errors import InputError
from gp_robust_control.flight.pilot import Pilot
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
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import ERROR, OK, WARN, Diagnosis, GraphNode
from gp_robust_control.nodes.gamepad import Gamepad
from gp_robust_control.nodes.trajectory import PiecewiseTrajectory, goal_of

EXPLORE_TIME = 12.0
"""s of excitation for each call of the `explore` service."""
POSE_TIMEOUT = 2 * PERIOD
"""s without a pose before the controller steps by itself. Poses at 50 Hz never leave that gap."""
SILENCE = 1.0
"""s after which the poses or the bridge count as gone."""
STATUS_PERIOD = 0.1
POINTS_PERIOD = 2.0
LINGER = 0.2
"""s of motors-off commands before an interrupted controller exits."""


class _RosLog(logging.Handler):
    """Puts the supervisor's log on /rosout."""

    def __init__(self, node: GraphNode) -> None:
        super().__init__()
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._log.warning(record.getMessage())


class ControllerNode(GraphNode):
    """Drives a `Pilot`. When interrupted, it lands before it exits."""

    exclusive = "controller"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._law = "backstepping" if name == "backstepping" else self.options.controller
        self._pilot = pilot = Pilot(self.config, self._law)
        if resumed := self.saved_model():
            pilot.restore(resumed)
        logging.getLogger("gp_robust_control").addHandler(_RosLog(self))
        self._goal: Reference | None = None
        self._course: PiecewiseTrajectory | None = None
        self._issued = 0.0
        self._offered: str | None = None
        self._verdict = "none yet"
        self._posed_at = self._spun_at = self._status_at = self._points_at = -math.inf
        self._heard_at = -math.inf if self.real else math.inf
        self._due = time.monotonic()
        self._points = ""
        self._landing = False

        self._command, self._state, self._reference = TwistStamped(), Odometry(), PoseStamped()
        self._command.twist.linear.y = float(os.getpid())  # tells two controllers apart
        outputs = (topics.COMMAND, topics.STATE, topics.REFERENCE, topics.SAMPLES, topics.STATUS)
        self._send = {t: wire.publisher(self, t).publish for t in (*outputs, wire.POINTS)}
        self._poses = self.subscribe_poses(self._on_pose)
        self._pose = PoseStamped()
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, self.context.handle)
        self.listen(topics.GOAL_POSE, self._on_goal)
        self.listen(wire.COURSE, self._on_course)
        self.listen(topics.GAINS, lambda message: setattr(self, "_offered", message.data))
        self.listen(topics.HEALTH, self._on_health)
        Gamepad(self, self.config, pilot)
        self.serve("takeoff", self._takeoff)
        self.serve("land", pilot.land)
        self.serve("stop", pilot.stop)
        self.serve("explore", lambda: pilot.explore(EXPLORE_TIME))
        self.serve("freeze", pilot.freeze)
        self.serve("rollback", pilot.rollback)

    def turn(self, executor: SingleThreadedExecutor) -> None:
        """Wait for a pose alone, as `rclpy.wait_for_message` does, and serve the rest after it.

        An executor's way from waking to a callback takes longer than the whole control step.
        """
        poses = self._poses
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(poses.handle)
        self._wait_set.wait(max(round((self._due - time.monotonic()) * 1e9), 0))
        raw = poses.msg_type is PoseStamped
        if taken := poses.handle.take_message(poses.msg_type, raw):
            poses.callback(wire.decode_pose(taken[0], self._pose) if raw else taken[0])
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + PERIOD
            self._step(None, None, None)
        with suppress(TimeoutException):
            while True:  # each callback that is ready, once
                task, _, _ = executor.wait_for_ready_callbacks(timeout_sec=0.0)
                task()
                task.result()

    def finished(self) -> bool:
        if not self._landing:
            self._landing = True
            self.get_logger().info(f"shutting down: {self._pilot.land().message}")
        elif self._pilot.status.mode in ("takeoff", "flying"):
            self._pilot.land()
        return time.monotonic() - self._spun_at > LINGER

    def close(self) -> None:
        self._publish_status()

    def diagnose(self) -> Diagnosis:
        status = self._pilot.status
        values = {"certified": status.certified, "samples": status.samples, "gains": self._verdict}
        for name, axis in zip(AXES, status.axes, strict=False):
            values[name] = "certified" if axis.certified else axis.reason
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
        asked, self._goal = self._course.at(now * 1e-9) if self._course else self._goal, None
        command = self._pilot.step(self.steady_time(), position, quaternion, asked, stamp=stamp)
        messages.fill_header(self._command, now, self.command_frame)
        messages.fill_command(self._command.twist, command)
        self._send[topics.COMMAND](self._command)

        # From here on there is a whole period of slack.
        if self._course and now * 1e-9 > self._course.times[-1]:
            self._course = None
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
            self._send[topics.SAMPLES](wire.array_message(samples.to_array()))
        elif now - self._status_at >= STATUS_PERIOD:
            self._status_at = now
            if self.steady_time() - self._heard_at > SILENCE:
                self._pilot.report(Health(link=False, fault="the bridge is silent"))
            self._publish_status()
        elif self._offered is not None and self._pilot.learns:
            text, self._offered = self._offered, None
            self._offer(text)
        elif self._law == "backstepping" and now - self._points_at >= POINTS_PERIOD:
            self._points_at = now
            if (points := self._pilot.snapshot().to_json()) != self._points:
                self._points = points
                self._send[wire.POINTS](String(data=points))
        else:
            self._pilot.tend()

    def _publish_status(self) -> None:
        self._send[topics.STATUS](String(data=topics.status_to_json(self._pilot.status)))

    def _offer(self, text: str) -> None:
        try:
            conflict = self.conflict()
            reply = Reply(False, conflict) if conflict else self._pilot.offer(Gains.from_json(text))
        except InputError as error:
            reply = Reply(False, str(error))
        self._verdict = reply.message
        if not reply.accepted:
            self.refused(topics.GAINS, reply.message.removeprefix("gains refused: "))

    def _takeoff(self) -> Reply:
        # A simulation may wait for its first pose. A real vehicle must never start later, unasked.
        obstacle = self.conflict() or (self._silence() if self.real else "")
        if self.stopping or obstacle:
            return Reply(False, obstacle or "the controller is shutting down")
        reply = self._pilot.takeoff()
        if reply.accepted:
            self._goal = self._course = None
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
        self._goal, self._course = goal_of(message, height), None
        self._issued = self.ros_time() * 1e-9

    def _on_course(self, message: Any) -> None:
        course = PiecewiseTrajectory.from_array(messages.array_of(message))
        if course.issued >= self._issued:
            self._course = course

    def _on_health(self, message: Any) -> None:
        self._pilot.report(topics.health_from_json(message.data))
        self._heard_at = self.steady_time()
