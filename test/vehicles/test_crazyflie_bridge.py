"""The bridge, through real cflib over udp://."""

import math
import struct
import time

import pytest
from bench_rig import Rig, Served, wait_for

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Command, Motors
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles.crazyflie.bridge import Crazyflie
from gp_robust_control.vehicles.crazyflie.firmware import CrazyflieFirmware

pytest.importorskip("cflib")
CONFIG = load_config("crazyflie")
IDLING = Command(vertical=5.0, motors=Motors.ON)  # spins the motors, but stays on the ground
realtime = pytest.mark.realtime
pytestmark = pytest.mark.filterwarnings("ignore:The supervisor subsystem")


def rig(**options):
    return Rig(CONFIG, CrazyflieFirmware(CONFIG, **options))


def setpoints(served):
    return [(t, *struct.unpack("<fffH", p[1:])) for t, p in served.packets if p[0] == 0x3C]


def requests(served):
    return {packet for _, packet in served.packets if packet[0] in (0x9D, 0xDC, 0x6D)}


@realtime
def test_wire_bytes_and_zeros_before_and_after_a_flight():
    with rig() as r:
        r.ready()
        assert r.vehicle.health() == (True, 0.9, False, "")
        # 0.1 rad is 5.7296 degrees, 0x40B758B4 as float32; 5 m/s² of 0.48 N is 21845, 0x5555.
        plus, minus, zero, minus_zero = "b458b740", "b458b7c0", "00000000", "00000080"
        for change, expected in (
            ({"roll": 0.1}, plus + minus_zero + minus_zero),
            ({"pitch": 0.1}, zero + minus + minus_zero),
            ({"yaw_rate": 0.1}, zero + minus_zero + minus),
        ):
            wanted = bytes.fromhex("3c" + expected + "5555")
            r.send_until(IDLING._replace(**change), lambda w=wanted: w in dict(r.packets).values())
        for wild in (math.nan, math.inf, 1e30, -1e30):
            r.send_for(Command(wild, wild, wild, min(wild, 5.0), Motors.ON), 0.04)
        r.vehicle.send(Command())
        r.vehicle.close()
    sent = setpoints(r)
    assert sent[0][4] == 0
    assert all(abs(v) <= math.degrees(1.7) + 1e-4 for row in sent for v in row[1:4])
    last_thrust = max(row[0] for row in sent if row[4])
    assert sent[-1][0] - last_thrust > 2.4
    assert r.firmware.phase == "landed"


@realtime
@pytest.mark.parametrize(
    ("protocol", "arm", "stop"), [(7, "dc0101", "6d03"), (12, "9d0101", "9d03")]
)
def test_a_brushless_model_is_armed_only_for_flight_and_stops_for_good(protocol, arm, stop):
    with rig(protocol=protocol, brushless=True) as r:
        r.ready().send_for(Command(), 0.2)
        assert r.firmware.phase == "disarmed"
        r.send_until(IDLING, lambda: r.firmware.phase == "flying")
        assert requests(r) == {bytes.fromhex(arm)}
        r.deaf = True  # the first stops are lost
        r.send_for(Command(motors=Motors.KILL), 0.15)
        r.deaf = False
        r.send_until(IDLING, lambda: r.firmware.phase == "locked")
        assert requests(r) == {bytes.fromhex(arm), bytes.fromhex(stop)}
        assert setpoints(r)[-1][4] == 0
        assert "emergency stop" in r.vehicle.health().fault


@realtime
def test_a_brushless_model_is_disarmed_after_landing():
    with rig(brushless=True) as r:
        r.ready().send_until(IDLING, lambda: r.firmware.phase == "flying")
        r.send_until(Command(), lambda: r.firmware.phase == "disarmed")
        assert bytes.fromhex("9d0100") in requests(r)


@realtime
def test_thrust_asked_before_the_link_is_up_never_reaches_the_motors():
    with rig() as r:
        r.send_until(IDLING, lambda: r.vehicle.health().link)
        r.send_for(IDLING, 0.3)
        assert not any(row[4] for row in setpoints(r))
        assert "take off again" in r.vehicle.health().fault


@realtime
def test_battery_and_changed_flight_mode_are_reported():
    firmware = CrazyflieFirmware(CONFIG)
    firmware.parameters["flightmode.althold"] = 1
    firmware.battery = 0.12
    with Rig(CONFIG, firmware) as r:
        wait_for(lambda: r.vehicle.health().link)
        _, battery, low, fault = r.vehicle.health()
        assert (battery, low) == (0.1, True)
        assert "flightmode.althold" in fault


@realtime
def test_loss_is_found_by_telemetry_age_and_setpoints_go_on():
    with rig() as r:
        r.ready().send_until(IDLING, lambda: r.firmware.phase == "flying")
        r.firmware.outbox = type("Lost", (list,), {"append": lambda *_: None})()
        r.send_until(IDLING, lambda: not r.vehicle.health().link)
        r.packets.clear()
        r.send_for(IDLING, 2.5)  # past the silence at which an idle link is closed
        assert {row[4] for row in setpoints(r)} == {21845}
        assert r.firmware.phase == "flying"


@realtime
def test_the_last_command_of_a_caller_that_hangs_is_not_repeated_for_ever():
    with rig() as r:
        r.ready().send_until(IDLING._replace(yaw_rate=1.0), lambda: r.firmware.phase == "flying")
        wait_for(lambda: 0 < setpoints(r)[-1][4] < 21000)
        assert setpoints(r)[-1][3] == 0
        assert "commands stopped" in r.vehicle.health().fault
        r.vehicle.send(Command(motors=Motors.KILL))


@realtime
def test_a_link_that_cflib_drops_in_flight_is_reopened_without_a_zero():
    with rig() as r:
        r.ready().send_until(IDLING, lambda: r.firmware.phase == "flying")
        r.packets.clear()
        cf = r.vehicle._connection.cf
        send = cf.link.send_packet

        def full_queue(packet):
            """As the radio driver fails: it blocks, then reports from inside the send."""
            cf.link.send_packet = send
            time.sleep(0.2)
            cf.link.link_error_callback("RadioDriver: Could not send packet to copter")

        cf.link.send_packet = full_queue
        r.send_until(IDLING, lambda: not r.vehicle.health().link)
        r.send_until(IDLING, lambda: r.vehicle.health().link)
        assert {row[4] for row in setpoints(r)} == {21845}
        assert r.firmware.phase == "flying"


@realtime
def test_it_connects_again_after_a_battery_change():
    with rig() as r:
        r.ready().close()
        wait_for(lambda: not r.vehicle.health().link)
        assert "switch the Crazyflie on" in r.vehicle.health().fault
        port = int(r.config.crazyflie.uri.rpartition(":")[2])
        fresh = Served(CONFIG, CrazyflieFirmware(CONFIG), port)
        wait_for(lambda: r.vehicle.health().link)
        fresh.close()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "crazyflie.uri is not set"),
        ({"crazyflie": {"uri": "udp://127.0.0.1:9"}, "vehicle": {"mass": 0.05}}, "to spare"),
        ({"crazyflie": {"uri": "radio://0"}}, "crazyflie.uri"),
    ],
)
def test_an_unusable_config_is_refused_before_any_link_opens(changes, cause):
    with pytest.raises(InputError, match=cause):
        Crazyflie(updated(CONFIG, **changes))
