"""What the learner publishes."""

from typing import Annotated

from pydantic import Field

from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.flight.values import Value


class Model(Value):
    """All four axes."""

    stamp: float | None = None
    """The controller's time at the newest sample; None for a model from an earlier flight."""
    samples: Annotated[int, Field(ge=0)]
    """Learned from so far."""
    axes: tuple[AxisModel, AxisModel, AxisModel, AxisModel]
