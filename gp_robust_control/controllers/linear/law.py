"""The linear control law: one gain an axis, with feed-forward and an integrator."""

from collections.abc import Sequence

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.flight.control.selector import FADE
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
from gp_robust_control.flight.estimation.dynamics import AxisDynamics, Dynamics
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import GRAVITY, ORDERS, PERIOD, Command
from gp_robust_control.settings import Config

MOST_GROUND_TRIM = 1.5
"""m/s² that the height's integrator may gather on the ground, to lift a heavy vehicle. More would
launch one whose propellers were only blocked."""


class Gain:
    """u = feedback · z + feed_forward · target + integral · ∫ error, for one axis.

    K is (1, n) over the state of `plant.system()`. `bound` is None unless it is certified.
    """

    def __init__(self, plant: Plant, K: Array, bound: float | None = None) -> None:
        self.plant, self.K, self.bound = plant, K, bound
        self.filter = plant.model.filter
        self.integral = float(K[0, -1])
        self.feedback = K[0, :-1] @ plant.axis.coordinates(plant.model.history)[0]
        following = plant.inverse()
        self.feed_forward = following[INPUT] - self.feedback @ following
        self.dynamics = AxisDynamics(
            axis=plant.axis,
            filter=self.filter,
            innovation=plant.innovation,
            following=following,
            learned=bound is not None,
        )

    def resting(self, state: Estimate, index: int) -> float:
        """What its feedback gives on axis `index` at rest, against the wind and the trim."""
        return float(self.feedback @ self.dynamics.at_rest(state.average[self.filter, index]))


def fixed_gain(axis: Axis, config: Config, weights: Sequence[float] | None = None) -> Gain:
    """The baseline of `config`, or another PID with `weights` in the same order."""
    position, velocity, integral, tilt, rate, drift = weights or getattr(config.baseline, axis.kind)
    row = position * axis.position + velocity * axis.velocity
    row[[TILT, TILT_RATE, DRIFT]] += tilt, rate, drift * axis.acceleration[DRIFT]
    model = AxisModel.nominal(axis)
    K = -np.append(row @ axis.coordinates(model.history)[1], integral)[None]
    gain = Gain(Plant(axis, model, config), K)
    if axis.kind == "tilt":
        gain.feed_forward[1] -= config.baseline.estimator_rate / GRAVITY
    return gain


class LinearController:
    """Flies one `Gain` on each axis, in the heading frame. At first they are the baseline's."""

    def __init__(self, config: Config) -> None:
        self.baseline = tuple(fixed_gain(axis, config) for axis in axes_of(config))
        self.gains = list(self.baseline)
        self._thrust_input = config.vehicle.thrust_input
        self._feedback = np.zeros((4, len(FILTERS), 4, WIDTH + 1))
        self._feed_forward = np.zeros((4, 4, ORDERS))
        self._trims = [0.0] * 4  # the integrators, in units of the input
        self._handover = [0.0] * 4
        self._last: tuple[Estimate, Array] | None = None
        self._dynamics: Dynamics | None = None
        for index, gain in enumerate(self.gains):
            self.switch(index, gain)

    def command(self, state: Estimate, target: Target) -> Command:
        """See `Controller.command`."""
        return state.command_for(self.inputs(state, target))

    def inputs(self, state: Estimate, target: Target) -> list[float]:
        """The same as `Inputs`."""
        if state.fresh:
            errors = self._integrable(state, target)
            self._trims = [
                trim + PERIOD * gain.integral * error
                for trim, gain, error in zip(self._trims, self.gains, errors, strict=True)
            ]
        wanted = state.turn @ target.derivatives
        self._last = state, wanted
        moving = self._feedback.reshape(4, -1) @ state.filters.reshape(-1)
        moving += self._feed_forward.reshape(4, -1) @ wanted.reshape(-1)
        self._handover = [FADE * each for each in self._handover]
        parts = zip(moving.tolist(), self._trims, self._handover, strict=True)
        return [a + b + c for a, b, c in parts]

    def reset(self, state: Estimate, hover: Command) -> None:
        """Start the integrators so that the command at rest is `hover`."""
        held = state.inputs_of(hover)
        self._trims = [held[i] - gain.resting(state, i) for i, gain in enumerate(self.gains)]
        self._handover, self._last = [0.0] * 4, None

    def hover(self, state: Estimate) -> Command:
        """The command that it would give at rest."""
        resting = [gain.resting(state, index) for index, gain in enumerate(self.gains)]
        return state.command_for([a + b for a, b in zip(self._trims, resting, strict=True)])

    def dynamics(self) -> Dynamics:
        """The models that the gains in use were made for."""
        if self._dynamics is None:
            self._dynamics = Dynamics([gain.dynamics for gain in self.gains])
        return self._dynamics

    def switch(self, index: int, gain: Gain) -> None:
        """Change a gain without moving either the command now or the one at rest."""
        if self._last:
            (state, wanted), old = self._last, self.gains[index]
            before, after = (
                each.feedback @ state.filters[each.filter, index]
                + each.feed_forward @ wanted[index]
                for each in (old, gain)
            )
            at_rest = old.resting(state, index) - gain.resting(state, index)
            self._trims[index] += at_rest
            self._handover[index] += float(before - after) - at_rest
        self.gains[index], self._dynamics = gain, None
        self._feedback[index] = 0.0
        self._feedback[index, gain.filter, index] = gain.feedback
        self._feed_forward[index, index] = gain.feed_forward

    def retrim(self, index: int) -> None:
        """Start an axis's integrator afresh, at the input that has been holding the vehicle."""
        if self._last:
            state, _ = self._last
            held = self.dynamics().hover(state.average)[index]
            trim = held - self.gains[index].resting(state, index)
            self._handover[index] += self._trims[index] - trim
            self._trims[index] = trim

    def keep_lifting(self, most: float) -> None:
        """Keep up to `most` of the vertical input that a switch was about to fade out."""
        kept = min(max(self._handover[2], 0.0), most)
        self._trims[2] += kept
        self._handover[2] -= kept

    def _integrable(self, state: Estimate, target: Target) -> Sequence[float]:
        """No wind-up: not against a limit, not on the ground, not while the firmware takes off."""
        (x, y, z, yaw), directive = target.error, target.directive
        if directive.taking_off and not self._thrust_input:
            z = yaw = 0.0
        if not directive.airborne:
            return 0.0, 0.0, z if self._trims[2] < MOST_GROUND_TRIM else 0.0, 0.0
        pairs = zip((x, y, z, yaw), state.sent.excess, strict=True)
        return [0.0 if error * excess < -1e-9 else error for error, excess in pairs]
