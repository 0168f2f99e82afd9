"""The Gazebo vehicle in open loop, against mechanics and against the built-in simulator."""

import math
import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from scipy.spatial.transform import Rotation

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import GRAVITY, PERIOD, Command, Motors
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles import gazebo as module
from gp_robust_control.vehicles.gazebo_process import VARIABLE
from gp_robust_control.vehicles.simulator import Simulator

pytestmark = pytest.mark.gazebo
CALM = {"wind": (0, 0, 0), "gust": 0, "trim": (0, 0, 0), "mass_ratio": 1, "estimator_rate": 0}


def crazyflie(**simulator):
    return updated(load_config("crazyflie"), simulator=CALM | simulator)


def hold(vehicle, seconds, period=PERIOD, **command):
    vehicle.send(Command(**{"motors": Motors.ON} | command))
    return [vehicle.advance(period) for _ in range(round(seconds / period))]


def servers():
    return [p for p in psutil.Process().children() if "gazebo_server" in " ".join(p.cmdline())]


@pytest.mark.parametrize(("kind", "up"), [("crazyflie", 12.0), ("ardrone", 0.8)])
def test_without_drag_it_moves_as_the_built_in_simulator_does(gazebo, kind, up):
    config = updated(load_config(kind), simulator={"drag": 0, "heading": 2.0})
    ours, other = gazebo(config), Simulator(config)
    for command in ({}, {"roll": 0.2}, {"pitch": -0.2}, {"yaw_rate": 0.8}):
        for vehicle in (ours, other):
            hold(vehicle, 0.5, vertical=up, **command)
        turn = Rotation(ours.truth.quaternion) * Rotation(other.truth.quaternion).inv()
        assert turn.magnitude() < 0.02
        assert ours.truth.velocity == pytest.approx(other.truth.velocity, abs=0.06)
    assert math.hypot(*ours.truth.velocity[:2]) > 1
    assert ours.truth.position == pytest.approx(other.truth.position, abs=0.06)


def test_the_wind_carries_it_along_at_the_configured_drag(gazebo):
    vehicle = gazebo(crazyflie(wind=(1.0, -0.5, 0), drag=0.6))
    hold(vehicle, 0.5, vertical=12.0)
    hold(vehicle, 0.3, vertical=GRAVITY)
    before = np.array([1.0, -0.5]) - vehicle.truth.velocity[:2]
    hold(vehicle, 1.0, vertical=GRAVITY)
    after = np.array([1.0, -0.5]) - vehicle.truth.velocity[:2]
    assert after / before == pytest.approx(math.exp(-0.6), rel=0.08)


def test_a_command_waits_for_the_delay_and_a_fall_is_measured(gazebo):
    vehicle = gazebo(crazyflie(delay=0.2, drag=0))
    hold(vehicle, 0.2, vertical=15.0)
    assert vehicle.on_ground
    hold(vehicle, 0.2, vertical=15.0)
    assert not vehicle.on_ground
    top = max(pose.position[2] for pose in hold(vehicle, 1.5, motors=Motors.OFF))
    assert vehicle.on_ground
    assert vehicle.touchdown_speed == pytest.approx(math.sqrt(2 * GRAVITY * (top - 0.02)), rel=0.02)


def test_poses_are_noisy_repeatable_and_on_time_at_any_rate(gazebo):
    first, second = (hold(gazebo(crazyflie(gust=1)), 1, vertical=12.0) for _ in range(2))
    assert first == second
    resting = hold(gazebo(crazyflie(position_noise=1e-3)), 2, motors=Motors.OFF)
    assert np.std([pose.position for pose in resting], axis=0) == pytest.approx(1e-3, rel=0.2)
    climb = hold(gazebo(crazyflie(position_noise=0, drag=0)), 1, period=1 / 240, vertical=12.0)
    t, height = np.arange(120) / 240, [pose.position[2] for pose in climb[120:]]
    parabola = np.polyfit(t, height, 2)
    assert 2 * parabola[0] == pytest.approx(12.0 - GRAVITY, rel=1e-3)
    assert height == pytest.approx(np.polyval(parabola, t), abs=1e-5)


@pytest.mark.parametrize(
    "damage",
    [
        ('Physics"/>', 'Physics"><engine><filename>absent</filename></engine></plugin>'),
        ("gz-sim-multicopter-motor-model", "absent"),
    ],
)
def test_a_plugin_that_does_not_load_is_an_error(gazebo, monkeypatch, damage):
    world = module.world_sdf(crazyflie()).replace(*damage)
    monkeypatch.setattr(module, "world_sdf", lambda *_: world)
    with pytest.raises(InputError, match=r"did not load.*Gazebo said.*absent"):
        gazebo(crazyflie())
    assert not servers()


def test_a_server_that_dies_is_an_error(gazebo):
    vehicle = gazebo(crazyflie())
    (server,) = servers()
    server.kill()
    with pytest.raises(InputError, match="Gazebo has stopped"):
        hold(vehicle, 1)


def test_the_server_outlives_ctrl_c_but_not_its_owner(installation):
    script = (
        "import signal, sys\n"
        "from gp_robust_control.settings import load_config\n"
        "from gp_robust_control.vehicles.gazebo import GazeboVehicle\n"
        "signal.signal(signal.SIGINT, lambda *_: None)\n"
        "vehicle = GazeboVehicle(load_config('crazyflie'))\n"
        "while True: vehicle.advance(0.5); print(vehicle.time, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as owner:
        assert owner.stdout.readline() == "0.5\n"
        (server,) = psutil.Process(owner.pid).children()
        os.killpg(owner.pid, signal.SIGINT)
        owner.stdin.write("\n")
        assert owner.stdout.readline() == "1.0\n"
        owner.kill()
    psutil.wait_procs([server], timeout=5)
    assert not server.is_running() or server.status() == psutil.STATUS_ZOMBIE


def test_missing_bindings_name_the_fix(monkeypatch, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    monkeypatch.setenv(VARIABLE, str(tmp_path / "bin/python"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with pytest.raises(InputError, match=r"make gazebo-install.*No module named 'gz'"):
        module.GazeboVehicle(crazyflie())


def test_the_window_needs_a_display(installation, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(InputError, match="needs a display"):
        module.GazeboVehicle(crazyflie(), gui=True)
