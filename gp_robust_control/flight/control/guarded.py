"""Calling a controller so that nothing it does can end the flight."""

import inspect
import logging
import math
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from gp_robust_control.errors import InputError
from gp_robust_control.flight.control.interface import (
    HOOKS,
    Advice,
    Controller,
    ControllerStatus,
    Situation,
)
from gp_robust_control.flight.estimation.dynamics import Dynamics
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import AxisStatus, Inputs, Reply

LOG = logging.getLogger("gp_robust_control")
Result = TypeVar("Result")
TimeLimit = Callable[[], AbstractContextManager[Any]]
"""Makes a context that raises `Overrun` in code that has run for too long."""

USUAL_STEP = 0.025
"""s between steps that the slowest pose stream leaves anyway."""
MOST_LATENESS = 0.05
"""s by which a controller may hold up the commands, at once or bit by bit. The fallback still
flies with this much more delay, and the bridge would step in at twice as much."""
LARGEST_COMMAND = 1e6
"""Far beyond any limit, and small enough that no sum or square of commands overflows."""


class Overrun(BaseException):
    """Raised in a controller that hangs. Its own `except Exception` does not stop this."""


def _with_first(method: Callable[..., Any], count: int, *arguments: Any) -> Any:
    return method(*arguments[:count])


def _hook(controller: Any, name: str, arguments: tuple[str, ...]) -> Callable[..., Any] | None:
    """The method, made to take all of `arguments`. Raises `InputError` if it needs others."""
    method = getattr(controller, name, None)
    if not callable(method):
        return None
    try:
        signature = inspect.signature(method)
    except ValueError:  # compiled code has none
        return method
    for count in range(len(arguments), -1, -1):
        try:
            signature.bind(*arguments[:count])
        except TypeError:
            continue
        return method if count == len(arguments) else partial(_with_first, method, count)
    raise InputError(
        f"{type(controller).__name__}.{name} must take ({', '.join(['self', *arguments])}); "
        "rename it if it is not meant as that hook"
    )


class GuardedController:
    """A controller whose errors, unusable results and slowness only set `fault`.

    While it has a fault, none of its methods is called but `save`.
    """

    def __init__(
        self, name: str, controller: Controller, time_limit: TimeLimit = nullcontext
    ) -> None:
        self.name, self.controller = name, controller
        self.fault = ""
        self._time_limit = time_limit
        hooks = HOOKS | {"command": ("state", "target")}
        found = {hook: _hook(controller, hook, arguments) for hook, arguments in hooks.items()}
        self._hooks = {hook: method for hook, method in found.items() if method}
        if "command" not in self._hooks:
            raise InputError(f"the controller {name} has no method command(self, state, target)")
        self._spent = self._lateness = 0.0
        self._slow_steps = 0

    @property
    def tends(self) -> bool:
        """Whether it has work that can wait."""
        return "tend" in self._hooks

    def inputs(self, state: Estimate, target: Target) -> Inputs | None:
        """What its command amounts to, or None if it has a fault."""
        return self._as_inputs("command", state, self._call("command", state, target))

    def reset(self, state: Estimate, hover: Inputs) -> None:
        """Tell it that it takes charge."""
        self._call("reset", state, state.command_for(hover))

    def observe(self, state: Estimate, target: Target) -> None:
        """Show it a period that another controller flies."""
        self._call("observe", state, target)

    def hover(self, state: Estimate) -> Inputs | None:
        """The inputs that it expects to hold the vehicle still, if it says."""
        command = self._call("hover", state)
        return None if command is None else self._as_inputs("hover", state, command)

    def tend(self, situation: Situation) -> Advice | None:
        """Give it time for what can wait."""
        return self._typed(Advice, "tend", situation)

    def dynamics(self) -> Dynamics | None:
        """Its model of the vehicle, if it has one."""
        return self._typed(Dynamics, "dynamics")

    def status(self) -> ControllerStatus:
        """What it says of itself."""
        status = self._typed(ControllerStatus, "status") or ControllerStatus()
        if len(status.axes) == 4 and all(isinstance(axis, AxisStatus) for axis in status.axes):
            return status
        self.fault = "its status() has not four AxisStatus values"
        return ControllerStatus()

    def receive(self, update: dict[str, Any]) -> Reply:
        """Hand it its learner's update."""
        try:
            self._call("receive", update, refusable=True)
        except InputError as error:
            return Reply(False, str(error))
        return Reply(not self.fault, self.fault or "taken")

    def save(self) -> Any:
        """Its own state, or None. What it had learned before a fault is not lost."""
        fault, self.fault = self.fault, ""
        saved = self._call("save")
        self.fault = fault or self.fault
        return saved

    def restore(self, saved: Any) -> None:
        """Give back what `save` returned. That happens on the ground, so a failure is raised."""
        try:
            self._hooks.get("restore", lambda _: None)(saved)
        except Exception as error:
            raise InputError(f"{self.name} cannot restore its saved state: {error!r}") from error

    def account(self, interval: float) -> None:
        """Judge the time that it took during the last `interval` of the caller's clock, s.

        A simulation that waits for the controller is never held up, so it stays repeatable.
        """
        spent, self._spent = self._spent, 0.0
        self._lateness = max(self._lateness + min(spent, interval) - USUAL_STEP, 0.0)
        if self._lateness > MOST_LATENESS:
            self._lateness = 0.0
            self.fault = self.fault or f"it took {1e3 * spent:.0f} ms, and a period is 12.5 ms"
        if self._slow_steps >= 0:
            self._slow_steps = self._slow_steps + 1 if spent > USUAL_STEP else 0
        if self._slow_steps > 10:
            self._slow_steps = -1  # said once
            LOG.warning(f"{self.name} takes {1e3 * spent:.0f} ms a step: too slow for real time")

    def _call(self, hook: str, *arguments: Any, refusable: bool = False) -> Any:
        if self.fault or hook not in self._hooks:
            return None
        start = time.perf_counter()
        try:
            with self._time_limit():
                return self._hooks[hook](*arguments)
        except Overrun:
            self.fault = f"its {hook}() took too long, and was interrupted"
        except (Exception, SystemExit) as error:
            if refusable and isinstance(error, InputError):
                raise
            *_, (frame, line) = traceback.walk_tb(error.__traceback__)
            place = f"{Path(frame.f_code.co_filename).name}, line {line}"
            self.fault = f"its {hook}() raised {error!r:.200} ({place})"
        finally:
            self._spent += time.perf_counter() - start
        return None

    def _typed(self, kind: type[Result], hook: str, *arguments: Any) -> Result | None:
        result = self._call(hook, *arguments)
        if result is None or isinstance(result, kind):
            return result
        self.fault = f"its {hook}() returned {result!r:.80}, which is no {kind.__name__}"
        return None

    def _as_inputs(self, hook: str, state: Estimate, command: Any) -> Inputs | None:
        if self.fault:
            return None
        try:
            roll, pitch, yaw_rate, vertical = values = [float(value) for value in command[:4]]
        except Exception:  # any object may come back, and fail in any way
            self.fault = f"its {hook}() returned {command!r:.80}, which is no Command"
            return None
        if not math.hypot(*values) < LARGEST_COMMAND:
            self.fault = (
                f"its {hook}() returned NaN or a huge value: roll {roll:g}, pitch {pitch:g}, "
                f"yaw rate {yaw_rate:g}, vertical {vertical:g}"
            )
            return None
        return state.inputs_of(values)
