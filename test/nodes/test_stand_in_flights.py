"""The hardware graph, as `hardware.launch.py` starts it, against `gp-robust stand-in`."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from ros_harness import Flight

from gp_robust_control.flight.signals import Motors

pytestmark = pytest.mark.realtime


@contextmanager
def rehearsal(folder, *arguments, **options):
    """A flight that has taken off. It must end on the ground, softly."""
    command = [sys.executable, "-m", "gp_robust_control.cli", "stand-in", "--json", "--out", folder]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE) as stand_in:
        try:
            config = json.loads(stand_in.stdout.readline())["config"]
            with Flight(folder, backend="hardware", config=config, **options) as flight:
                flight.ready()
                assert {command.motors for command in flight.commands} == {Motors.OFF}
                flight.call("takeoff")
                flight.wait(lambda: flight.status.mode == "flying", 20, "the take-off")
                yield flight
        finally:
            stand_in.send_signal(signal.SIGINT)
        result = json.load(stand_in.stdout)
    print(result)
    assert result["on_ground"]
    assert 0 < result["touchdown_speed"] < 1.5


def land(flight):
    assert flight.status.mode == "flying", flight.status.reason
    flight.call("land")
    flight.wait(lambda: flight.status.mode == "idle", 20, "the landing")
    assert flight.health.link


@pytest.mark.parametrize(
    "vehicle",
    ["--protocol 7", "--protocol 12 --brushless", "--vehicle ardrone"],
)
def test_it_takes_off_certifies_and_lands(tmp_path, vehicle):
    with rehearsal(tmp_path, *vehicle.split()) as flight:
        flight.call("explore")
        flight.wait(lambda: flight.status.certified, 60, "a certificate on every axis")
        land(flight)


@pytest.mark.parametrize("vehicle", ["crazyflie", "ardrone"])
def test_backstepping_flies(tmp_path, vehicle):
    without = ("display", "guidance", "learner", "synthesis", "recorder")
    options = {"controller": "backstepping", "without": without}
    with rehearsal(tmp_path, "--vehicle", vehicle, **options) as flight:
        flight.call("explore")
        flight.wait(lambda: flight.status.samples > 0, 20, "a learning event")
        flight.sleep(1.0)
        land(flight)


def test_the_bridge_lands_when_the_controller_is_killed(tmp_path):
    without = ("display", "guidance", "learner", "synthesis", "recorder")
    with rehearsal(tmp_path, without=without) as flight:
        flight.call("explore")
        flight.sleep(1.0)
        flight.processes["controller"].kill()
        flight.wait(lambda: "commands stopped" in flight.health.fault, 5, "the watchdog")
