"""What a controller may know of the vehicle, in the form that the flight core can use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import INPUT, Axis, felt
from gp_robust_control.flight.signals import Inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class AxisDynamics:
    """A linear model of one axis, as rows over the z of one filter; see `axes`."""

    axis: Axis
    filter: int
    """An index into `FILTERS`."""
    innovation: Array
    """(2, WIDTH + 1): the innovations that it expects next."""
    following: Array
    """(WIDTH + 1, ORDERS): the z that follows a reference exactly, for each derivative."""
    learned: bool
    """False for the model of a typical vehicle, which may be off by a half."""
    crosstalk: float = 0.0
    """See `felt`."""

    def z_of(self, filters: Array, index: int) -> Array:
        """Its z as the axis `index`, out of `Estimate.filters` or `Estimate.average`."""
        return felt(filters[self.filter], index, self.crosstalk)

    def at_rest(self, averages: Array, index: int) -> Array:
        """The z of resting at the origin: the average z, less what the motion in it took."""
        axis, average = self.axis, self.z_of(averages, index)
        motion = [axis.position @ average, axis.velocity @ average, axis.acceleration @ average]
        return np.asarray(average - self.following[:, :3] @ motion)


class Dynamics:
    """The models of x, y, z and yaw. They carry the estimate over gaps, and pace the target."""

    def __init__(self, axes: Sequence[AxisDynamics]) -> None:
        self.axes = tuple(axes)
        self.feed_forward = np.array([each.following[INPUT] for each in axes])
        """(4, ORDERS): the input that each derivative of a target takes."""
        self.feed_forward[:, 0] = 0.0  # the same everywhere in the room, but for rounding
        self.mixing = np.eye(4)
        """Turns the inputs that are sent into those that the axes feel."""
        self.mixing[0, 1], self.mixing[1, 0] = axes[0].crosstalk, axes[1].crosstalk
        self.unmixing = np.linalg.inv(self.mixing)

    def next_pose(self, filters: Array, average: Array) -> Array:
        """(4, 2): the positions and tilts expected next. All three are in the heading frame."""
        expected = np.empty((4, 2))
        for index, each in enumerate(self.axes):
            expected[index] = (each.axis.predicted + each.innovation) @ each.z_of(filters, index)
            # A trim error makes a steady tilt differ from its command.
            expected[index, 1] -= each.innovation[1] @ each.z_of(average, index)
        return expected

    def hover(self, average: Array) -> Inputs:
        """The inputs that would hold the vehicle still, given `Estimate.average`."""
        resting = [each.at_rest(average, index)[INPUT] for index, each in enumerate(self.axes)]
        return tuple((self.unmixing @ resting).tolist())
