"""Bounded excitation that goes where the model is least sure."""

import math
from collections.abc import Sequence

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

TONES = np.geomspace(2.5, 70.0, 14)
"""rad/s"""
_SHAPE = 1 / np.sqrt(1 + (TONES / 30.0) ** 2)  # spares the motors at the highest tones
_PEAK = 2.5
"""The signal is clipped at this many times its rms."""
_FADE = 0.25
"""Seconds to fade in or out."""


class Excitation:
    """A sum of sinusoids on each axis, detuned so that the axes stay uncorrelated."""

    def __init__(self, config: Config) -> None:
        random = np.random.default_rng(config.learning.seed)
        spacing = TONES[1] / TONES[0]
        self._frequencies = TONES * spacing ** np.array([[-0.25], [0.25], [0.0], [0.4]])
        self._phases = random.uniform(0, 2 * np.pi, (4, len(TONES)))
        self._rms = [config.learning.excitation * axis.tuning.unit for axis in axes_of(config)]
        self._rms[:2] = [min(self._rms[0], config.limits.tilt / 4)] * 2
        self._amplitudes = np.tile(self._unit_rms(np.ones(len(TONES))), (4, 1))
        self._wanted = self._amplitudes.copy()
        self._needs: list[Array | None] = [None] * 4
        self._levels = [0.0] * 4
        self._ticks = 0
        self.remaining = [0.0] * 4
        """Seconds left on each axis."""

    def aim(self, axis: int, need: Array | None) -> None:
        """Give more of an axis's signal to the tones with the most `need`."""
        known, self._needs[axis] = need is self._needs[axis], need
        if not known and need is not None and need.shape == TONES.shape and need.min() > 0:
            self._wanted[axis] = self._unit_rms(np.clip(need / need.mean(), 0.5, 2.0))

    def step(self, room: Sequence[float]) -> list[float] | None:
        """The next signal, or None when quiet. `room`, 0 to 1, is what is safe on each axis."""
        if not (any(self.remaining) or any(self._levels)):
            return None
        self._ticks += 1
        self._amplitudes += 0.05 * (self._wanted - self._amplitudes)
        waves = np.sin(self._phases + self._frequencies * (self._ticks * PERIOD))
        signal = (waves * self._amplitudes).sum(axis=1).tolist()
        for axis, remaining in enumerate(self.remaining):
            self.remaining[axis] = max(remaining - PERIOD, 0.0)
            level, wanted = self._levels[axis], room[axis] if remaining else 0.0
            level = min(max(wanted, level - PERIOD / _FADE), level + PERIOD / _FADE)
            self._levels[axis] = level
            signal[axis] = level * self._rms[axis] * min(max(signal[axis], -_PEAK), _PEAK)
        return signal

    @staticmethod
    def _unit_rms(weights: Array) -> Array:
        return math.sqrt(2) * weights * _SHAPE / np.linalg.norm(weights * _SHAPE)
