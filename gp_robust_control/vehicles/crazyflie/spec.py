"""The Crazyflie as a kind of vehicle."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlparse

from gp_robust_control.settings import SHIPPED, Config, updated
from gp_robust_control.settings.flight import LEAST_THRUST_LIMIT
from gp_robust_control.vehicles.crazyflie.firmware import CrazyflieFirmware
from gp_robust_control.vehicles.crazyflie.settings import CrazyflieSettings
from gp_robust_control.vehicles.firmware import Firmware
from gp_robust_control.vehicles.interface import Vehicle
from gp_robust_control.vehicles.spec import Airframe, VehicleSpec


class CrazyflieSpec(VehicleSpec):
    """A Crazyflie 2.x, through cflib."""

    vertical = "thrust"
    settings = CrazyflieSettings
    defaults = SHIPPED / "crazyflie.yaml"
    airframe = Airframe(
        arm=0.0325,
        tilt_inertia=5e-4,
        yaw_inertia=9e-4,
        torque_ratio=0.006,
        hover_speed=1850.0,
        gazebo_model="crazyflie.sdf.j2",
    )

    def connect(self, config: Config) -> Vehicle:
        from gp_robust_control.vehicles.crazyflie.bridge import Crazyflie

        return Crazyflie(config)

    def host(self, config: Config) -> str:
        uri = urlparse(CrazyflieSettings.of(config).uri)
        return (uri.hostname or "") if uri.scheme == "udp" else ""

    def on_hardware(self, config: Config) -> Config:
        # The controller must know where the firmware clamps, or its integrator winds up.
        usable = CrazyflieSettings.of(config).usable_thrust / config.vehicle.mass
        most = min(config.limits.thrust, max(usable, LEAST_THRUST_LIMIT))
        return updated(config, limits={"thrust": most})

    def full_thrust(self, config: Config) -> float:
        return CrazyflieSettings.of(config).full_thrust

    def firmware(self, config: Config, **options: Any) -> Firmware:
        return CrazyflieFirmware(config, **options)

    def address(self, host: str, ports: Sequence[int]) -> dict[str, Any]:
        return {"uri": f"udp://{host}:{ports[0]}"}


SPEC = CrazyflieSpec()
