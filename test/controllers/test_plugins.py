"""A user's own controller: it flies, it can be switched, and its mistakes cost no flight."""

import itertools
import math
import sys
import time

import numpy as np
import pytest
from flights import CONTROLLERS, KINDS, assert_landed, feed, learned
from scipy.spatial.transform import Rotation

from gp_robust_control import Advice, Autopilot, Command, ControllerStatus, Reference, load_config
from gp_robust_control.controllers.saved import load_model
from gp_robust_control.errors import InputError
from gp_robust_control.experiments.trial import Flight
from gp_robust_control.jobs.mission import figure_eight
from gp_robust_control.settings import updated

CONFIG = load_config("crazyflie")
HERE = Reference((0.0, 0.0, 1.0))


class Plain:
    """A PD controller on nothing but the documented names. `spoil` changes what it returns."""

    def __init__(self, config):
        self.thrust_input, self.calls, self.last = config.vehicle.thrust_input, 0, None
        self.spoil = lambda command: command

    def command(self, state, target):
        self.calls += 1
        error = target.position - state.position
        wanted = target.acceleration + 4 * error + 3 * (target.velocity - state.velocity)
        yaw = Rotation.from_quat(state.quaternion).as_euler("xyz")[2]
        forward, left, up = Rotation.from_euler("z", -yaw).apply(wanted) / 9.81
        vertical = 9.81 * (1 + up) if self.thrust_input else target.velocity[2] + 2 * error[2]
        self.last = Command(-left, forward, target.yaw_rate + 3 * (target.yaw - yaw), vertical)
        return self.spoil(self.last)


def flying(kind="crazyflie", at=HERE, controller=Plain):
    flight = Flight(load_config(kind), controller)
    flight.fly(5.0, at)
    assert flight.pilot.status.controller == flight.name
    return flight


@pytest.mark.parametrize("kind", KINDS)
def test_its_commands_reach_the_vehicle_unchanged_and_it_steers_the_heading(kind):
    flight = flying(kind)
    for t in flight.seconds(12.0):  # across ±π, where the heading wraps
        command = flight.step(Reference((0.5, 0.0, 1.0), yaw=0.6 * t, yaw_rate=0.6))
        assert command[:4] == pytest.approx(flight.controller.last[:4], abs=1e-6)
    heading = Rotation.from_quat(flight.simulator.truth.quaternion).as_euler("xyz")[2]
    assert math.remainder(heading - 0.6 * 12.0, math.tau) == pytest.approx(0, abs=0.05)
    assert flight.simulator.truth.position == pytest.approx((0.5, 0.0, 1.0), abs=0.2)
    assert not flight.pilot.status.certified


def test_the_baseline_takes_off_and_lands():
    flight = Flight(CONFIG, Plain)
    assert flight.controller.calls <= 1
    flight.fly(2.0)
    flight.pilot.land()
    calls = flight.controller.calls
    feed(flight, 6.0)
    assert_landed(flight)
    assert flight.controller.calls == calls > 150


