"""Joy messages over ROS steer a real `Pilot` on the simulator."""

import math
import time

import pytest
import ros_harness  # noqa: F401 (skips without ROS, and keeps it on localhost)
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Joy

from gp_robust_control.controllers.plugged_pilot import PluggedPilot
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.nodes.gamepad import Gamepad
from gp_robust_control.nodes.standalone import standalone_node
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles.simulator import Simulator

pytestmark = pytest.mark.realtime
STOP, LAND, TAKEOFF, DEADMAN = 1, 2, 3, 9


class Desk:
    """The messages go through ROS; the flight between them runs in lockstep."""

    def __init__(self, node):
        config = updated(load_config("crazyflie"), gamepad={"enabled": True})
        self.pilot, self.simulator = (
            PluggedPilot(config, None, origin="simulated"),
            Simulator(config),
        )
        Gamepad(node, config, self.pilot, self.pilot.takeoff)
        self._publisher = node.create_publisher(Joy, "joy", 10)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self.samples = 0
        self.fly(0.3)

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._executor.spin_once(0.01)

    def hold(self, *buttons, axes=(0.0, 0.0, 0.0, 0.0)):
        self._publisher.publish(Joy(axes=axes, buttons=[int(i in buttons) for i in range(12)]))
        for _ in range(3):  # the message, and at most two turns of the timer
            self._executor.spin_once(0.01)

    def fly(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            pose = self.simulator.advance(PERIOD)
            self.simulator.send(self.pilot.step(self.simulator.time, *pose))
            if (batch := self.pilot.drain()) is not None:
                self.samples += len(batch.to_array())
        return self.simulator.truth.position


@pytest.fixture
def desk():
    with standalone_node("test", "gamepad") as node:
        yield Desk(node)


def test_a_flight_by_gamepad(desk):
    for buttons in ((DEADMAN, TAKEOFF), (), (TAKEOFF,), (DEADMAN,)):
        desk.hold(*buttons)
        assert desk.pilot.status.mode == "idle"
    desk.hold(DEADMAN, TAKEOFF)
    desk.fly(6)
    assert desk.pilot.status.mode == "flying"

    desk.hold(axes=(0.0, 0.0, 1.0, 1.0))
    assert desk.fly(1)[:2] == pytest.approx((0, 0), abs=0.1)
    desk.hold(DEADMAN, axes=(0.0, 0.5, -0.5, 7.0))  # up, right, and forward past full scale
    desk.fly(1)
    desk.spin(0.5)  # the gamepad falls silent
    there = desk.fly(3)
    assert there == pytest.approx((1.0, -0.5, 1.27), abs=0.25)
    desk.hold(DEADMAN, axes=(0.0, math.nan, 1.0, 1.0))
    desk.hold(DEADMAN, axes=(1.0,))
    assert desk.fly(2) == pytest.approx(there, abs=0.1)
    assert desk.samples > 400

    desk.hold(LAND)
    desk.fly(8)
    assert (desk.pilot.status.mode, desk.simulator.on_ground) == ("idle", True)


def test_stop_wins_over_other_buttons_and_needs_no_dead_man(desk):
    desk.hold()
    desk.hold(STOP, LAND, TAKEOFF, axes=())
    assert desk.pilot.status.mode == "stopped"


def test_by_default_a_strangers_gamepad_is_not_heard():
    with standalone_node("test", "gamepad") as node:
        config = load_config("crazyflie")
        pilot = PluggedPilot(config, None, origin="simulated")
        Gamepad(node, config, pilot, pilot.takeoff)
        assert not list(node.subscriptions)
