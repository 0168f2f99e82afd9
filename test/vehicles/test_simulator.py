"""The simulator against its linearisation, closed forms and SciPy's rotations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gp_robust_control import Command, Reference, load_config
from gp_robust_control.experiments.fleet import vehicle
from gp_robust_control.experiments.trial import Flight
from gp_robust_control.experiments.truth import Truth
from gp_robust_control.flight import geometry
from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.flight.signals import GRAVITY, PERIOD, Motors
from gp_robust_control.settings import updated
from gp_robust_control.vehicles.simulator import Simulator

CALM = {"gust": 0.0, "wind": (0, 0, 0), "trim": (0, 0, 0), "heading": 0.0}


@pytest.mark.parametrize("index", range(4))
@pytest.mark.parametrize("axis", [0, 2, 3])
def test_small_motions_follow_the_linearisation(index, axis):
    config = updated(vehicle(5, index), simulator=CALM)
    simulator, truth = Simulator(config), Truth(axes_of(config)[axis], config)
    simulator.truth, simulator.on_ground = simulator.truth._replace(position=(0, 0, 500.0)), False
    hover = GRAVITY * config.simulator.mass_ratio * config.vehicle.thrust_input
    twin = Simulator(config)
    twin.truth, twin.on_ground = simulator.truth, False
    state, got, expected = np.zeros(len(truth.A)), [], []
    for k in range(1000):
        u = 0.01 * (k > 800) * np.sign(np.sin(0.1 * k))
        _, pitch, yaw_rate, vertical = u * np.eye(4)[[1, 0, 3, 2][axis]]
        simulator.send(Command(0.0, pitch, yaw_rate, hover + vertical, Motors.ON))
        twin.send(Command(0.0, 0.0, 0.0, hover, Motors.ON))
        simulator.advance(PERIOD)
        twin.advance(PERIOD)
        state = truth.A @ state + truth.B * u
        moved = np.subtract(simulator.truth.position, twin.truth.position)
        got.append([*moved, 2 * simulator.truth.quaternion[2]][axis])
        expected.append(state[0])
    assert np.abs(np.subtract(got, expected)).max() < 0.03 * np.abs(expected).max()


def test_the_predicted_hover_error_is_what_is_flown():
    flight = Flight(load_config("crazyflie"), "baseline")
    flight.fly(10.0, Reference((0, 0, 1)))
    places = [(flight.step(), flight.simulator.truth.position)[1] for _ in flight.seconds(300.0)]
    for axis in (0, 2):
        loop = flight.truths[axis].loop(flight.gains[axis])
        assert np.std(places, axis=0)[axis] == pytest.approx(
            loop.covariance(loop.B_w)[0, 0] ** 0.5, rel=0.15
        )


def test_it_falls_freely_and_rests_on_the_ground():
    simulator = Simulator(updated(load_config("ardrone"), simulator={"drag": 0.0}))
    simulator.truth, simulator.on_ground = simulator.truth._replace(position=(0, 0, 1.02)), False
    poses = np.array([simulator.advance(PERIOD).position for _ in range(2000)])
    assert simulator.touchdown_speed == pytest.approx((2 * GRAVITY) ** 0.5, rel=0.01)
    assert simulator.truth.position == (0, 0, 0.02)
    assert poses[100:].std(axis=0) == pytest.approx(3e-4, rel=0.1)


@given(st.floats(-3, 3), st.floats(-1, 1), st.floats(-1, 1))
def test_tilts_agree_with_scipy(yaw, pitch, roll):
    rotation = Rotation.from_euler("ZYX", [yaw, pitch, roll])
    up = rotation.apply([0, 0, 1])
    assert geometry.yaw_and_tilt(*rotation.as_quat()) == pytest.approx(
        (yaw, *up[:2] / up[2]), abs=1e-9
    )
    tilt = geometry.tilt_of(roll, pitch)
    assert geometry.roll_and_pitch(*tilt) == pytest.approx((roll, pitch), abs=1e-9)
    assert (
        Rotation.from_quat(geometry.quaternion_of(yaw, *tilt)) * rotation.inv()
    ).magnitude() < 1e-7
