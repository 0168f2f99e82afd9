"""The four axes: their filters, their state layout and what each GP sees.

Each axis is filtered from its measured position y (or yaw), its measured tilt θₘ and its input u.
With the period T, the filter predicts the position p, the velocity v, the tilt θ and its rate ω by
the kinematics p′ = v, v′ = g θ, θ′ = ω:

    p̄ = p + T v + g (T²/2 θ + T³/6 ω)        θ̄ = θ + T ω
    v̄ = v + g (T θ + T²/2 ω)

The next pose gives the innovations e₁ = y⁺ − p̄ and e₂ = θₘ⁺ − θ̄. Two alpha-beta filters, whose
gains place their poles at the tuned frequency and damping, take them in:

    POSITION   p⁺ = p̄ + α₁ e₁                                 TILT        θ⁺ = θ̄ + α₂ e₂
    VELOCITY   v⁺ = v̄ + β₁/T e₁ + g T (1 − α₂/2) e₂           TILT_RATE   ω⁺ = ω + β₂/T e₂

Height and yaw have no tilt, so θ, ω and e₂ are zero there. The other states are low-passed signals
that let a linear model describe gusts and the on-board loop:

    DRIFT           d⁺ = a d + s e₁        the acceleration that tilt does not explain is β₁ d / T²
    SLOW_VELOCITY   vₛ⁺ = a vₛ + s v       the same low-pass, of the velocity
    SLOW_TILT       θₛ⁺ = a θₛ + s θ       and of the tilt
    TILT_DRIFT      c⁺ = b c + (1 − b) e₂  the attitude loop's third state
    SLOW_INPUT      uₛ⁺ = r uₛ + (1 − r) u  real attitude loops settle with a slow tail
    PAST ...        D(q) w⁺ = D(1) u       past inputs, newest first

Here s = 1 − exp(−T · drift_frequency), a = exp(−T / MEMORIES[0]) − s, b = TILT_DRIFT_POLE and
r = SLOW_INPUT_POLE. D is the polynomial, in the one-period delay q, of the three poles through
which the driven innovation passes: those of the tilt filter and b, or those of the position filter
and a.

With the state x of `WIDTH` entries and z = [x; u], all of this is exactly

    x⁺ = F z + L e.

So all that is unknown about the vehicle is how e depends on z, and the GPs learn that. Taking the
slow parts off a GP's target and inputs leaves a white residual in a gusty wind.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.signals import GRAVITY, PERIOD, TYPICAL_DRAG
from gp_robust_control.settings import Config

POSITION, VELOCITY, TILT, TILT_RATE, TILT_DRIFT, DRIFT = range(6)
SLOW_VELOCITY, SLOW_TILT, SLOW_INPUT, PAST = range(6, 10)
MAX_HISTORY = 24
WIDTH = PAST + MAX_HISTORY
INPUT = WIDTH
"""Where u stands in z."""
OF_INPUTS = slice(SLOW_INPUT, INPUT + 1)
"""The entries of z that are made of the inputs alone."""

FILTERS = (0.5, 0.63, 0.8, 1.0)
"""The position filter runs at each of these shares of its bandwidth. Calm air and noisy poses
favour a slow one; the learner picks the likeliest for each axis."""
MAIN = FILTERS.index(1.0)
"""The filter of the fallback, the supervisor and the published state."""
MEMORIES = (3.0, 1.0, 0.4, 0.15)
"""How long a disturbance may be expected to last, s. The learner picks the likeliest."""

Kind = Literal["tilt", "thrust", "climb", "yaw"]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The constants of one kind of axis. Sizes are in the units of its input."""

    unit: float
    """An input that moves the vehicle clearly and gently."""
    input_gain: float
    """A typical vehicle's acceleration for a unit of input."""
    decay: float
    """Its deceleration for a unit of velocity, 1/s."""
    gain_drift: float
    """Relative change of the input gain that every certificate must tolerate."""
    filter_frequency: float = 14.0
    """Of the position filter, rad/s: several times the bandwidth of any loop closed on it."""
    filter_damping: float = 0.5
    drift_frequency: float = 14.0
    """Of the low-pass that gives DRIFT, rad/s."""
    memories: tuple[float, ...] = MEMORIES
    """Those of `MEMORIES` that the learner may pick."""


