"""What surrounds a simulated vehicle: gusty air and noisy motion capture."""

import math
from collections.abc import Iterator

import numpy as np

from gp_robust_control.flight.signals import Pose, Quaternion, Triple
from gp_robust_control.settings.simulator import SimulatorSettings


def _normals(seed: int, stream: int, width: int) -> Iterator[list[float]]:
    generator = np.random.default_rng([seed, stream])
    while True:
        yield from generator.standard_normal((256, width)).tolist()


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


class Gusts:
    """A first-order Gauss-Markov velocity on each axis, with zero mean."""

    def __init__(self, settings: SimulatorSettings) -> None:
        self.deviation = settings.gust
        self._time = settings.gust_time
        self._draws = _normals(settings.seed, 0, 3)
        self._unit = next(self._draws)

    def step(self, dt: float) -> Triple:
        """The gust after another `dt`, m/s."""
        keep = math.exp(-dt / self._time)
        fresh = math.sqrt(1 - keep * keep)
        (x, y, z), (a, b, c) = self._unit, next(self._draws)
        x, y, z = self._unit = [keep * x + fresh * a, keep * y + fresh * b, keep * z + fresh * c]
        return self.deviation * x, self.deviation * y, self.deviation * z


class PoseNoise:
    """White Gaussian noise on position and orientation."""

    def __init__(self, settings: SimulatorSettings) -> None:
        self._metres, self._radians = settings.position_noise, settings.angle_noise
        self._draws = _normals(settings.seed, 1, 6)

    def measure(self, position: Triple, attitude: Quaternion) -> Pose:
        """One noisy reading of a true pose."""
        a, b, c, d, e, f = next(self._draws)
        (x, y, z), metres, radians = position, self._metres, self._radians
        return Pose(
            (x + metres * a, y + metres * b, z + metres * c),
            turned(attitude, radians * d, radians * e, radians * f),
        )
