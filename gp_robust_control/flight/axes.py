"""The four axes: their filters, their state layout and what each GP sees.

Each axis has the same state of `WIDTH` entries, filtered from poses and past commands alone:

    POSITION, VELOCITY   a kinematic filter on the measured position (or yaw)
    TILT, TILT_RATE      the same on the tilt, which drives VELOCITY (x and y only)
    DRIFT                the position innovation, low-passed: the unexplained acceleration
    SLOW_VELOCITY, SLOW_DRIVE   the velocity and the tilt (or the input) through that low-pass
    PAST ...             past inputs through the filter's own poles, newest first

With z = [x; u] it obeys x⁺ = F z + L e exactly, where e holds the innovations of position and
tilt. All that is unknown about the vehicle is how e depends on z, and the GPs learn that.
Taking the slow parts off a GP's target and inputs leaves a white residual in a gusty wind.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.signals import GRAVITY, PERIOD
from gp_robust_control.settings import Config

POSITION, VELOCITY, TILT, TILT_RATE, DRIFT, SLOW_VELOCITY, SLOW_DRIVE, PAST = range(8)
MAX_HISTORY = 24
WIDTH = PAST + MAX_HISTORY
INPUT = WIDTH
"""Where u stands in z."""

DRIFT_MEMORY = 3.0
"""How long a disturbance is expected to last, s."""

Kind = Literal["tilt", "thrust", "climb", "yaw"]


@dataclass(frozen=True)
class Tuning:
    """Bandwidths in rad/s, and sizes in the units of the axis."""

    filter_frequency: float
    filter_damping: float
    drift_frequency: float
    unit: float
    """An input that moves the vehicle clearly and gently."""
    input_gain: float
    """Nominal acceleration for a unit of input."""
    decay: float
    """Nominal deceleration for a unit of velocity, 1/s."""
    gain_drift: float
    """Relative change of the input gain that every certificate must tolerate."""


TUNINGS: dict[Kind, Tuning] = {
    "tilt": Tuning(14.0, 0.5, 14.0, 0.1, GRAVITY, 0.4, 0.05),
    "thrust": Tuning(14.0, 0.5, 14.0, 1.0, 1.0, 0.4, 0.12),
    "climb": Tuning(14.0, 0.5, 14.0, 0.3, 3.0, 3.4, 0.12),
    "yaw": Tuning(14.0, 0.7, 2.0, 0.5, 8.0, 8.0, 0.05),
}
TILT_FILTER = (22.0, 0.7)
NOMINAL_ATTITUDE = (14.0, 0.8)
NOMINAL_LAG = 6
"""Samples of delay, motor lag included."""


@dataclass(frozen=True, eq=False)
class Channel:
    """One GP: it predicts e[innovation] − known·z from features·z."""

    innovation: int
    known: Array
    """(WIDTH + 1,)"""
    features: Array
    """(d, WIDTH + 1). Past inputs come last, if there are any."""
    nominal: Array
    """(d,) slopes of a typical vehicle: the prior mean."""
    prior: Array
    """(d,) prior standard deviations of the slopes, wide enough for any quadrotor."""
    lengths: tuple[float, ...]
    """Over what range the first features may act nonlinearly."""
    taps: int


def _alpha_beta(frequency: float, damping: float) -> tuple[float, float]:
    pole = cmath.exp(PERIOD * frequency * complex(-damping, math.sqrt(1 - damping**2)))
    alpha = 1 - abs(pole) ** 2
    return alpha, 2 - alpha - 2 * pole.real


class Axis:
    """The known part of one axis. F is (WIDTH, WIDTH + 1), L is (WIDTH, 2)."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        tuning = self.tuning = TUNINGS[kind]
        dt, z = PERIOD, np.eye(WIDTH + 1)
        F, L = np.zeros((WIDTH, WIDTH + 1)), np.zeros((WIDTH, 2))
        alpha, beta = _alpha_beta(tuning.filter_frequency, tuning.filter_damping)
        self._lag = dt**2 / beta  # the innovation that a unit of unexplained acceleration leaves
        F[POSITION], F[VELOCITY] = z[POSITION] + dt * z[VELOCITY], z[VELOCITY]
        L[[POSITION, VELOCITY], 0] = alpha, beta / dt
        self.position = z[POSITION] + (1 - alpha) * z[DRIFT]
        """This and the next two are rows that read the best estimate off z."""
        self.velocity = z[VELOCITY] + (alpha - beta / 2) / dt * z[DRIFT]
        self.acceleration = z[DRIFT] / self._lag + GRAVITY * z[TILT]

        keep, share = math.exp(-dt / DRIFT_MEMORY), 1 - math.exp(-dt * tuning.drift_frequency)
        self._quick_velocity = z[VELOCITY] - z[SLOW_VELOCITY]
        self._quick_drive = z[TILT if kind == "tilt" else INPUT] - z[SLOW_DRIVE]
        F[DRIFT], L[DRIFT, 0] = (keep - share) * z[DRIFT], share
        F[SLOW_VELOCITY] = keep * z[SLOW_VELOCITY] + share * self._quick_velocity
        F[SLOW_DRIVE] = keep * z[SLOW_DRIVE] + share * self._quick_drive

        remembered = self._quick_drive
        if kind == "tilt":
            alpha, beta = _alpha_beta(*TILT_FILTER)
            self._tilt_lag, self._tilt_lead = dt**2 / beta, alpha / beta * dt
            F[POSITION] += GRAVITY * (dt**2 / 2 * z[TILT] + dt**3 / 6 * z[TILT_RATE])
            F[VELOCITY] += GRAVITY * (dt * z[TILT] + dt**2 / 2 * z[TILT_RATE])
            F[TILT], F[TILT_RATE] = z[TILT] + dt * z[TILT_RATE], z[TILT_RATE]
            # The last entry hands the velocity the tilt that the filter's lag held back.
            L[[TILT, TILT_RATE, VELOCITY], 1] = alpha, beta / dt, GRAVITY * dt * (1 - alpha / 2)
            remembered = z[INPUT]
        F[PAST] = (2 - alpha - beta) * z[PAST] - (1 - alpha) * z[PAST + 1] + beta * remembered
        F[PAST + 1 :] = z[PAST : WIDTH - 1]
        self.F, self.L = F, L
        self.predicted = F[[POSITION, TILT]]
        """(2, WIDTH + 1): the measurements that the kinematics expect next."""

    def states(self, history: int) -> list[int]:
        """The entries that a model with this many past inputs uses."""
        unused = () if self.kind == "tilt" else (TILT, TILT_RATE)
        return [index for index in range(PAST + history) if index not in unused]

    def channels(self, history: int) -> tuple[Channel, ...]:
        """The GPs of a model with this many past inputs. The one that sees them comes last."""
        return _channels(self, history)


