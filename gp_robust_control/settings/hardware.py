"""Settings of the links to real vehicles."""

from gp_robust_control.settings.section import Section


class CrazyflieSettings(Section):
    """The link to a Crazyflie."""


class ArdroneSettings(Section):
    """The link to an AR.Drone 2.0."""
