"""The linear control law: one gain an axis, with feed-forward and handover without a jump."""

import math
from collections.abc import Sequence

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.axes import DRIFT, INPUT, TILT, TILT_RATE, WIDTH, Axis, axes_of
from gp_robust_control.flight.estimator import Estimator
from gp_robust_control.flight.model import AxisModel
from gp_robust_control.flight.plant import ORDERS, Plant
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
        self.plant, self.bound = plant, bound
        self.integral = float(K[0, -1])
        self.feedback = K[0, :-1] @ plant.axis.coordinates(plant.model.history)[0]
        Z = self.following = plant.inverse()
        self.needed = Z[INPUT]
        """(ORDERS,): the input that each derivative of the reference takes."""
        self.row = np.r_[self.feedback, self.needed - self.feedback @ Z]

    def K(self, history: int) -> Array:
        """The gain over the state of a system with at least its own `history`."""
        return np.append(self.feedback @ self.plant.axis.coordinates(history)[1], self.integral)[
            None
        ]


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
        self._rows = np.array(
            [[gain.row, np.r_[np.zeros(WIDTH + 2), gain.needed[1:]]] for gain in self.gains]
        )
        self._room = np.zeros((4, WIDTH + 1 + ORDERS))
        self.now = np.zeros_like(self._room)
        """(4, WIDTH + 1 + ORDERS): z and the reference at the last step, heading frame."""
        self.reset()

    def reset(self) -> None:
        """Forget the integrators and averages."""
        self.trims = [0.0] * 4
        """The integrators, in units of the input."""
        self._handover = [0.0] * 4
        self._ticks = 0
        self._averages = np.zeros((2, *self.now.shape))
        self.average = self._averages[1]
        """`now`, averaged over the last two seconds or so."""

    def switch(self, index: int, gain: Gain) -> None:
        """Change a gain without moving either the command now or the one at rest."""
        difference = self.gains[index].row - gain.row
        steady = float(difference[: WIDTH + 1] @ self._equilibrium(index))
        self.trims[index] += steady
        self._handover[index] += float(difference @ self.now[index]) - steady
        self.gains[index] = gain
        self._rows[index, 0], self._rows[index, 1, WIDTH + 2 :] = gain.row, gain.needed[1:]

    def match(self, index: int, value: float) -> None:
        """Take over from another controller, whose last input on this axis was `value`."""
        row, rest = self.gains[index].row, self._equilibrium(index)
        self.trims[index] = float(rest[INPUT] - row[: WIDTH + 1] @ rest)
        self._handover[index] = value - self.trims[index] - float(row @ self.now[index])

    def hurry(self) -> None:
        """End any handover at once."""
        self._handover = [0.0] * 4

    def control(self, estimator: Estimator, target: Array) -> tuple[list[float], list[float]]:
        """The four inputs, and the part of each that the reference alone takes."""
        self._room[:, : WIDTH + 1], self._room[:, WIDTH + 1 :] = estimator.z, target
        now = np.dot(estimator.turn, self._room, out=self.now)
        if not self._ticks:
            self._averages[:] = now
        elif not self._ticks % _AVERAGE_EVERY:
            self._averages[0] += _AVERAGE_SHARE * (now - self._averages[0])
            self._averages[1] += _AVERAGE_SHARE * (self._averages[0] - self._averages[1])
        self._ticks += 1
        inputs, needed = (self._rows @ now[:, :, None]).T[0].tolist()
        handover = self._handover = [FADE * each for each in self._handover]
        return [sum(parts) for parts in zip(inputs, self.trims, handover, strict=True)], needed

    def integrate(self, errors: Sequence[float]) -> None:
        """Add this period's position errors, in the heading frame, before `control`."""
        self.trims = [
            trim + PERIOD * gain.integral * error
            for trim, gain, error in zip(self.trims, self.gains, errors, strict=True)
        ]

    def expected(self, estimator: Estimator) -> Array:
        """(4, 2): the innovations that the models expect next, about the recent equilibrium."""
        z = estimator.turn @ estimator.z
        expected = np.array(
            [g.plant.innovation @ row for g, row in zip(self.gains, z, strict=True)]
        )
        for index in range(2):  # a trim error makes a steady tilt differ from its command
            expected[index, 1] -= (
                self.gains[index].plant.innovation[1] @ self.average[index, : WIDTH + 1]
            )
        return expected

    def hover(self) -> list[float]:
        """The inputs that would hold the vehicle still."""
        return [float(self._equilibrium(index)[INPUT]) for index in range(4)]

    def _equilibrium(self, index: int) -> Array:
        """The z of resting at the origin: the recent average, less what the motion took."""
        gain, average = self.gains[index], self.average[index, : WIDTH + 1]
        axis = gain.plant.axis
        motion = [axis.position @ average, axis.velocity @ average, axis.acceleration @ average]
        return average - gain.following[:, :3] @ motion
