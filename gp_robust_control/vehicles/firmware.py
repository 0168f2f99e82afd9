"""What a model of a vehicle's firmware offers to the stand-in."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from gp_robust_control.flight.signals import Command


class Sensed(NamedTuple):
    """The on-board sensors: REP-103 angles (rad) and the height above the ground (m)."""

    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
    height: float = 0.0


class Firmware(ABC):
    """Packets in, packets and motor commands out. It has no sockets and no clock of its own."""

    sockets = 1
    """How many UDP ports it listens on. The first takes the commands."""

    def __init__(self) -> None:
        self.battery = 1.0
        """Charge from 0 to 1."""
        self.outbox: list[tuple[int, bytes]] = []
        """Packets for the last sender on a socket, each with that socket's number."""

    @abstractmethod
    def receive(self, t: float, socket: int, packet: bytes) -> None:
        """Handle a packet that arrived at `t`, s."""

    @abstractmethod
    def step(self, t: float, sensed: Sensed) -> Command:
        """Run until `t` and return what the on-board loops should follow."""
