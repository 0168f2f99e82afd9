"""Settings of the link to an AR.Drone. No address has a default."""

from gp_robust_control.settings.section import setting
from gp_robust_control.vehicles.spec import LinkSettings

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"


class ArdroneSettings(LinkSettings):
    """The link to an AR.Drone 2.0."""

    address: str = setting(
        "", "", "IPv4 address of the vehicle.", pattern=rf"^(|({_OCTET}\.){{3}}{_OCTET})$"
    )
    command_port: int = setting(5556, "", "Its UDP port for AT commands.", ge=1, le=65535)
    navdata_port: int = setting(5554, "", "Its UDP port for navdata.", ge=1, le=65535)
