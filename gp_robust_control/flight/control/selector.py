"""Which controller is in charge, and handing over between them without a jump."""

import math
from operator import add

from gp_robust_control.errors import InputError
from gp_robust_control.flight.control.guarded import GuardedController
from gp_robust_control.flight.estimation.dynamics import Dynamics
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import NO_INPUTS, PERIOD, Directive, Inputs

HANDOVER = 0.25
"""Time constant with which a new controller or gain takes over, s."""
FADE = math.exp(-PERIOD / HANDOVER)


class Selector:
    """The `selected` controller flies when it may, and the `fallback` at all other times.

    The fallback flies the take-off, and the landing unless the other is certified on every axis.
    In `shadow` mode it flies throughout.
    """

    def __init__(self, fallback: GuardedController, *, shadow: bool) -> None:
        self.controllers = {fallback.name: fallback}
        self.fallback = self.selected = self.in_charge = fallback
        self.barred = ""
        """Why the selected controller may not fly; empty if it may."""
        typical = fallback.dynamics()
        assert typical is not None, "a fallback has a model of a typical vehicle"
        self.dynamics: Dynamics = typical
        """Those of the controller in charge, or else the fallback's."""
        self._typical, self._shadow = typical, shadow
        self._offset = NO_INPUTS
        self._starting = self._may_land = False
        self._known_faulty: set[str] = set()

    def add(self, controller: GuardedController) -> None:
        """Have one more controller ready."""
        if controller.name in self.controllers:
            raise InputError(f"two controllers are named {controller.name}: rename one class")
        self.controllers[controller.name] = controller

    def select(self, name: str) -> None:
        """Fly this controller when it may. It gets another chance if it was barred or faulty."""
        self.selected, self.barred = self.controllers[name], ""
        self.selected.fault = ""
        self._known_faulty.discard(name)

    def account(self, interval: float) -> None:
        """See `GuardedController.account`. Nothing can replace the fallback, so it is not timed."""
        for controller in self.controllers.values():
            if controller is not self.fallback:
                controller.account(interval)

    def newly_faulty(self) -> list[GuardedController]:
        """The controllers, other than the fallback, that have failed since the last call."""
        found = []
        for name, each in self.controllers.items():
            if each.fault and name not in self._known_faulty and each is not self.fallback:
                found.append(each)
                self._known_faulty.add(name)
        return found

    def restart(self) -> None:
        """Start a flight."""
        self.in_charge, self.dynamics, self._offset = self.fallback, self._typical, NO_INPUTS
        self.fallback.fault, self._starting, self._may_land = "", True, False

    def refresh_dynamics(self) -> None:
        """Ask the controller in charge for its model again."""
        self.dynamics = self.in_charge.dynamics() or self._typical

    def step(self, estimate: Estimate, target: Target) -> Inputs | None:
        """The inputs of this period. None only if the fallback itself has failed."""
        if self._starting:
            self._starting = False
            self.fallback.reset(estimate, NO_INPUTS)
        before, inputs = self.in_charge, None
        for controller in (self._wanted(target.directive), self.fallback):
            if controller is not self.in_charge:
                hover = self.in_charge.hover(estimate) or self.dynamics.hover(estimate.average)
                controller.reset(estimate, hover)
            if (inputs := controller.inputs(estimate, target)) is not None:
                break
        self.in_charge = controller
        for other in self.controllers.values():
            if other is not controller:
                other.observe(estimate, target)
        if inputs is None:
            return None
        if controller is not before:
            self.refresh_dynamics()
            sent = zip(estimate.sent.inputs, estimate.sent.push, inputs, strict=True)
            self._offset = tuple(last - push - new for last, push, new in sent)
        if target.directive.alarm:
            self._offset = NO_INPUTS  # what caused the danger must not linger
        if self._offset is not NO_INPUTS:
            inputs = tuple(map(add, inputs, self._offset))
            faded = tuple(FADE * each for each in self._offset)
            self._offset = faded if math.hypot(*faded) > 1e-9 else NO_INPUTS
        return inputs

    def _wanted(self, directive: Directive) -> GuardedController:
        selected = self.selected
        if self.barred or selected.fault or self._shadow or directive.taking_off:
            return self.fallback
        if directive.flying:
            return selected
        if selected is self.in_charge and not self._may_land:
            self._may_land = all(axis.certified for axis in selected.status().axes)
        return selected if selected is self.in_charge and self._may_land else self.fallback
