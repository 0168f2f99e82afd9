"""Publishing and subscribing by the table of topics, with one QoS policy for each."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from gp_robust_control.arrays import Array
from gp_robust_control.flight.samples import Samples
from gp_robust_control.logs import topics
from gp_robust_control.logs.messages import dimensions_of
from gp_robust_control.logs.topics import Topic

PIECES = Topic("pieces", "std_msgs/msg/Float64MultiArray")
"""A `PiecewiseTrajectory`, from guidance to the controller."""
SAVED_STATE = Topic("saved_state", "std_msgs/msg/String", latched=True)
"""What the controllers want kept, for the learner node to save."""
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")

STREAMS = (topics.POSE, topics.STATE, topics.COMMAND, topics.REFERENCE, topics.HEALTH)
"""Topics whose next message replaces a lost one."""
BACKLOG = 240
"""Batches of samples, two minutes' worth, that wait for a slow learner or a broken link."""
_FOR_LEARNER = "for_learner/"


def for_learner(controller: str) -> Topic:
    """A controller's own messages to its learner."""
    return Topic(_FOR_LEARNER + controller, "std_msgs/msg/String")


def message_type(topic: Topic) -> Any:
    """The rclpy class of a topic."""
    package, _, name = topic.type.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def publisher(node: Node, topic: Topic) -> Any:
    """A reliable publisher, which suits every subscriber. Poses go as motion capture sends them."""
    qos = _qos(topic, 1 if topic.latched else 10, reliable=topic != topics.POSE)
    # A subscriber reports a mismatch itself. Watching for one here would slow every wake-up.
    unwatched = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_type(topic), topic.name, qos, event_callbacks=unwatched)


def subscribe(
    node: Node, topic: Topic, callback: Callable[..., None], depth: int = 1, raw: bool = False
) -> Any:
    """Subscribe. With a `depth` of 1, a slow callback always gets the newest message."""
    qos = _qos(topic, depth, reliable=topic not in STREAMS)
    return node.create_subscription(message_type(topic), topic.name, callback, qos, raw=raw)


def samples_message(samples: Samples) -> Float64MultiArray:
    """A batch for the learners, marked with its origin."""
    return array_message(samples.to_array(), samples.origin)


def array_message(array: Array, label: str = "rows") -> Float64MultiArray:
    """A message that holds an (N, C) array."""
    message = Float64MultiArray()
    message.layout.dim = dimensions_of(array, MultiArrayDimension, label)
    message.data.frombytes(array.astype(float).tobytes())
    return message


def seconds(stamp: Any) -> float:
    """A ROS time or duration in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def _qos(topic: Topic, depth: int, reliable: bool) -> QoSProfile:
    if topic == topics.SAMPLES or topic.name.startswith(_FOR_LEARNER):
        depth = BACKLOG
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
    )
