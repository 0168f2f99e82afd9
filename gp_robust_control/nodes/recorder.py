"""The recorder node: every topic of the graph into one MCAP bag."""

import math
import time
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import String

from gp_robust_control.flight.signals import Motors, Pose, Quaternion, Triple
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.topics import Run, Source, Topic
from gp_robust_control.logs.writer import BagWriter
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import OK, Diagnosis, GraphNode
from gp_robust_control.nodes.graph import run_folder
from gp_robust_control.outputs import BAG_FOLDER

DEPTH = 500
LINGER = 1.0
"""s that an interrupted recorder goes on after the motors stop, or the graph falls silent."""


class Recorder(GraphNode):
    """Records until the vehicle is down. `pose` is recorded as the controller reads it."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._bag = BagWriter(run_folder(self.options) / BAG_FOLDER)
        self._count = 0
        self._pose = PoseStamped()
        self._command: bytes | None = None
        self._heard_at = self._down_since = -math.inf
        self._names = {topic: self.resolve_topic_name(topic.name) for topic in topics.TOPICS}
        self.subscribe_poses(self._on_pose, depth=DEPTH)
        for topic in topics.TOPICS:
            if topic != topics.POSE:
                self.listen(topic, partial(self._write, topic), depth=DEPTH, raw=True)
        source: Source = self.options.backend
        if self.real and self.origin == "simulated":
            source = "stand-in"
        run = Run.of(self.config, self.options.controller, source)
        wire.publisher(self, topics.RUN).publish(String(data=topics.run_to_json(run)))

    def finished(self) -> bool:
        now = time.monotonic()
        last = self._command and deserialize_message(self._command, TwistStamped)
        if self._down_since == -math.inf or (last and last.twist.linear.x == Motors.ON):
            self._down_since = now
        return now - min(self._down_since, self._heard_at) > LINGER

    def close(self) -> None:
        self._bag.close()
        self.get_logger().info(f"the bag is in {self._bag.folder}")

    def diagnose(self) -> Diagnosis:
        return OK, "recording", {"bag": self._bag.folder, "messages": self._count}

    def _on_pose(self, position: Triple, quaternion: Quaternion, stamp: float) -> None:
        messages.fill_header(self._pose, max(round(stamp * 1e9), 0))
        messages.fill_pose(self._pose.pose, Pose(position, quaternion))
        self._write(topics.POSE, serialize_message(self._pose))

    def _write(self, topic: Topic, data: Any) -> None:
        self._bag.write_raw(self._names[topic], topic.type, self.ros_time(), data)
        self._count += 1
        if topic in (topics.COMMAND, topics.HEALTH):
            self._heard_at = time.monotonic()
        if topic == topics.COMMAND:
            self._command = data
