"""An AR.Drone 2.0 as Parrot's guide and SDK describe it: AT commands in, navdata out."""

import math
import re
import struct
from contextlib import suppress
from enum import IntEnum

from gp_robust_control.flight.signals import Command, Motors
from gp_robust_control.vehicles.firmware import Firmware, Sensed

AT_SOCKET, NAVDATA_SOCKET = 0, 1
AT_COMMAND = re.compile(rb"AT\*([A-Z_]+)=(\d{1,10})((?:,[^,\r]+)*)\r")
REF_BASE = sum(1 << bit for bit in (18, 20, 22, 24, 28))
RANGES = {
    "control:euler_angle_max": (0.0, 0.52),
    "control:control_vz_max": (200.0, 2000.0),
    "control:control_yaw": (0.7, 6.11),
    "control:altitude_max": (500.0, 1e6),
}
SPIN_UP = 1.0
"""Seconds from the take-off command to the start of the climb."""
TAKEOFF_HEIGHT = 0.7
"""Metres at which the firmware hands over."""


class Phase(IntEnum):
    """The major control state."""

    LANDED = 2
    FLYING = 3
    HOVERING = 4
    TAKING_OFF = 6
    LANDING = 8


class ArdroneFirmware(Firmware):
    """Its on-board hover only holds the vehicle level: there is no optical flow."""

    sockets = 2

    def __init__(self) -> None:
        super().__init__()
        self.phase = Phase.LANDED
        self.emergency = False
        self.trims = 0
        self.limits = dict(zip(RANGES, (0.21, 700.0, 1.75, 3000.0), strict=True))
        self._demo = self._ack = self._watchdog = self._streaming = self._emergency_bit = False
        self._sticks: tuple[float, ...] | None = None
        self._sequence = self._navdata_sequence = 0
        self._heard_at = self._started_at = self._reported_at = -math.inf

    def receive(self, t: float, socket: int, packet: bytes) -> None:
        """Run each whole command of a datagram whose sequence number is new."""
        if socket == NAVDATA_SOCKET:
            self._streaming = True
        elif len(packet) <= 1024:
            for name, number, arguments in AT_COMMAND.findall(packet):
                if int(number) == 1 or int(number) > self._sequence:
                    self._sequence, self._heard_at = int(number), t
                    with suppress(ValueError, struct.error):
                        self._run(t, name.decode(), arguments.decode().split(",")[1:])

    def step(self, t: float, sensed: Sensed) -> Command:
        """Run the watchdogs, the automatic take-off and landing, and the navdata stream."""
        silence = t - self._heard_at
        self._watchdog = self._watchdog or silence > 0.05
        if silence > 2.0:
            self._sticks = None
        if math.cos(sensed.roll) * math.cos(sensed.pitch) < 0.3:
            self.emergency = True
        if self.emergency or (self.phase == Phase.LANDING and sensed.height < 0.02):
            self.phase = Phase.LANDED
        elif self.phase != Phase.LANDED and self.battery < 0.05:
            self.phase = Phase.LANDING
        elif self.phase in (Phase.FLYING, Phase.HOVERING) or (
            self.phase == Phase.TAKING_OFF and sensed.height > TAKEOFF_HEIGHT
        ):
            self.phase = Phase.HOVERING if self._sticks is None else Phase.FLYING
        if self._streaming and t - self._reported_at >= 1 / 15:
            self._reported_at = t
            self.outbox.append((NAVDATA_SOCKET, self._navdata(sensed, lost=silence > 2.0)))

        if self.phase == Phase.LANDED or t - self._started_at < SPIN_UP:
            return Command()
        if self.phase != Phase.FLYING or self._sticks is None:
            climb = {Phase.TAKING_OFF: 0.6, Phase.LANDING: -0.5}.get(self.phase, 0.0)
            return Command(vertical=climb, motors=Motors.ON)
        right, back, up, clockwise = self._sticks
        angle, speed, turn, ceiling = self.limits.values()
        up = min(up, 0.0) if 1000 * sensed.height > ceiling else up
        return Command(right * angle, -back * angle, -clockwise * turn, up * speed / 1e3, Motors.ON)

    def _run(self, t: float, name: str, arguments: list[str]) -> None:
        match name, arguments:
            case "REF", [word] if int(word) & REF_BASE == REF_BASE:
                self._ref(t, take_off=bool(int(word) >> 9 & 1), emergency=bool(int(word) >> 8 & 1))
            case "PCMD", [flag, *words]:
                sticks = struct.unpack("<4f", struct.pack("<4i", *map(int, words)))
                if all(abs(stick) <= 1 for stick in sticks):
                    self._sticks = sticks if int(flag) & 1 else None
            case "CONFIG", [key, value] if key[0] == key[-1] == value[0] == value[-1] == '"':
                self._set(key[1:-1], value[1:-1])
            case "CTRL", ["5", _]:
                self._ack = False
            case "COMWDG", []:
                self._watchdog = False
            case "FTRIM", []:
                self.trims += 1

    def _ref(self, t: float, take_off: bool, emergency: bool) -> None:
        if emergency and not self._emergency_bit:
            self.emergency = not self.emergency
        self._emergency_bit = emergency
        if take_off and self.phase == Phase.LANDED and not self.emergency and self.battery >= 0.2:
            self.phase, self._started_at = Phase.TAKING_OFF, t
        elif not take_off and self.phase != Phase.LANDED:
            self.phase = Phase.LANDING

    def _set(self, key: str, value: str) -> None:
        if key in RANGES and RANGES[key][0] <= float(value) <= RANGES[key][1]:
            self.limits[key] = float(value)
        self._demo = self._demo or (key, value) == ("general:navdata_demo", "TRUE")
        self._ack = True

    def _navdata(self, sensed: Sensed, lost: bool) -> bytes:
        bits = {
            0: self.phase != Phase.LANDED,
            6: self._ack,
            10: self._demo,
            11: not self._demo,
            13: lost,
            15: self.battery < 0.2,
            30: self._watchdog,
            31: self.emergency,
        }
        self._navdata_sequence = 1 if self._watchdog else self._navdata_sequence + 1
        state = sum(bit << place for place, bit in bits.items())
        packet = struct.pack("<IIII", 0x55667788, state, self._navdata_sequence, 0)
        if self._demo:
            angles = (1000 * math.degrees(a) for a in (-sensed.pitch, sensed.roll, -sensed.yaw))
            head = (0, 148, self.phase << 16, int(100 * self.battery))
            option = struct.pack("<HHIIfffi", *head, *angles, int(1000 * sensed.height))
            packet += option.ljust(148, b"\0")
        return packet + struct.pack("<HHI", 0xFFFF, 8, sum(packet))
