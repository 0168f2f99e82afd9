"""Another project's vehicle and controllers. It uses only what docs/extending.md describes."""

import math
import os
import socket
import struct
import time
from contextlib import suppress
from pathlib import Path

from gp_robust_control import Command, ControllerStatus, Health, Motors
from gp_robust_control.vehicles.firmware import Firmware
from gp_robust_control.vehicles.spec import LinkSettings, VehicleSpec

PACKET = struct.Struct("<4fb")


class Settings(LinkSettings):
    host: str = ""
    port: int = 0


class Link:
    def __init__(self, settings):
        self._socket, self._heard = socket.socket(type=socket.SOCK_DGRAM), -math.inf
        self._socket.connect((settings.host, settings.port))
        self._socket.setblocking(False)

    def send(self, command):
        with suppress(OSError):
            self._socket.send(PACKET.pack(*command))
            while self._socket.recv(16):
                self._heard = time.monotonic()

    def health(self):
        return Health(link=time.monotonic() - self._heard < 1.0)

    def close(self):
        self._socket.close()


class Onboard(Firmware):
    command = Command()

    def receive(self, t, socket, packet):
        *values, motors = PACKET.unpack(packet)
        self.command = Command(*values, Motors(motors))
        self.outbox.append((socket, b"ok"))

    def step(self, t, sensed):
        return self.command


class Spec(VehicleSpec):
    vertical = "thrust"
    settings = Settings
    defaults = {"vehicle": {"mass": 0.25}, "simulator": {"delay": 0.03}}  # noqa: RUF012

    def connect(self, config):
        return Link(Settings.of(config))

    def host(self, config):
        return Settings.of(config).host

    def firmware(self, config):
        return Onboard()

    def address(self, host, ports):
        return {"host": host, "port": ports[0]}


SPEC = Spec()


class ProcessLearner:
    def __init__(self, config):
        self.rows = 0

    def learn(self, samples):
        self.rows += len(samples)
        time.sleep(0.3)  # far too slow for the control loop
        return {"process": os.getpid()}

    def save(self):
        return self.rows


class Holder:
    """A PD controller for a vehicle that faces along x. The file `$LAB_FAULT` makes it fail."""

    learner = ProcessLearner

    def __init__(self, config):
        self.learner_process = self.calls = 0
        self.fault = Path(os.environ["LAB_FAULT"])

    def command(self, state, target):
        self.calls += 1
        wanted = 4 * (target.position - state.position) + 3 * (target.velocity - state.velocity)
        x, y, z = wanted + target.acceleration
        match self.fault.read_text():
            case "nan":
                x = math.nan
            case "raise":
                raise RuntimeError("out of ideas")
            case "slow":
                time.sleep(0.1)
            case "hang":
                while True:
                    with suppress(Exception):
                        time.sleep(60)
        return Command(-y / 9.81, x / 9.81, 2 * (target.yaw - state.yaw), 9.81 + z)

    def receive(self, update):
        self.learner_process = update["process"]

    def status(self):
        return ControllerStatus(events=self.learner_process)

    def save(self):
        return {"calls": self.calls}
