"""Simulated motion capture."""

import math
from collections import deque
from typing import cast

from scipy.spatial.transform import Rotation

from gp_robust_control.flight.geometry import rotated
from gp_robust_control.flight.signals import Pose, Quaternion, State
from gp_robust_control.settings.simulator import SimulatorSettings
from gp_robust_control.vehicles.randomness import ColouredNoise, Stream, uniforms

NO_POSE = Pose(*cast(Pose, (None, None)))
"""What a step without a pose gives. It unpacks to the two None that `Autopilot.step` takes."""


def turned(attitude: Quaternion, about_x: float, about_y: float, about_z: float) -> Quaternion:
    """`attitude` after a small rotation about its own axes, rad."""
    x, y, z, w = attitude
    a, b, c = about_x / 2, about_y / 2, about_z / 2
    x, y, z, w = (
        x + w * a + y * c - z * b,
        y + w * b + z * a - x * c,
        z + w * c + x * b - y * a,
        w - x * a - y * b - z * c,
    )
    norm = math.hypot(x, y, z, w)
    return x / norm, y / norm, z / norm, w / norm


class Cameras:
    """They see markers that sit askew, with noise, late, at their own rate, and not every time."""

    def __init__(self, true: SimulatorSettings) -> None:
        self._true = true
        self._noise = ColouredNoise(true.seed, Stream.POSE_NOISE, 6, true.noise_time)
        self._losses = uniforms(true.seed, Stream.POSE_LOSS)
        # `turned` with twice the Gibbs vector is exact for any angle.
        *axis, w = Rotation.from_euler("xyz", true.marker_rotation).as_quat().tolist()
        self._askew = [2 * each / w for each in axis]
        self._past: deque[tuple[float, State]] = deque()
        self._frame, self._last = -math.inf, NO_POSE
        self.stamp = 0.0
        """When the last pose was taken, s."""

    def look(self, t: float, truth: State) -> Pose:
        """The pose that arrives at `t`, when the vehicle is at `truth`; or `NO_POSE`."""
        true = self._true
        self._past.append((t, truth))
        frame = t - true.pose_delay
        if true.pose_rate:
            frame = math.floor(frame * true.pose_rate + 1e-6) / true.pose_rate
        elapsed, self._frame = frame - self._frame, frame
        if not elapsed or next(self._losses) < true.pose_loss:
            return self._last if true.pose_repeat else NO_POSE

        (x, y, z), attitude = self._pose_at(frame)
        if any(true.marker_offset):
            dx, dy, dz = rotated(attitude, true.marker_offset)
            x, y, z = x + dx, y + dy, z + dz
        if any(self._askew):
            attitude = turned(attitude, *self._askew)
        a, b, c, d, e, f = self._noise.step(elapsed)
        metres, radians = true.position_noise, true.angle_noise
        self.stamp = frame
        self._last = Pose(
            (x + metres * a, y + metres * b, z + metres * c),
            turned(attitude, radians * d, radians * e, radians * f),
        )
        return self._last

    def _pose_at(self, time: float) -> Pose:
        past = self._past
        while len(past) > 1 and past[1][0] <= time + 1e-9:
            past.popleft()
        since, before = past[0]
        if len(past) == 1 or time <= since:
            return Pose(before.position, before.quaternion)
        until, after = past[1]
        share = (time - since) / (until - since)
        ends = (*before.position, *before.quaternion), (*after.position, *after.quaternion)
        x, y, z, a, b, c, d = [old + share * (new - old) for old, new in zip(*ends, strict=True)]
        return Pose((x, y, z), (a, b, c, d))
