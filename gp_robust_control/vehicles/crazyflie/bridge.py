"""Flying a Crazyflie through cflib."""

import math
import threading
import time

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import GRAVITY, Command, Health, Motors
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.crazyflie.connection import (
    Connection,
    Info,
    Telemetry,
    load_drivers,
)
from gp_robust_control.vehicles.crazyflie.settings import CrazyflieSettings
from gp_robust_control.vehicles.remote import REPEAT, SILENCE, Remote

ZEROS = 2.5
"""Seconds of zero setpoints after a flight. The firmware locks if they end within 2 s."""
FAULTS = {
    Info.LOCKED: "the Crazyflie is locked: switch it off and on",
    Info.CRASHED: "the Crazyflie has crashed: inspect it, then switch it off and on",
    Info.TUMBLED: "the Crazyflie is not upright: stand it on level ground",
    Info.DECK_FAULT: "a deck reports a fault: reseat it, then switch the Crazyflie off and on",
}


class Crazyflie(Remote):
    """A `Vehicle` that connects in the background, and again after a loss or a battery change."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        link, mass = CrazyflieSettings.of(config), config.vehicle.mass
        if not link.uri:
            raise InputError("crazyflie.uri is not set: put the vehicle's address in your config")
        if link.usable_thrust < 1.1 * GRAVITY * mass:
            raise InputError(
                f"crazyflie.full_thrust {link.full_thrust} N leaves under 10 % to spare for "
                f"vehicle.mass {mass} kg: correct one of them, or remove weight"
            )
        load_drivers()
        self._uri = link.uri
        self._counts = 65535 * mass / link.full_thrust
        self._connection = Connection()
        self._problem = "no answer yet"
        self._spinning = False
        self._requested_at = -math.inf
        self._thread.start()

    @property
    def tilt(self) -> tuple[float, float] | None:
        """Roll and pitch as the vehicle itself measures them, rad."""
        telemetry = self._telemetry()
        return telemetry.tilt if telemetry else None

    def close(self) -> None:
        """Descend if still in flight, send the closing zeros, and release the radio."""
        self._finish(ZEROS)

    def _telemetry(self) -> Telemetry | None:
        connection = self._connection
        latest = connection.telemetry
        fresh = latest and not connection.error and time.monotonic() - latest.time < SILENCE
        return latest if fresh else None

    def _health(self) -> Health:
        telemetry = self._telemetry()
        if telemetry is None:
            return Health(
                link=False,
                fault=f"no link to {self._uri} ({self._problem}): switch the Crazyflie on, plug "
                "in the Crazyradio, close other clients, and check crazyflie.uri",
            )
        faults = (text for bit, text in FAULTS.items() if bit in telemetry.info)
        fault = next(faults, self._connection.unfit)
        return Health(True, telemetry.battery, telemetry.battery_low, fault)

    def _run(self) -> None:
        """Replace each connection that ends. This thread never calls cflib, which may hang."""
        while True:
            connection = self._connection
            sender = threading.Thread(target=self._stream, args=(connection,), daemon=True)
            sender.start()
            while not connection.error and not self._closed.wait(REPEAT):
                # Closing sends zero thrust, so in flight a link that is only deaf is kept.
                if time.monotonic() - connection.heard_at > 3 * SILENCE and not self._in_flight():
                    connection.error = "no answer"
            self._problem = connection.error
            # In flight, the firmware cuts the motors after 2 s without a setpoint.
            in_flight = self._in_flight()
            sender.join(0.05 if in_flight else 2.5)
            if self._closed.wait(0.05 if in_flight else 0.5):
                return
            self._connection = Connection()

    def _in_flight(self) -> bool:
        return self._current().motors == Motors.ON or time.monotonic() < self._driven_at + ZEROS

    def _stream(self, connection: Connection) -> None:
        """Send setpoints from the moment that the link opens: they need no handshake."""
        try:
            connection.cf.open_link(self._uri)
            while not connection.error and not self._closed.is_set():
                self._transmit(connection, self._next())
        except Exception as error:  # cflib raises bare exceptions, and races when a link drops
            connection.error = connection.error or repr(error)
        finally:
            connection.cf.close_link()

    def _transmit(self, connection: Connection, command: Command) -> None:
        telemetry = self._telemetry()
        info = telemetry.info if telemetry else Info(0)
        # Until the firmware is ready it gets zeros, which also unlock its thrust.
        self._spinning = command.motors == Motors.ON and (self._spinning or Info.CAN_FLY in info)
        roll, pitch, yaw_rate, vertical, _ = command if self._spinning else Command()
        connection.cf.commander.send_setpoint(
            math.degrees(roll),
            math.degrees(pitch),
            -math.degrees(yaw_rate),
            min(round(vertical * self._counts), 60000),
        )

        # Supervisor requests can be lost, so each is repeated until telemetry shows its effect.
        if self._spinning or time.monotonic() - self._requested_at < 0.05:
            return
        supervisor = connection.cf.supervisor
        if command.motors == Motors.KILL and Info.LOCKED not in info:
            supervisor.send_emergency_stop()
        elif command.motors == Motors.ON and Info.CAN_ARM in info:
            supervisor.send_arming_request(True)
        elif command.motors == Motors.OFF and _idles(info) and not self._in_flight():
            supervisor.send_arming_request(False)
        else:
            return
        self._requested_at = time.monotonic()


def _idles(info: Info) -> bool:
    """Whether a brushless model idles on the ground. To disarm it in flight would lock it."""
    return info & (Info.ARMED | Info.AUTO_ARM | Info.FLYING) == Info.ARMED
