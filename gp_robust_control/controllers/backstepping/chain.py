"""The backstepping law of one axis, applied to the state predicted over the delay.

x and y are the chain position, velocity, tilt, tilt rate; height is position, velocity. With the
known part fixed, the predictor, the law and an observer of what the GP has missed are together
one matrix on this vector, in the heading frame:

    DRIVE, DRIVE_RATE   x and y: the acceleration that the modelled tilt gives
    OFFSET, CLIMB       height, in their place: observed less measured height, and its rate
    MISSED              the acceleration that nothing else explains: gusts and trim
    ERROR               position less the target's
    TARGET ...          the target's velocity and its next derivatives
    VELOCITY
    DRAG ...            the GP's mean and its first two time derivatives
    CHANGE              over the last period: of the velocity (x and y) or the measured height
    INPUT               the input of the last period; after the update, the next one
    PAST ...            past inputs, newest first

The shared filter is aided by the tilt in x and y. In height it has no such aid and lags, so the
observer there runs on the measured height and the model.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from gp_robust_control.arrays import Array
from gp_robust_control.backstepping import chain_errors
from gp_robust_control.controllers.backstepping.response import LAGS, UNKNOWN, InputResponse
from gp_robust_control.flight.estimation.axes import TUNINGS, Kind
from gp_robust_control.flight.signals import GRAVITY, ORDERS, PERIOD

DRIVE, DRIVE_RATE, MISSED, ERROR, TARGET = range(5)
OFFSET, CLIMB = DRIVE, DRIVE_RATE
VELOCITY = TARGET + ORDERS - 1
DRAG = VELOCITY + 1
CHANGE = DRAG + 3
INPUT = CHANGE + 1
PAST = INPUT + 1
SIZE = PAST + LAGS

_UNIT = np.eye(SIZE)
_KINEMATICS = np.zeros((CHANGE + 1, CHANGE + 1))  # the last column is the delayed input
_KINEMATICS[ERROR, [VELOCITY, TARGET]] = 1.0, -1.0
_KINEMATICS[VELOCITY, [MISSED, DRAG]] = 1.0
_INTEGRATING = np.r_[TARGET : VELOCITY - 1, DRAG, DRAG + 1]
_KINEMATICS[_INTEGRATING, _INTEGRATING + 1] = 1.0


class _Poles(NamedTuple):
    """Frequencies in rad/s. Each pair of backstepping stages makes one pair of poles."""

    observer: float
    outer: float
    outer_damping: float
    inner: float = 1.0
    inner_damping: float = 1.0


# Stable on every corner of the fleet without any data, and the doubt at which they are flown.
_GENTLE: dict[Kind, tuple[_Poles, float]] = {
    "tilt": (
        _Poles(observer=0.48, outer=1.07, outer_damping=0.9, inner=16.0, inner_damping=0.3),
        UNKNOWN,
    ),
    "thrust": (_Poles(observer=17.0, outer=1.3, outer_damping=0.6), 0.22),
    "climb": (_Poles(observer=27.0, outer=1.45, outer_damping=0.6), 0.5),
}


class Chain(NamedTuple):
    """`update` (SIZE, SIZE) moves the vector on and `errors` (n, SIZE) reads e off it, in m.

    `gain` is min kᵢ, and an error in h enters (8) divided by `coupling`; both are in 1/s.
    """

    update: Array
    errors: Array
    gain: float
    coupling: float


def known_part(kind: Kind, response: InputResponse) -> tuple[float, float]:
    """The gain and decay in v′ = gain · drive − decay · v + h."""
    if kind == "tilt":
        return GRAVITY, TUNINGS[kind].decay
    return response.gain, response.damping


def design(kind: Kind, response: InputResponse) -> Chain:
    """The law (6, 7) for an axis that answers as `response`."""
    A, poles = _KINEMATICS.copy(), _poles(kind, response)
    A[VELOCITY, VELOCITY] = -known_part(kind, response)[1]
    gains = [poles.outer * poles.outer_damping] * 2
    couplings = [poles.outer * math.sqrt(1 - poles.outer_damping**2)]
    if kind == "tilt":
        A[VELOCITY, DRIVE] = A[DRIVE, DRIVE_RATE] = 1.0
        pulls = np.array([-1.0, -response.damping, GRAVITY * response.gain]) / response.inertia
        A[DRIVE_RATE, [DRIVE, DRIVE_RATE, -1]] = pulls
        gains += [poles.inner * poles.inner_damping] * 2
        couplings += [0.3 * poles.outer, poles.inner * math.sqrt(1 - poles.inner_damping**2)]
    else:
        A[VELOCITY, -1] = response.gain
    derivatives = [_UNIT[ERROR, : len(A)]]
    for _ in gains:
        derivatives.append(derivatives[-1] @ A)
    rows = chain_errors(gains, couplings) @ derivatives
    half = expm(A * (PERIOD / 2))
    step = half @ half
    update = _observer(kind, step, response.lag, poles.observer)

    # The law is to hold in the middle of the period during which the new input acts.
    law, predicted = rows[-1] @ half, np.zeros(SIZE)
    authority = law[-1]
    for age in range(response.lag):
        law[-1] = 0.0
        law = law @ step
        predicted[PAST + age] = law[-1]
    predicted[:CHANGE] = law[:-1]
    update[INPUT] = -(predicted @ update) / authority
    return Chain(update, rows[:-1, :-1] @ _UNIT[:CHANGE], min(gains), couplings[0])


def _poles(kind: Kind, response: InputResponse) -> _Poles:
    """From gentle to quick as the doubt falls.

    The quick poles reject gusts best among those that keep the sensitivity's peak near 2.4 over
    the fleet, with the gain off by 15 % and the delay by a period.
    """
    delay = PERIOD * response.lag
    if kind == "tilt":
        outer = 0.67 / (delay + 0.27 * response.damping + 0.06)
        inner = 2.9 * math.sqrt(outer / math.sqrt(response.inertia))
        quick = _Poles(
            observer=0.55 * outer, outer=outer, outer_damping=0.6, inner=inner, inner_damping=0.55
        )
    else:
        outer = 0.5 / (delay + 0.09)
        quick = _Poles(observer=6.5 * outer, outer=outer, outer_damping=0.6)
    gentle, doubt = _GENTLE[kind]
    share = min(response.doubt / doubt, 1.0)
    return _Poles(*(1 / (share / a + (1 - share) / b) for a, b in zip(gentle, quick, strict=True)))


def _observer(kind: Kind, step: Array, lag: int, frequency: float) -> Array:
    """The update but for its INPUT row. `step` moves the model on by one period."""
    update = np.zeros((SIZE, SIZE))
    update[PAST:, INPUT:-1] = _UNIT[:LAGS, :LAGS]
    update[ERROR:CHANGE] = _UNIT[ERROR:CHANGE]
    last = _UNIT[[*range(CHANGE), INPUT + lag]]
    if kind == "tilt":
        update[:ERROR] = step[:ERROR] @ last
        update[MISSED] += frequency * (_UNIT[CHANGE] + _UNIT[VELOCITY] - step[VELOCITY] @ last)
        return update
    last[ERROR], last[TARGET:VELOCITY], last[VELOCITY] = _UNIT[OFFSET], 0.0, _UNIT[CLIMB]
    innovation = _UNIT[CHANGE] - step[ERROR] @ last
    r = math.exp(-frequency * PERIOD)  # an alpha-beta-gamma filter with a triple pole here
    update[OFFSET] = -(r**3) * innovation
    update[CLIMB] = step[VELOCITY] @ last + 1.5 * (1 - r) ** 2 * (1 + r) / PERIOD * innovation
    update[MISSED] = _UNIT[MISSED] + (1 - r) ** 3 / PERIOD**2 * innovation
    update[ERROR] += update[OFFSET]
    update[VELOCITY] = update[CLIMB]
    return update
