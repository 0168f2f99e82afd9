"""From a learned axis to the uncertain linear system that a certificate is about."""

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.axes import INPUT, WIDTH, Axis
from gp_robust_control.flight.model import AxisModel
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.robust import Block, UncertainSystem, ellipsoid_block
from gp_robust_control.settings import Config

CONFIDENCE = 0.99
TIMING_DRIFT = 0.25
"""Change of the delay that every certificate must tolerate, in samples."""
ORDERS = 6
"""A reference is a position and its first five derivatives."""


def cost_weights(axis: Axis, config: Config) -> tuple[float, float, float]:
    """What velocity, the integrated error and the input weigh against a unit of position error."""
    cost = config.cost
    tolerance = cost.yaw if axis.kind == "yaw" else cost.position
    effort = {
        "tilt": cost.tilt,
        "thrust": cost.thrust,
        "climb": cost.climb_rate,
        "yaw": cost.yaw_rate,
    }[axis.kind]
    return cost.damping_time, 1 / cost.integral_time, tolerance / effort


class Plant:
    """The filter, the learned innovations and the integrator of one axis, as one system.

    Its state is `axis.coordinates(history)` followed by the integral of the measured position error.
    """

    def __init__(self, axis: Axis, model: AxisModel, config: Config) -> None:
        self.axis, self.model, self._config = axis, model, config
        self.channels = axis.channels(model.history, model.memory)
        if [len(c.nominal) for c in self.channels] != [len(c.slopes) for c in model.channels]:
            raise InputError("the model is for another state layout")
        self.innovation = np.zeros((2, WIDTH + 1))
        """The mean innovations are innovation · z + offsets."""
        self.offsets = np.zeros(2)
        for channel, learned in zip(self.channels, model.channels, strict=True):
            self.innovation[channel.innovation] = channel.known + learned.slopes @ channel.features
            self.offsets[channel.innovation] = learned.offset
        self.step = axis.F + axis.L @ self.innovation
        """(WIDTH, WIDTH + 1): the mean model's [A B], equation (14)."""
        self._next_position = axis.predicted[0] + self.innovation[0]

    def system(self, history: int | None = None, *, uncertain: bool = True) -> UncertainSystem:
        """Equations (17) to (20). A longer `history` makes room for another model's gain."""
        axis = self.axis
        reduce, expand = axis.coordinates(history or self.model.history)
        n = len(reduce) + 1

        def over_system(rows: Array) -> Array:
            placed = np.zeros((len(rows), n + 1))
            placed[:, : n - 1], placed[:, n] = rows @ expand, rows[:, INPUT]
            return placed

        AB = over_system(np.vstack([reduce[:, :WIDTH] @ self.step, PERIOD * self._next_position]))
        AB[-1, n - 1] = 1.0
        enters = np.vstack([reduce[:, :WIDTH] @ axis.L, [PERIOD, 0.0]])[:, : len(self.channels)]

        velocity, integral, effort = cost_weights(axis, self._config)
        CD = np.zeros((4, n + 1))
        CD[:2] = over_system(np.vstack([axis.position, velocity * axis.velocity]))
        CD[2, n - 1], CD[3, n] = integral, effort

        blocks = (
            [Block(b, over_system(E)) for b, E in zip(enters.T, self.errors(), strict=True)]
            if uncertain
            else []
        )
        B_w = enters * [learned.noise for learned in self.model.channels]
        return UncertainSystem(AB[:, :n], AB[:, n:], B_w, CD[:, :n], CD[:, n:], tuple(blocks))

    def errors(self) -> list[Array]:
        """For each GP, E (k, WIDTH + 1) such that its error is δᵀ E z with ‖δ‖ ≤ 1.

        That is its 99 % ellipsoid, widened so that no amount of data removes the margin for a
        drifting input gain and delay.
        """
        errors = []
        for channel, learned in zip(self.channels, self.model.channels, strict=True):
            rows = [
                ellipsoid_block(np.ones(1), learned.covariance, CONFIDENCE).E @ channel.features
            ]
            if channel.taps:
                slopes, past = learned.slopes[-channel.taps :], channel.features[-channel.taps :]
                rows.append(self.axis.tuning.gain_drift * slopes[None] @ past)
                rows.append(TIMING_DRIFT * slopes[None, 1:] @ np.diff(past, axis=0))
            errors.append(np.vstack(rows))
        return errors

    def inverse(self) -> Array:
        """(WIDTH + 1, ORDERS): the z that follows a reference exactly, for each derivative.

        It solves the regulator equations for a polynomial reference, which inverts the learned
        drag, input gain, lag and delay.
        """
        taylor = np.cumprod(np.r_[1.0, PERIOD / np.arange(1, ORDERS)])
        pencil = np.vstack([self.step - np.eye(WIDTH, WIDTH + 1), self._next_position])
        solver = np.linalg.inv(pencil)
        Z = np.zeros((WIDTH + 1, ORDERS))
        for order in range(ORDERS):
            change = Z[:WIDTH, :order] @ taylor[order:0:-1]
            Z[:, order] = solver @ np.append(change, taylor[order])
        return Z

    def response(self, frequencies: Array) -> Array:
        """(F, WIDTH + 1), complex: z under a unit sinusoidal input at each frequency, rad/s."""
        states = self.axis.states(self.model.history)
        A, B = self.step[np.ix_(states, states)], self.step[states, INPUT]
        shifts = np.exp(1j * PERIOD * frequencies)[:, None, None] * np.eye(len(A))
        z = np.zeros((len(frequencies), WIDTH + 1), complex)
        z[:, states] = np.linalg.solve(shifts - A, B[None, :, None])[..., 0]
        z[:, INPUT] = 1.0
        return z