def fail(_):
    return 1 / 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: c._replace(roll=math.nan), "NaN"),
        (lambda c: c._replace(vertical=math.inf), "vertical inf"),
        (lambda c: c._replace(yaw_rate=1e300), "huge"),
        (lambda c: None, "returned None"),
        (lambda c: c[:3], "no Command"),
        (lambda c: "level", "no Command"),
        (fail, "raised ZeroDivisionError('division by zero') (test_plugins.py, line"),
        (lambda c: sys.exit(), "SystemExit"),
    ],
)
def test_one_bad_result_hands_the_flight_to_the_baseline_with_the_cause(kind, spoil, cause):
    flight = flying(kind)
    for t in flight.seconds(3.0):
        before = flight.step(figure_eight(t))
    good, flight.controller.spoil = flight.controller.spoil, spoil
    assert flight.step(figure_eight(3.0))[:4] == pytest.approx(before[:4], abs=0.1)
    flight.controller.spoil = good
    places = feed(flight, 6.0, reference=HERE)
    status = flight.pilot.status
    assert (status.mode, status.controller) == ("flying", "baseline")
    assert "Plain failed" in status.reason
    assert cause in status.reason
    assert np.abs(places[:, 2] - 1).max() < 0.25
    assert places[-1] == pytest.approx((0, 0, 1), abs=0.1)
    assert flight.pilot.switch("Plain").accepted
    flight.fly(0.1)
    assert flight.pilot.status.controller == "Plain"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda c: c._replace(vertical=-50.0), id="drops"),
        pytest.param(lambda c: c._replace(vertical=50.0), id="climbs"),
        pytest.param(lambda c: c._replace(vertical=c.vertical - 3.0), id="sinks"),
        pytest.param(lambda c: c._replace(pitch=3.0), id="dives"),
        pytest.param(lambda c: c._replace(roll=-c.roll, pitch=-c.pitch), id="wrong signs"),
        pytest.param(lambda c: c._replace(roll=30 * c.roll, pitch=30 * c.pitch), id="in degrees"),
    ],
)
def test_a_wrong_law_stays_within_the_limits_and_the_room(kind, spoil):
    flight = flying(kind)
    flight.controller.spoil = spoil
    feed(flight, 15.0)
    assert flight.flying
    assert flight.simulator.touchdown_speed == 0
    assert not flight.outcome.left_room


@pytest.mark.parametrize("hook", ["reset", "tend", "status", "dynamics", "save"])
@pytest.mark.parametrize("method", [fail, lambda self: 7], ids=["raises", "returns nonsense"])
def test_no_hook_can_end_the_flight(hook, method, tmp_path):
    flight = Flight(CONFIG, type("Hooked", (Plain,), {hook: method}))
    flight.pilot.save(tmp_path / "model.json")
    feed(flight, 3.0, reference=HERE)
    assert flight.flying
    if method is fail or hook not in ("reset", "save"):
        assert f"its {hook}()" in flight.pilot.status.reason


def slowly(seconds):
    return lambda command: (time.sleep(seconds), command)[1]


@pytest.mark.parametrize("seconds", [0.03, 0.1])
def test_a_slow_controller_is_replaced_when_the_vehicle_does_not_wait(seconds):
    flight = flying()
    flight.controller.spoil = slowly(seconds)
    for _ in range(400):
        calls = flight.controller.calls
        command = flight.pilot.step(flight.vehicle.time, *flight.pose)
        if waited := seconds * (flight.controller.calls - calls):
            flight.vehicle.advance(waited)
        flight.vehicle.send(command)
        flight.pose = flight.vehicle.advance(1 / 80)
        assert flight.simulator.truth.position == pytest.approx((0, 0, 1), abs=0.25)
    assert flight.flying
    assert flight.pilot.status.controller == "baseline"
    assert "ms, and a period is 12.5 ms" in flight.pilot.status.reason


def test_a_simulation_that_waits_flies_a_slow_controller_exactly_and_says_so(caplog):
    quick, slow = flying(), flying()
    slow.controller.spoil = slowly(0.06)
    assert [slow.step() for _ in range(15)] == [quick.step() for _ in range(15)]
    assert caplog.text.count("too slow for real time") == 1


@pytest.mark.parametrize("kind", KINDS)
def test_every_switch_in_mid_manoeuvre_is_as_smooth_as_the_flight(kind):
    # The fleet's PID rings on the AR.Drone, for which the supervisor would rightly replace it.
    config = updated(load_config(kind), pid={"tilt": (4.5, 3.8, 0.6)})
    flight = Flight(config, "robust", learned(kind))
    names = [*CONTROLLERS, "Plain"]
    flight.pilot.switch(Plain)
    for first, second in itertools.permutations(names, 2):
        flight.pilot.switch(first)
        flight.fly(3.0, HERE)
        commands = []
        for t in flight.seconds(2.5):
            if len(commands) == 160:
                flight.pilot.switch(second)
            commands.append(flight.step(figure_eight(t))[:4])
        steps = np.abs(np.diff(commands, axis=0))
        assert np.all(steps[159] < (0.002, 0.002, 0.002, 0.1)), (first, second)
        # Whoever takes over from a quick controller must then act as quickly as it did.
        usual = np.maximum((0.08, 0.08, 0.15, 0.7), 3 * steps[:159].max(axis=0))
        assert np.all(steps[159:].max(axis=0) < usual), (first, second)
        status = flight.pilot.status
        assert (status.controller, status.reason) == (second, "")
        assert status.certified == (second == "robust")