TUNINGS: dict[Kind, Tuning] = {
    "tilt": Tuning(unit=0.1, input_gain=GRAVITY, decay=TYPICAL_DRAG, gain_drift=0.05),
    "thrust": Tuning(unit=1.0, input_gain=1.0, decay=TYPICAL_DRAG, gain_drift=0.12),
    "climb": Tuning(unit=0.3, input_gain=3.0, decay=3.4, gain_drift=0.12),
    # Yaw has little torque. Cancelling a lasting disturbance through a saturated motor makes it
    # swing, so its drift is followed slowly and only short memories are allowed.
    "yaw": Tuning(
        unit=0.45,
        input_gain=8.0,
        decay=8.0,
        gain_drift=0.06,
        filter_damping=0.7,
        drift_frequency=2.0,
        memories=MEMORIES[2:],
    ),
}


class SecondOrder(NamedTuple):
    """A pair of poles."""

    frequency: float
    """rad/s"""
    damping: float


TILT_FILTER = SecondOrder(frequency=22.0, damping=0.7)
TILT_DRIFT_POLE = 0.3
SLOW_INPUT_POLE = math.exp(-5.0 * PERIOD)
NOMINAL_ATTITUDE = SecondOrder(frequency=14.0, damping=0.8)
"""A typical vehicle's on-board attitude loop."""
NOMINAL_LAG = 6
"""A typical vehicle's delay, in periods."""


