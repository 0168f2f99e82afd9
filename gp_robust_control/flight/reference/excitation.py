"""Bounded excitation that goes where the model is least sure."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import TILT_RATE, axes_of
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.geometry import clamped
from gp_robust_control.flight.room import Room
from gp_robust_control.flight.signals import NO_INPUTS, PERIOD, Inputs
from gp_robust_control.settings import Config

TONES = np.geomspace(2.5, 70.0, 14)
"""rad/s"""
LONGEST_EXPLORING = 3600.0
"""s: longer than any battery lasts."""
_SHAPE = 1 / np.sqrt(1 + (TONES / 30.0) ** 2)  # spares the motors at the highest tones
_PEAK = 2.5
"""The signal is clipped at this many times its rms."""
_FADE = 0.25
"""Seconds to fade in or out."""
_REAIM = 0.05
"""The share of a new aim that is taken up each period, so that the signal never jumps."""
_USUAL_TILT_RATE, _USUAL_INNOVATION = 1.0, 0.06
"""The rms tilt rate (rad/s) and tilt innovation (rad) that exploring may cause."""
_VIGOUR_TIME = 0.5
"""s over which those two are averaged."""
_LEAST_CALM = 0.45
"""The level that even a resonant vehicle gets. With less it would never be certified."""


class _Ramp(NamedTuple):
    """The values of a quantity at which the excitation is off, and fully on."""

    off: float
    full: float

    def level(self, value: float) -> float:
        return clamped((value - self.off) / (self.full - self.off), 0.0, 1.0)


_CLEARANCE = _Ramp(off=0.15, full=0.5)
"""m. Exploring moves the vehicle by a decimetre or two."""
_TILT = _Ramp(off=1.0, full=0.6)
"""As a share of the limit, which would clip the signal."""
_ERROR = _Ramp(off=0.45, full=0.25)
"""m. A controller that is this far off has enough to do."""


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
        self._room, self._tilt_limit = Room(config), config.limits.tilt
        self._vigour = 0.0
        self._levels = [0.0] * 4
        self._ticks = 0
        self.remaining = [0.0] * 4
        """Seconds left on each axis."""

    def aim(self, axis: int, need: Array) -> None:
        """Give more of an axis's signal to the tones with the most `need`."""
        if need.min() > 0 and np.isfinite(need.sum()):
            self._wanted[axis] = self._unit_rms(np.clip(need / need.mean(), 0.5, 2.0))

    def step(self, estimate: Estimate, error: Sequence[float]) -> Inputs:
        """The next signal. `error` is the vehicle's distance from its target along each axis."""
        if not (any(self.remaining) or any(self._levels)):
            return NO_INPUTS
        safe = self._safe_levels(estimate, error) if any(self.remaining) else NO_INPUTS
        self._ticks += 1
        self._amplitudes += _REAIM * (self._wanted - self._amplitudes)
        waves = np.sin(self._phases + self._frequencies * (self._ticks * PERIOD))
        signal = waves.dot(self._amplitudes.T).diagonal().tolist()
        for axis, remaining in enumerate(self.remaining):
            self.remaining[axis] = max(remaining - PERIOD, 0.0)
            level, wanted = self._levels[axis], safe[axis] if remaining else 0.0
            level = clamped(wanted, level - PERIOD / _FADE, level + PERIOD / _FADE)
            self._levels[axis] = level
            signal[axis] = level * self._rms[axis] * clamped(signal[axis], -_PEAK, _PEAK)
        return tuple(signal)

    def _safe_levels(self, estimate: Estimate, error: Sequence[float]) -> Sequence[float]:
        """0 to 1 for each axis: less near a wall, the floor or the tilt limit, or off course."""
        position = estimate.motion[:, 0].tolist()
        clearance = min(self._room.clearance(position), position[2] - self._room.floor)
        tilt = math.hypot(*estimate.measured[:2, 1].tolist()) / self._tilt_limit
        level = min(
            _CLEARANCE.level(clearance), _TILT.level(tilt), _ERROR.level(math.hypot(*error[:3]))
        )
        # A resonant vehicle gets less, or its motors saturate and spoil the data.
        rate = math.hypot(*estimate.z[:2, TILT_RATE].tolist()) / _USUAL_TILT_RATE
        spin = math.hypot(*estimate.innovation[:2, 1].tolist()) / _USUAL_INNOVATION
        self._vigour += PERIOD / _VIGOUR_TIME * (rate * rate + spin * spin - self._vigour)
        calm = max(1 / max(self._vigour, 1.0), _LEAST_CALM)
        return [min(level, calm)] * 2 + [level] * 2

    @staticmethod
    def _unit_rms(weights: Array) -> Array:
        return math.sqrt(2) * weights * _SHAPE / np.linalg.norm(weights * _SHAPE)