def test_a_learner_learns_while_another_controller_flies():
    flight = Flight(CONFIG, "robust")
    flight.pilot.switch("pid")
    flight.pilot.explore(10.0)
    flight.fly(10.0)
    assert not flight.pilot.status.certified
    flight.pilot.switch("robust")
    flight.fly(0.1)
    assert flight.pilot.status.certified


def test_the_pid_takes_its_gains_from_the_config():
    soft = updated(CONFIG, pid={"tilt": (2.0, 2.5, 0.2)})
    assert Flight(soft, "pid").eight(5.0) > 1.5 * Flight(CONFIG, "pid").eight(5.0)


class Counter:
    def __init__(self, config):
        self.rows, self.messages = 0, 0

    def learn(self, samples):
        self.rows += len(samples)
        return {"rows": np.int64(self.rows)}

    def receive(self, message):
        self.messages += message["count"]

    def save(self):
        return [self.rows, self.messages]

    def restore(self, saved):
        self.rows, self.messages = saved


class Doubler:
    def __init__(self, config): ...

    def solve(self, model):
        return {"rows": 2 * model["rows"]}


class Learning(Plain):
    learner, synthesis = Counter, Doubler
    rows = 0

    def tend(self):
        return Advice(for_learner={"count": 1})

    def receive(self, update):
        self.rows = update["rows"]

    def status(self):
        return ControllerStatus(samples=self.rows)

    def save(self):
        return {"calls": np.array([self.calls])}

    def restore(self, saved):
        (self.calls,) = saved["calls"]


def test_its_learner_and_its_state_outlive_a_flight_under_another_controller(tmp_path):
    flight, path = flying(controller=Learning), tmp_path / "model.json"
    counter = flight.pilot.learners["Learning"]
    assert flight.pilot.status.samples == 2 * counter.rows > 0 < counter.messages
    flight.pilot.save(path)
    Flight(CONFIG, "robust", load_model(path, CONFIG)).pilot.save(path)
    resumed = Autopilot(CONFIG, Learning, path)
    assert resumed.learners["Learning"].save() == counter.save()
    assert resumed.controllers["Learning"].calls == flight.controller.calls


@pytest.mark.parametrize("learn", [lambda self, samples: 1 / 0, lambda self, samples: [1]])
def test_a_learner_that_fails_is_stopped_and_the_flight_goes_on(learn, caplog):
    broken = type("Broken", (Learning,), {"learner": type("Bad", (Counter,), {"learn": learn})})
    assert flying(controller=broken).flying
    assert caplog.text.count("the learner of Broken has stopped") == 1


class Picky:
    def __init__(self, config):
        raise KeyError("gain")

    def command(self, state, target): ...


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("mpc", "no controller 'mpc': use robust, backstepping, baseline, pid.*or module:Class"),
        ("absent:Mine", "cannot load.*No module named 'absent'"),
        ("math:Mine", "cannot load.*Mine"),
        ("math:pi", "no class"),
        (object(), "no method command"),
        (Picky, r"Picky\(config\) raised KeyError"),
        (
            type("Old", (Plain,), {"reset": lambda self, a, b, c: 0}),
            r"reset must take \(self, state",
        ),
    ],
)
def test_what_is_no_controller_is_refused_before_any_flight(choice, cause):
    with pytest.raises(InputError, match=cause):
        Autopilot(CONFIG, choice)
