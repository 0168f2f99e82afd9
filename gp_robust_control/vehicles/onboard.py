"""What happens inside a simulated vehicle: its estimator and loops, mixer and motor lag."""

import math

from gp_robust_control.flight.geometry import clamped, yaw_and_tilt
from gp_robust_control.flight.signals import GRAVITY, Command, Motors, Quaternion, Triple
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.radio import Radio
from gp_robust_control.vehicles.spec import spec_of

CLIMB_INTEGRAL_TIME = 1.5
"""Of the on-board climb-rate loop, s."""
MOST_MISS = 1.0
"""The estimator compares directions, so no push counts for more than this tilt."""

Thrusts = tuple[float, float, float, float]
"""Rotor thrusts over the configured mass, m/s²: front left, rear left, rear right, front right."""


class Onboard:
    """Turns commands into rotor thrusts.

    With full `lag_compensation`, tilt answers as the configured second-order system in series with
    the motor lag: the loop feeds back its own angular acceleration to place those poles.
    """

    def __init__(self, config: Config) -> None:
        frame = spec_of(config).airframe
        true = self._true = config.simulator
        self._thrust_input = config.vehicle.thrust_input
        self._tilt_authority = frame.arm / frame.tilt_inertia
        self._yaw_authority = frame.torque_ratio / frame.yaw_inertia
        self.radio = Radio(config.simulator)
        self._misjudged = 0j  # the estimated less the true tilt, along the room's x and y
        self._roll_error = self._pitch_error = 0.0
        self._command, self._wanted = Command(), self._set_points(Command())
        self._stiffness = true.attitude_frequency**2
        damping = 2 * true.attitude_damping * true.attitude_frequency
        lag = true.lag_compensation * true.motor_lag
        self._rate_gain, self._spin_gain = damping + self._stiffness * lag, damping * lag
        self._most_pull = self._rate_gain * true.tilt_rate_limit
        self._climb_integral = 0.0
        self.thrusts: Thrusts = (0.0, 0.0, 0.0, 0.0)
        self.angular_acceleration: Triple = (0.0, 0.0, 0.0)
        """What `thrusts` give about the body's axes, rad/s²."""

    def feel(self, dt: float, attitude: Quaternion, push: Triple | None) -> None:
        """Move the attitude estimate on by `dt`: estimate′ = tilt rate + rate · (felt − estimate).

        The accelerometer feels the tilt that would balance `push`, the acceleration by all but
        thrust and gravity. On the ground, where `push` is None, it feels the true tilt.
        """
        if not (rate := self._true.estimator_rate):
            return
        yaw, x, y = yaw_and_tilt(*attitude)
        miss = 0j if push is None else -complex(push[0], push[1]) / GRAVITY - complex(x, y)
        if abs(miss) > MOST_MISS:
            miss *= MOST_MISS / abs(miss)
        self._misjudged += dt * rate * (miss - self._misjudged)
        error = self._misjudged * complex(math.cos(yaw), -math.sin(yaw))
        self._roll_error, self._pitch_error = -error.imag, error.real

    def step(
        self, t: float, dt: float, attitude: Quaternion, rates: Triple, climb: float
    ) -> Thrusts:
        """Run from `t` for `dt`, given the body rates (rad/s) and the climb rate (m/s)."""
        if (command := self.radio.received(t + dt / 2)) is not self._command:
            self._command, self._wanted = command, self._set_points(command)
        if self._wanted:
            a, b, c, d = self._demand(dt, self._wanted, attitude, rates, climb)
        else:
            a = b = c = d = self._climb_integral = 0.0
        share = 1 - math.exp(-dt / self._true.motor_lag)
        f, g, h, i = self.thrusts
        f, g, h, i = (
            f + share * (a - f),
            g + share * (b - g),
            h + share * (c - h),
            i + share * (d - i),
        )
        self.thrusts = (f, g, h, i)
        self.angular_acceleration = (
            self._tilt_authority * (f + g - h - i),
            self._tilt_authority * (g + h - f - i),
            self._yaw_authority * (f + h - g - i),
        )
        return self.thrusts

    def _set_points(self, command: Command) -> Triple | None:
        """The roll, pitch and yaw rate that it makes of `command`; None if the motors are off."""
        if command.motors != Motors.ON:
            return None
        gain, coupling, trim = self._true.attitude_gain, self._true.coupling, self._true.trim
        return (
            gain * (command.roll + coupling * command.pitch) + trim[0],
            gain * (command.pitch + coupling * command.roll) + trim[1],
            command.yaw_rate + trim[2],
        )

    def _demand(
        self, dt: float, wanted: Triple, attitude: Quaternion, rates: Triple, climb: float
    ) -> list[float]:
        true, command, spin = self._true, self._command, self.angular_acceleration
        x, y, z, w = attitude
        upright, sine = 1 - 2 * (x * x + y * y), 2 * (w * y - x * z)
        roll = math.atan2(2 * (w * x + y * z), upright)
        pitch = math.asin(clamped(sine, -1.0, 1.0))

        k_rate, k_spin, most = self._rate_gain, self._spin_gain, self._most_pull
        about_x = clamped(self._stiffness * (wanted[0] - roll - self._roll_error), -most, most)
        about_y = clamped(self._stiffness * (wanted[1] - pitch - self._pitch_error), -most, most)
        left = (about_x - k_rate * rates[0] - k_spin * spin[0]) / (4 * self._tilt_authority)
        rear = (about_y - k_rate * rates[1] - k_spin * spin[1]) / (4 * self._tilt_authority)
        turn = (wanted[2] - rates[2]) / (4 * true.yaw_lag * self._yaw_authority)

        thrust = command.vertical
        if not self._thrust_input:
            push = (command.vertical - climb) / true.climb_lag
            integral = self._climb_integral + push * dt / CLIMB_INTEGRAL_TIME
            self._climb_integral = clamped(integral, -4.0, 6.0)
            thrust = (GRAVITY + push + self._climb_integral) / max(upright, 0.5)
        if thrust <= 0:
            return [0.0] * 4
        thrust *= (thrust / GRAVITY) ** true.thrust_bend
        each, most = thrust / 4, true.max_thrust / 4
        # Yaw gives way first, as in real mixers: it has the least authority and matters least.
        spare = max(min(each, most - each) - abs(left) - abs(rear), 0.1 * each)
        turn = clamped(turn, -spare, spare)
        mixed = (left - rear + turn, left + rear - turn, rear - left + turn, -left - rear - turn)
        return [0.0 if f < -each else most if each + f > most else each + f for f in mixed]
