"""One cflib connection, from opening to loss."""

import logging
import math
import time
import warnings
from enum import IntFlag
from functools import cache
from typing import Any, NamedTuple

from gp_robust_control.errors import InputError

LOGGED = (
    "supervisor.info",
    "pm.state",
    "pm.batteryLevel",
    "stateEstimate.roll",
    "stateEstimate.pitch",
)
FLIGHT_MODE = {
    "althold": "0",
    "poshold": "0",
    "posSet": "0",
    "stabModeRoll": "1",
    "stabModePitch": "1",
    "stabModeYaw": "0",
    "yawMode": "2",
}
"""The firmware's defaults. Other values change what a setpoint means."""


class Info(IntFlag):
    """The log variable `supervisor.info`."""

    CAN_ARM = 1
    ARMED = 2
    AUTO_ARM = 4
    CAN_FLY = 8
    FLYING = 16
    TUMBLED = 32
    LOCKED = 64
    CRASHED = 128
    DECK_FAULT = 2048


class Telemetry(NamedTuple):
    """One log sample. `tilt` is REP-103 roll and pitch, rad."""

    time: float
    info: Info
    battery: float
    battery_low: bool
    tilt: tuple[float, float]


@cache
def load_drivers() -> None:
    """Import cflib and register its link drivers. This opens no device."""
    try:
        import cflib.crazyflie
        import cflib.crtp
    except ImportError as error:
        raise InputError(
            "a Crazyflie needs cflib: pip install 'gp_robust_control[crazyflie]'"
        ) from error
    cflib.crtp.init_drivers()
    # Link errors reach the user through `Health`, without a traceback for every attempt.
    logging.getLogger("cflib").addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", "The supervisor subsystem requires CRTP protocol version 12")


class Connection:
    """Starts telemetry once cflib has connected. Any call into `cf` may block for seconds."""

    def __init__(self) -> None:
        from cflib.crazyflie import Crazyflie

        self.cf = Crazyflie()  # without a TOC cache, whose loader calls eval
        self.heard_at = time.monotonic()
        self.telemetry: Telemetry | None = None
        self.error = ""
        """Why the connection ended; empty while it lasts."""
        self.unfit = ""
        """Why this firmware cannot be flown; empty if it can."""
        self.cf.packet_received.add_callback(self._heard)
        self.cf.connection_failed.add_callback(self._ended)
        self.cf.connection_lost.add_callback(self._ended)
        # A link error inside a send waits for cflib's ping thread, which waits for that send.
        self.cf.connected.add_callback(lambda _: self.cf.link_statistics.stop())
        self.cf.fully_connected.add_callback(self._start_telemetry)

    def _heard(self, packet: Any) -> None:
        if packet.data:  # the radio acknowledges with empty packets
            self.heard_at = time.monotonic()

    def _ended(self, _: str, message: str) -> None:
        self.error = self.error or message.strip().partition("\n")[0] or "link error"

    def _start_telemetry(self, _: str) -> None:
        from cflib.crazyflie.log import LogConfig

        block = LogConfig("health", period_in_ms=50)
        for name in LOGGED:
            block.add_variable(name)
        block.data_received_cb.add_callback(self._logged)
        try:
            self.cf.log.add_config(block)
        except KeyError as missing:
            self.error = f"{missing.args[0]}; install firmware 2023.11 or later"
            return
        mode = self.cf.param.values.get("flightmode", {})
        changed = [name for name, value in FLIGHT_MODE.items() if mode.get(name, value) != value]
        self.unfit = f"flightmode.{changed[0]} was changed: restart the vehicle" if changed else ""
        block.start()

    def _logged(self, _: int, values: dict[str, Any], __: Any) -> None:
        info, power, level, roll, nose_up = (values[name] for name in LOGGED)
        tilt = math.radians(roll), -math.radians(nose_up)
        low = power >= 3  # low power, or shutting down
        self.telemetry = Telemetry(time.monotonic(), Info(info), level / 100, low, tilt)
