"""The stand-in enforces what the firmware does, so that a careless bridge fails against it."""

import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp_robust_control.flight.signals import Command, Motors
from gp_robust_control.settings import load_config
from gp_robust_control.vehicles.crazyflie.firmware import CrazyflieFirmware
from gp_robust_control.vehicles.firmware import Sensed

CONFIG = load_config("crazyflie")


class Board:
    def __init__(self, **options):
        self.firmware, self.t = CrazyflieFirmware(CONFIG, **options), 0.0

    def run(self, seconds, thrust=None, angles=(0, 0, 0), packet=None, roll=0.0):
        if thrust is not None:
            packet = b"\x3c" + struct.pack("<fffH", *angles, thrust)
        for _ in range(round(seconds / 0.01)):
            self.t += 0.01
            if packet is not None:
                self.firmware.receive(self.t, 0, packet)
            command = self.firmware.step(self.t, Sensed(roll=roll))
        return command

    def flying(self):
        self.run(0.1, 0)
        self.run(0.1, 40000, (10, 10, 10))
        return self


def test_thrust_is_locked_until_a_zero():
    board = Board()
    assert board.run(1, 40000) == Command()
    board.run(0.01, 0)
    assert board.run(0.1, 40000).vertical == pytest.approx(40000 / 65535 * 0.48 / 0.032)


def test_signs_and_clamps():
    board = Board().flying()
    degree = math.radians(1)
    assert board.run(0.1, 65535, (1, 2, 3))[:4] == pytest.approx(
        (degree, -2 * degree, -3 * degree, 60000 / 65535 * 15)
    )
    assert board.run(0.1, 999) == Command()


def test_silence_levels_then_locks():
    board = Board().flying()
    assert board.run(0.4).roll > 0
    assert board.run(0.2) == pytest.approx((0, 0, 0, 40000 / 65535 * 15, Motors.ON))
    assert board.run(1.5) == Command()
    board.run(0.1, 0)
    assert board.run(0.1, 40000) == Command()


@pytest.mark.parametrize(("zeros", "phase"), [(0.1, "locked"), (2.5, "ready")])
def test_setpoints_must_outlast_the_flight(zeros, phase):
    board = Board().flying()
    board.run(zeros, 0)
    board.run(5)
    assert board.firmware.phase == phase


@pytest.mark.parametrize(("protocol", "arm"), [(7, b"\xdc\1\1"), (12, b"\x9d\1\1")])
def test_a_brushless_model_needs_arming_and_disarms_by_itself(protocol, arm):
    board = Board(protocol=protocol, brushless=True).flying()
    assert board.firmware.phase == "disarmed"
    board.run(0.01, 0)
    board.run(0.01, packet=arm)
    board.run(29, 0)
    assert board.firmware.phase == "ready"
    board.run(2, 0)
    assert board.firmware.phase == "disarmed"


def test_old_firmware_has_no_supervisor_port():
    board = Board(protocol=7).flying()
    assert board.run(0.1, packet=b"\x9d\3").motors == Motors.ON
    assert board.run(0.1, packet=b"\x6d\3") == Command()


def test_tumbling_cuts_the_motors():
    board = Board().flying()
    assert board.run(0.1, 40000, roll=2.0) == Command()
    assert board.firmware.phase == "crashed"


headers = st.sampled_from([0x2C, 0x2D, 0x3C, 0x4C, 0x5C, 0x5D, 0x6D, 0x9D, 0xDC, 0xDD, 0xFC])
plausible = st.builds(
    lambda header, head, tail: bytes([header, *head]) + tail,
    headers,
    st.lists(st.integers(0, 7), max_size=5),
    st.binary(max_size=14),
)


@given(st.lists(plausible | st.binary(max_size=40), min_size=20, max_size=80))
def test_no_packets_kill_it(packets):
    board = Board()
    for packet in packets:
        assert all(map(math.isfinite, board.run(0.01, packet=packet)))
    board.firmware.receive(board.t, 0, b"\xfd\0")
    assert board.firmware.outbox[-1] == (0, b"\xf1Bitcraze Crazyflie")
