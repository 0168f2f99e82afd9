"""What the rest of the package knows about a kind of vehicle."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, Self, cast

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Origin
from gp_robust_control.settings import Config
from gp_robust_control.settings.kinds import kinds
from gp_robust_control.settings.section import Section
from gp_robust_control.vehicles.firmware import Firmware
from gp_robust_control.vehicles.interface import Vehicle


class LinkSettings(Section):
    """The base of a vehicle's own section of the config, which is named after its kind."""

    @classmethod
    def of(cls, config: Config) -> Self:
        """This section of `config`."""
        return next(section for _, section in config if isinstance(section, cls))


@dataclass(frozen=True, kw_only=True)
class Airframe:
    """An X quadrotor, as simulated. The front-left and rear-right rotors turn it to the left."""

    arm: float = 0.08
    """From the centre to a rotor along x, and along y, m."""
    tilt_inertia: float = 2.5e-3
    """About x and y, over the mass, m²."""
    yaw_inertia: float = 5e-3
    """About z, over the mass, m²."""
    torque_ratio: float = 0.014
    """Rotor torque over thrust, m."""
    hover_speed: float = 800.0
    """Of a rotor that carries a quarter of the configured mass, rad/s."""
    gazebo_model: str = "generic.sdf.j2"
    """The template in config/gazebo/ that draws it."""


class VehicleSpec(ABC):
    """A kind of vehicle: its vertical input, its settings, and how it connects."""

    vertical: Literal["thrust", "climb"]
    """What `Command.vertical` is: thrust over mass in m/s², or a climb rate in m/s."""
    settings: type[Section] | None = None
    """Its own section of the config."""
    defaults: Path | Mapping[str, Any] = MappingProxyType({})
    """The values of other keys that suit it, or a config file that holds them."""
    airframe = Airframe()

    @abstractmethod
    def connect(self, config: Config) -> Vehicle:
        """Start connecting, without waiting. `health()` says when the link is up."""

    def host(self, config: Config) -> str:
        """The network host that `connect` talks to, if there is one."""
        return ""

    def on_hardware(self, config: Config) -> Config:
        """`config` with its limits cut to what the real vehicle accepts."""
        return config

    def full_thrust(self, config: Config) -> float:
        """The force in N at a 16-bit thrust command of 65535, for logs that hold such commands."""
        raise InputError(f"the unit pwm means nothing for a vehicle of kind {config.vehicle.kind}")

    def firmware(self, config: Config, **options: Any) -> Firmware:
        """A model of what runs on board, for `gp-robust stand-in`."""
        raise InputError(f"a vehicle of kind {config.vehicle.kind} has no stand-in")

    def address(self, host: str, ports: Sequence[int]) -> dict[str, Any]:
        """The keys of its own section that reach a stand-in at `host`."""
        return {}

    def origin(self, config: Config) -> Origin:
        """What the data of a hardware graph is. No real vehicle can be on loopback."""
        host = self.host(config)
        return "simulated" if host == "localhost" or host.startswith("127.") else "real"


def spec_of(config: Config) -> VehicleSpec:
    """The spec of the config's vehicle."""
    return cast(VehicleSpec, kinds()[config.vehicle.kind])
