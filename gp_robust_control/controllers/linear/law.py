"""The linear control law: one gain an axis, with feed-forward and an integrator."""

import math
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
    OF_INPUTS,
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
BLOWN, BLOWN_TIME, CATCH_UP = 0.35, 1.5, 1.5
"""This far off (m) for this long (s), which no swing is, the baseline's slow integrator moves
toward the tilt that has proved to be needed, at this rate (1/s). A strong fan would otherwise blow
the vehicle to a wall first."""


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
            crosstalk=plant.model.crosstalk,
        )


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
        self._trims = np.zeros(4)  # the integrators, in units of the inputs that are sent
        self._handover = np.zeros(4)
        self._far_for = 0.0
        self._last: tuple[Estimate, Array] | None = None
        self._assemble()

    def command(self, state: Estimate, target: Target) -> Command:
        """See `Controller.command`."""
        return state.command_for(self.inputs(state, target))

    def inputs(self, state: Estimate, target: Target) -> list[float]:
        """The same as `Inputs`."""
        if state.fresh:
            self._trims += self._integration.dot(self._integrable(state, target))
            far = math.hypot(*target.error[:2]) > BLOWN and target.directive.airborne
            self._far_for = self._far_for + PERIOD if far else 0.0
            if self._far_for > BLOWN_TIME:
                self._catch_up(state)
        self._last = state, state.turn.dot(target.derivatives)
        self._handover *= FADE
        inputs: list[float] = (self._moving(*self._last) + self._trims + self._handover).tolist()
        return inputs

    def reset(self, state: Estimate, hover: Command) -> None:
        """Start the integrators so that the command at rest is `hover`."""
        self._trims = state.inputs_of(hover) - self._resting(state)
        self._handover, self._last = np.zeros(4), None

    def hover(self, state: Estimate) -> Command:
        """The command that it would give at rest."""
        return state.command_for((self._trims + self._resting(state)).tolist())

    def dynamics(self) -> Dynamics:
        """The models that the gains in use were made for."""
        return self._dynamics

    def switch(self, index: int, gain: Gain) -> None:
        """Change a gain without moving either the command now or the one at rest."""
        last = self._last
        before = (self._moving(*last), self._resting(last[0])) if last else None
        self.gains[index] = gain
        self._assemble()
        if last and before:
            at_rest = before[1] - self._resting(last[0])
            self._trims += at_rest
            self._handover += before[0] - self._moving(*last) - at_rest

    def retrim(self, index: int) -> None:
        """Start an axis's integrator afresh, at the input that has been holding the vehicle."""
        if self._last:
            state, _ = self._last
            trim = self._shown_trims(state)[index]
            self._handover[index] += self._trims[index] - trim
            self._trims[index] = trim

    def keep_lifting(self, most: float) -> None:
        """Keep up to `most` of the vertical input that a switch was about to fade out."""
        kept = min(max(self._handover[2], 0.0), most)
        self._trims[2] += kept
        self._handover[2] -= kept

    def _shown_trims(self, state: Estimate) -> Array:
        """The integrators that would give the inputs that have been holding the vehicle."""
        return np.subtract(self._dynamics.hover(state.average), self._resting(state))

    def _catch_up(self, state: Estimate) -> None:
        soft = [index for index in (0, 1) if self.gains[index] is self.baseline[index]]
        self._trims[soft] += PERIOD * CATCH_UP * (self._shown_trims(state) - self._trims)[soft]

    def _assemble(self) -> None:
        """All gains as three matrices. Each gain gives the input that its axis is to feel."""
        self._dynamics = dynamics = Dynamics([gain.dynamics for gain in self.gains])
        feedback = np.zeros((4, len(FILTERS), 4, WIDTH + 1))
        feed_forward = np.zeros((4, 4, ORDERS))
        for index, gain in enumerate(self.gains):
            rows = feedback[index, gain.filter]
            rows[index], feed_forward[index, index] = gain.feedback, gain.feed_forward
            rows[:, OF_INPUTS] = dynamics.mixing[index, :, None] * gain.feedback[OF_INPUTS]
        self._feedback = dynamics.unmixing @ feedback.reshape(4, -1)
        self._feed_forward = dynamics.unmixing @ feed_forward.reshape(4, -1)
        self._integration = dynamics.unmixing * [PERIOD * gain.integral for gain in self.gains]

    def _moving(self, state: Estimate, wanted: Array) -> Array:
        """The inputs but for the integrators, toward a target in the heading frame."""
        feedback: Array = self._feedback.dot(state.filters.ravel())
        return np.add(feedback, self._feed_forward.dot(wanted.ravel()))

    def _resting(self, state: Estimate) -> Array:
        """What the feedback gives at rest, against the wind and the trim."""
        return self._dynamics.unmixing @ [
            gain.feedback @ gain.dynamics.at_rest(state.average, index)
            for index, gain in enumerate(self.gains)
        ]

    def _integrable(self, state: Estimate, target: Target) -> Sequence[float]:
        """No wind-up: not against a limit, not on the ground, not while the firmware takes off."""
        (x, y, z, yaw), directive = target.error, target.directive
        if directive.taking_off and not self._thrust_input:
            z = yaw = 0.0
        if not directive.airborne:
            return 0.0, 0.0, z if self._trims[2] < MOST_GROUND_TRIM else 0.0, 0.0
        pairs = zip((x, y, z, yaw), state.sent.excess, strict=True)
        return [0.0 if error * excess < -1e-9 else error for error, excess in pairs]
