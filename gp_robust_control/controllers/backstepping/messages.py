"""What the backstepping controller and its learner tell each other. Axes are x, y and height."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gp_robust_control.backstepping import Trigger
from gp_robust_control.controllers.backstepping.drag import DragTable
from gp_robust_control.controllers.backstepping.response import LAGS, SPAN, InputResponse
from gp_robust_control.flight.signals import Triple
from gp_robust_control.flight.values import Value
from gp_robust_control.settings.backstepping import BacksteppingSettings

HEIGHT = 2
_Window = Annotated[list[float], Field(min_length=SPAN, max_length=SPAN)]
_Positive = Annotated[float, Field(gt=0)]


class Motion(Value):
    """The last outputs and inputs of one axis. Without them, it has not moved enough to tell."""

    axis: Annotated[int, Field(ge=0, le=HEIGHT)]
    window: tuple[_Window, _Window] | None = None


class Observation(Value):
    """One measurement of h along an axis of the room, and what the trigger (11) weighs it by."""

    point: Triple
    """v, drive and v′."""
    error: float
    """‖e‖, m."""
    gain: _Positive
    """`Chain.gain`."""
    coupling: _Positive
    """`Chain.coupling`."""


class Lesson(Value):
    """From the controller: one job for the learner."""

    motion: Motion | None = None
    observations: tuple[Observation, Observation, Observation] | None = None


class AxisKnowledge(Value):
    """`response` is in the heading frame, where the on-board loops act; `drag` in the room's."""

    response: InputResponse
    drag: DragTable
    noise: _Positive
    """σ_ε as measured, m/s²."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not (0 <= self.response.lag < LAGS and self.response.gain > 0):
            raise ValueError("no vehicle has this response")
        return self


class Knowledge(Value):
    """From the learner: all that the controller flies on."""

    axes: tuple[AxisKnowledge, AxisKnowledge, AxisKnowledge]
    points: int
    """In the largest GP."""
    events: int


def trigger_of(
    settings: BacksteppingSettings, gain: float, coupling: float, noise: float
) -> Trigger:
    """The trigger of one axis. A deviation of h enters it, as (8), divided by `coupling`."""
    return Trigger(gain, noise / coupling, settings.beta, settings.eta)
