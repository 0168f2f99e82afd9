"""Where each value stands in its ROS message.

These functions use attributes only, so they serve rclpy's messages and those of `rosbags` alike.
"""

import math
from typing import Any, get_args

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import Command, Motors, Origin, Pose, Reference, State

WORLD = "world"
BODY = "base_link"
SIMULATED_FRAME = "simulation"
"""The frame of simulated and replayed poses. A hardware graph ignores them."""
STAND_IN_FRAME = "stand_in"
"""The frame of a stand-in's poses."""


def fill_header(message: Any, time_ns: int, frame: str = WORLD) -> None:
    """Stamp a message."""
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(time_ns, 10**9)
    message.header.frame_id = frame


def fill_pose(pose: Any, value: Pose | State) -> None:
    """Fill a `geometry_msgs/Pose`, such as the `.pose` of a PoseStamped."""
    p, q = pose.position, pose.orientation
    p.x, p.y, p.z = map(float, value.position)
    q.x, q.y, q.z, q.w = map(float, value.quaternion)


def pose_of(pose: Any) -> Pose:
    """Read a `geometry_msgs/Pose`."""
    p, q = pose.position, pose.orientation
    return Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def fill_reference(pose: Any, reference: Reference) -> None:
    """Fill a `geometry_msgs/Pose` with the position and heading that were asked for."""
    x, y, z = np.asarray(reference.position).tolist()
    half = (reference.yaw or 0.0) / 2
    fill_pose(pose, Pose((x, y, z), (0.0, 0.0, math.sin(half), math.cos(half))))


def fill_state(odometry: Any, state: State) -> None:
    """Fill an Odometry. Its twist is in the body's frame, as that type demands."""
    fill_pose(odometry.pose.pose, state)
    odometry.child_frame_id = BODY
    (x, y, z, w), (a, b, c) = state.quaternion, state.velocity
    # v + w t + t × q with t = 2 v × q is the inverse rotation; this runs at every step.
    i, j, k = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    linear = odometry.twist.twist.linear
    linear.x = float(a + w * i + j * z - k * y)
    linear.y = float(b + w * j + k * x - i * z)
    linear.z = float(c + w * k + i * y - j * x)


def fill_command(twist: Any, command: Command) -> None:
    """Fill the `.twist` of a `command` message."""
    angular, linear = twist.angular, twist.linear
    angular.x, angular.y, angular.z, linear.z, linear.x = map(float, command)


def command_of(twist: Any) -> Command:
    """Read the `.twist` of a `command` message, or raise `InputError`."""
    angular, linear = twist.angular, twist.linear
    values = (angular.x, angular.y, angular.z, linear.z)
    if linear.x not in (-1, 0, 1) or not all(map(math.isfinite, values)):
        raise InputError("a command needs finite values, and -1, 0 or 1 in linear.x (motors)")
    return Command(*values, Motors(int(linear.x)))


def array_of(message: Any) -> Array:
    """Read a Float64MultiArray whose two dimensions are rows and columns; shape (N, C)."""
    shape = [dimension.size for dimension in message.layout.dim]
    if len(shape) != 2 or math.prod(shape) != len(message.data):
        raise InputError(f"a samples message of {len(message.data)} values has the layout {shape}")
    return np.array(message.data, dtype=float).reshape(shape)


def samples_in(message: Any) -> Samples:
    """Read a `samples` message. Its rows are labelled with their origin, if that is known."""
    array, label = array_of(message), message.layout.dim[0].label
    return Samples.from_array(array, label if label in get_args(Origin) else "unknown")


def dimensions_of(array: Array, dimension: Any, label: str = "rows") -> list[Any]:
    """The `.layout.dim` for an (N, C) array, given the MultiArrayDimension class."""
    rows, columns = array.shape
    return [
        dimension(label=label, size=rows, stride=rows * columns),
        dimension(label="columns", size=columns, stride=columns),
    ]
