"""The last stage: a controller's inputs in, a command within the limits out."""

import math
from operator import add, sub

from gp_robust_control.flight.estimation.axes import INPUT, MAIN
from gp_robust_control.flight.estimation.dynamics import Dynamics
from gp_robust_control.flight.estimation.estimate import Actuated, Estimate
from gp_robust_control.flight.geometry import clamped
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.safety.descent import BlindDescent
from gp_robust_control.flight.safety.support import Support
from gp_robust_control.flight.safety.unsteered import Unsteered
from gp_robust_control.flight.signals import (
    GRAVITY,
    NO_INPUTS,
    BlindStart,
    Command,
    Inputs,
)
from gp_robust_control.settings import Config

LEAST_THRUST = 2.5
"""Below this the on-board loop has too little to steer with, m/s²."""
DEAD_RECKONING = 1.5
"""Seconds of a blind descent during which a model is good enough to brake on."""


def _within(forward: float, left: float, most: float) -> tuple[float, float]:
    scale = 1 / max(math.hypot(forward, left) / most, 1.0)
    return forward * scale, left * scale


class Actuation:
    """Adds the target's push, and applies the directive and `config.limits`."""

    def __init__(self, config: Config) -> None:
        self._config, self._limits = config, config.limits
        self._tilt = math.tan(config.limits.tilt)
        self._unsteered = Unsteered()
        self._support = Support(config)
        self._descent: tuple[BlindStart, BlindDescent] | None = None

    def restart(self, estimate: Estimate) -> Actuated:
        """Start a flight. Returns its first command, which is level and carries the weight."""
        self._unsteered, self._support = Unsteered(), Support(self._config)
        return Actuated(self._level(estimate).command_for(NO_INPUTS))

    def step(
        self, inputs: Inputs, estimate: Estimate, target: Target, dynamics: Dynamics
    ) -> Actuated:
        """What to send for a controller's `inputs`."""
        directive = target.directive
        forward, left, vertical, yaw_rate = map(add, inputs, target.push)
        if directive.airborne:
            self._unsteered.note(estimate)
        if directive.brake:
            (forward, left), yaw_rate = self._unsteered.braking(estimate), 0.0
            vertical = self._unsteered.sinking(estimate, directive.sink_rate)
        elif not directive.steer:
            (forward, left), yaw_rate = self._unsteered.undoing(estimate), 0.0
        elif directive.taking_off:
            forward, left = _within(forward, left, directive.most_tilt)
        asked = (forward, left, vertical, yaw_rate)
        least = self._support.least_vertical(estimate, target)
        if directive.held:
            # Steering against a hand would wind up a tilt that flings it away once it is let go.
            forward, left = estimate.average[MAIN, :2, INPUT].tolist()
        if not directive.brake:  # the bound is a quick feedback, which would swing too
            vertical = clamped(vertical, least, directive.most_vertical)
        limited = self._limited((forward, left, vertical, yaw_rate), estimate)
        command = estimate.command_for(limited)
        if directive.blind:
            command = self._blind(command, estimate, target, dynamics)
            lift = command.vertical * math.cos(command.roll) * math.cos(command.pitch) - GRAVITY
            vertical = command.vertical if estimate.thrust_factor is None else lift
            limited = (*limited[:2], vertical, limited[3])
        drive = NO_INPUTS
        if directive.flying:  # a climb-rate vehicle takes off by itself, which must teach nothing
            needed = estimate.turn.dot(target.derivatives).dot(dynamics.feed_forward.T).diagonal()
            drive = tuple(map(add, needed.tolist(), target.push))
        excess = tuple(map(sub, asked, limited))
        return Actuated(self._exactly_within(command), limited, excess, target.push, drive)

    def _limited(self, inputs: Inputs, estimate: Estimate) -> Inputs:
        (forward, left, vertical, yaw_rate), limits = inputs, self._limits
        low, high = -limits.climb_rate, limits.climb_rate
        if (factor := estimate.thrust_factor) is not None:
            low, high = LEAST_THRUST / factor - GRAVITY, limits.thrust / factor - GRAVITY
        return (
            *_within(forward, left, self._tilt),
            clamped(vertical, low, high),
            clamped(yaw_rate, -limits.yaw_rate, limits.yaw_rate),
        )

    def _exactly_within(self, command: Command) -> Command:
        """Rounding may leave the thrust a hair over its limit."""
        most = self._limits.thrust
        return command if command.vertical <= most else command._replace(vertical=most)

    def _blind(
        self, steered: Command, estimate: Estimate, target: Target, dynamics: Dynamics
    ) -> Command:
        """The open-loop descent. At first it keeps the steering, which brakes on the model."""
        start = target.directive.blind
        assert start is not None
        if self._descent is None or self._descent[0] is not start:
            forward, left, vertical, _ = dynamics.hover(estimate.average)
            vertical = vertical if start.hover is None else start.hover
            trim = (forward, left) if target.directive.steer else (0.0, 0.0)
            level = self._level(estimate)
            still = level.command_for(self._limited((*trim, vertical, 0.0), level))
            self._descent = start, BlindDescent(self._config, still, start.height, start.climb)
        elapsed = estimate.time - start.time
        command = self._descent[1].command(elapsed)
        if elapsed >= DEAD_RECKONING:
            return command
        upright = math.cos(steered.roll) * math.cos(steered.pitch)
        factor = 1.0 if estimate.thrust_factor is None else 1 / upright
        return steered._replace(vertical=min(command.vertical * factor, self._limits.thrust))

    @staticmethod
    def _level(estimate: Estimate) -> Estimate:
        """`estimate` as if the vehicle were level."""
        return estimate._replace(thrust_factor=estimate.thrust_factor and 1.0)
