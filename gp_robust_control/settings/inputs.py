"""Settings of the motion-capture and gamepad inputs."""

from gp_robust_control.settings.section import Section


class PoseSettings(Section):
    """Where poses come from."""


class GamepadSettings(Section):
    """Manual flight."""
