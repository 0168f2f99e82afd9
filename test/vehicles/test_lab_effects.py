"""Each flaw of the simulated lab has the size that its key says."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gp_robust_control import Command, Motors, load_config
from gp_robust_control.flight.signals import GRAVITY, PERIOD, State
from gp_robust_control.settings import updated
from gp_robust_control.settings.simulator import SimulatorSettings
from gp_robust_control.vehicles.cameras import NO_POSE, Cameras
from gp_robust_control.vehicles.radio import Radio
from gp_robust_control.vehicles.simulator import Simulator
from gp_robust_control.vehicles.surroundings import Surroundings

LEVEL = (0.0, 0.0, 0.0, 1.0)
EXACT = {"position_noise": 0.0, "angle_noise": 0.0}
IDEAL = {"mass_ratio": 1.0, "attitude_gain": 1.0, "trim": (0, 0, 0), "estimator_rate": 0.0}
IDEAL |= {"drag": 0.0, "gust": 0.0, "wind": (0, 0, 0), "delay": 0.0}


def flown(seconds, roll=0.0, thrust=GRAVITY, **true):
    """An otherwise ideal vehicle in mid-air, after a held command."""
    simulator = Simulator(updated(load_config("crazyflie"), simulator=IDEAL | true))
    simulator.truth, simulator.on_ground = State((0, 0, 500), (0, 0, 0), LEVEL), False
    for _ in range(round(seconds / PERIOD)):
        simulator.send(Command(roll=roll, vertical=thrust, motors=Motors.ON))
        simulator.advance(PERIOD)
    return simulator.truth


def angles(truth):
    return Rotation.from_quat(truth.quaternion).as_euler("xyz")


def test_the_crazyflie_has_its_estimator_by_default():
    assert load_config("crazyflie").simulator.estimator_rate == 0.4
    assert load_config("ardrone").simulator.estimator_rate == 0.0


def test_without_drag_the_estimator_makes_a_held_tilt_grow_at_its_rate():
    early, late = (angles(flown(t, roll=0.05, estimator_rate=0.4))[0] for t in (1.0, 3.0))
    assert (late - early) / 2.0 == pytest.approx(0.4 * 0.05, rel=0.05)


def test_coupling_and_the_rate_limit():
    assert angles(flown(1.0, roll=0.1, coupling=0.2))[:2] == pytest.approx((0.1, 0.02), abs=1e-3)
    early, late = (angles(flown(t, roll=0.5, tilt_rate_limit=0.5))[0] for t in (0.3, 0.5))
    assert (late - early) / 0.2 == pytest.approx(0.5, rel=0.05)


def test_a_bent_thrust_curve_and_quadratic_drag():
    early, late = (flown(t, thrust=12.0, thrust_bend=0.3).velocity[2] for t in (0.5, 1.0))
    assert (late - early) / 0.5 == pytest.approx(GRAVITY * (12 / GRAVITY) ** 1.3 - GRAVITY)
    terminal = flown(6.0, thrust=GRAVITY + 2.0, quadratic_drag=0.5).velocity[2]
    assert terminal == pytest.approx(2.0, rel=0.01)


def delays(**true):
    """The age of the command in force, at each millisecond of 40 s."""
    radio, ages = Radio(SimulatorSettings(**true)), []
    for t in np.arange(40000) / 1000:
        radio.send(t, Command(roll=t))
        ages.append(t - radio.received(t).roll)
    return np.array(ages[200:])


def test_the_delay_jitters_drifts_and_steps():
    assert 0.05 < delays(delay_jitter=0.02).min() < delays(delay_jitter=0.02).max() < 0.072
    assert delays(delay_drift=0.03)[[0, 19800, -1]] == pytest.approx((0.05, 0.08, 0.05), abs=2e-3)
    stepped = delays(delay_step=0.06, delay_step_at=10.0)
    assert stepped[[9000, 11000]] == pytest.approx((0.05, 0.11), abs=2e-3)


def test_commands_are_lost_in_bursts():
    ages = delays(command_loss=2.0, command_loss_time=0.1)
    assert np.mean(ages > 0.053) == pytest.approx(0.1 / 0.6, rel=0.25)


def watched(steps=4000, **true):
    """The poses of a vehicle that moves along x at 1 m/s."""
    cameras = Cameras(SimulatorSettings(**(EXACT | true)))
    times = PERIOD * np.arange(1, steps + 1)
    return [cameras.look(t, State((t, 0.0, 1.0), (1.0, 0.0, 0.0), LEVEL)) for t in times]


def test_markers_sit_askew_and_off_centre():
    (pose,) = watched(1, marker_rotation=(0.1, -0.05, 0.26), marker_offset=(0.0, 0.01, 0.02))
    assert pose.position == pytest.approx((PERIOD, 0.01, 1.02))
    assert angles(pose) == pytest.approx((0.1, -0.05, 0.26))


def test_poses_are_late_slow_repeated_or_missing():
    assert watched(80, pose_delay=0.03)[-1].position[0] == pytest.approx(0.97)
    assert watched(pose_rate=60.0).count(NO_POSE) == pytest.approx(1000, abs=1)
    repeated = watched(pose_rate=60.0, pose_repeat=True)
    assert NO_POSE not in repeated
    assert len(set(repeated)) == pytest.approx(3000, abs=1)
    assert watched(pose_loss=0.2).count(NO_POSE) == pytest.approx(800, rel=0.1)


def test_coloured_noise_has_its_size_and_its_memory():
    y = np.array([pose.position[1] for pose in watched(position_noise=1e-3, noise_time=0.03)])
    assert y.std() == pytest.approx(1e-3, rel=0.1)
    assert np.corrcoef(y[1:], y[:-1])[0, 1] == pytest.approx(math.exp(-PERIOD / 0.03), abs=0.05)


def test_a_jet_a_table_and_the_ground_effect_are_local():
    true = {"jet": (2.0, 0.0, 0.0), "jet_turbulence": 0.0, "gust": 0.0, "ground_effect": 0.1}
    room = Surroundings(SimulatorSettings(table_height=0.7, **true), arm=0.05)
    speeds = [room.air(PERIOD, (1.0, y, 1.0))[0] for y in (0.0, 0.35, 1.5)]
    assert speeds == pytest.approx((2.0, 2.0 / math.e, 0.0), abs=1e-6)
    assert [room.ground((x, 0.0, 1.0)) for x in (0.39, 0.41)] == pytest.approx((0.72, 0.02))
    assert [room.lift((x, 0.0, 0.72)) for x in (0.0, 1.0)] == pytest.approx((1.1, 1.0), abs=1e-3)


def test_a_load_swings_at_a_pendulums_frequency():
    room = Surroundings(SimulatorSettings(load_mass=0.1, load_length=0.25), arm=0.05)
    moving = State((0.0, 0.0, 1.0), (0.2, 0.0, 0.0), LEVEL)
    pulls = np.array([room.push(0.0, PERIOD, moving, (0, 0, 0))[0] for _ in range(800)])
    crossings = np.count_nonzero(pulls[1:] * pulls[:-1] < 0)
    assert crossings == pytest.approx(10 * math.sqrt(GRAVITY / 0.25) / math.pi, abs=1)


def test_a_hand_pushes_carries_and_turns():
    hand = {"hand_at": 0.5, "hand_time": 1.5}
    assert flown(2.5, hand_push=(0.8, 0, 0), **hand).velocity[0] == pytest.approx(0.8, rel=0.02)
    carried = flown(2.0, hand_carry=(0.3, 0, 0), **hand)
    assert carried.position[0] == pytest.approx(0.3, abs=0.01)
    assert angles(flown(2.0, hand_turn=1.0, **hand))[2] == pytest.approx(1.0, abs=0.02)
