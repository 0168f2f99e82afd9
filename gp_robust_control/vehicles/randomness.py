"""Seeded random numbers for the simulators, in one stream for each effect."""

import math
from collections.abc import Iterator
from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """Switching one effect on leaves the numbers of the others as they were."""

    GUSTS = 0
    POSE_NOISE = 1
    RADIO = 2
    POSE_LOSS = 3
    JET = 4


def normals(seed: int, stream: Stream, width: int) -> Iterator[list[float]]:
    """Rows of standard normal numbers."""
    generator = np.random.default_rng([seed, stream])
    while True:
        yield from generator.standard_normal((256, width)).tolist()


def uniforms(seed: int, stream: Stream) -> Iterator[float]:
    """Numbers from 0 to 1."""
    generator = np.random.default_rng([seed, stream])
    while True:
        yield from generator.random(256).tolist()


class ColouredNoise:
    """First-order Gauss-Markov noise with a unit deviation. A `time` of 0 makes it white."""

    def __init__(self, seed: int, stream: Stream, width: int, time: float) -> None:
        self._time, self._draws = time, normals(seed, stream, width)
        self._values = next(self._draws) if time else []

    def step(self, dt: float) -> list[float]:
        """Its values after another `dt`."""
        if not self._time:
            return next(self._draws)
        keep = math.exp(-dt / self._time)
        fresh = math.sqrt(1 - keep * keep)
        pairs = zip(self._values, next(self._draws), strict=True)
        self._values = [keep * old + fresh * new for old, new in pairs]
        return self._values
