"""A geometric PID with acceleration feed-forward."""

import numpy as np

from gp_robust_control.controllers.linear.law import LinearController
from gp_robust_control.flight.control.interface import ControllerStatus
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import GRAVITY, PERIOD, AxisStatus, Command
from gp_robust_control.settings import Config

LEAST_LIFT = 0.3 * GRAVITY
"""m/s². The tilt is the wanted acceleration over the lift, which must not come near zero."""


class PidController:
    """Points the thrust along the acceleration that it wants, with the gains of `config.pid`."""

    def __init__(self, config: Config) -> None:
        self._thrust_input = config.vehicle.thrust_input
        vertical = config.pid.thrust if self._thrust_input else config.pid.climb
        self._p, self._d, self._i = np.array([config.pid.tilt, config.pid.tilt, vertical]).T
        self._integral = np.zeros(3)  # in the room's frame, and in the units of the output
        self._heading = LinearController(config)

    def command(self, state: Estimate, target: Target) -> Command:
        """See `Controller.command`."""
        error = target.position - state.position
        if state.fresh:
            saturated = (state.turn[:3, :3].T @ state.sent.excess[:3]) * error > 1e-9
            self._integral += PERIOD * self._i * error * ~saturated
        feedback = self._p * error + self._d * (target.velocity - state.velocity)
        forward, left, up = state.turn[:3, :3] @ (feedback + self._integral + target.acceleration)
        # The height's integral only makes up for a wrong mass, so it adds no lift.
        rise = up - self._integral[2]
        if not self._thrust_input:
            rise = target.acceleration[2]
            up += target.velocity[2] - rise
        lift = max(GRAVITY + rise, LEAST_LIFT)
        yaw_rate = self._heading.inputs(state, target)[3]
        return state.command_for((forward / lift, left / lift, up, yaw_rate))

    def reset(self, state: Estimate, hover: Command) -> None:
        """Start the integrals at what holds the vehicle still."""
        forward, left, up, _ = state.inputs_of(hover)
        self._integral = state.turn[:3, :3].T @ (GRAVITY * forward, GRAVITY * left, up)
        self._heading.reset(state, hover)

    def status(self) -> ControllerStatus:
        """Nothing is certified."""
        return ControllerStatus(axes=(AxisStatus(reason="a PID has no certificate"),) * 4)
