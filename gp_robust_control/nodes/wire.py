"""Publishing and subscribing by the table of topics, with one QoS policy for each."""

import struct
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from gp_robust_control.arrays import Array
from gp_robust_control.logs import topics
from gp_robust_control.logs.messages import dimensions_of
from gp_robust_control.logs.topics import Topic

COURSE = Topic("course", "std_msgs/msg/Float64MultiArray")
"""A trajectory as polynomial pieces, from guidance to the controller."""
POINTS = Topic("points", "std_msgs/msg/String", latched=True)
"""What the controller has learned itself, for the learner to save."""
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")

SIMULATED_FRAME = "simulation"
"""The frame of simulated and replayed poses. A hardware graph ignores them."""
STREAMS = (topics.POSE, topics.STATE, topics.COMMAND, topics.REFERENCE, topics.HEALTH)
"""Topics whose next message replaces a lost one."""
BACKLOG = 240
"""Batches of samples, two minutes' worth, that wait for a slow learner or a broken link."""


def message_type(topic: Topic) -> Any:
    """The rclpy class of a topic."""
    package, _, name = topic.type.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def publisher(node: Node, topic: Topic) -> Any:
    """A reliable publisher, which suits every subscriber. Poses go as motion capture sends them."""
    qos = _qos(topic, 1 if topic.latched else 10, reliable=topic != topics.POSE)
    return node.create_publisher(message_type(topic), topic.name, qos)


def subscribe(
    node: Node, topic: Topic, callback: Callable[..., None], depth: int = 1, raw: bool = False
) -> Any:
    """Subscribe. With a `depth` of 1, a slow callback always gets the newest message."""
    qos = _qos(topic, depth, reliable=topic not in STREAMS)
    return node.create_subscription(message_type(topic), topic.name, callback, qos, raw=raw)


def array_message(array: Array) -> Float64MultiArray:
    """A message that holds an (N, C) array."""
    message = Float64MultiArray()
    message.layout.dim = dimensions_of(array, MultiArrayDimension)
    message.data.frombytes(array.astype(float).tobytes())
    return message


def decode_pose(data: bytes, message: Any) -> Any:
    """Read a serialised PoseStamped into `message`.

    rclpy builds six new objects for one, which takes about as long as a control step.
    """
    order = "<" if data[1] & 1 else ">"
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec, length = struct.unpack_from(f"{order}iII", data, 4)
    message.header.frame_id = data[16 : 15 + length].decode(errors="replace")
    values = struct.unpack_from(f"{order}7d", data, 4 + (12 + length + 7) // 8 * 8)
    p, q = message.pose.position, message.pose.orientation
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = values
    return message


def seconds(stamp: Any) -> float:
    """A ROS time or duration in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def _qos(topic: Topic, depth: int, reliable: bool) -> QoSProfile:
    if topic == topics.SAMPLES:
        depth = BACKLOG
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
    )
