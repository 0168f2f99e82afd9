"""From a learned axis to the uncertain linear system that a certificate is about."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.axes import INPUT, WIDTH, Axis
from gp_robust_control.flight.signals import ORDERS, PERIOD
from gp_robust_control.robust import Block, UncertainSystem, covariance, ellipsoid_block, lqr
from gp_robust_control.settings import Config

CONFIDENCE = 0.99
TIMING_DRIFT = 0.25
"""Change of the delay that every certificate must tolerate, in samples."""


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

    Its state is `axis.coordinates(history)`, then the integral of the measured position error.
    """

    def __init__(self, axis: Axis, model: AxisModel, config: Config) -> None:
        axis = axis.with_filter(model.filter)
        self.axis, self.model, self._config = axis, model, config
        self.channels = axis.channels(model.history, model.memory)
        if [len(c.nominal) for c in self.channels] != [len(c.slopes) for c in model.channels]:
            raise InputError("the model is for another state layout")
        if model.crosstalk and axis.kind != "tilt":
            raise InputError("only x and y have crosstalk")
        self.innovation = np.zeros((2, WIDTH + 1))
        """The mean innovations are innovation · z + offsets."""
        self.offsets = np.zeros(2)
        for channel, learned in zip(self.channels, model.channels, strict=True):
            self.innovation[channel.innovation] = channel.known + learned.slopes @ channel.features
            self.offsets[channel.innovation] = learned.offset
        self.step = axis.F + axis.L @ self.innovation
        """(WIDTH, WIDTH + 1): the mean model's [A B], equation (14)."""
        self.next_pose = axis.predicted + self.innovation
        """(2, WIDTH + 1): the position and tilt that the mean model expects next."""

    def _over_system(self, rows: Array) -> Array:
        """Rows over z, as rows over the system's state and input."""
        expand = self.axis.coordinates(self.model.history)[1]
        return np.column_stack([rows @ expand, np.zeros(len(rows)), rows[:, INPUT]])

    def system(self, exposure: Array | None = None) -> UncertainSystem:
        """Equations (17) to (20). `exposure` shapes the uncertainty; see `errors`."""
        pairs = zip(self._enters.T, self.errors(exposure), strict=True)
        blocks = tuple(Block(b, self._over_system(E)) for b, E in pairs)
        return replace(self.mean_system, blocks=blocks)

    @cached_property
    def mean_system(self) -> UncertainSystem:
        """The same without uncertainty."""
        axis, over_system = self.axis, self._over_system
        reduce = axis.coordinates(self.model.history)[0]
        n = len(reduce) + 1
        AB = over_system(np.vstack([reduce[:, :WIDTH] @ self.step, PERIOD * self.next_pose[0]]))
        AB[-1, n - 1] = 1.0

        velocity, integral, effort = cost_weights(axis, self._config)
        CD = np.zeros((4, n + 1))
        CD[:2] = over_system(np.vstack([axis.position, velocity * axis.velocity]))
        CD[2, n - 1], CD[3, n] = integral, effort

        B_w = self._enters * [learned.noise for learned in self.model.channels]
        return UncertainSystem(AB[:, :n], AB[:, n:], B_w, CD[:, :n], CD[:, n:])

    @cached_property
    def _enters(self) -> Array:
        """Where each GP's output enters the system's state, as columns."""
        reduce = self.axis.coordinates(self.model.history)[0]
        return np.vstack([reduce[:, :WIDTH] @ self.axis.L, [PERIOD, 0.0]])[:, : len(self.channels)]

    def exposure(self) -> Array | None:
        """The covariance of the driven GP's inputs under the mean model's LQR gain, if any."""
        K = lqr(self.mean_system)
        if K is None or (spread := covariance(self.mean_system, K)) is None:
            return None
        features = self._over_system(self.channels[-1].features)
        return features @ spread @ features.T

    def flown_by(self, other: "Plant", K: Array) -> tuple[UncertainSystem, Array]:
        """The mean model beside the filter of `other`, and over both a gain made for `other`."""
        own, (F, G, L) = self.mean_system, other.observer()
        seen = L @ self._over_system(self.next_pose)
        noise = L[:, : len(self.channels)] * [each.noise for each in self.model.channels]
        both = UncertainSystem(
            np.block([[own.A, np.zeros((own.n, len(F)))], [seen[:, :-1], F]]),
            np.vstack([own.B, (seen[:, -1] + G)[:, None]]),
            np.vstack([own.B_w, noise]),
            np.pad(own.C_z, ((0, 0), (0, len(F)))),
            own.D_z,
        )
        return both, np.r_[np.zeros(own.n - 1), K[0, -1], K[0, :-1]][None]

    def observer(self) -> tuple[Array, Array, Array]:
        """F, G and L of x⁺ = F x + G u + L y⁺: the filter alone, without the integrator."""
        reduce, expand = self.axis.coordinates(self.model.history)
        L = reduce[:, :WIDTH] @ self.axis.L
        update = reduce[:, :WIDTH] @ self.axis.F - L @ self.axis.predicted
        return update @ expand, update[:, INPUT], L

    def errors(self, exposure: Array | None = None) -> list[Array]:
        """For each GP, E (k, WIDTH + 1) such that its error is δᵀ E z with ‖δ‖ ≤ 1.

        That is its 99 % ellipsoid, widened so that no amount of data removes the margin for a
        drifting input gain and delay. `exposure` shapes that of the GP that the input drives.
        """
        errors = []
        for channel, learned in zip(self.channels, self.model.channels, strict=True):
            shape = exposure if channel.taps else None
            ellipsoid = ellipsoid_block(np.ones(1), learned.covariance, CONFIDENCE, exposure=shape)
            rows = [ellipsoid.E @ channel.features]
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
        pencil = np.vstack([self.step - np.eye(WIDTH, WIDTH + 1), self.next_pose[0]])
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
