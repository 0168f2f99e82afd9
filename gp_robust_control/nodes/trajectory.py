"""Goals, and trajectories as polynomial pieces that the controller evaluates in no time."""

from dataclasses import dataclass
from math import factorial, isnan, perm
from typing import Any, Self

import numpy as np
from scipy.spatial.transform import Rotation

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.reference.stream import EXTRAPOLATE
from gp_robust_control.flight.signals import Reference
from gp_robust_control.logs.messages import WORLD, pose_of

TERMS = 6

_FACTORS = np.array([[perm(k, order) for k in range(TERMS)] for order in range(4)], dtype=float)
_POWERS = np.maximum(np.arange(TERMS) - np.arange(4)[:, None], 0)


@dataclass(frozen=True)
class PiecewiseTrajectory:
    """Piece i starts at `times[i]` (N,), s on the ROS clock. The last one is constant.

    `pieces` (N, 6, 4) holds the coefficients of rising powers, for x, y, z and yaw. A yaw of NaN
    keeps the heading. `issued` is when the request arrived, so that a later one wins.
    """

    issued: float
    times: Array
    pieces: Array

    @classmethod
    def along(cls, issued: float, start: float, reference: Reference) -> Self:
        """Follow one reference's derivatives from `start`, until the next or `EXTRAPOLATE`."""
        pieces = np.zeros((2, TERMS, 4))
        for order in range(4):
            pieces[0, order, :3] = np.asarray(reference[order]) / factorial(order)
        pieces[0, 0, 3] = np.nan if reference.yaw is None else reference.yaw
        pieces[1, 0] = pieces[0, 0]
        return cls(issued, np.array([start, start + EXTRAPOLATE]), pieces)

    def at(self, t: float) -> Reference | None:
        """The reference at `t`, or None before the start."""
        index = int(self.times.searchsorted(t, "right")) - 1
        if index < 0:
            return None
        rows = (_FACTORS * (t - self.times[index]) ** _POWERS) @ self.pieces[index]
        yaw = float(rows[0, 3])
        position, velocity, acceleration, jerk = rows[:, :3]
        return Reference(position, velocity, acceleration, jerk, None if isnan(yaw) else yaw)

    def to_array(self) -> Array:
        """Shape (N, 26): issued, start, coefficients."""
        issued = np.full(len(self.times), self.issued)
        return np.column_stack([issued, self.times, self.pieces.reshape(len(issued), -1)])

    @classmethod
    def from_array(cls, array: Array) -> Self:
        """The inverse of `to_array`."""
        if len(array) < 1 or array.shape[1] != 2 + 4 * TERMS:
            raise InputError(f"a trajectory has {2 + 4 * TERMS} columns and at least one row")
        return cls(float(array[0, 0]), array[:, 1].copy(), array[:, 2:].reshape(-1, TERMS, 4))


def require_room_frame(message: Any) -> None:
    """Refuse a request in a frame that may not be the room's; there is no TF to convert it."""
    if message.header.frame_id.lstrip("/") not in ("", WORLD, "map"):
        raise InputError(f"its frame is '{message.header.frame_id}'; send it in '{WORLD}'")


def headings(quaternions: Array) -> Array:
    """The yaw (N,) of quaternions (N, 4), unwrapped. If all are zero, NaN: keep the heading."""
    if not quaternions.any():
        return np.full(len(quaternions), np.nan)
    if not np.all(abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.1):
        raise InputError("give unit quaternions, or all zeros to keep the heading")
    forward = Rotation.from_quat(quaternions).apply([1.0, 0.0, 0.0])
    return np.unwrap(np.arctan2(forward[:, 1], forward[:, 0]))


def goal_of(message: Any, height: float) -> Reference:
    """Read a PoseStamped. RViz's goal tool always sends z = 0, which keeps `height`."""
    require_room_frame(message)
    (x, y, z), quaternion = pose_of(message.pose)
    if not np.isfinite([x, y, z]).all():
        raise InputError("its position is not finite")
    (yaw,) = headings(np.array([quaternion])).tolist()
    return Reference((x, y, z or height), yaw=None if isnan(yaw) else yaw)
