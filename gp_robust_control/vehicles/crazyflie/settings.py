"""Settings of the link to a Crazyflie. No address has a default."""

from gp_robust_control.settings.section import setting
from gp_robust_control.vehicles.spec import LinkSettings


class CrazyflieSettings(LinkSettings):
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
