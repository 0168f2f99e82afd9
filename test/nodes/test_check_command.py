"""`gp-robust check` as a user runs it, against a stand-in."""

import json
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import ros_harness  # noqa: F401 (skips without ROS, and keeps it on localhost)
from scipy.spatial.transform import Rotation

from gp_robust_control.cli import main
from gp_robust_control.flight.signals import PERIOD, State
from gp_robust_control.logs import messages, topics
from gp_robust_control.nodes import preflight, wire
from gp_robust_control.nodes.preflight_findings import MOVES
from gp_robust_control.nodes.stand_in import serve
from gp_robust_control.nodes.standalone import standalone_node
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles.crazyflie.firmware import CrazyflieFirmware
from gp_robust_control.vehicles.simulator import Simulator
from gp_robust_control.vehicles.stand_in import StandIn

pytestmark = pytest.mark.realtime
CHECK = [sys.executable, "-m", "gp_robust_control.cli", "check", "--json"]
TIMING = {"rate", "jitter", "gaps"}  # these would judge the test machine


def test_a_vehicle_moved_as_asked_passes_and_no_motor_turns(tmp_path):
    config = load_config("crazyflie")
    firmware = CrazyflieFirmware(config, brushless=True)
    stand_in, done, phases = StandIn(config, firmware), threading.Event(), set()
    (path := tmp_path / "config.yaml").write_text(stand_in.config.model_dump_json())
    hand = np.zeros(6)

    def held():
        phases.add(firmware.phase)
        attitude = tuple(Rotation.from_euler("xyz", hand[3:]).as_quat())
        stand_in.simulator.truth = State(tuple(np.add(hand[:3], (0, 0, 0.02))), (0, 0, 0), attitude)
        return done.is_set()

    with standalone_node("mocap") as node:
        thread = threading.Thread(target=serve, args=(node, stand_in, held))
        thread.start()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            with subprocess.Popen([*CHECK, "--config", path], text=True, **pipes) as check:
                for line in check.stderr:
                    for move in (move for move in MOVES if move.request in line):
                        hand[:] = 0.5 * np.eye(6)[move.axis]
                        done.wait(8 * PERIOD)
                        print(file=check.stdin, flush=True)
                result = json.load(check.stdout)
        finally:
            done.set()
            thread.join()
            stand_in.close()
    passed = {finding["name"]: finding["passed"] for finding in result["findings"]}
    assert {name for name in passed if not passed[name]} <= TIMING, result
    assert {"link", "battery", "units", "up", "yaw", "pitch on board"} | TIMING <= set(passed)
    assert check.returncode == (0 if result["passed"] else 1)
    assert phases == {"disarmed"}


@pytest.mark.parametrize("late", [0.0, 0.3, 0.7])
def test_poses_that_are_late_by_their_stamps_fail(late, monkeypatch):
    monkeypatch.setattr(preflight, "AT_REST", 0.5)
    config, done = load_config("crazyflie"), threading.Event()
    with standalone_node("check", "late") as node:
        publisher = wire.publisher(node, topics.POSE)

        def publish():
            message, simulator = wire.message_type(topics.POSE)(), Simulator(config)
            while not done.wait(PERIOD):
                messages.fill_pose(message.pose, simulator.advance(PERIOD))
                messages.fill_header(message, time.time_ns() - round(1e9 * late))
                publisher.publish(message)

        thread = threading.Thread(target=publish)
        thread.start()
        try:
            age = next(f for f in preflight.preflight(node, config, None, 1.0) if f.name == "age")
        finally:
            done.set()
            thread.join()
    assert age.passed == (not late)
    assert ("old on arrival" in age.text) == bool(late)


def test_the_shipped_config_connects_to_nothing_and_says_what_to_set(monkeypatch, capsys):
    monkeypatch.setattr(preflight, "DISCOVERY", 0.1)
    assert main(["check", "--namespace", "empty"]) == 1
    poses, link, verdict = capsys.readouterr().out.splitlines()
    assert "nothing on /empty/pose" in poses
    assert "crazyflie.uri is not set" in link
    assert verdict.startswith("Do not fly")
    assert main(["check", "--namespace", "a b"]) == 2


def test_it_keeps_off_the_link_while_a_controller_runs(monkeypatch):
    monkeypatch.setattr(preflight, "DISCOVERY", 0.1)
    with socket.socket(type=socket.SOCK_DGRAM) as vehicle, standalone_node("check", "busy") as node:
        vehicle.bind(("127.0.0.1", 0))
        uri = f"udp://127.0.0.1:{vehicle.getsockname()[1]}"
        wire.publisher(node, topics.COMMAND)
        config = updated(load_config("crazyflie"), crazyflie={"uri": uri})
        *_, link = preflight.preflight(node, config, None, patience=1.0)
        assert "a controller is running" in link.text
        with pytest.raises(BlockingIOError):
            vehicle.recv(64, socket.MSG_DONTWAIT)
