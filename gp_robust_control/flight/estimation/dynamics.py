"""What a controller may know of the vehicle, in the form that the flight core can use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import INPUT, Axis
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

    def at_rest(self, average: Array) -> Array:
        """The z of resting at the origin: an `average` z, less what the motion in it took."""
        axis = self.axis
        motion = [axis.position @ average, axis.velocity @ average, axis.acceleration @ average]
        return np.asarray(average - self.following[:, :3] @ motion)


class Dynamics:
    """The models of x, y, z and yaw. They carry the estimate over gaps, and pace the target."""

    def __init__(self, axes: Sequence[AxisDynamics]) -> None:
        self.axes = tuple(axes)
        self.feed_forward = np.array([each.following[INPUT] for each in axes])
        """(4, ORDERS): the input that each derivative of a target takes."""
        self.feed_forward[:, 0] = 0.0  # the same everywhere in the room, but for rounding

    def next_pose(self, filters: Array, average: Array) -> Array:
        """(4, 2): the positions and tilts expected next. All three are in the heading frame."""
        expected = np.empty((4, 2))
        for index, each in enumerate(self.axes):
            expected[index] = (each.axis.predicted + each.innovation) @ filters[each.filter, index]
            # A trim error makes a steady tilt differ from its command.
            expected[index, 1] -= each.innovation[1] @ average[each.filter, index]
        return expected

    def hover(self, average: Array) -> Inputs:
        """The inputs that would hold the vehicle still, given `Estimate.average`."""
        return tuple(
            float(each.at_rest(average[each.filter, index])[INPUT])
            for index, each in enumerate(self.axes)
        )
