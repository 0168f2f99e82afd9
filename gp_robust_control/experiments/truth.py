"""The simulated vehicle linearised at hover, to judge gains by. No controller sees this."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, expm, solve_discrete_are, solve_discrete_lyapunov

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.law import Gain
from gp_robust_control.controllers.linear.plant import cost_weights
from gp_robust_control.flight.estimation.axes import Axis
from gp_robust_control.flight.signals import GRAVITY, PERIOD
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.onboard import CLIMB_INTEGRAL_TIME

_STATES = 7


def _continuous(axis: Axis, config: Config, thrust_scale: float) -> Array:
    """[A B] over position, velocity, motor, two on-board states, gust, the error of
    the on-board tilt estimate, and the input."""
    true = config.simulator
    _, velocity, motor, first, second, gust, misjudged, u = np.eye(_STATES + 1)
    push = thrust_scale / true.mass_ratio * (1 + true.thrust_bend) * motor + true.drag * (
        gust - velocity
    )
    inner, estimator = [-first, -second], -misjudged  # unused, unless set below
    if axis.kind == "tilt":  # first and second are the tilt and its rate
        stiffness, known_lag = true.attitude_frequency**2, true.lag_compensation * true.motor_lag
        damping = 2 * true.attitude_damping * true.attitude_frequency
        demand = stiffness * (true.attitude_gain * u - first - misjudged - known_lag * second)
        if true.estimator_rate:
            felt = true.drag * (velocity - gust) / GRAVITY
            estimator = true.estimator_rate * (felt - first - misjudged)
        demand -= damping * (second + known_lag * motor)
        push, inner = GRAVITY * first + true.drag * (gust - velocity), [second, motor]
    elif axis.kind == "climb":  # first is the on-board integrator
        inner[0] = (u - velocity) / true.climb_lag / CLIMB_INTEGRAL_TIME
        demand = (u - velocity) / true.climb_lag + first
    elif axis.kind == "yaw":
        push, demand = motor, (u - velocity) / true.yaw_lag
    else:
        demand = u
    lag = (demand - motor) / true.motor_lag
    return np.array([velocity, push, lag, *inner, -gust / true.gust_time, estimator])


@dataclass(frozen=True, eq=False)
class Loop:
    """A closed loop over [vehicle, filter, integral]. B takes an extra input, B_w unit noise."""

    A: Array
    B: Array
    B_w: Array
    C_z: Array

    @cached_property
    def decay(self) -> float:
        """The rate at which the slowest mode dies out, 1/s; not positive if it is unstable."""
        return -math.log(np.abs(np.linalg.eigvals(self.A)).max()) / PERIOD

    def covariance(self, B_w: Array) -> Array:
        """The steady covariance under this noise, if the loop is stable."""
        return np.asarray(solve_discrete_lyapunov(self.A, B_w @ B_w.T, method="bilinear"))

    def cost_under(self, B_w: Array) -> float:
        """The mean cost, on the true state; inf if the loop is unstable."""
        if self.decay <= 0:
            return math.inf
        return float(np.trace(self.C_z @ self.covariance(B_w) @ self.C_z.T))

    @cached_property
    def cost(self) -> float:
        """Of hovering in the vehicle's gusts with its pose noise."""
        return self.cost_under(self.B_w)


class Truth:
    """One axis: s⁺ = A s + B u + gusts, y = C s + noise. s ends with the commands on the air."""

    def __init__(self, axis: Axis, config: Config, thrust_scale: float = 1.0) -> None:
        true = config.simulator
        rates = np.vstack([_continuous(axis, config, thrust_scale), np.zeros(_STATES + 1)])
        whole, part = divmod(true.delay + true.pose_delay + true.delay_jitter / 2, PERIOD)
        early, late = expm(rates * part), expm(rates * (PERIOD - part))
        m, n = _STATES, _STATES + int(whole) + 1
        step = np.zeros((n, n + 1))  # over [vehicle, oldest to newest past input, input]
        step[:m, :m] = late[:m, :m] @ early[:m, :m]
        step[:m, m], step[:m, m + 1] = late[:m, :m] @ early[:m, m], late[:m, m]
        step[m:, m + 1 :] = np.eye(n - m)
        self.A, self.B = step[:, :n], step[:, n]
        self.C = np.eye(n)[[0, 3]]
        self._gusts = (
            np.eye(n)[5] * true.gust * math.sqrt(-math.expm1(-2 * PERIOD / true.gust_time))
        )
        first = true.angle_noise if axis.kind == "yaw" else true.position_noise
        self._noise = np.array([first, true.angle_noise])
        self._weights = cost_weights(axis, config)

    def loop(self, gain: Gain) -> Loop:
        """The closed loop with one of our gains."""
        return self._closed(*gain.plant.observer(), gain.K[0])

    @cached_property
    def optimal_cost(self) -> float:
        """The cost of the LQG controller that knows this model, gusts and noise included."""
        A, B, C, n = self.A, self.B, self.C, len(self.A)
        R = np.diag(self._noise**2)
        P = solve_discrete_are(A.T, C.T, np.diag(self._gusts**2 + 1e-16), R)
        L = np.linalg.solve(C @ P @ C.T + R, C @ P).T
        velocity, integral, effort = self._weights
        A_i = np.block([[A, np.zeros((n, 1))], [PERIOD * C[0] @ A, 1.0]])
        B_i = np.append(B, PERIOD * C[0] @ B)[:, None]
        Q = np.diag([1.0, velocity**2, *[0.0] * (n - 2), integral**2])
        S = solve_discrete_are(A_i, B_i, Q, np.array([[effort**2]]))
        K = -(B_i.T @ S @ A_i)[0] / (effort**2 + B_i.T @ S @ B_i)[0]
        keep = np.eye(n) - L @ C
        return self._closed(keep @ A, keep @ B, L, K).cost

    def _closed(self, F: Array, G: Array, L: Array, K: Array) -> Loop:
        """With the filter x⁺ = F x + G u + L y⁺, the integral of y, and u = K [x; integral]."""
        n, (velocity, integral, effort) = len(self.A), self._weights
        unit = np.eye(n + len(K))
        sensed = np.vstack([np.zeros((n, 2)), L, [PERIOD, 0.0]])
        through = unit + sensed @ self.C @ unit[:n]
        B, row = through @ np.r_[self.B, G, 0.0], np.r_[np.zeros(n), K]
        return Loop(
            A=through @ block_diag(self.A, F, 1.0) + np.outer(B, row),
            B=B,
            B_w=np.column_stack([sensed * self._noise, self._gusts @ unit[:n]]),
            C_z=np.array([unit[0], velocity * unit[1], integral * unit[-1], effort * row]),
        )
