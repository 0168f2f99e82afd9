"""The linear control law: one gain an axis, with feed-forward and handover without a jump."""

import math
from collections.abc import Sequence

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.controllers.linear.plant import ORDERS, Plant
from gp_robust_control.flight.estimation.axes import (
    DRIFT,
    FILTERS,
    INPUT,
    TILT,
    TILT_RATE,
    WIDTH,
    Axis,
    axes_of,
)
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

HANDOVER = 0.25
"""Time constant with which a new gain takes over, s."""
FADE = math.exp(-PERIOD / HANDOVER)
_AVERAGE_EVERY = 4
_AVERAGE_SHARE = 1 - math.exp(-_AVERAGE_EVERY * PERIOD / 0.8)


class Gain:
    """u = row · [z; reference] + integral · ∫ error, for one axis.

    K is (1, n) over the state of `plant.system()`. `bound` is None unless it is certified.
    """

    def __init__(self, plant: Plant, K: Array, bound: float | None = None) -> None:
        self.plant, self.K, self.bound = plant, K, bound
        self.filter = plant.model.filter
        self.integral = float(K[0, -1])
        self.feedback = K[0, :-1] @ plant.axis.coordinates(plant.model.history)[0]
        Z = self.following = plant.inverse()
        self.needed = Z[INPUT]
        """(ORDERS,): the input that each derivative of the reference takes."""
        self.row = np.r_[self.feedback, self.needed - self.feedback @ Z]


def fixed_gain(axis: Axis, config: Config, weights: Sequence[float] | None = None) -> Gain:
    """The baseline of `config`, or another PID with `weights` in the same order."""
    position, velocity, integral, tilt, rate, drift = weights or getattr(config.baseline, axis.kind)
    row = position * axis.position + velocity * axis.velocity
    row[[TILT, TILT_RATE, DRIFT]] += tilt, rate, drift * axis.acceleration[DRIFT]
    model = AxisModel.nominal(axis)
    K = -np.append(row @ axis.coordinates(model.history)[1], integral)[None]
    return Gain(Plant(axis, model, config), K)


class LinearLaw:
    """Flies one `Gain` on each axis, in the heading frame."""

    def __init__(self, config: Config) -> None:
        self.baseline = tuple(fixed_gain(axis, config) for axis in axes_of(config))
        self.gains = list(self.baseline)
        self._room = np.zeros((len(FILTERS), 4, WIDTH + 1 + ORDERS))
        self._now = np.zeros_like(self._room)  # z and the reference, in the heading frame
        self._rows = np.zeros((2, 4, *self._room.shape))
        self._flat = self._rows.reshape(8, -1), self._now.reshape(-1)
        for index, gain in enumerate(self.gains):
            self._place(index, gain)
        self.reset()

    def reset(self) -> None:
        """Forget the integrators and averages."""
        self.trims = [0.0] * 4
        """The integrators, in units of the input."""
        self._handover = [0.0] * 4
        self._ticks = 0
        self._averages = np.zeros((2, *self._now.shape))

    def average(self, index: int) -> Array:
        """z of an axis, as its gain sees it, averaged over the last two seconds or so."""
        return self._averages[1, self.gains[index].filter, index, : WIDTH + 1]

    def switch(self, index: int, gain: Gain) -> None:
        """Change a gain without moving either the command now or the one at rest."""
        before = self._outputs(index)
        self._place(index, gain)
        moving, resting = before - self._outputs(index)
        self.trims[index] += float(resting)
        self._handover[index] += float(moving - resting)

    def match(self, index: int, value: float) -> None:
        """Take over from another controller, whose last input on this axis was `value`."""
        moving, resting = self._outputs(index)
        self.trims[index] = float(self._equilibrium(index)[INPUT] - resting)
        self._handover[index] = float(value - self.trims[index] - moving)

    def hurry(self) -> None:
        """End any handover at once."""
        self._handover = [0.0] * 4

    def control(self, estimator: Estimator, target: Array) -> tuple[list[float], list[float]]:
        """The four inputs, and the part of each that the reference alone takes."""
        self._room[..., : WIDTH + 1], self._room[..., WIDTH + 1 :] = estimator.bank, target
        now = np.matmul(estimator.turn, self._room, out=self._now)
        if not self._ticks:
            self._averages[:] = now
        elif not self._ticks % _AVERAGE_EVERY:
            self._averages[0] += _AVERAGE_SHARE * (now - self._averages[0])
            self._averages[1] += _AVERAGE_SHARE * (self._averages[0] - self._averages[1])
        self._ticks += 1
        inputs, needed = np.dot(*self._flat).reshape(2, 4).tolist()
        handover = self._handover = [FADE * each for each in self._handover]
        return [sum(parts) for parts in zip(inputs, self.trims, handover, strict=True)], needed

    def integrate(self, errors: Sequence[float]) -> None:
        """Add this period's position errors, in the heading frame, before `control`."""
        self.trims = [
            trim + PERIOD * gain.integral * error
            for trim, gain, error in zip(self.trims, self.gains, errors, strict=True)
        ]

    def expected(self, estimator: Estimator) -> Array:
        """(4, 2): the positions and tilts that the models expect next, in the heading frame."""
        bank, expected = estimator.turn @ estimator.bank, np.empty((4, 2))
        for index, gain in enumerate(self.gains):
            expected[index] = gain.plant.next_pose @ bank[gain.filter, index]
            # A trim error makes a steady tilt differ from its command.
            expected[index, 1] -= gain.plant.innovation[1] @ self.average(index)
        return expected

    def hover(self) -> list[float]:
        """The inputs that would hold the vehicle still."""
        return [float(self._equilibrium(index)[INPUT]) for index in range(4)]

    def _place(self, index: int, gain: Gain) -> None:
        self.gains[index], self._rows[:, index] = gain, 0.0
        self._rows[0, index, gain.filter, index] = gain.row
        self._rows[1, index, gain.filter, index, WIDTH + 2 :] = gain.needed[1:]

    def _outputs(self, index: int) -> Array:
        """What the gain of an axis gives now, and at rest, without the integrator."""
        gain = self.gains[index]
        moving = gain.row @ self._now[gain.filter, index]
        return np.array([moving, gain.feedback @ self._equilibrium(index)])

    def _equilibrium(self, index: int) -> Array:
        """The z of resting at the origin: the recent average, less what the motion took."""
        gain, average = self.gains[index], self.average(index)
        axis = gain.plant.axis
        motion = [axis.position @ average, axis.velocity @ average, axis.acceleration @ average]
        return average - gain.following[:, :3] @ motion
