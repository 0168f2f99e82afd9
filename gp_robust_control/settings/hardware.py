"""Settings of the links to real vehicles. No address has a default."""

from gp_robust_control.settings.section import Section, setting

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"


class CrazyflieSettings(Section):
    """The link to a Crazyflie."""

    uri: str = setting(
        "",
        "",
        "cflib address: radio://DONGLE/CHANNEL/RATE/ADDRESS, or udp://HOST:PORT for a stand-in.",
        pattern=r"^(|radio://\w+/\d{1,3}/(250K|1M|2M)/[0-9A-Fa-f]{10}(\?\S+)?|udp://[\w.-]+:\d{1,5})$",
    )
    full_thrust: float = setting(
        0.48,
        "N",
        "Force of all four motors at command 65535: 0.48 for a 2.1+, 0.72 with the thrust "
        "upgrade, 0.8 for the Brushless.",
        ge=0.1,
        le=100.0,
    )

    @property
    def usable_thrust(self) -> float:
        """The force, N, at command 60000, where the firmware clamps."""
        return self.full_thrust * 60000 / 65535


class ArdroneSettings(Section):
    """The link to an AR.Drone 2.0."""

    address: str = setting(
        "", "", "IPv4 address of the vehicle.", pattern=rf"^(|({_OCTET}\.){{3}}{_OCTET})$"
    )
    command_port: int = setting(5556, "", "Its UDP port for AT commands.", ge=1, le=65535)
    navdata_port: int = setting(5554, "", "Its UDP port for navdata.", ge=1, le=65535)
