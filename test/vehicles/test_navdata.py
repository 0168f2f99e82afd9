import math
import struct
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Command
from gp_robust_control.settings import load_config
from gp_robust_control.vehicles.ardrone.client import AtClient
from gp_robust_control.vehicles.ardrone.navdata import parse

CONFIG = load_config("ardrone")
HEADER = struct.pack("<IIII", 0x55667788, 0, 1, 0)


def sealed(packet):
    return packet + struct.pack("<HHI", 0xFFFF, 8, sum(packet))


@pytest.fixture(scope="module")
def captured(shared):
    return (shared / "ardrone" / "navdata.bin").read_bytes()


def test_a_packet_from_a_real_vehicle(captured):
    state, sequence, options, checksum, demo = parse(captured)
    assert (state, sequence, options, checksum) == (0x4F8000D0, 300711, 29, 46179)
    assert (demo.landed, demo.battery) == (True, 0.5)
    angles = [math.degrees(angle) for angle in (demo.pitch, demo.roll, demo.yaw)]
    assert angles == pytest.approx([-2.974, 0.550, -1.933])
    client = AtClient(CONFIG)
    client.receive(0.0, captured)
    assert client.health(0.0)[:3] == (True, 0.5, False)


def test_every_cut_and_every_changed_byte_is_refused(captured):
    for at in range(len(captured)):
        changed = captured[:at] + bytes([captured[at] ^ 0x10]) + captured[at + 1 :]
        for packet in (captured[:at], changed):
            with pytest.raises(InputError):
                parse(packet)


def test_a_bootstrap_header_needs_no_options():
    assert parse(struct.pack("<IIII", 0x55667789, 1 << 11, 7, 0)) == (1 << 11, 7, 0, None, None)


option = st.builds(
    lambda tag, size, body: struct.pack("<HH", tag, len(body) + 4 if size is None else size) + body,
    st.sampled_from([0, 0, 1, 0xFFFF]),
    st.none() | st.integers(0, 8) | st.integers(0, 0xFFFF),
    st.binary(max_size=8) | st.binary(min_size=24, max_size=40),
)
framed = st.builds(
    lambda words, options: sealed(HEADER[:4] + words + b"".join(options)),
    st.binary(min_size=12, max_size=12),
    st.lists(option, max_size=4),
)


@settings(max_examples=400)
@given(framed | st.binary(max_size=64))
@example(sealed(HEADER + struct.pack("<HH", 0, 0)))
@example(sealed(HEADER + struct.pack("<HHIIfffi", 0, 28, 0, 2**32 - 1, math.nan, 0, 0, 0)))
@example(sealed(HEADER + struct.pack("<HH", 1, 4) * 16000))
def test_no_packet_hangs_or_kills_the_parser_or_the_client(packet):
    with suppress(InputError):
        navdata = parse(packet)
        assert navdata.options <= len(packet) // 4
        assert all(map(math.isfinite, navdata.demo or ()))
    client = AtClient(CONFIG)
    client.receive(0.0, packet)
    assert 0 <= (client.health(0.0).battery or 0) <= 1
    assert b",290717696\r" in client.datagram(0.0, Command())
