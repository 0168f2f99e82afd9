"""Decoding the AR.Drone's telemetry."""

import math
import struct
from enum import IntFlag
from typing import NamedTuple

from gp_robust_control.errors import InputError

MAGIC = (0x55667788, 0x55667789)
HEADER = struct.Struct("<IIII")
OPTION = struct.Struct("<HH")
DEMO = struct.Struct("<IIfffi")
DEMO_TAG, CHECKSUM_TAG = 0, 0xFFFF


class Flags(IntFlag):
    """The bits of the state word that the bridge acts on."""

    FLYING = 1 << 0
    ACK = 1 << 6
    BOOTSTRAP = 1 << 11
    MOTOR_FAULT = 1 << 12
    LOW_BATTERY = 1 << 15
    EXCESS_ANGLE = 1 << 19
    CUT_OUT = 1 << 22
    WATCHDOG = 1 << 30
    EMERGENCY = 1 << 31


class Demo(NamedTuple):
    """The summary option. Angles are REP-103, rad; `battery` runs from 0 to 1."""

    landed: bool
    battery: float
    roll: float
    pitch: float
    yaw: float
    altitude: float


class Navdata(NamedTuple):
    """One packet. It has no `demo` until the vehicle has been configured."""

    state: int
    sequence: int
    options: int
    checksum: int | None
    demo: Demo | None


def parse(packet: bytes) -> Navdata:
    """Decode a packet in time proportional to its length, or raise `InputError`."""
    if len(packet) < HEADER.size or HEADER.unpack_from(packet)[0] not in MAGIC:
        raise InputError("navdata: not a navdata packet")
    _, state, sequence, _ = HEADER.unpack_from(packet)
    if len(packet) == HEADER.size and state & Flags.BOOTSTRAP:
        return Navdata(state, sequence, 0, None, None)
    start, options, demo = HEADER.size, 0, None
    while start + OPTION.size <= len(packet):
        tag, size = OPTION.unpack_from(packet, start)
        if not OPTION.size <= size <= len(packet) - start:
            raise InputError(f"navdata: option {tag} has the impossible size {size}")
        body = packet[start + OPTION.size : start + size]
        options += 1
        if tag == CHECKSUM_TAG:
            checksum = sum(packet[:start])
            if body != struct.pack("<I", checksum):
                raise InputError("navdata: wrong checksum")
            return Navdata(state, sequence, options, checksum, demo)
        if tag == DEMO_TAG:
            demo = _demo(body)
        start += size
    raise InputError("navdata: cut short before the checksum")


def _demo(body: bytes) -> Demo:
    if len(body) < DEMO.size:
        raise InputError("navdata: the demo option is too short")
    control, percent, *millidegrees, millimetres = DEMO.unpack_from(body)
    if not all(map(math.isfinite, millidegrees)):
        raise InputError("navdata: an angle is not finite")
    nose_up, roll, clockwise = (math.radians(angle / 1000) for angle in millidegrees)
    battery = min(percent, 100) / 100
    return Demo(control >> 16 == 2, battery, roll, -nose_up, -clockwise, millimetres / 1000)
