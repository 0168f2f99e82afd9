"""A vehicle is moved by an imprecise hand, and seen through faulty motion capture."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gp_robust_control.flight.signals import Health
from gp_robust_control.nodes import preflight_findings as judge
from gp_robust_control.settings import load_config, updated

CONFIG = load_config("crazyflie")
Y_UP = Rotation.from_euler("x", -math.pi / 2)


def recorded(position, attitude, rate=100, source=lambda p, r: (p, r)):
    noise = np.random.default_rng(0).normal
    count = 3 * rate
    times = (np.arange(count) + 0.5) / rate + noise(0, 2e-4, count)
    attitudes = attitude * Rotation.from_rotvec(noise(0, 2e-3, (count, 3)))
    positions, attitudes = source(position + noise(0, 3e-4, (count, 3)), attitudes)
    return judge.Recording(3.0, times, positions, attitudes.as_quat())


def failures(findings):
    return {finding.name: finding.text for finding in findings if not finding.passed}


def checked(source, heading=0.3, seed=0):
    error = np.random.default_rng(seed).uniform
    place, facing = np.array([0.4, -0.3, 0.02]), Rotation.from_euler("z", heading)
    recording = recorded(place, facing, source=source)
    rest = judge.held(recording, None)
    findings = judge.judge_stream(recording) + judge.judge_rest(CONFIG, recording, rest)
    for move in judge.MOVES:
        done = error(-0.08, 0.08, 6)
        done[move.axis] += error(0.75, 1.4) * (0.5, 0.5, 0.5, 0.52, 0.52, 1.57)[move.axis]
        attitude = facing * Rotation.from_euler("xyz", done[3:])
        now = recorded(place + facing.apply(done[:3]), attitude, source=source)
        findings += judge.judge_move(CONFIG, move, rest, judge.held(now, tuple(done[3:5])))
    return failures(findings)


@pytest.mark.parametrize("seed", range(10))
def test_a_right_set_up_passes_at_any_heading(seed):
    assert checked(lambda p, r: (p, r), heading=0.7 * seed - 3.1, seed=seed) == {}


def mirrored(signs):
    return lambda p, r: (p, Rotation.from_quat(r.as_quat() * signs))


def turned(yaw):
    return lambda p, r: (p, r * Rotation.from_euler("z", yaw))


FAULTS = {
    "millimetres": (lambda p, r: (1000 * p, r), "units", "pose.scale: 0.001"),
    "centimetres": (lambda p, r: (100 * p, r), "units", "pose.scale: 0.01"),
    "y up": (lambda p, r: (Y_UP.apply(p), Y_UP * r * Y_UP.inv()), "up", "pose.up: y"),
    "z down": (lambda p, r: (p * (1, 1, -1), r), "up", "point up"),
    "x mirrored": (lambda p, r: (p * (-1, 1, 1), r), "forward", "mirrored"),
    "y mirrored": (lambda p, r: (p * (1, -1, 1), r), "left", "mirrored"),
    "roll sign": (mirrored((-1, 1, 1, 1)), "roll", "sign is wrong"),
    "pitch sign": (mirrored((1, -1, 1, 1)), "pitch", "sign is wrong"),
    "yaw sign": (mirrored((1, 1, -1, 1)), "yaw", "sign is wrong"),
    "inverse": (lambda p, r: (p, r.inv()), "yaw", "inverse"),
    "sideways": (turned(math.pi / 2), "forward", "add +1."),
    "backwards": (turned(math.pi), "pitch on board", "not the nose"),
    "tilted": (lambda p, r: (p, r * Rotation.from_euler("x", 0.2)), "level", "marker_rotation"),
    "far origin": (lambda p, r: (p + np.array([5, 0, 0]), r), "room", "pose.origin"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_frame_fails_with_its_fix(fault):
    source, test, fix = FAULTS[fault]
    assert fix in checked(source)[test]


@pytest.mark.parametrize("heading", np.arange(8) * math.pi / 4)
@pytest.mark.parametrize("fault", FAULTS)
def test_no_heading_hides_a_wrong_frame(fault, heading):
    assert checked(FAULTS[fault][0], heading)


def test_another_body_that_never_moves_fails_every_move():
    recording = recorded(np.array([1, 0, 0.02]), Rotation.identity())
    rest = judge.held(recording, None)
    for move in judge.MOVES:
        assert move.name in failures(judge.judge_move(CONFIG, move, rest, rest))
        assert "markers" in judge.judge_move(CONFIG, move, rest, None)[0].text


@pytest.mark.parametrize("rate", [50, 100, 120, 240])
def test_usual_rates_pass(rate):
    assert failures(judge.judge_stream(recorded(np.ones(3), Rotation.identity(), rate))) == {}


def test_each_fault_of_the_stream_is_named():
    good = recorded(np.ones(3), Rotation.identity())
    times, positions, quaternions = good[1:]
    burst = (times > 1) & (times < 1.2)

    def faults(**changes):
        return failures(judge.judge_stream(good._replace(**changes)))

    def only(keep):
        return faults(times=times[keep], positions=positions[keep], quaternions=quaternions[keep])

    assert "50 to 240" in only(slice(None, None, 4))["rate"]
    assert set(only(~burst)) == set(only(times < 2.5)) == {"gaps"}
    assert set(faults(times=np.round(times / 0.05) * 0.05)) == {"jitter"}
    assert "single" in faults(quaternions=quaternions * np.nan)["valid poses"]
    assert "20 of 300" in faults(positions=positions * ~burst[:, None])["valid poses"]
    assert "frozen" in faults(positions=np.ones_like(positions))["valid poses"]
    flipping = good._replace(quaternions=np.where(burst[:, None], (0, 0, 1, 0), quaternions))
    rest = judge.held(flipping, None)
    assert "asymmetric" in failures(judge.judge_rest(CONFIG, flipping, rest))["orientation"]


def test_silence_is_explained():
    stamped, named = "geometry_msgs/msg/PoseStamped", "mocap4r2_msgs/msg/RigidBodies"
    bodies = updated(CONFIG, pose={"type": "RigidBodies", "body": "cf"})
    for config, published, fix in (
        (CONFIG, {"/rosout": ["rcl_interfaces/msg/Log"]}, "start the motion-capture driver"),
        (CONFIG, {"/vicon/cf": [stamped]}, "pose.topic to one of /vicon/cf"),
        (CONFIG, {"/pose": [named]}, "carries RigidBodies"),
        (CONFIG, {"/pose": [stamped]}, "silent"),
        (bodies, {"/pose": [named]}, "no body 'cf'"),
    ):
        assert fix in failures([judge.judge_silence(config, "/pose", published)])["poses"]


def test_link_and_battery():
    assert failures(judge.judge_vehicle(Health(battery=0.9))) == {}
    assert failures(judge.judge_vehicle(Health(False, fault="plug in"))) == {"link": "plug in"}
    assert "charged" in failures(judge.judge_vehicle(Health(battery=0.3)))["battery"]
