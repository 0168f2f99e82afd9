"""A quadrotor in Gazebo, stepped in lockstep."""

import math

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gp_robust_control.flight.signals import GRAVITY, Command, Health, Pose, State
from gp_robust_control.settings import SHIPPED, Config
from gp_robust_control.vehicles.cameras import Cameras, turned
from gp_robust_control.vehicles.gazebo_process import GazeboProcess, find_gazebo
from gp_robust_control.vehicles.onboard import Onboard
from gp_robust_control.vehicles.spec import spec_of
from gp_robust_control.vehicles.surroundings import Surroundings

__all__ = ["GazeboVehicle", "find_gazebo", "world_sdf"]

STEP = 2.5e-3
"""Of the physics and of the on-board loops, s."""
CLEARANCE = 0.02
"""From the body's origin down to its feet, m."""
JOINT_SPEED = 35.0
"""A hovering rotor's joint turns only this fast, rad/s, so that the physics step resolves it."""
DIRECTIONS = (-1, 1, -1, 1)


def world_sdf(config: Config, gui: bool = False) -> str:
    """The world that config/gazebo/ describes, with the mass, drag and wind of `config`."""
    true, frame = config.simulator, spec_of(config).airframe
    mass, speed = config.vehicle.mass * true.mass_ratio, frame.hover_speed
    templates = Environment(loader=FileSystemLoader(SHIPPED / "gazebo"), undefined=StrictUndefined)
    return templates.get_template("world.sdf.j2").render(
        simulator=true,
        start=Surroundings(true, frame.arm).start,
        room=config.room,
        frame=frame,
        mass=mass,
        motor_constant=config.vehicle.mass * GRAVITY / (4 * speed**2),
        rotor_drag=mass * true.drag / (4 * speed * math.sqrt(true.mass_ratio)),
        slowdown=speed / JOINT_SPEED,
        clearance=CLEARANCE,
        gravity=GRAVITY,
        step=STEP,
        gui=gui,
    )


class GazeboVehicle:
    """The vehicle of `config.simulator`, with Gazebo's bodies, rotors, wind and floor.

    Raises `InputError` if Gazebo is missing, its physics did not load, or it stops.
    """

    def __init__(self, config: Config, gui: bool = False) -> None:
        true = config.simulator
        self._onboard = Onboard(config)
        self._true, self._mass = true, config.vehicle.mass * true.mass_ratio
        self._arm = spec_of(config).airframe.arm
        self.cameras = Cameras(true)
        self._surroundings = Surroundings(true, self._arm)
        self._steps = 0
        self.time = 0.0
        self.on_ground = True
        self.touchdown_speed = 0.0
        """The hardest contact with the ground so far, m/s."""
        self._gazebo = GazeboProcess(world_sdf(config, gui), gui)
        self._check_physics()
        self.truth = self._state(0.0)

    def send(self, command: Command) -> None:
        """Transmit `command`; it takes effect after the delay."""
        self._onboard.radio.send(self.time, command)

    def health(self) -> Health:
        """Always well."""
        return Health()

    def close(self) -> None:
        """End Gazebo."""
        self._gazebo.close()

    def advance(self, duration: float) -> Pose:
        """Let `duration` seconds pass and return the pose that arrives then, or `NO_POSE`."""
        gazebo, around, true, truth = self._gazebo, self._surroundings, self._true, self.truth
        # The world's wind is steady, and the bindings cannot change it: other air pushes the body.
        air = around.air(duration, truth.position)
        u, v, w = (a - b - c for a, b, c in zip(truth.velocity, true.wind, air, strict=True))
        push = around.push(self.time, duration, truth, (u, v, w))
        force = [self._mass * (a + true.drag * b) for a, b in zip(push, air, strict=True)]
        felt = (push[0] - true.drag * u, push[1] - true.drag * v, 0.0)
        self._onboard.feel(duration, truth.quaternion, None if self.on_ground else felt)
        lift, floor = around.lift(truth.position), around.ground(truth.position) - CLEARANCE
        self.time += duration
        while (self._steps + 0.5) * STEP < self.time:
            _, _, _, _, _, climb, x, y, z, w, p, q, r = gazebo.state
            thrusts = self._onboard.step(self._steps * STEP, STEP, (x, y, z, w), (p, q, r), climb)
            speeds = [
                direction * JOINT_SPEED * math.sqrt(4 * lift * thrust / GRAVITY)
                for direction, thrust in zip(DIRECTIONS, thrusts, strict=True)
            ]
            gazebo.step(*speeds, *force)
            self._steps += 1
            self.on_ground = self._lowest_corner() < floor + 1e-3
            if self.on_ground:
                self.touchdown_speed = max(self.touchdown_speed, -climb)
        self.truth = self._state(self.time - self._steps * STEP)
        return self.cameras.look(self.time, self.truth)

    def _state(self, ahead: float) -> State:
        """The state `ahead` seconds, at most half a step, from the last physics step."""
        px, py, pz, vx, vy, vz, x, y, z, w, p, q, r = self._gazebo.state
        return State(
            (px + ahead * vx, py + ahead * vy, pz + ahead * vz),
            (vx, vy, vz),
            turned((x, y, z, w), ahead * p, ahead * q, ahead * r),
        )

    def _lowest_corner(self) -> float:
        """The height of the body's collision box above z = 0, m."""
        _, _, height, _, _, _, x, y, z, w, _, _, _ = self._gazebo.state
        sideways = 2 * (abs(x * z - w * y) + abs(y * z + w * x))
        return height - self._arm * sideways - CLEARANCE * abs(1 - 2 * (x * x + y * y))

    def _check_physics(self) -> None:
        """Hop on the rotors, then settle. Gazebo runs on without physics or motors if they fail."""
        gazebo = self._gazebo
        for _ in range(5):
            gazebo.step(*(1.5 * JOINT_SPEED * d for d in DIRECTIONS), 0.0, 0.0, 0.0)
        if not gazebo.state[5] > 0.01:
            raise gazebo.failure(
                "Gazebo's physics or motor plugin did not load: the rotors lift nothing. Install "
                "gz-physics with its DART plugin (from conda-forge, also 'sqlite>=3.52')"
            )
        for _ in range(40):
            gazebo.step(*[0.0] * 7)
