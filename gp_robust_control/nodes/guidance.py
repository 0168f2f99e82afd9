"""The node that turns trajectory messages into polynomials, which would stall the controller."""

from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message
from scipy.interpolate import CubicSpline

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Reference
from gp_robust_control.logs import topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import GraphNode
from gp_robust_control.nodes.trajectory import (
    TERMS,
    PiecewiseTrajectory,
    headings,
    require_room_frame,
)

MAX_BYTES = 8_000_000
"""About 45,000 points with velocities and accelerations: seven minutes at 100 Hz."""

# Rows 3 to 5 of a quintic on [0, 1], from what its first three leave of p, v and a at the end.
_QUINTIC = np.linalg.inv([[1.0, 1.0, 1.0], [3.0, 4.0, 5.0], [6.0, 12.0, 20.0]])


class GuidanceNode(GraphNode):
    """Listens to `trajectory`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._pieces = wire.publisher(self, wire.PIECES)
        self.listen(topics.TRAJECTORY, self._on_trajectory, raw=True)

    def _on_trajectory(self, data: bytes) -> None:
        issued = self.ros_time() * 1e-9
        if len(data) > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES // 10**6} MB; send fewer points, or parts")
        message = deserialize_message(data, wire.message_type(topics.TRAJECTORY))
        start = wire.seconds(message.header.stamp) or self.ros_time() * 1e-9
        trajectory = trajectory_of(message, issued, start)
        if len(message.points) > 1 and trajectory.times[-1] < issued:
            raise InputError("by its stamp it has ended already; a zero stamp starts it now")
        self._pieces.publish(wire.array_message(trajectory.to_array()))


def trajectory_of(message: Any, issued: float, start: float) -> PiecewiseTrajectory:
    """Interpolate a MultiDOFJointTrajectory that begins at `start`, s.

    The pieces are quintics through each point's position, velocity and acceleration. Derivatives
    that the message leaves out are those of a cubic spline; without velocities it ends at rest.
    """
    require_room_frame(message)
    points = message.points
    if not points or any(len(point.transforms) != 1 for point in points):
        raise InputError("it needs at least one point, and exactly one transform in each")
    t = np.array([wire.seconds(point.time_from_start) for point in points])
    if np.any(np.diff(t) < 1e-4):
        raise InputError("time_from_start must rise from point to point")
    transforms = [point.transforms[0] for point in points]
    p = _vectors([transform.translation for transform in transforms])
    v, a = _derivatives(points, "velocities"), _derivatives(points, "accelerations")
    turns = [transform.rotation for transform in transforms]
    yaw = headings(np.array([(q.x, q.y, q.z, q.w) for q in turns]))
    if len(t) == 1:
        rates = [0 if given is None else given[0] for given in (v, a)]
        return PiecewiseTrajectory.along(
            issued, start + t[0], Reference(p[0], rates[0], rates[1], yaw=yaw[0])
        )

    spline = CubicSpline(t, p, bc_type="clamped")
    if a is None:
        a = spline(t, 2) if v is None else CubicSpline(t, v)(t, 1)
    v = spline(t, 1) if v is None else v
    h = np.diff(t)[:, None]
    pieces = np.zeros((len(t), TERMS, 4))
    pieces[:, 0] = np.column_stack([p, yaw])
    pieces[:-1, 1:3, :3] = np.stack([v[:-1], a[:-1] / 2], axis=1)
    left = [
        np.diff(p, axis=0) - v[:-1] * h - a[:-1] * h**2 / 2,
        (np.diff(v, axis=0) - a[:-1] * h) * h,
        np.diff(a, axis=0) * h**2,
    ]
    pieces[:-1, 3:, :3] = _QUINTIC @ np.stack(left, axis=1) / (h ** np.arange(3, 6))[..., None]
    pieces[:-1, 1, 3] = np.diff(yaw) / h[:, 0]
    return PiecewiseTrajectory(issued, start + t, pieces)


def _derivatives(points: list[Any], field: str) -> Array | None:
    twists = [getattr(point, field) for point in points]
    if not any(twists):
        return None
    if not all(twists):
        raise InputError(f"give {field} for every point or for none")
    return _vectors([twist[0].linear for twist in twists])


def _vectors(vectors: list[Any]) -> Array:
    array = np.array([(vector.x, vector.y, vector.z) for vector in vectors])
    if not np.all(abs(array) < 1e6):
        raise InputError("it holds a value that is not finite, or far too large")
    return array
