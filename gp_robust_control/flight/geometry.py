"""Between attitudes and tilts. A tilt is the thrust's slope, or acceleration over g."""

import math

from gp_robust_control.flight.signals import Quaternion, Triple

_FLAT = 0.05  # keeps the tilt of a vehicle on its side finite


def clamped(value: float, low: float, high: float) -> float:
    """`min(max(value, low), high)`, in a third of the time."""
    return high if value > high or low > high else low if value < low else value


def yaw_and_tilt(x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    """The ZYX yaw of a quaternion of about unit length, and its tilt along the room's x and y."""
    upright = w * w + z * z - x * x - y * y
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    if upright < _FLAT:  # on its side or over: the steepest tilt, even if it is level upside down
        way = math.atan2(y * z - w * x, x * z + w * y)
        return yaw, math.cos(way) / _FLAT, math.sin(way) / _FLAT
    return yaw, 2 * (x * z + w * y) / upright, 2 * (y * z - w * x) / upright


def roll_and_pitch(forward: float, left: float) -> tuple[float, float]:
    """The ZYX angles that give a tilt in the heading frame."""
    return -math.atan(left / math.hypot(1.0, forward)), math.atan(forward)


def tilt_of(roll: float, pitch: float) -> tuple[float, float]:
    """The inverse of `roll_and_pitch`."""
    return math.tan(pitch), -math.tan(roll) / math.cos(pitch)


def quaternion_of(yaw: float, forward: float, left: float) -> Quaternion:
    """The attitude with this yaw and this tilt in the heading frame."""
    roll, pitch = roll_and_pitch(forward, left)
    cr, sr = math.cos(roll / 2), math.sin(roll / 2)
    cp, sp = math.cos(pitch / 2), math.sin(pitch / 2)
    cy, sy = math.cos(yaw / 2), math.sin(yaw / 2)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def rotated(quaternion: Quaternion, vector: Triple) -> Triple:
    """`vector` turned by `quaternion`; unturned if that is no rotation, so NaN does not spread."""
    x, y, z, w = quaternion
    norm = x * x + y * y + z * z + w * w
    if not 0.25 < norm < 4:
        return vector
    a, b, c = vector
    tx, ty, tz = y * c - z * b, z * a - x * c, x * b - y * a
    k = 2 / norm
    return (
        a + k * (w * tx + y * tz - z * ty),
        b + k * (w * ty + z * tx - x * tz),
        c + k * (w * tz + x * ty - y * tx),
    )
