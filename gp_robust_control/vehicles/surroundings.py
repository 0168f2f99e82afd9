"""What surrounds a simulated vehicle: air, the floor and a table, a slung load, and a hand."""

import math
from collections.abc import Sequence

from gp_robust_control.flight.signals import GRAVITY, State, Triple
from gp_robust_control.settings.simulator import SimulatorSettings
from gp_robust_control.vehicles.randomness import ColouredNoise, Stream

JET_TIME = 0.3
"""s. A jet's eddies are small, so they pass quickly."""
CUSHION = 2.0
"""The ground effect falls to 1/e over this many arm lengths of height."""
STRING_DAMPING = 0.4
"""1/s, from the load's own drag."""
GRIP_STIFFNESS, GRIP_DAMPING = 400.0, 35.0
"""Of a hand's hold, over the vehicle's mass or inertia: 1/s² and 1/s."""
HAND_MOVE = 0.8
"""s that a hand takes to carry or to turn the vehicle."""


class Gusts:
    """A first-order Gauss-Markov velocity on each axis, with zero mean."""

    def __init__(self, true: SimulatorSettings) -> None:
        self.deviation = true.gust
        self._noise = ColouredNoise(true.seed, Stream.GUSTS, 3, true.gust_time)

    def step(self, dt: float) -> Triple:
        """The gust after another `dt`, m/s."""
        x, y, z = self._noise.step(dt)
        return self.deviation * x, self.deviation * y, self.deviation * z


class Surroundings:
    """Everything outside the vehicle but its mean wind and its linear drag."""

    def __init__(self, true: SimulatorSettings, arm: float) -> None:
        self._true, self._cushion = true, CUSHION * arm
        self.gusts = Gusts(true)
        self._eddies = ColouredNoise(true.seed, Stream.JET, 3, JET_TIME)
        self._swing = self._swing_rate = self._velocity = 0j  # horizontal, as complex numbers
        self._gripped: tuple[float, ...] | None = None
        x, y, _ = true.start
        self.start = (x, y, self.ground((x, y, math.inf)))
        """Where the vehicle first rests."""

    def ground(self, position: Sequence[float]) -> float:
        """The vehicle's z if it came straight down: on the table, or else on the floor."""
        true, (x, y, z) = self._true, position
        top = true.start[2] + true.table_height
        over = (
            true.table_low[0] < x < true.table_high[0]
            and true.table_low[1] < y < true.table_high[1]
        )
        return top if over and z > top - 0.01 else true.start[2]

    def lift(self, position: Triple) -> float:
        """What the ground effect multiplies the thrust by."""
        height = max(position[2] - self.ground(position), 0.0)
        return 1 + self._true.ground_effect * math.exp(-height / self._cushion)

    def air(self, dt: float, position: Triple) -> Triple:
        """The velocity of the gusts and the jet at `position` after another `dt`, m/s."""
        true, (x, y, z) = self._true, self.gusts.step(dt)
        if not (speed := math.hypot(*true.jet)):
            return x, y, z
        offset = [p - q for p, q in zip(position, true.jet_point, strict=True)]
        along = sum(p * q for p, q in zip(offset, true.jet, strict=True)) / speed
        share = math.exp(-(sum(p * p for p in offset) - along * along) / true.jet_width**2)
        a, b, c = (
            share * (mean + true.jet_turbulence * speed * eddy)
            for mean, eddy in zip(true.jet, self._eddies.step(dt), strict=True)
        )
        return x + a, y + b, z + c

    def push(self, t: float, dt: float, truth: State, airspeed: Triple) -> Triple:
        """The acceleration by quadratic drag, the load and the hand from `t` for `dt`, m/s²."""
        true = self._true
        drag = -true.quadratic_drag * math.hypot(*airspeed)
        x, y, z = drag * airspeed[0], drag * airspeed[1], drag * airspeed[2]
        if true.load_mass:
            pull = self._string(dt, complex(*truth.velocity[:2]))
            x, y = x + pull.real, y + pull.imag
        if self._touching(t):
            a, b, c = self._hand(t, truth)
            x, y, z = x + a, y + b, z + c
        return x, y, z

    def twist(self, t: float, truth: State, yaw_rate: float) -> float:
        """The hand's angular acceleration about z, rad/s². Ask after `push`."""
        if not (self._gripped and self._true.hand_turn and self._touching(t)):
            return 0.0
        wanted = self._gripped[3] + self._true.hand_turn * self._progress(t)
        error = math.remainder(wanted - _heading(truth), math.tau)
        return GRIP_STIFFNESS * error - GRIP_DAMPING * yaw_rate

    def _string(self, dt: float, velocity: complex) -> complex:
        """A pendulum with small swings, whose pivot moves at `velocity`."""
        spring = GRAVITY / self._true.load_length
        self._swing_rate -= velocity - self._velocity
        self._swing_rate -= dt * (spring * self._swing + STRING_DAMPING * self._swing_rate)
        self._swing, self._velocity = self._swing + dt * self._swing_rate, velocity
        return self._true.load_mass * spring * self._swing

    def _touching(self, t: float) -> bool:
        return 0 <= t - self._true.hand_at < self._true.hand_time

    def _progress(self, t: float) -> float:
        return math.sin(math.pi / 2 * min((t - self._true.hand_at) / HAND_MOVE, 1.0)) ** 2

    def _hand(self, t: float, truth: State) -> list[float]:
        true = self._true
        self._gripped = self._gripped or (*truth.position, _heading(truth))
        if not any(true.hand_carry):
            return [each / true.hand_time for each in true.hand_push]
        progress = self._progress(t)
        return [
            GRIP_STIFFNESS * (start + progress * way - place) - GRIP_DAMPING * speed
            for start, way, place, speed in zip(
                self._gripped[:3], true.hand_carry, truth.position, truth.velocity, strict=True
            )
        ]


def _heading(truth: State) -> float:
    return 2 * math.atan2(*truth.quaternion[2:])
