"""The controller that flies every take-off and every fallback."""

from gp_robust_control.controllers.linear.law import LinearController
from gp_robust_control.flight.control.interface import ControllerStatus
from gp_robust_control.flight.signals import AxisStatus


class BaselineController(LinearController):
    """The fixed gains of `config.baseline`, with a typical vehicle's feed-forward."""

    def status(self) -> ControllerStatus:
        """Nothing is certified."""
        reason = "the baseline controller does not learn"
        return ControllerStatus(axes=(AxisStatus(reason=reason),) * 4)
