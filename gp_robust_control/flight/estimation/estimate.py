"""What is known of the vehicle in one period: the `state` that a controller gets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import TILT
from gp_robust_control.flight.estimation.sensing import PoseHealth
from gp_robust_control.flight.geometry import clamped, quaternion_of, roll_and_pitch, tilt_of
from gp_robust_control.flight.signals import (
    GRAVITY,
    NO_INPUTS,
    Command,
    Inputs,
    Motors,
    Quaternion,
    State,
)

_STEEPEST = 1.5
"""rad. A larger roll or pitch is cut to this, so that its tilt keeps its sign."""


class Actuated(NamedTuple):
    """What became of the inputs of one period."""

    command: Command = Command()
    inputs: Inputs = NO_INPUTS
    """What `command` amounts to."""
    excess: Inputs = NO_INPUTS
    """What was asked for beyond that. An integrator should not add to it."""
    push: Inputs = NO_INPUTS
    """The part that came from the excitation and the sticks."""
    drive: Inputs = NO_INPUTS
    """The part that had an outside cause: `push`, and what the target's motion takes."""


class Estimate(NamedTuple):
    """The filtered state. Its arrays have one row for each of `AXES`, and are read-only."""

    time: float
    """s, on a clock that never jumps."""
    fresh: bool
    """Whether a pose was measured. If not, the estimate rests on a model."""
    unbroken: float
    """For how long poses have been measured without a gap, s."""
    poses: PoseHealth
    measured: Array
    """(4, 2): the position and the tilt, unfiltered."""
    motion: Array
    """(4, 3): the position, the velocity and the acceleration."""
    innovation: Array
    """(4, 2): `measured` less its prediction."""
    z: Array
    """(4, WIDTH + 1): the main filter's state and the last input."""
    turn: Array
    """(4, 4): turns rows from the room's frame, in which the arrays above are, to the heading's."""
    filters: Array
    """(len(FILTERS), 4, WIDTH + 1): the z of every filter, in the heading frame."""
    average: Array
    """`filters`, averaged over the last two seconds or so."""
    thrust_factor: float | None
    """The thrust that a unit of lift takes at the coming tilt. None for a climb-rate vehicle."""
    sent: Actuated
    """Of the period before."""

    @property
    def position(self) -> Array:
        """(3,) m, in the room's frame."""
        return self.motion[:3, 0].copy()

    @property
    def velocity(self) -> Array:
        """(3,) m/s, in the room's frame."""
        return self.motion[:3, 1].copy()

    @property
    def acceleration(self) -> Array:
        """(3,) m/s², in the room's frame."""
        return self.motion[:3, 2].copy()

    @property
    def yaw(self) -> float:
        """From −π to π."""
        return math.remainder(self.motion.item(3, 0), math.tau)

    @property
    def quaternion(self) -> Quaternion:
        """x, y, z, w."""
        forward, left, _, _ = (self.turn @ self.z[:, TILT]).tolist()
        return quaternion_of(self.motion.item(3, 0), forward, left)

    @property
    def state(self) -> State:
        """The position, the velocity and the orientation as plain numbers."""
        (x, y, z, _), (u, v, w, _), _ = self.motion.T.tolist()
        return State((x, y, z), (u, v, w), self.quaternion)

    def command_for(self, inputs: Sequence[float]) -> Command:
        """The command that gives these `Inputs` now."""
        forward, left, vertical, yaw_rate = inputs
        if self.thrust_factor is not None:
            vertical = (GRAVITY + vertical) * self.thrust_factor
        return Command(*roll_and_pitch(forward, left), yaw_rate, vertical, Motors.ON)

    def inputs_of(self, command: Sequence[float]) -> Inputs:
        """The inverse of `command_for`."""
        roll, pitch, yaw_rate, vertical = command[:4]
        if self.thrust_factor is not None:
            vertical = vertical / self.thrust_factor - GRAVITY
        roll, pitch = clamped(roll, -_STEEPEST, _STEEPEST), clamped(pitch, -_STEEPEST, _STEEPEST)
        return (*tilt_of(roll, pitch), vertical, yaw_rate)