@dataclass(frozen=True, eq=False)
class Regressors:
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

    def __init__(self, kind: Kind, speed: float) -> None:
        self.kind = kind
        self._coordinates: dict[int, tuple[Array, Array]] = {}
        self._channels: dict[tuple[int, float], tuple[Regressors, ...]] = {}
        tuning = self.tuning = TUNINGS[kind]
        dt, z = PERIOD, np.eye(WIDTH + 1)
        F, L = np.zeros((WIDTH, WIDTH + 1)), np.zeros((WIDTH, 2))
        alpha, beta = _alpha_beta(speed * tuning.filter_frequency, tuning.filter_damping)
        self._lag = dt**2 / beta  # the innovation that a unit of unexplained acceleration leaves
        F[POSITION], F[VELOCITY] = z[POSITION] + dt * z[VELOCITY], z[VELOCITY]
        L[[POSITION, VELOCITY], 0] = alpha, beta / dt
        self.position = z[POSITION] + (1 - alpha) * z[DRIFT]
        """position · z is the best estimate of the position."""
        self.velocity = z[VELOCITY] + (alpha - beta / 2) / dt * z[DRIFT]
        """velocity · z is that of the velocity."""
        self.acceleration = z[DRIFT] / self._lag + GRAVITY * z[TILT]
        """acceleration · z is that of the acceleration."""

        share = self._share = 1 - math.exp(-dt * speed * tuning.drift_frequency)
        pole = self._slow_pole = math.exp(-dt / MEMORIES[0]) - share
        F[DRIFT], L[DRIFT, 0] = pole * z[DRIFT], share
        F[SLOW_VELOCITY] = pole * z[SLOW_VELOCITY] + share * z[VELOCITY]
        if kind == "tilt":
            alpha, beta = _alpha_beta(*TILT_FILTER)
            self._tilt_lag, self._tilt_lead = dt**2 / beta, alpha / beta * dt
            F[POSITION] += GRAVITY * (dt**2 / 2 * z[TILT] + dt**3 / 6 * z[TILT_RATE])
            F[VELOCITY] += GRAVITY * (dt * z[TILT] + dt**2 / 2 * z[TILT_RATE])
            F[TILT], F[TILT_RATE] = z[TILT] + dt * z[TILT_RATE], z[TILT_RATE]
            # The last entry hands the velocity the tilt that the filter's lag held back.
            L[[TILT, TILT_RATE, VELOCITY], 1] = alpha, beta / dt, GRAVITY * dt * (1 - alpha / 2)
            F[SLOW_TILT] = pole * z[SLOW_TILT] + share * z[TILT]
            F[SLOW_INPUT] = z[INPUT] + SLOW_INPUT_POLE * (z[SLOW_INPUT] - z[INPUT])
            pole = TILT_DRIFT_POLE
            F[TILT_DRIFT], L[TILT_DRIFT, 1] = pole * z[TILT_DRIFT], 1 - pole
        poles = self._past_poles = np.convolve([1, alpha + beta - 2, 1 - alpha], [1, -pole])
        F[PAST] = poles.sum() * z[INPUT] - poles[1:] @ z[PAST : PAST + 3]
        F[PAST + 1 :] = z[PAST : WIDTH - 1]
        self.F, self.L = F, L
        self.predicted = F[[POSITION, TILT]]
        """(2, WIDTH + 1): the measurements that the kinematics expect next."""

    def with_filter(self, index: int) -> "Axis":
        """The same axis with another of `FILTERS`. Yaw keeps one, so all share a heading."""
        return _axis(self.kind, 1.0 if self.kind == "yaw" else FILTERS[index])

    def states(self, history: int) -> list[int]:
        """The entries that a model with this many past inputs uses."""
        unused = () if self.kind == "tilt" else (TILT, TILT_RATE, TILT_DRIFT, SLOW_TILT, SLOW_INPUT)
        return [index for index in range(PAST + history) if index not in unused]

    def coordinates(self, history: int) -> tuple[Array, Array]:
        """The state of the LMI as rows over z, (n, WIDTH + 1), and their inverse, (WIDTH + 1, n).

        Neighbouring PAST entries are nearly equal, which no solver likes. So all but the oldest
        three are turned back into the inputs that made them, and those three into differences.
        """
        if history not in self._coordinates:
            states, change = self.states(history), np.eye(WIDTH + 1)
            for age in range(history):
                order = history - 1 - age
                weights = (
                    self._past_poles / self._past_poles.sum()
                    if order > 2
                    else np.poly([1.0] * order)
                )
                change[PAST + age, PAST + age : PAST + age + min(order, 3) + 1] = weights
            self._coordinates[history] = (
                change[states],
                np.asarray(np.linalg.inv(change), float)[:, states],
            )
        return self._coordinates[history]

    def channels(self, history: int, memory: float = MEMORIES[0]) -> tuple[Regressors, ...]:
        """The GPs of a model with this many past inputs. The one that sees them comes last."""
        if (history, memory) not in self._channels:
            self._channels[history, memory] = self._build(history, memory)
        return self._channels[history, memory]

    def _build(self, history: int, memory: float) -> tuple[Regressors, ...]:
        z, tuning, lag = np.eye(WIDTH + 1), self.tuning, self._lag
        past = np.vstack([self.F[PAST], z[PAST : PAST + history]])
        # Taking this much of its slow part off a signal cancels a disturbance of that memory.
        lasting = (math.exp(-PERIOD / memory) - self._slow_pole) / self._share
        known, velocity = lasting * z[DRIFT], z[VELOCITY] - lasting * z[SLOW_VELOCITY]
        if self.kind != "tilt":
            past = (past[:-1] - math.exp(-PERIOD / memory) * past[1:]) / (1 - self._slow_pole)
            delayed = np.eye(history)[min(NOMINAL_LAG + 1, history - 1)]
            nominal = lag * np.r_[-tuning.decay, tuning.input_gain * delayed]
            prior = lag * np.r_[max(2 * tuning.decay, 1.5), np.full(history, tuning.input_gain)]
            return (
                Regressors(0, known, np.vstack([velocity, past]), nominal, prior, (2.0,), history),
            )

        features = np.vstack([velocity, z[TILT] - lasting * z[SLOW_TILT]])
        nominal, prior = lag * np.array([-tuning.decay, 0.0]), lag * np.array([0.6, 1.5])
        translation = Regressors(0, known, features, nominal, prior, (), 0)

        frequency, damping = NOMINAL_ATTITUDE
        spring = self._tilt_lag * frequency**2
        damper = spring * (self._tilt_lead - 2 * damping / frequency)
        features = np.vstack(
            [z[[TILT, VELOCITY, TILT_RATE, TILT_DRIFT]], z[SLOW_INPUT] - z[PAST], past]
        )
        delayed = np.eye(history + 1)[min(NOMINAL_LAG, history)]
        nominal = np.r_[-spring, 0.0, damper, 0.0, 0.0, spring * delayed]
        prior = np.r_[1.0, 0.02, 0.1, 1.5, 0.02, np.full(history + 1, 0.7)]
        return translation, Regressors(
            1, 0 * z[0], features, nominal, prior, (0.7, 2.5), history + 1
        )


_axis = cache(Axis)


def felt(z: Array, index: int, crosstalk: float) -> Array:
    """One axis's z, from those of all four (..., 4, WIDTH + 1), with the inputs that it feels.

    Turned markers and the on-board loop make x answer a share of y's input, and y of x's. With
    that `crosstalk` added to its own input, each axis is again a system by itself.
    """
    own = z[..., index, :].copy()
    if crosstalk:
        own[..., OF_INPUTS] += crosstalk * z[..., 1 - index, OF_INPUTS]
    return own


def axes_of(config: Config) -> tuple[Axis, ...]:
    """x, y, z and yaw of this vehicle."""
    vertical = _axis("thrust" if config.vehicle.thrust_input else "climb", 1.0)
    return _axis("tilt", 1.0), _axis("tilt", 1.0), vertical, _axis("yaw", 1.0)
