"""The AR.Drone as a kind of vehicle."""

from collections.abc import Sequence
from typing import Any

from gp_robust_control.errors import InputError
from gp_robust_control.settings import SHIPPED, Config
from gp_robust_control.vehicles.ardrone.firmware import ArdroneFirmware
from gp_robust_control.vehicles.ardrone.settings import ArdroneSettings
from gp_robust_control.vehicles.firmware import Firmware
from gp_robust_control.vehicles.interface import Vehicle
from gp_robust_control.vehicles.spec import Airframe, VehicleSpec


class ArdroneSpec(VehicleSpec):
    """An AR.Drone 2.0, over UDP."""

    vertical = "climb"
    settings = ArdroneSettings
    defaults = SHIPPED / "ardrone.yaml"
    airframe = Airframe(
        arm=0.126,
        tilt_inertia=5e-3,
        yaw_inertia=1e-2,
        torque_ratio=0.02,
        hover_speed=350.0,
        gazebo_model="ardrone.sdf.j2",
    )

    def connect(self, config: Config) -> Vehicle:
        from gp_robust_control.vehicles.ardrone.bridge import Ardrone

        return Ardrone(config)

    def host(self, config: Config) -> str:
        return ArdroneSettings.of(config).address

    def firmware(self, config: Config, **options: Any) -> Firmware:
        if options:
            raise InputError(f"--{min(options)} is not for an AR.Drone")
        return ArdroneFirmware()

    def address(self, host: str, ports: Sequence[int]) -> dict[str, Any]:
        return {"address": host, "command_port": ports[0], "navdata_port": ports[1]}


SPEC = ArdroneSpec()
