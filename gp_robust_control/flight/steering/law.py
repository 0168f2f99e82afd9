"""How a controller other than the linear law plugs into `Pilot`."""

from collections.abc import Sequence
from typing import Protocol

from pydantic import JsonValue

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.signals import AxisStatus


class Law(Protocol):
    """Flies x, y and height between take-off and landing. The baseline keeps yaw.

    `Pilot` blends it in, adds excitation, applies the limits, and returns to the baseline when
    the supervisor or the user says so.
    """

    @property
    def samples(self) -> int:
        """For `Status.samples`."""

    @property
    def events(self) -> int:
        """For `Status.events`."""

    def axes(self) -> Sequence[AxisStatus]:
        """x, y and height."""

    def control(
        self, estimator: Estimator, target: Array, applied: Sequence[float], learn: bool
    ) -> Sequence[float]:
        """Tilt forward, tilt left and vertical, in the units of `Samples.inputs`.

        It is called every period in the air, also while the baseline flies. `target` is
        `Shaper.target`, and `applied` the four inputs of the last period. `learn` is false on
        take-off and landing, on a coasted estimate, and when frozen.
        """

    def tend(self) -> None:
        """Do work that can wait until the command has been sent."""

    def dump(self) -> JsonValue:
        """What to save."""

    def load(self, saved: JsonValue) -> None:
        """Resume from `dump`, or raise `InputError`."""
