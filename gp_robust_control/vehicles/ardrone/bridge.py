"""Flying an AR.Drone 2.0 over UDP."""

import math
import socket
import time
from contextlib import suppress

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Command, Health
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.ardrone.client import RETRY, AtClient
from gp_robust_control.vehicles.ardrone.settings import ArdroneSettings
from gp_robust_control.vehicles.remote import Remote

WAKE = b"\x01\x00\x00\x00"


class Ardrone(Remote):
    """A `Vehicle` that connects in the background, and again after a loss or a battery change."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._link = ArdroneSettings.of(config)
        if not self._link.address:
            raise InputError("ardrone.address is not set: put the vehicle's address in your config")
        self._client = AtClient(config)
        self._thread.start()

    @property
    def tilt(self) -> tuple[float, float] | None:
        """Roll and pitch as the vehicle itself measures them, rad."""
        navdata = self._client.navdata(time.monotonic())
        return (navdata.demo.roll, navdata.demo.pitch) if navdata and navdata.demo else None

    def close(self) -> None:
        """Tell the vehicle to land, which it does by itself, and release the link."""
        self.send(Command())
        self._finish(1.0)

    def _health(self) -> Health:
        return self._client.health(time.monotonic())

    def _run(self) -> None:
        client, link = self._client, self._link
        telemetry = (link.address, link.navdata_port)
        woken_at = -math.inf
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.setblocking(False)
            while not self._closed.is_set():
                command = self._next()
                now = time.monotonic()
                with suppress(OSError):
                    for _ in range(64):  # bounded, so that a flood cannot hold up commands
                        packet, sender = udp.recvfrom(4096)
                        if sender == telemetry:
                            client.receive(now, packet)
                with suppress(OSError):  # no route while the Wi-Fi is down; `health` says so
                    udp.sendto(client.datagram(now, command), (link.address, link.command_port))
                    if now - max(client.heard_at, woken_at) > RETRY:
                        woken_at = now
                        udp.sendto(WAKE, telemetry)
