"""Where the vehicle should be in one period: the `target` that a controller gets."""

from typing import NamedTuple

from gp_robust_control.arrays import Array
from gp_robust_control.flight.signals import Directive, Inputs, Reference


class Target(NamedTuple):
    """The reference as it is flown: smooth, inside the room and within the limits."""

    derivatives: Array
    """(4, ORDERS): x, y, z and an unwrapped yaw with their derivatives, in the room's frame."""
    yaw: float
    """Within half a turn of the estimate's `yaw`, so that their difference is the error."""
    error: tuple[float, ...]
    """The measured x, y, z and yaw less the target's, in the heading frame."""
    push: Inputs
    """What the excitation and the sticks add to the controller's inputs."""
    directive: Directive
    learning: bool = False
    """Whether this period may be learned from: it is measured, in free flight, and not frozen."""

    @property
    def position(self) -> Array:
        """(3,) m, in the room's frame."""
        return self.derivatives[:3, 0].copy()

    @property
    def velocity(self) -> Array:
        """(3,) m/s."""
        return self.derivatives[:3, 1].copy()

    @property
    def acceleration(self) -> Array:
        """(3,) m/s²."""
        return self.derivatives[:3, 2].copy()

    @property
    def jerk(self) -> Array:
        """(3,) m/s³."""
        return self.derivatives[:3, 3].copy()

    @property
    def yaw_rate(self) -> float:
        """rad/s."""
        return self.derivatives.item(3, 1)


def reference_of(derivatives: Array) -> Reference:
    """A `Reference` from rows (4, ORDERS) of x, y, z and yaw with their derivatives."""
    position, velocity, acceleration, jerk = derivatives[:3, :4].T.copy()
    return Reference(position, velocity, acceleration, jerk, *derivatives[3, :2].tolist())
