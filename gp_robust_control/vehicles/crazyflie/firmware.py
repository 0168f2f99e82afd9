"""A Crazyflie as its firmware behaves on the wire: CRTP, the commander and the supervisor."""

import math
import struct
import zlib
from contextlib import suppress
from typing import Literal

from gp_robust_control.flight.signals import Command, Motors
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.crazyflie.settings import CrazyflieSettings
from gp_robust_control.vehicles.firmware import Firmware, Sensed

PARAMETERS, COMMANDER, MEMORY, LOG, LOCALIZATION, SUPERVISOR, PLATFORM, LINK = (
    2, 3, 4, 5, 6, 9, 13, 15,
)  # fmt: skip
LOG_FORMATS = {1: "B", 2: "H", 4: "b", 7: "f"}
VARIABLES = (
    (2, "supervisor.info"),
    (7, "pm.vbat"),
    (4, "pm.state"),
    (1, "pm.batteryLevel"),
    (7, "stateEstimate.roll"),
    (7, "stateEstimate.pitch"),
)
Phase = Literal["disarmed", "arming", "ready", "flying", "landed", "crashed", "locked"]


class CrazyflieFirmware(Firmware):
    """Protocol 7 is release 2023.11, and 12 is 2026.04. A brushless model must be armed."""

    def __init__(self, config: Config, protocol: int = 12, brushless: bool = False) -> None:
        super().__init__()
        self.protocol = protocol
        self.phase: Phase = "disarmed" if brushless else "ready"
        self.parameters = {"flightmode.althold": 0, "flightmode.stabModeYaw": 0}
        self._brushless = brushless
        self._thrust_per_count = (
            CrazyflieSettings.of(config).full_thrust / config.vehicle.mass / 65535
        )
        self._thrust_locked = True
        self._stop_requested = False
        self._setpoint = Command()
        self._setpoint_at = self._thrust_at = self._entered_at = -math.inf
        self._blocks: dict[int, list[tuple[int, int]]] = {}
        self._schedule: dict[int, tuple[float, float]] = {}

    def receive(self, t: float, socket: int, packet: bytes) -> None:
        """Handle one CRTP packet. A malformed one is dropped."""
        with suppress(struct.error, LookupError):
            port, channel, data = packet[0] >> 4, packet[0] & 3, packet[1:31]
            reply = self._answer(t, port, channel, data)
            if reply is not None:
                self.outbox.append((0, bytes([port << 4 | channel]) + reply))

    def step(self, t: float, sensed: Sensed) -> Command:
        """Run the supervisor and the log blocks, and return what drives the motors."""
        silence = t - self._setpoint_at
        can_fly = self.phase in ("ready", "flying", "landed")
        setpoint = self._setpoint if can_fly else Command()
        if setpoint.vertical > 0:
            self._thrust_at = t
        flying = t - self._thrust_at < 2.0
        tumbled = math.cos(sensed.roll) * math.cos(sensed.pitch) < 0.5

        if self._stop_requested and self.phase != "landed":
            self._enter(t, "locked")
        elif self.phase == "flying":
            if silence > 2.0:
                self._enter(t, "locked")
            elif tumbled:
                self._enter(t, "crashed" if self.protocol > 7 else "locked")
            elif not flying and silence <= 0.5:
                self._enter(t, "landed")
        elif can_fly and flying:
            self._enter(t, "flying")
        else:
            limit = {"arming": 0.4, "ready": 30.0, "landed": 3.0 if self.protocol > 7 else 0.0}
            if t - self._entered_at > limit.get(self.phase, math.inf):
                armed = self.phase == "arming" or not self._brushless
                self._enter(t, "ready" if armed else "disarmed")

        self._log(t, sensed, tumbled)
        if self.phase != "flying" or setpoint.vertical == 0:
            return Command()
        return setpoint if silence <= 0.5 else setpoint._replace(roll=0.0, pitch=0.0, yaw_rate=0.0)

    def _enter(self, t: float, phase: Phase) -> None:
        self.phase, self._entered_at = phase, t

    def _answer(self, t: float, port: int, channel: int, data: bytes) -> bytes | None:
        where, modern = (port, channel), self.protocol >= 12
        if where == (COMMANDER, 0):
            self._take_setpoint(t, *struct.unpack("<fffH", data))
        elif where == (LINK, 0):
            return data
        elif where == (LINK, 1):
            return b"Bitcraze Crazyflie"
        elif where == (PLATFORM, 1) and data[0] == 0:
            return bytes([0, self.protocol])
        elif where == (MEMORY, 0):
            return bytes([1, 0])
        elif where == (LOG, 0):
            return _table(data, list(VARIABLES))
        elif where == (LOG, 1):
            return self._configure_log(t, data)
        elif where == (PARAMETERS, 0):
            return _table(data, [(8, name) for name in self.parameters])
        elif where == (PARAMETERS, 1):
            return data + bytes([0, list(self.parameters.values())[struct.unpack("<H", data)[0]]])
        elif where == ((SUPERVISOR, 1) if modern else (PLATFORM, 0)) and data[0] == 1:
            self._arm(t, bool(data[1]))
        elif where == ((SUPERVISOR, 1) if modern else (LOCALIZATION, 1)) and data[0] == 3:
            self._stop_requested = True
        return None

    def _take_setpoint(self, t: float, roll: float, nose_up: float, yaw: float, count: int) -> None:
        self._thrust_locked = self._thrust_locked and count != 0
        count = 0 if self._thrust_locked or count < 1000 else min(count, 60000)
        angles = math.radians(roll), -math.radians(nose_up), -math.radians(yaw)
        self._setpoint = Command(*angles, count * self._thrust_per_count, Motors.ON)
        self._setpoint_at = t
        if not all(map(math.isfinite, angles)):  # it would poison the attitude loop
            self._enter(t, "locked")

    def _arm(self, t: float, wanted: bool) -> None:
        if wanted and self.phase == "disarmed":
            self._enter(t, "arming")
        elif not wanted and self.phase == "flying" and self.protocol <= 7:
            self._enter(t, "locked")
        elif not wanted and self.phase in ("arming", "ready", "flying", "landed"):
            self._enter(t, "disarmed" if self._brushless else "ready")

    def _configure_log(self, t: float, data: bytes) -> bytes | None:
        if data[0] == 5:
            self._blocks.clear()
            self._schedule.clear()
            return bytes([5, 0, 0])
        if data[0] == 6:
            items = [(kind & 15, index) for kind, index in struct.iter_unpack("<BH", data[2:])]
            if any(index >= len(VARIABLES) or VARIABLES[index][0] != k for k, index in items):
                return data[:2] + b"\x02"
            self._blocks[data[1]] = items
        elif data[0] == 3 and data[1] in self._blocks:
            self._schedule[data[1]] = t, data[2] / 100
        else:
            return None
        return data[:2] + b"\x00"

    def _log(self, t: float, sensed: Sensed, tumbled: bool) -> None:
        phase = self.phase
        bits = (
            phase == "disarmed",
            phase in ("arming", "ready", "flying", "landed"),
            not self._brushless,
            phase in ("ready", "flying", "landed"),
            phase == "flying",
            tumbled,
            phase == "locked",
            phase == "crashed",
        )
        values = (
            sum(bit << place for place, bit in enumerate(bits)),
            3.0 + 1.2 * self.battery,
            3 if self.battery < 0.15 else 0,
            10 * min(int(10 * self.battery), 9),
            math.degrees(sensed.roll),
            -math.degrees(sensed.pitch),
        )
        for block, (due, period) in self._schedule.items():
            if t >= due:
                self._schedule[block] = t + period, period
                head = bytes([LOG << 4 | 2, block]) + (int(1000 * t) % 2**24).to_bytes(3, "little")
                items = self._blocks[block]
                body = (struct.pack(f"<{LOG_FORMATS[kind]}", values[i]) for kind, i in items)
                self.outbox.append((0, head + b"".join(body)))


def _table(request: bytes, entries: list[tuple[int, str]]) -> bytes | None:
    """The answer to a request for a table of contents, or for one of its entries."""
    if request[0] == 3:
        return struct.pack("<BHI", 3, len(entries), zlib.crc32(repr(entries).encode()))
    if request[0] == 2:
        kind, name = entries[struct.unpack("<H", request[1:])[0]]
        return request + bytes([kind]) + name.replace(".", "\0").encode() + b"\0"
    return None
