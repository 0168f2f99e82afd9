"""Settings of the backstepping controller."""

from gp_robust_control.settings.section import Section


class BacksteppingSettings(Section):
    """Event-triggered GP backstepping."""
