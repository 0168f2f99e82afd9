"""Real node processes against the built-in simulator, with the faults that only processes have."""

import json
import math
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from flights import model_in
from ros_harness import Flight, assert_landed_and_saved, fly_until_certified, goal, recorded

from gp_robust_control import Autopilot, Reference, load_config
from gp_robust_control.controllers.saved import load_model
from gp_robust_control.flight.signals import Motors
from gp_robust_control.jobs.demo import trajectory_message
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.logs import topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import ERROR
from gp_robust_control.nodes.display import MARKERS, PATH
from gp_robust_control.vehicles.simulator import Simulator

pytestmark = pytest.mark.realtime
String = wire.message_type(topics.GAINS)


def bounds(flight):
    return [axis.bound for axis in flight.status.axes]


def bad_gains_are_refused(flight):
    good = flight.last(topics.GAINS).data
    in_use = bounds(flight)
    for text, cause in [
        (good[:-40], "not a valid gains"),
        (json.dumps(json.loads(good) | {"format": 99}), "format"),
        (json.dumps(json.loads(good) | {"vehicle": "other"}), "'other'"),
        (json.dumps(json.loads(good) | {"stamp": 0.0}), "older"),
    ]:
        flight.publish(topics.GAINS, String(data=text))
        flight.wait(lambda cause=cause: cause in flight.log, 10, f"a refusal for {cause}")
    forged = json.loads(good)
    proof = forged["axes"][0]["proof"]
    proof["K"] = (-np.array(proof["K"])).tolist()
    flight.publish(topics.GAINS, String(data=json.dumps(forged)))
    flight.wait(lambda: "certificate refused" in flight.status.axes[0].reason, 10, "the check")
    assert flight.status.certified
    assert bounds(flight)[0] == in_use[0]


def it_follows_goals_and_trajectories(flight):
    flight.publish(topics.GOAL_POSE, goal(math.nan, 0, 1))
    flight.wait(lambda: "refused goal_pose" in flight.log, 10, "a refusal")
    flight.publish(topics.GOAL_POSE, goal(0.5, 0, 0))
    flight.wait(lambda: math.dist(flight.position, (0.5, 0, 1)) < 0.08, 10, "the goal")

    def swing(t):
        cos, sin = 0.25 * math.cos(t), 0.25 * math.sin(t)
        return Reference((0.5, 0.25 - cos, 1), (0, sin, 0), (0, cos, 0))

    flight.publish(topics.TRAJECTORY, trajectory_message(swing, math.pi))
    flight.wait(lambda: math.dist(flight.position, (0.5, 0.5, 1)) < 0.08, 10, "the trajectory")


def another_controller_cannot_cut_the_motors(flight):
    off = wire.message_type(topics.COMMAND)()
    off.header.frame_id = "sim/crazyflie"
    for _ in range(30):
        flight.publish(topics.COMMAND, off)
        flight.sleep(0.01)
    flight.wait(lambda: "another controller" in flight.log, 10, "the refusal")


def test_a_flight_certifies_outlives_its_learner_and_lands_on_ctrl_c(tmp_path):
    with Flight(tmp_path, without=()) as flight:
        flight.ready()
        assert {command.motors for command in flight.commands} == {Motors.OFF}
        flight.call("explore", accepted=False)
        fly_until_certified(flight)
        flight.call("save")
        assert model_in(load_model(flight.out / "model.json", load_config("crazyflie"))).samples > 0

        flight.processes["learner"].send_signal(signal.SIGSTOP)
        try:
            flight.sleep(1.0)
            flight.processes["synthesis"].kill()
            flight.call("freeze")
            flight.sleep(0.3)
            since, in_use = time.monotonic(), bounds(flight)
            it_follows_goals_and_trajectories(flight)
            times = flight.command_times(since)
            assert times[-1] - times[0] > 3
            assert len(times) / (times[-1] - times[0]) > 70  # on the simulator's clock
            assert bounds(flight) == in_use
            flight.call("explore")
            bad_gains_are_refused(flight)
        finally:
            flight.processes["learner"].send_signal(signal.SIGCONT)

        another_controller_cannot_cut_the_motors(flight)
        drawn = {}
        for topic in (MARKERS, PATH):
            wire.subscribe(flight.node, topic, lambda m, topic=topic: drawn.update({topic: m}))
        flight.wait(lambda: len(drawn) == 2, 20, "the display")
        markers = {marker.ns: marker for marker in drawn[MARKERS].markers}
        assert set(markers) == {"room", "vehicle", "heading", "reference", "status"}
        assert len(markers["room"].points) == 24
        assert markers["status"].text.startswith("flying, certified")
        assert drawn[PATH].poses[-1].pose.position.z > 0.7

        flight.call("rollback")
        flight.wait(lambda: not flight.status.certified, 5, "the baseline")
        assert flight.status.mode == "flying"
        for process in flight.processes.values():  # and the harness presses it a second time
            process.send_signal(signal.SIGINT)
    assert model_in(assert_landed_and_saved(flight, "crazyflie")).samples > 0
    assert {p.returncode for name, p in flight.processes.items() if name != "synthesis"} == {0}
    assert topics.run_from_json(recorded(flight, topics.RUN)[0].data).source == "sim"


