"""The node that draws the vehicle, its path, the reference, the room and the status for RViz."""

import math
import time
from collections import deque
from itertools import combinations, product
from typing import Any

from geometry_msgs.msg import Point, Pose, PoseStamped, Vector3
from nav_msgs.msg import Path
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from gp_robust_control.flight.signals import Status
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.topics import Topic
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import GraphNode

PATH = Topic("path", "nav_msgs/msg/Path")
MARKERS = Topic("markers", "visualization_msgs/msg/MarkerArray")
FRAME_PERIOD = 0.1
TRAIL = 200
"""Frames in the path: 20 s."""

GREY = ColorRGBA(r=0.8, g=0.8, b=0.8, a=1.0)
GREEN = ColorRGBA(r=0.0, g=0.7, b=0.4, a=1.0)
ORANGE = ColorRGBA(r=0.9, g=0.6, b=0.0, a=1.0)
BLUE = ColorRGBA(r=0.3, g=0.7, b=0.9, a=0.7)


class Display(GraphNode):
    """Publishes `path` and `markers`, while something subscribes to them."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._trail: deque[PoseStamped] = deque(maxlen=TRAIL)
        self._reference: Pose | None = None
        self._status: Status | None = None
        self._due = 0.0
        self._path, self._markers = wire.publisher(self, PATH), wire.publisher(self, MARKERS)
        if self.options.backend == "replay":
            self.listen(topics.POSE, lambda message: self._extend(message.pose))
        else:
            self.listen(topics.STATE, lambda message: self._extend(message.pose.pose))
        self.listen(topics.REFERENCE, lambda message: setattr(self, "_reference", message.pose))
        self.listen(topics.STATUS, self._on_status)

    def work(self) -> float:
        # Sleeping here leaves one message in each queue, instead of waking for every one.
        if self._due > time.monotonic() + FRAME_PERIOD - 0.005:
            return 0.005
        time.sleep(max(self._due - time.monotonic(), 0.0))
        if self._path.get_subscription_count():
            self._path.publish(self._stamped(Path(poses=list(self._trail))))
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=self._drawn()))
        self._due = time.monotonic() + FRAME_PERIOD
        return 0.005

    def _extend(self, pose: Pose) -> None:
        if math.isfinite(pose.position.x + pose.orientation.w):
            self._trail.append(self._stamped(PoseStamped(pose=pose)))

    def _on_status(self, message: Any) -> None:
        self._status = topics.status_from_json(message.data)

    def _drawn(self) -> list[Marker]:
        room, status = self.config.room, self._status
        corners = product(*zip(room.low, room.high, strict=True))
        edges = [
            Point(x=x, y=y, z=z)
            for a, b in combinations(corners, 2)
            if sum(i != j for i, j in zip(a, b, strict=True)) == 1
            for x, y, z in (a, b)
        ]
        markers = [self._marker("room", Marker.LINE_LIST, GREY, (0.01, 0.0, 0.0), points=edges)]
        colour = GREEN if status and status.certified else ORANGE
        if self._trail:
            pose = self._trail[-1].pose
            markers += [
                self._marker("vehicle", Marker.CYLINDER, colour, (0.15, 0.15, 0.03), pose=pose),
                self._marker("heading", Marker.ARROW, colour, (0.2, 0.02, 0.02), pose=pose),
            ]
        if self._reference:
            size = (0.06, 0.06, 0.06)
            markers += [self._marker("reference", Marker.SPHERE, BLUE, size, pose=self._reference)]
        if status:
            verdict = "certified" if status.certified else "not certified"
            text = f"{status.mode}, {verdict}, {status.samples} samples\n{status.reason}".strip()
            x, y = ((room.low[i] + room.high[i]) / 2 for i in range(2))
            above = Pose(position=Point(x=x, y=y, z=room.high[2] + 0.2))
            kind, size = Marker.TEXT_VIEW_FACING, (0.0, 0.0, 0.15)
            markers += [self._marker("status", kind, colour, size, pose=above, text=text)]
        return markers

    def _marker(self, name: str, kind: int, colour: Any, size: Any, **fields: Any) -> Marker:
        scale = Vector3(x=size[0], y=size[1], z=size[2])
        return self._stamped(Marker(ns=name, type=kind, color=colour, scale=scale, **fields))

    def _stamped(self, message: Any) -> Any:
        messages.fill_header(message, self.ros_time())
        return message
