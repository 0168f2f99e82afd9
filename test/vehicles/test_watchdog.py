import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp_robust_control.flight.signals import GRAVITY, PERIOD, Command, Motors
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles.simulator import Simulator
from gp_robust_control.vehicles.watchdog import Watchdog

CONFIGS = {kind: load_config(kind) for kind in ("crazyflie", "ardrone")}
HOVER = Command(0.0, 0.0, 0.0, GRAVITY, Motors.ON)


class Abandoned:
    """A vehicle flown by a plain PID, until that controller dies."""

    def __init__(self, kind, height, seconds, swing=0.0, **true):
        config = updated(CONFIGS[kind], simulator=true)
        self.simulator, self.watchdog, self.poses = Simulator(config), Watchdog(config), True
        self.step()
        self.watchdog.feed(self.simulator.time, Command())
        integral = 0.0
        while (t := self.simulator.time) < seconds:
            (x, y, z), (vx, vy, vz), (_, _, turn, _) = self.simulator.truth
            error = min(height, 0.5 * t) + 0.2 * swing * math.sin(1.5 * t) - z
            integral += 4 * error * PERIOD
            thrust = GRAVITY + integral + 8 * error - 4.5 * vz
            pitch = 0.3 * (swing * math.sin(1.2 * t) - x - vx)
            vertical = thrust if config.vehicle.thrust_input else 2 * error
            self.watchdog.feed(t, Command(0.3 * (y + vy), pitch, -4 * turn, vertical, Motors.ON))
            self.step()

    def step(self, fault=None):
        self.simulator.send(command := self.watchdog.command(self.simulator.time))
        pose = self.simulator.advance(PERIOD)
        if self.poses:
            self.watchdog.see(self.simulator.time, *(fault(pose) if fault else pose))
        return command

    def land(self, fault=None):
        """Returns the touchdown speed, and how far it drifted."""
        start, deadline = self.simulator.truth.position, self.simulator.time + 40
        while self.step(fault).motors == Motors.ON or not self.simulator.on_ground:
            assert self.simulator.time < deadline
        return self.simulator.touchdown_speed, math.dist(start[:2], self.simulator.truth[0][:2])


@pytest.mark.parametrize("kind", CONFIGS)
@pytest.mark.parametrize("seed", range(12))
def test_with_poses_it_lands_softly_from_any_moment_of_a_manoeuvre(kind, seed):
    draw = np.random.default_rng(seed).uniform
    true = {"mass_ratio": draw(0.8, 1.2), "drag": draw(0, 1), "delay": draw(0.02, 0.12)}
    speed, drift = Abandoned(kind, draw(0.5, 2.2), draw(0.3, 7), 1.0, seed=seed, **true).land()
    assert speed < 1.2
    assert drift < 1.5


@pytest.mark.parametrize("kind", CONFIGS)
@pytest.mark.parametrize("mass", [0.8, 1.2])
@pytest.mark.parametrize("drag", [0.1, 0.8])
@pytest.mark.parametrize("height", [0.4, 2.2])
def test_without_poses_it_lands_from_a_hover(kind, mass, drag, height):
    flight = Abandoned(kind, height, 12, mass_ratio=mass, drag=drag)
    flight.poses = False
    assert flight.land()[0] < 1.5


@pytest.mark.parametrize("seconds", [0.1, 0.4, 0.7, 1.0, 2.0, 4.0])
def test_losing_commands_and_poses_together_during_take_off(seconds):
    flight = Abandoned("crazyflie", 1.5, seconds)
    flight.poses = False
    assert flight.land()[0] < 1.5


@pytest.mark.parametrize(
    "fault",
    [
        lambda pose: ((0.0, 0.0, 0.0), pose.quaternion),
        lambda pose: (pose.position, (math.nan,) * 4),
        lambda pose: ((0.1, 0.1, 1.0), pose.quaternion),
        lambda pose: ((*pose.position[:2], pose.position[2] - 1.0), pose.quaternion),
        lambda pose: (pose.position, (0.0, 0.0, 1.0, 0.0)),
    ],
    ids=["zero", "nan", "frozen", "jumped", "flipped"],
)
def test_poses_that_go_bad_during_the_landing_are_not_flown_on(fault):
    flight = Abandoned("crazyflie", 1.5, 10)
    for _ in range(80):
        flight.step()
    speed, drift = flight.land(fault)
    assert speed < 1.5
    assert drift < 1.5


def test_a_restarted_controller_neither_drops_it_nor_takes_it_back():
    flight = Abandoned("crazyflie", 1.5, 8)
    watchdog, simulator = flight.watchdog, flight.simulator
    for _ in range(80):
        flight.step()
    while not simulator.on_ground:
        watchdog.feed(simulator.time, Command())
        watchdog.feed(simulator.time, HOVER._replace(vertical=13.0))
        assert flight.step().motors == Motors.ON
    assert flight.land()[0] < 1.0
    t = simulator.time
    watchdog.feed(t, HOVER)
    assert watchdog.command(t) == Command()
    assert "commands stopped" in watchdog.fault
    watchdog.feed(t, Command())
    watchdog.feed(t, HOVER)
    assert (watchdog.command(t), watchdog.fault) == (HOVER, "")


def test_a_short_stall_hovers_and_then_obeys_again():
    watchdog = Watchdog(CONFIGS["crazyflie"])
    for step in range(400):
        watchdog.feed(step * PERIOD, HOVER)
    watchdog.feed(5.0, lunge := HOVER._replace(pitch=0.4))
    assert watchdog.command(5.05) == lunge
    assert watchdog.command(5.3) == pytest.approx(HOVER, abs=0.01)
    watchdog.feed(5.4, lunge)
    assert watchdog.command(5.4) == lunge


def test_kill_latches_even_with_nan_and_during_a_descent():
    watchdog = Watchdog(CONFIGS["crazyflie"])
    watchdog.feed(0.0, HOVER)
    assert watchdog.command(1.0).motors == Motors.ON
    watchdog.feed(1.0, Command(math.nan, motors=Motors.KILL))
    for command in (Command(), HOVER):
        watchdog.feed(1.1, command)
        assert watchdog.command(1.1) == Command(motors=Motors.KILL)


value = st.floats() | st.floats(-20, 20)
commands = st.builds(Command, value, value, value, value, st.sampled_from([0, 1, 1, 1, 7]))
poses = st.tuples(st.tuples(value, value, value), st.just((0, 0, 0, 1)) | st.tuples(*[value] * 4))
events = st.tuples(st.sampled_from([0, 0.01, 0.2, 1.0]), commands, poses)


@pytest.mark.parametrize("kind", CONFIGS)
@given(events=st.lists(events, min_size=5, max_size=20))
def test_nothing_out_of_range_ever_passes(kind, events):
    watchdog, limits, t = Watchdog(CONFIGS[kind]), CONFIGS[kind].limits, 0.0
    low, high = (0, limits.thrust) if kind == "crazyflie" else (-1, 1)
    for pause, command, pose in events:
        watchdog.feed(t, command)
        watchdog.see(t := t + pause, *pose)
        roll, pitch, yaw_rate, vertical, motors = watchdog.command(t)
        assert abs(roll) <= limits.tilt and abs(pitch) <= limits.tilt
        assert abs(yaw_rate) <= limits.yaw_rate
        assert low <= vertical <= high
        assert motors in (Motors.OFF, Motors.ON)
