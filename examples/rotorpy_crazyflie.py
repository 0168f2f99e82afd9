"""Bring your own simulator: RotorPy's Crazyflie learns a figure eight, against a tuned PID.

Needs `pip install rotorpy`. The autopilot sees only noisy poses, and keeps its shipped config.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from rotorpy.vehicles.crazyflie_params import quad_params
from rotorpy.vehicles.multirotor import Multirotor
from rotorpy.wind.default_winds import SinusoidWind
from scipy.spatial.transform import Rotation

from gp_robust_control import Autopilot, Command, Reference, load_config
from gp_robust_control.jobs.mission import CENTRE, EIGHT_DURATION, figure_eight

CONFIG = load_config("crazyflie")  # says 32 g, while RotorPy's vehicle weighs 30 g
PERIOD = 0.01  # s between poses, and RotorPy's step
DELAY = 4  # periods from sending a command to its arrival
WIND = np.array([0.6, -0.4, 0.0])  # m/s
GUSTS = SinusoidWind(amplitudes=(0.3, 0.3, 0.1), frequencies=(0.13, 0.21, 0.17))


class Flight:
    """An autopilot joined to RotorPy by motion capture and a slow radio."""

    def __init__(self, pilot: Autopilot) -> None:
        self.pilot = pilot
        self.state = {name: np.zeros(3) for name in ("x", "v", "w", "wind")}
        self.state |= {"q": np.array([0.0, 0.0, 0.0, 1.0]), "rotor_speeds": np.zeros(4)}
        self.vehicle = Multirotor(quad_params, self.state, "cmd_ctatt", enable_ground=True)
        self.radio = deque([Command()] * DELAY)
        self.random = np.random.default_rng(0)
        self.t = self.yaw = self.touchdown_speed = 0.0

    def step(self, reference: Reference | None) -> None:
        """One pose in, one command out."""
        position = self.state["x"] + self.random.normal(0, 3e-4, 3)
        noise = Rotation.from_rotvec(self.random.normal(0, 2.5e-3, 3))
        quaternion = (Rotation.from_quat(self.state["q"]) * noise).as_quat()
        self.radio.append(self.pilot.step(self.t, position, quaternion, reference))

        command = self.radio.popleft()
        self.yaw += command.yaw_rate * PERIOD  # as the Crazyflie's firmware does
        attitude = Rotation.from_euler("ZYX", [self.yaw, command.pitch, command.roll])
        thrust = CONFIG.vehicle.mass * command.vertical
        self.state["wind"] = WIND + GUSTS.update(self.t, self.state["x"])
        control = {"cmd_thrust": thrust, "cmd_q": attitude.as_quat()}
        sink = -self.state["v"][2]
        self.state = self.vehicle.step(self.state, control, PERIOD)
        if self.state["x"][2] <= 0:
            self.touchdown_speed = max(self.touchdown_speed, sink)
        self.t += PERIOD

    def wait(self, seconds: float, reference: Reference | None = None) -> None:
        """Fly toward one reference, or the last one."""
        for _ in range(round(seconds / PERIOD)):
            self.step(reference)

    def follow(self, path: Callable[[float], Reference], seconds: float) -> float:
        """Fly along `path`, and return the true RMS position error in metres."""
        squares = []
        for t in np.arange(0, seconds, PERIOD):
            squares.append(np.sum((self.state["x"] - np.asarray(path(t).position)) ** 2))
            self.step(path(t))
        return float(np.sqrt(np.mean(squares)))


def trial(name: str, pilot: Autopilot, explore: bool) -> float:
    """Take off, explore or hover, fly the eight and land. Returns the eight's error."""
    flight = Flight(pilot)
    pilot.takeoff()
    flight.wait(3.0)
    if explore:
        pilot.explore(10.0)
    flight.wait(11.0, Reference(CENTRE))
    error = flight.follow(figure_eight, EIGHT_DURATION)
    certified = pilot.status.certified
    pilot.land()
    flight.wait(4.0)
    status = pilot.status
    landed = f"landed at {flight.touchdown_speed:.2f} m/s"
    ending = status.reason or (landed if status.mode == "idle" else status.mode)
    print(f"{name}: {1000 * error:.1f} mm RMS, certified: {certified}, {ending}")
    return error


if __name__ == "__main__":
    pid = trial("tuned PID", Autopilot(CONFIG, "pid"), explore=False)
    learned = trial("learned", Autopilot(CONFIG), explore=True)
    print(f"ratio: {learned / pid:.2f}")
