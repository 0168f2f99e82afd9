"""One step of the built-in simulator and of RotorPy's Crazyflie, under the same commands."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from gp_robust_control.arrays import Array
from gp_robust_control.experiments.bench.data import Workload
from gp_robust_control.experiments.bench.measure import Row, peer, timed
from gp_robust_control.flight.signals import GRAVITY, PERIOD, Command, Motors
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles.simulator import STEP, Simulator

DURATION = 4.0
LIKE_ROTORPY = {
    "estimator_rate": 0.0,
    "mass_ratio": 1.0,
    "delay": 0.0,
    "trim": (0.0, 0.0, 0.0),
    "wind": (0.0, 0.0, 0.0),
    "gust": 0.0,
    "drag": 0.244,
    "attitude_gain": 1.0,
    "motor_lag": 0.15,
    "attitude_frequency": 27.0,
    "attitude_damping": 0.45,
}
"""RotorPy's rotor drag at hover, and the 0.18 s lag of its attitude loop."""


def run(workload: Workload) -> Iterator[Row]:
    """At the control period, and at the built-in simulator's own integration step."""
    for step in PERIOD, STEP:
        t = step * np.arange(round(DURATION / step))
        angles = np.column_stack([0.1 * np.sin(3.0 * t), 0.1 * np.sin(2.0 * t), 0.0 * t])
        (ours, our_path), (theirs, their_path) = _ours(step, angles), _theirs(step, angles)
        apart, travel = (np.linalg.norm(d, axis=1).max() for d in (our_path - their_path, our_path))
        check = f"paths {apart:.2f} m apart in {travel:.1f} m", apart < 0.05 * travel
        rival = "RotorPy", theirs / len(t)
        yield Row.speedup("simulator step", f"{1e3 * step:g} ms", ours / len(t), rival, 10, check)


def _ours(step: float, angles: Array) -> tuple[float, Array]:
    vehicle = Simulator(updated(load_config("crazyflie"), simulator=LIKE_ROTORPY))
    vehicle.send(Command(vertical=GRAVITY, motors=Motors.ON))
    vehicle.advance(2.0)
    vehicle.truth = vehicle.truth._replace(position=(0.0, 0.0, 10.0), velocity=(0.0, 0.0, 0.0))
    vehicle.on_ground = False
    commands = [Command(roll, pitch, 0.0, GRAVITY, Motors.ON) for roll, pitch, _ in angles.tolist()]

    def fly(command: Command) -> tuple[float, ...]:
        vehicle.send(command)
        return vehicle.advance(step).position[:2]

    return timed(lambda: np.array([fly(command) for command in commands]))


def _theirs(step: float, angles: Array) -> tuple[float, Array]:
    parameters = peer("rotorpy.vehicles.crazyflie_params").quad_params
    # Its quickest setting: one third-order step, where the default searches for a fifth-order one.
    integrator = {"method": "RK23", "first_step": step, "rtol": 1.0, "atol": 1.0}
    vehicle = peer("rotorpy.vehicles.multirotor").Multirotor(
        parameters, control_abstraction="cmd_ctatt", integrator_kwargs=integrator
    )
    state = dict(vehicle.initial_state)
    thrust = GRAVITY * parameters["mass"]
    attitudes = Rotation.from_euler("xyz", angles).as_quat()

    def fly(attitude: Array) -> Array:
        state.update(vehicle.step(state, {"cmd_thrust": thrust, "cmd_q": attitude}, step))
        return np.asarray(state["x"][:2])

    return timed(lambda: np.array([fly(attitude) for attitude in attitudes]))
