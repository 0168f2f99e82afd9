"""A simulated vehicle behind a real vehicle's wire protocol, on loopback."""

import socket
import time
from contextlib import ExitStack, suppress
from typing import Any

from scipy.spatial.transform import Rotation

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import PERIOD, Pose
from gp_robust_control.settings import Config, updated
from gp_robust_control.settings.inputs import PoseSettings
from gp_robust_control.settings.loader import own_sections, parse_config
from gp_robust_control.vehicles.firmware import Firmware, Sensed
from gp_robust_control.vehicles.simulator import Simulator
from gp_robust_control.vehicles.spec import spec_of

HOST = "127.0.0.1"


class StandIn:
    """Serves `firmware`, which flies the built-in simulator. `port` 0 picks a free one."""

    def __init__(self, config: Config, firmware: Firmware, port: int = 0) -> None:
        ports = [port] + [0] * (firmware.sockets - 1)
        self.firmware = firmware
        self.simulator = Simulator(config)
        self._ground = self.simulator.truth.position[2]
        self._sockets = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in ports]
        self._clients: dict[int, Any] = {}
        self.due = -float("inf")
        """When the last step was due, on the monotonic clock."""
        with ExitStack() as failed:
            failed.callback(self.close)
            for server, number in zip(self._sockets, ports, strict=True):
                server.setblocking(False)
                try:
                    server.bind((HOST, number))
                except OSError as error:
                    raise InputError(f"UDP port {port}: {error.strerror}; change --port") from error
            failed.pop_all()
        self.config = _rehearsal(config, [server.getsockname()[1] for server in self._sockets])
        """`config`, changed to fly this stand-in."""

    def step(self) -> Pose:
        """Wait for the next period, serve it, and return the pose at its end, or `NO_POSE`."""
        now = time.monotonic()
        self.due = max(self.due + PERIOD, now - 0.25)  # catches up on a stall, if it was short
        time.sleep(max(self.due - now, 0.0))
        firmware, simulator = self.firmware, self.simulator
        for index, server in enumerate(self._sockets):
            with suppress(BlockingIOError):
                for _ in range(64):
                    packet, self._clients[index] = server.recvfrom(2048)
                    firmware.receive(simulator.time, index, packet)
        position, _, quaternion = simulator.truth
        roll, pitch, yaw = Rotation.from_quat(quaternion).as_euler("xyz")
        sensed = Sensed(roll, pitch, yaw, position[2] - self._ground)
        simulator.send(firmware.step(simulator.time, sensed))
        for index, packet in firmware.outbox:
            if index in self._clients:
                self._sockets[index].sendto(packet, self._clients[index])
        firmware.outbox.clear()
        return simulator.advance(PERIOD)

    def close(self) -> None:
        """Release the ports."""
        for server in self._sockets:
            server.close()


def _rehearsal(config: Config, ports: list[int]) -> Config:
    """No real address survives, and the new name keeps its models off the real vehicle."""
    address = spec_of(config).address(HOST, ports)
    return updated(
        parse_config(own_sections(config), "config"),
        vehicle={"name": f"{config.vehicle.name.removesuffix('-stand-in')[:55]}-stand-in"},
        pose=PoseSettings(topic=f"/stand_in_{ports[0]}/pose").model_dump(),
        **({config.vehicle.kind: address} if address else {}),
    )