@pytest.mark.flaky(reruns=1)
def test_timing_commands_keep_their_rate_while_the_learner_stalls(tmp_path):
    with Flight(tmp_path, use_sim_time=False) as flight:
        flight.ready().call("takeoff")
        flight.call("explore")
        flight.processes["learner"].send_signal(signal.SIGSTOP)
        try:
            since = time.monotonic()
            flight.sleep(4.0)
        finally:
            flight.processes["learner"].send_signal(signal.SIGCONT)
        times = flight.command_times(since)
        assert len(times) / (times[-1] - times[0]) > 70


def test_a_gamepads_take_off_without_poses_is_refused_and_not_kept_for_later(tmp_path):
    (config := tmp_path / "pad.yaml").write_text("gamepad: {enabled: true}")
    without = ("display", "guidance", "recorder", "learner", "synthesis", "vehicle_bridge")
    with Flight(tmp_path, without, config=config) as flight:
        flight.last(topics.STATUS)
        for down in ((9,), (9, 3), ()):
            buttons = [int(index in down) for index in range(12)]
            flight.publish(
                topics.JOY, wire.message_type(topics.JOY)(axes=[0.0] * 4, buttons=buttons)
            )
            flight.sleep(0.2)
        refusal = "gamepad take-off: take-off refused: no PoseStamped arrives"
        flight.wait(lambda: refusal in flight.log, 10, "the refusal")
        flight.start("vehicle_bridge")
        flight.ready().sleep(2.0)
        assert {command.motors for command in flight.commands} == {Motors.OFF}


def test_a_late_controller_resumes_a_model_and_the_bridge_lands_when_it_is_killed(tmp_path):
    config = load_config("crazyflie")
    earlier = Lockstep(Autopilot(config), Simulator(config))
    earlier.pilot.takeoff()
    earlier.pilot.explore(15)
    earlier.fly(18)
    earlier.pilot.save(model := tmp_path / "earlier.json")
    saved = model.read_bytes()

    without = ("display", "guidance", "recorder", "controller", "vehicle_bridge")
    with Flight(tmp_path, without, model=model) as flight:
        flight.last(topics.GAINS)
        flight.start("controller")
        flight.wait(lambda: "controller" in flight.diagnostics, 60, "a diagnosis")
        assert flight.diagnostics["controller"]["level"] == ERROR
        assert "no PoseStamped arrives" in flight.diagnostics["controller"]["message"]
        assert "no PoseStamped arrives" in flight.call("takeoff", accepted=False)
        flight.start("vehicle_bridge")
        flight.ready().call("takeoff")
        flight.wait(lambda: flight.status.certified, 10, "the saved gains")
        assert not flight.status.exploring

        flight.processes["controller"].kill()
        flight.wait(lambda: "commands stopped" in flight.health.fault, 5, "the watchdog")
        flight.wait(lambda: flight.position[2] < 0.03, 20, "the touchdown")
        flight.sleep(1.5)
        assert 0 < float(flight.diagnostics["vehicle_bridge"]["touchdown_speed"]) < 1.5
    assert model.read_bytes() == saved


def test_backstepping_saves_its_points_and_runs_on_the_simulators_clock(tmp_path):
    options = {"controller": "backstepping", "vehicle": "ardrone"}
    clock = wire.CLOCK._replace(name="clock")
    with Flight(tmp_path, watch=[clock], **options) as flight:
        flight.ready().call("takeoff")
        flight.call("explore")
        flight.wait(lambda: flight.status.samples > 0, 30, "a learning event")
        flight.wait(lambda: flight.status.mode == "flying", 30, "the take-off")
        flight.sleep(2.5)
        stamp = wire.seconds(flight.last(topics.COMMAND).header.stamp)
        assert stamp == pytest.approx(wire.seconds(flight.last(clock).clock), abs=2)
    snapshot = assert_landed_and_saved(flight, "ardrone")
    assert Autopilot(load_config("ardrone"), "backstepping", snapshot).status.samples > 0


def test_the_demo_flies_better_after_learning(tmp_path):
    command = [sys.executable, "-m", "gp_robust_control.cli", "demo", "--json", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    before, after = json.loads(done.stdout)["flights"][0]["stages"].values()
    print(before, after)
    assert after["certified_share"] > 0.99
    assert after["rms_error_m"] < 0.5 * before["rms_error_m"]
    assert {"bag", "model.json", "report.html"} <= {path.name for path in tmp_path.iterdir()}
    again = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert again.returncode == 2
    assert "earlier run" in again.stderr