@cache
def _channels(axis: Axis, history: int) -> tuple[Channel, ...]:
    z, tuning, lag = np.eye(WIDTH + 1), axis.tuning, axis._lag
    past = np.vstack([axis.F[PAST], z[PAST : PAST + history]])
    taps = len(past)
    delayed = np.eye(taps)[min(NOMINAL_LAG, history)]
    if axis.kind != "tilt":
        nominal = lag * np.r_[-tuning.decay, tuning.input_gain * delayed]
        prior = lag * np.r_[max(2 * tuning.decay, 1.5), np.full(taps, tuning.input_gain)]
        features = np.vstack([axis._quick_velocity, past])
        return (Channel(0, z[DRIFT], features, nominal, prior, (2.0,), taps),)

    features = np.vstack([axis._quick_velocity, axis._quick_drive])
    nominal, prior = lag * np.array([-tuning.decay, 0.0]), lag * np.array([0.6, 1.5])
    translation = Channel(0, z[DRIFT], features, nominal, prior, (), 0)

    frequency, damping = NOMINAL_ATTITUDE
    spring = axis._tilt_lag * frequency**2
    damper = spring * (axis._tilt_lead - 2 * damping / frequency)
    features = np.vstack([z[[TILT, VELOCITY, TILT_RATE]], past])
    nominal = np.r_[-spring, 0.0, damper, spring * delayed]
    prior = np.r_[1.0, 0.02, 0.1, np.full(taps, 0.7)]
    return translation, Channel(1, 0 * z[0], features, nominal, prior, (0.7, 2.5), taps)


_axis = cache(Axis)


def axes_of(config: Config) -> tuple[Axis, ...]:
    """x, y, z and yaw of this vehicle."""
    vertical = _axis("thrust") if config.vehicle.thrust_input else _axis("climb")
    return _axis("tilt"), _axis("tilt"), vertical, _axis("yaw")
