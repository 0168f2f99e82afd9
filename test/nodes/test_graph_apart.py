"""Graphs that must keep apart, and one that is split over two hosts."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flights import model_in
from ros_harness import Flight, fly_until_certified, recorded, stand_in

from gp_robust_control import Autopilot, load_config
from gp_robust_control.controllers.documents import unseal
from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.saved import load_model
from gp_robust_control.flight.signals import Command, Motors
from gp_robust_control.jobs.lockstep import Lockstep, fly_mission
from gp_robust_control.jobs.mission import Mission
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.recording import FlightRecorder
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.graph import BAD_INPUT, describe
from gp_robust_control.nodes.pose_input import subscribe_poses
from gp_robust_control.vehicles.simulator import Simulator

pytestmark = pytest.mark.realtime
LEAN = ("display", "guidance", "recorder")


def test_two_vehicles_learn_side_by_side_and_refuse_each_others_gains(tmp_path):
    for name in ("red", "blue"):
        (tmp_path / name).write_text(f"vehicle: {{name: {name}}}")
    with (
        Flight(tmp_path, LEAN, config=tmp_path / "red") as red,
        Flight(tmp_path, LEAN, config=tmp_path / "blue") as blue,
    ):
        fly_until_certified(red, blue)
        assert "refused" not in red.log + blue.log
        crossed = [(red, blue.last(topics.GAINS), "blue"), (blue, red.last(topics.GAINS), "red")]
        for flight, gains, owner in crossed:
            flight.processes["synthesis"].kill()
            flight.publish(topics.GAINS, gains)
            refusal = f"refused gains: made for the 'crazyflie' named '{owner}'"
            flight.wait(lambda f=flight, r=refusal: r in f.log, 10, "the refusal")
            assert flight.status.certified
            flight.call("stop")
            flight.wait(lambda f=flight: f.commands[-1].motors == Motors.KILL, 5, "the stop")
            flight.call("takeoff", accepted=False)


def test_a_real_bridge_obeys_no_simulation_and_no_recording(tmp_path):
    def send(frame, age, command, seconds):
        message, end = wire.message_type(topics.COMMAND)(), time.monotonic() + seconds
        messages.fill_command(message.twist, command)
        while time.monotonic() < end and max(heights) < 0.1:
            messages.fill_header(message, time.time_ns() - round(age * 1e9), frame)
            real.publish(topics.COMMAND, message)
            real.sleep(0.01)

    heights = []
    without = (*LEAN, "controller", "learner", "synthesis")
    with stand_in(tmp_path, "--vehicle", "ardrone") as config:  # noqa: SIM117
        with Flight(tmp_path, without, backend="hardware", config=config) as real:
            subscribe_poses(real.node, load_config(config), lambda p, *_: heights.append(p[2]))
            real.ready().advertise(topics.COMMAND)
            real.wait(lambda: heights, 20, "poses")
            with Flight(tmp_path, LEAN, namespace=real.namespace, config=config) as simulation:
                simulation.wait(lambda: simulation.log.count("a real vehicle") == 4, 60, "refusals")
            assert {process.returncode for process in simulation.processes.values()} == {BAD_INPUT}

            name = load_config(config).vehicle.name
            up = Command(vertical=0.5, motors=Motors.ON)
            send(f"hardware/{name}", 0, Command(), 0.5)
            send(f"sim/{name}", 0, up, 1.0)
            send(f"hardware/{name}", 60, up, 1.0)
            assert max(heights) < 0.05
            send(f"hardware/{name}", 0, up, 10.0)
            assert max(heights) > 0.1


def test_a_replay_learns_from_a_bag_and_commands_nothing(tmp_path):
    config = load_config("ardrone")
    with FlightRecorder(tmp_path / "flown", config, "robust", "sim") as recorder:
        flown = Lockstep(Autopilot(config), Simulator(config))
        fly_mission(flown, Mission(), recorder)
    with Flight(tmp_path, backend="replay", bag=tmp_path / "flown", rate=10.0) as replay:
        replay.wait(lambda: replay.processes["bag_player"].poll() is not None, 90, "the end")
        assert replay.processes["bag_player"].returncode == 0
    assert not replay.seen[topics.COMMAND]
    assert any(
        a.certified
        for a in Gains.parse(unseal(recorded(replay, topics.GAINS)[-1].data, "gains")[1]).axes
    )
    saved = load_model(replay.out / "model.json", config)
    assert model_in(saved).samples > 500
    assert saved.origin == "simulated"


@pytest.mark.flaky(reruns=1)
def test_timing_commands_keep_their_rate_when_the_link_to_the_learning_host_is_cut(tmp_path):
    """`two_hosts` runs in a network namespace of its own, so that no packet leaves it."""
    unshare = ["unshare", "--net", *["--map-root-user"] * (os.geteuid() != 0)]
    if subprocess.run([*unshare, "ip", "link"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cannot make a network namespace")
    path = [str(Path(__file__).parents[1] / "support"), *sys.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
    subprocess.run([*unshare, sys.executable, __file__, tmp_path], env=environment, check=True)


def two_hosts(folder, outage=4.0):
    def ip(commands, host=()):
        subprocess.run([*host, "ip", "-batch", "-"], input=commands, text=True, check=True)

    # It lives for as long as its input is open.
    keeper = ["unshare", "--net", "sh", "-c", "echo; cat"]
    with subprocess.Popen(keeper, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as laptop:
        laptop.stdout.readline()
        there = ["nsenter", "--target", str(laptop.pid), "--net"]
        ip(f"link set lo up\nlink add near up type veth peer far netns {laptop.pid}")
        ip("address add 192.0.2.1/24 dev near")
        ip("link set lo up\nlink add hub up type bridge\nlink set far up master hub", there)
        ip("address add 192.0.2.2/24 dev hub", there)
        # Fast DDS skips an interface that is not running yet, which the kernel reports late.
        for host, device in (([], "near"), (there, "hub")):
            show = [*host, "ip", "link", "show", device]
            assert any(
                b"state UP" in subprocess.check_output(show) or time.sleep(0.1) for _ in range(50)
            )
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        with Flight(folder, LEAN, role="flight", use_sim_time=False) as flight:
            assert set(flight.processes) == {"controller", "vehicle_bridge"}
            for node in describe(replace(flight.options, role="learning")):
                flight.runner.start(node, there)
            fly_until_certified(flight)

            # The cable stays plugged in and packets vanish, as when Wi-Fi fades.
            ip("link set far nomaster", there)
            ip("neighbour flush dev near")
            flight.call("explore")
            flight.sleep(0.5)
            since, before = time.monotonic(), flight.status
            flight.sleep(outage)
            times = flight.command_times(since)
            assert len(times) / outage > 70
            assert (flight.status.mode, flight.status.certified) == ("flying", True)
            assert flight.status.samples == before.samples

            ip("link set far master hub", there)
            flight.call("explore")
            flight.wait(lambda: flight.status.samples > before.samples, 60, "learning to resume")
            assert flight.status.certified
            print(f"{len(times) / outage:.1f} Hz, longest gap {np.diff(times).max():.3f} s")


if __name__ == "__main__":
    two_hosts(Path(sys.argv[1]), *map(float, sys.argv[2:]))
