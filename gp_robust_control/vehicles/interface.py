"""What every vehicle offers to the bridge node."""

from typing import Protocol

from gp_robust_control.flight.signals import Command, Health, Pose
from gp_robust_control.vehicles.cameras import Cameras


class Vehicle(Protocol):
    """Anything that takes commands. No method blocks."""

    def send(self, command: Command) -> None:
        """Apply `command` until the next one."""

    def health(self) -> Health:
        """The link, the battery and any fault, as last heard."""

    def close(self) -> None:
        """Leave the vehicle safe and release the link. This one may wait."""


class SimulatedVehicle(Vehicle, Protocol):
    """A vehicle that also stands in for motion capture, and runs on its own clock."""

    time: float
    cameras: Cameras

    def advance(self, duration: float) -> Pose:
        """Let `duration` seconds pass and return the pose that arrives then, or `NO_POSE`."""
