"""The AR.Drone's AT protocol, apart from sockets and clocks."""

import math
import struct

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Command, Health, Motors
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.ardrone.navdata import Flags, Navdata, parse
from gp_robust_control.vehicles.ardrone.settings import ArdroneSettings
from gp_robust_control.vehicles.remote import SILENCE

LAND = 0x11540000
TAKE_OFF = LAND | 1 << 9
TOGGLE_EMERGENCY = LAND | 1 << 8
RETRY = 0.4
"""Seconds to wait for navdata to show the effect of a request."""
MAX_TILT = 0.52
FAULTS = {
    Flags.MOTOR_FAULT: "a motor has failed: inspect the motors, then reconnect the battery",
    Flags.CUT_OUT: "a propeller was blocked: inspect it, then reconnect the battery",
    Flags.EXCESS_ANGLE: "the AR.Drone tipped over: stand it up, then reconnect the battery",
    Flags.EMERGENCY: "the AR.Drone is in emergency mode: reconnect its battery",
}


class AtClient:
    """Configures the vehicle, one acknowledged key at a time, and encodes commands."""

    def __init__(self, config: Config) -> None:
        limits = self._limits = config.limits
        if limits.tilt > MAX_TILT:
            raise InputError(f"limits.tilt: an AR.Drone allows {MAX_TILT} rad, got {limits.tilt}")
        ceiling = config.room.high[2] - config.room.low[2] + 0.5
        self._keys = (
            ("general:navdata_demo", "TRUE"),
            ("control:euler_angle_max", f"{limits.tilt:g}"),
            ("control:control_vz_max", f"{1000 * limits.climb_rate:g}"),
            ("control:control_yaw", f"{limits.yaw_rate:g}"),
            ("control:altitude_max", f"{1000 * ceiling:.0f}"),
        )
        self._address = ArdroneSettings.of(config).address
        self._sequence = 0
        self._navdata: Navdata | None = None
        self.heard_at = -math.inf
        self._accepted = 0
        self._awaiting_ack = False
        self._asked_at = self._toggled_at = -math.inf
        self._started = self._flew = self._ended = False

    def navdata(self, t: float) -> Navdata | None:
        """The last packet, unless the link has been silent since."""
        return self._navdata if t - self.heard_at < SILENCE else None

    def health(self, t: float) -> Health:
        """The link, the battery and any fault."""
        navdata = self.navdata(t)
        if navdata is None:
            return Health(
                link=False,
                fault=f"no navdata from {self._address}: connect the battery, join the vehicle's "
                "Wi-Fi, close other clients, and check ardrone.address",
            )
        fault = next((text for bit, text in FAULTS.items() if navdata.state & bit), "")
        if not fault and self._accepted < len(self._keys):
            key = self._keys[self._accepted][0]
            fault = f"the AR.Drone has not accepted {key}: if this lasts, reconnect its battery"
        if not fault and self._ended:
            fault = "the AR.Drone ended the flight by itself: land, then check its battery"
        battery = navdata.demo.battery if navdata.demo else None
        return Health(True, battery, bool(navdata.state & Flags.LOW_BATTERY), fault)

    def receive(self, t: float, packet: bytes) -> None:
        """Take in a navdata packet. A damaged or overtaken one is dropped."""
        try:
            navdata = parse(packet)
        except InputError:
            return
        last = self.navdata(t)
        restarted = navdata.state & (Flags.WATCHDOG | Flags.BOOTSTRAP)
        if last and navdata.sequence <= last.sequence and not restarted:
            return
        self._navdata, self.heard_at = navdata, t
        if navdata.state & Flags.BOOTSTRAP and self._accepted > 1:  # a new battery
            self._accepted, self._awaiting_ack = 0, False
        if self._awaiting_ack and navdata.state & Flags.ACK:
            self._accepted += 1
            self._awaiting_ack, self._asked_at = False, -math.inf
        if self._started:
            flying = bool(navdata.state & Flags.FLYING)
            self._ended = self._ended or (self._flew and not flying)
            self._flew = self._flew or flying

    def datagram(self, t: float, command: Command) -> bytes:
        """The AT commands to send at `t`. `command` is finite and within the limits."""
        navdata = self.navdata(t)
        state = navdata.state if navdata else 0
        lines = self._configure(t, state) if navdata else []
        if state & Flags.WATCHDOG:
            lines.append(("COMWDG", ""))
        if command.motors != Motors.ON:
            self._started = self._flew = self._ended = False
        elif not self._started:
            self._started = True
            if not state & Flags.FLYING:  # the one moment when it surely stands on the ground
                lines.append(("FTRIM", ""))
        # Once it has landed by itself or restarted, a held take-off bit would launch it again.
        flying = self._started and not self._ended
        if command.motors == Motors.KILL and self._must_toggle(t):
            self._toggled_at = t
            lines.append(("REF", f",{TOGGLE_EMERGENCY}"))
        elif t - self._toggled_at > 0.05:
            lines.append(("REF", f",{TAKE_OFF if flying else LAND}"))
        lines.append(("PCMD", self._sticks(command if flying else Command())))
        first, self._sequence = self._sequence + 1, self._sequence + len(lines)
        return "".join(
            f"AT*{name}={number}{arguments}\r"
            for number, (name, arguments) in enumerate(lines, first)
        ).encode()

    def _must_toggle(self, t: float) -> bool:
        """The bit toggles, so it is sent again only when later navdata shows that it was lost."""
        stopped = self._navdata is not None and self._navdata.state & Flags.EMERGENCY
        return not stopped and self.heard_at > self._toggled_at + RETRY

    def _configure(self, t: float, state: int) -> list[tuple[str, str]]:
        done = self._accepted == len(self._keys)
        if done or t - self._asked_at < RETRY:
            return [("CTRL", ",5,0")] if done and state & Flags.ACK else []
        # Number 1 resets the vehicle's counter, which an earlier client may have left high.
        self._sequence = 0
        if state & Flags.ACK:
            return [("CTRL", ",5,0")]
        self._awaiting_ack, self._asked_at = True, t
        key, value = self._keys[self._accepted]
        return [("CONFIG", f',"{key}","{value}"')]

    def _sticks(self, command: Command) -> str:
        limits = self._limits
        fractions = (
            command.roll / limits.tilt,
            -command.pitch / limits.tilt,
            command.vertical / limits.climb_rate,
            -command.yaw_rate / limits.yaw_rate,
        )
        # Adding 0.0 removes a negative zero. Flag 1 keeps the on-board hover off, even at zero.
        bits = struct.unpack("<4i", struct.pack("<4f", *(value + 0.0 for value in fractions)))
        return ",1," + ",".join(map(str, bits))
