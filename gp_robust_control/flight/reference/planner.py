"""The reference stage: a directive and the user's wishes in, a `Target` out."""

import math

import numpy as np

from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.flight.estimation.dynamics import Dynamics
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.excitation import Excitation
from gp_robust_control.flight.reference.shaper import Shaper
from gp_robust_control.flight.reference.stream import ReferenceStream
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import NO_INPUTS, ORDERS, Action, Directive, Inputs, Stick
from gp_robust_control.settings import Config

LEASH = (0.5, 0.5, 0.5, 0.7)
"""The largest error that a controller is shown, m and rad. Beyond it the target is dragged along,
so that a vehicle that was pushed away comes back at the shaper's pace and not at full tilt."""


class Planner:
    """Chooses what to aim at, shapes it, and adds the excitation. `target` is the last result."""

    def __init__(self, config: Config, dynamics: Dynamics) -> None:
        self.stream = ReferenceStream(config)
        self.excitation = Excitation(config)
        self.stick: Stick | None = None
        self.frozen = ""
        """Why nothing is to be learned; empty if it may be."""
        self._shaper, self._paced_by = Shaper(config, dynamics), dynamics
        self._units = [axis.tuning.unit for axis in axes_of(config)]
        self.target = Target(
            np.zeros((4, ORDERS)), 0.0, NO_INPUTS, NO_INPUTS, Directive(Action.OFF)
        )

    def restart(self, estimate: Estimate, directive: Directive) -> None:
        """Start a flight: the target rests where the vehicle is, and earlier wishes are dropped."""
        self._shaper.reset(estimate.measured[:, 0])
        self.stream.hold(directive.place)
        self.excitation.remaining = [0.0] * 4
        self._leashed(estimate, directive, NO_INPUTS)

    def pace(self, dynamics: Dynamics) -> None:
        """Shape for a vehicle with these dynamics."""
        if dynamics is not self._paced_by:
            self._paced_by = dynamics
            self._shaper.adapt(dynamics)

    def step(self, estimate: Estimate, directive: Directive) -> Target:
        """The target of this period."""
        push = NO_INPUTS
        if directive.alarm:
            self.stream.hold(directive.place)
            self._shaper.reset(directive.place)
        if directive.action == Action.TRACK:
            if not directive.touched:
                push = self.excitation.step(estimate, self.target.error)
            if self.stick is not None:
                moved = self.stream.steer(self.stick, estimate.motion.item(3, 0))
                push = tuple(p + u * m for p, u, m in zip(push, self._units, moved, strict=True))
            wanted = self.stream.wanted(estimate.time)
        else:
            wanted = np.zeros((4, ORDERS))
            wanted[:, 0], wanted[2, 1] = directive.place, -directive.sink_rate
        self._shaper.step(wanted, landing=directive.action in (Action.LAND, Action.LAND_BLIND))
        return self._leashed(estimate, directive, push)

    def _leashed(self, estimate: Estimate, directive: Directive, push: Inputs) -> Target:
        shaped = self._shaper.target
        errors = (estimate.measured[:, 0] - shaped[:, 0]).tolist()
        for index, error in enumerate(errors):
            if abs(error) > LEASH[index]:
                errors[index] = math.copysign(LEASH[index], error)
                shaped[index, 0] += error - errors[index]
        (cos, sin), (x, y, z, yaw) = estimate.turn[0, :2].tolist(), errors
        derivatives = shaped.copy()
        derivatives.setflags(write=False)
        heading = estimate.yaw + shaped.item(3, 0) - estimate.motion.item(3, 0)
        error = (cos * x + sin * y, cos * y - sin * x, z, yaw)
        learning = estimate.fresh and directive.flying and not (self.frozen or directive.touched)
        self.target = Target(derivatives, heading, error, push, directive, learning)
        return self.target
