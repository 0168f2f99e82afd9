"""Opening the link that a config names."""

from urllib.parse import urlparse

from gp_robust_control.settings import Config
from gp_robust_control.vehicles.ardrone import Ardrone
from gp_robust_control.vehicles.crazyflie import Crazyflie
from gp_robust_control.vehicles.remote import Remote


def connect(config: Config) -> Remote:
    """Start connecting to the vehicle. `health()` says when the link is up."""
    return Crazyflie(config) if config.vehicle.kind == "crazyflie" else Ardrone(config)


def is_stand_in(config: Config) -> bool:
    """Whether the vehicle's address is on loopback, where no real one can be."""
    crazyflie = config.vehicle.kind == "crazyflie"
    host = urlparse(config.crazyflie.uri).hostname if crazyflie else config.ardrone.address
    return host == "localhost" or (host or "").startswith("127.")
