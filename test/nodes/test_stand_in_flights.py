"""The hardware graph, as `hardware.launch.py` starts it, against `gp-robust stand-in`."""

from contextlib import contextmanager

import pytest
from ros_harness import Flight, fly_until_certified, stand_in

from gp_robust_control.flight.signals import Motors
from gp_robust_control.logs import topics

pytestmark = pytest.mark.realtime
ALL_BUT_CONTROL = ("display", "guidance", "learner", "synthesis", "recorder")


@contextmanager
def rehearsal(folder, *arguments, **options):
    with (
        stand_in(folder, *arguments) as config,
        Flight(folder, backend="hardware", config=config, **options) as flight,
    ):
        flight.ready()
        # A controller that has only just started may not have discovered the bridge yet.
        flight.wait(lambda: len(flight.seen[topics.COMMAND]) > 160, 20, "two seconds of commands")
        assert {command.motors for command in flight.commands} == {Motors.OFF}
        yield flight


def take_off_and_explore(flight):
    flight.call("takeoff")
    flight.wait(lambda: flight.status.mode == "flying", 20, "the take-off")
    flight.call("explore")
    flight.sleep(1.5)


def land(flight):
    assert flight.status.mode == "flying", flight.status.reason
    flight.call("land")
    flight.wait(lambda: flight.status.mode == "idle", 20, "the landing")
    assert flight.health.link


@pytest.mark.parametrize(
    "vehicle", ["--protocol 7", "--protocol 12 --brushless", "--vehicle ardrone"]
)
def test_it_takes_off_certifies_and_lands(tmp_path, vehicle):
    with rehearsal(tmp_path, *vehicle.split()) as flight:
        fly_until_certified(flight)
        land(flight)


@pytest.mark.parametrize("vehicle", ["crazyflie", "ardrone"])
def test_backstepping_flies(tmp_path, vehicle):
    without = [name for name in ALL_BUT_CONTROL if name != "learner"]
    options = {"controller": "backstepping", "without": without, "watch": [topics.STATE]}
    with rehearsal(tmp_path, "--vehicle", vehicle, **options) as flight:
        take_off_and_explore(flight)
        flight.wait(lambda: flight.status.samples > 0, 20, "a learning event")
        p = flight.last(topics.STATE).pose.pose.position
        assert (p.x, p.y, p.z) == pytest.approx((0, 0, 1), abs=0.5)
        land(flight)


def test_the_bridge_lands_when_the_controller_is_killed(tmp_path):
    with rehearsal(tmp_path, without=ALL_BUT_CONTROL) as flight:
        take_off_and_explore(flight)
        flight.processes["controller"].kill()
        flight.wait(lambda: "commands stopped" in flight.health.fault, 5, "the watchdog")
