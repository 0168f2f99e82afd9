"""Settings of the backstepping controller."""

from gp_robust_control.settings.section import Section, setting

MAX_POINTS = 300


class BacksteppingSettings(Section):
    """Event-triggered GP backstepping."""

    learn: bool = setting(True, "", "Off: fly the same law on its prior model, for comparison.")
    max_points: int = setting(
        MAX_POINTS, "", "Points that each GP keeps; the oldest make room.", ge=0, le=MAX_POINTS
    )
    beta: float = setting(2.0, "", "Standard deviations that the error bound covers.", ge=1, le=10)
    eta: float = setting(
        0.1, "", "Scales the ball of errors inside which no point is taken.", ge=0.01, le=100
    )
