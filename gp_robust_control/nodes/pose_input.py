"""Motion-capture messages, turned into poses of the vehicle's centre in the room's frame."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.transform import Rotation

from gp_robust_control.errors import InputError
from gp_robust_control.flight.geometry import rotated
from gp_robust_control.flight.signals import Pose, Quaternion, Triple
from gp_robust_control.settings import Config
from gp_robust_control.settings.inputs import PoseSettings

if TYPE_CHECKING:
    from rclpy.node import Node
    from rclpy.subscription import Subscription

PACKAGES = {
    "PoseStamped": "geometry_msgs",
    "TransformStamped": "geometry_msgs",
    "Odometry": "nav_msgs",
    "NamedPoseArray": "motion_capture_tracking_interfaces",
    "NamedPoseArrayV2": "motion_capture_tracking_interfaces",
    "RigidBodies": "mocap4r2_msgs",
}


class PoseReader:
    """Decodes the configured message. It repairs nothing: a bad pose stays recognisably bad."""

    def __init__(self, settings: PoseSettings) -> None:
        self._settings = settings
        self.others: tuple[str, ...] = ()
        """The bodies of the last message that lacked the vehicle."""
        # A Y-up source gives Y-up bodies too, so the change of axes acts on both sides.
        upright = Rotation.from_euler("x", math.pi / 2 if settings.up == "y" else 0.0)
        room = Rotation.from_euler("z", settings.rotation) * upright
        body = (Rotation.from_euler("xyz", settings.marker_rotation) * upright).inv()
        self._positions = (settings.scale * room.as_matrix()).tolist()
        # q -> room q body is linear, so as a matrix it keeps a zero, NaN or short q as it is.
        self._quaternions = (room * Rotation.from_quat(np.eye(4)) * body).as_quat().T.tolist()

    def read(self, message: Any) -> Pose | None:
        """The vehicle's pose, or None if the message leaves the vehicle out."""
        match self._settings.type:
            case "TransformStamped":
                return self._in_room(message.transform.translation, message.transform.rotation)
            case "PoseStamped":
                pose = message.pose
            case "Odometry":
                pose = message.pose.pose
            case "RigidBodies":
                pose = self._pick({body.rigid_body_name: body for body in message.rigidbodies})
            case _:
                pose = self._pick({body.name: body for body in message.poses})
        return None if pose is None else self._in_room(pose.position, pose.orientation)

    def _pick(self, bodies: dict[str, Any]) -> Any:
        if self._settings.body in bodies:
            return bodies[self._settings.body].pose
        self.others = tuple(bodies)
        return None

    def _in_room(self, p: Any, q: Any) -> Pose:
        # Plain floats: this is on the way from a pose to its command, and NumPy is slower here.
        x, y, z, w = [a * q.x + b * q.y + c * q.z + d * q.w for a, b, c, d in self._quaternions]
        px, py, pz = [a * p.x + b * p.y + c * p.z for a, b, c in self._positions]
        if p.x == p.y == p.z == 0:  # how Vicon drivers report an occlusion
            return Pose((0.0, 0.0, 0.0), (x, y, z, w))
        ox, oy, oz = self._settings.origin
        dx, dy, dz = rotated((x, y, z, w), self._settings.marker_offset)
        return Pose((px + ox - dx, py + oy - dy, pz + oz - dz), (x, y, z, w))


def subscribe_poses(
    node: Node,
    config: Config,
    callback: Callable[[Triple, Quaternion, float], None],
    depth: int = 1,
    *,
    ignore_frame: str | None = None,
) -> Subscription:
    """Call `callback(position, quaternion, stamp)` for each pose; `stamp` is the header's, in s.

    The subscription is best-effort, which matches every driver's publisher. Messages whose
    `frame_id` is `ignore_frame` are dropped.
    """
    from rclpy.qos import QoSProfile, ReliabilityPolicy

    settings = config.pose
    package = PACKAGES[settings.type]
    try:
        kind = getattr(import_module(f"{package}.msg"), settings.type)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"pose.type {settings.type} needs the ROS package {package}: "
            "source the workspace of your motion-capture driver"
        ) from error
    reader = PoseReader(settings)

    def receive(message: Any) -> None:
        if message.header.frame_id == ignore_frame:
            return
        pose = reader.read(message)
        if pose is None:
            node.get_logger().warning(
                f"no body '{settings.body}' on {settings.topic}, only {list(reader.others)}: "
                "it is hidden, or pose.body is wrong",
                throttle_duration_sec=5.0,
            )
        else:
            stamp = message.header.stamp
            callback(pose.position, pose.quaternion, stamp.sec + 1e-9 * stamp.nanosec)

    qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
    return node.create_subscription(kind, settings.topic, receive, qos)
