"""Fast DDS settings under which no other process can hold up a publisher.

By default it uses shared memory, where a publisher waits up to a second for a subscriber that is
starved or was killed, and blocking sockets, which fill up when another computer drops off the
network. Either would stop the commands in flight.
"""

import os
from importlib.metadata import version

from rclpy.utilities import get_rmw_implementation_identifier

from gp_robust_control.settings import SHIPPED

_PROFILES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_CHOICES = (*_PROFILES, "FASTDDS_BUILTIN_TRANSPORTS")


def use_nonblocking_udp() -> None:
    """Call before `rclpy.init`. The user's own transports, and the discovery range, are kept."""
    environment = os.environ
    if "fastrtps" not in get_rmw_implementation_identifier() or any(map(environment.get, _CHOICES)):
        return
    if environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "LOCALHOST":
        environment["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4?non_blocking=true"
    elif not (environment.get("ROS_STATIC_PEERS") or environment.get("ROS_DISCOVERY_SERVER")):
        # With LOCALHOST, ROS would add shared memory again. The profile has the same range.
        profile = SHIPPED / "fastdds-localhost.xml"
        profile.stat()  # without it, SYSTEM_DEFAULT would be the whole subnet
        jazzy = int(version("rclpy").partition(".")[0]) < 9  # Kilted renamed the variable
        environment[_PROFILES[jazzy]] = str(profile)
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
