"""The built-in six-degree-of-freedom simulator."""

import math

from gp_robust_control.flight.signals import GRAVITY, Command, Health, Pose, State, Triple
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.cameras import Cameras, turned
from gp_robust_control.vehicles.onboard import Onboard
from gp_robust_control.vehicles.spec import spec_of
from gp_robust_control.vehicles.surroundings import Surroundings

STEP = 2.5e-3
"""The longest integration step, s."""


class Simulator:
    """A rigid quadrotor in a room, built from `config.simulator`."""

    def __init__(self, config: Config) -> None:
        true = self._true = config.simulator
        frame = spec_of(config).airframe
        self._gyroscopic = frame.yaw_inertia / frame.tilt_inertia - 1
        self._onboard = Onboard(config)
        self.cameras = Cameras(true)
        self._surroundings = Surroundings(true, frame.arm)
        self._rates: Triple = (0.0, 0.0, 0.0)
        self.gusts = self._surroundings.gusts
        self.wind = true.wind
        self.thrust_scale = 1.0
        """Lower it for a sagging battery or a payload."""
        self.time = 0.0
        level = (0.0, 0.0, math.sin(true.heading / 2), math.cos(true.heading / 2))
        self.truth = State(self._surroundings.start, (0.0, 0.0, 0.0), level)
        self.on_ground = True
        self.touchdown_speed = 0.0
        """The hardest contact with the ground so far, m/s."""

    def send(self, command: Command) -> None:
        """Transmit `command`; it takes effect after the delay."""
        self._onboard.radio.send(self.time, command)

    def health(self) -> Health:
        """Always well."""
        return Health()

    def close(self) -> None:
        """Nothing to release."""

    def advance(self, duration: float) -> Pose:
        """Let `duration` seconds pass and return the pose that arrives then, or `NO_POSE`."""
        steps = max(1, math.ceil(duration / STEP - 1e-6))
        dt, onboard, around, drag = (
            duration / steps,
            self._onboard,
            self._surroundings,
            self._true.drag,
        )
        (px, py, pz), (vx, vy, vz), attitude = truth = self.truth
        p, q, r = self._rates

        # What changes slowly is held for the whole duration.
        floor = around.ground(truth.position)
        scale = self.thrust_scale / self._true.mass_ratio * around.lift(truth.position)
        gust = around.air(duration, truth.position)
        air_x, air_y, air_z = self.wind[0] + gust[0], self.wind[1] + gust[1], self.wind[2] + gust[2]
        airspeed = (vx - air_x, vy - air_y, vz - air_z)
        push_x, push_y, push_z = around.push(self.time, duration, truth, airspeed)
        twist = around.twist(self.time, truth, r)
        felt = (push_x - drag * airspeed[0], push_y - drag * airspeed[1], 0.0)
        onboard.feel(duration, attitude, None if self.on_ground else felt)

        for step in range(steps):
            thrust = scale * sum(onboard.step(self.time + step * dt, dt, attitude, (p, q, r), vz))
            x, y, z, w = attitude
            ax = thrust * 2 * (x * z + w * y) + drag * (air_x - vx) + push_x
            ay = thrust * 2 * (y * z - w * x) + drag * (air_y - vy) + push_y
            az = thrust * (1 - 2 * (x * x + y * y)) + drag * (air_z - vz) + push_z - GRAVITY
            if self.on_ground and az <= 0:
                continue
            px, py, pz = (
                px + dt * (vx + ax * dt / 2),
                py + dt * (vy + ay * dt / 2),
                pz + dt * (vz + az * dt / 2),
            )
            vx, vy, vz = vx + ax * dt, vy + ay * dt, vz + az * dt
            dp, dq, dr = onboard.angular_acceleration
            coupling = self._gyroscopic * r
            p, q, r = (
                p + dt * (dp - coupling * q),
                q + dt * (dq + coupling * p),
                r + dt * (dr + twist),
            )
            attitude = turned(attitude, p * dt, q * dt, r * dt)
            self.on_ground = pz <= floor and vz < 0
            if self.on_ground:
                self.touchdown_speed = max(self.touchdown_speed, -vz)
                half_yaw = math.atan2(z, w)
                attitude = (0.0, 0.0, math.sin(half_yaw), math.cos(half_yaw))
                pz, vx, vy, vz, p, q, r = floor, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        self.time += duration
        self._rates = (p, q, r)
        self.truth = State((px, py, pz), (vx, vy, vz), attitude)
        return self.cameras.look(self.time, self.truth)
