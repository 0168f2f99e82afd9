"""Everything that runs in the controller's process.

One period is a straight line, in which each stage hands the next a frozen value:

    pose ─▶ Estimate ─▶ Directive ─▶ Target ─▶ Inputs ─▶ Actuated
           estimation   supervisor   planner   controller  actuation
"""

import math
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gp_robust_control.errors import InputError
from gp_robust_control.flight.actuation import Actuation
from gp_robust_control.flight.control.guarded import GuardedController, TimeLimit
from gp_robust_control.flight.control.interface import Advice, Controller, Situation
from gp_robust_control.flight.control.selector import Selector
from gp_robust_control.flight.estimation.estimate import Actuated
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.estimation.poses import COAST
from gp_robust_control.flight.estimation.sensing import Sensing, Tick
from gp_robust_control.flight.reference.excitation import LONGEST_EXPLORING
from gp_robust_control.flight.reference.planner import Planner
from gp_robust_control.flight.reference.target import reference_of
from gp_robust_control.flight.safety.phases import FlightPhase
from gp_robust_control.flight.safety.supervisor import Supervisor
from gp_robust_control.flight.samples import (
    BATCH,
    QUICK_BATCH,
    SampleBuffer,
    Samples,
)
from gp_robust_control.flight.signals import (
    NO_INPUTS,
    Action,
    Command,
    Health,
    Motors,
    Origin,
    Reference,
    Reply,
    State,
    Status,
    Stick,
)
from gp_robust_control.settings import Config


class Pilot:
    """Poses in, commands out; samples out, what was learned in. It has no clock or thread.

    `fallback` is the name and the controller that flies take-offs and every emergency; `add` gives
    it others. `origin` marks its samples. `noise_free` is `PoseValidator`'s, and `time_limit`
    interrupts a controller that hangs.
    """

    def __init__(
        self,
        config: Config,
        fallback: tuple[str, Controller],
        *,
        origin: Origin,
        noise_free: bool = False,
        time_limit: TimeLimit = nullcontext,
    ) -> None:
        self._sensing = Sensing(noise_free=noise_free)
        self._estimator = Estimator(config)
        self._supervisor = Supervisor(config)
        self._selector = Selector(GuardedController(*fallback), shadow=config.learning.shadow)
        self._planner = Planner(config, self._selector.dynamics)
        self._actuation = Actuation(config)
        self._samples = SampleBuffer(origin)
        self._time_limit = time_limit
        self._sent = Actuated()
        self._t = -math.inf

    def step(
        self,
        t: float,
        position: ArrayLike | None,
        quaternion: ArrayLike | None,
        reference: Reference | None = None,
        *,
        stamp: float | None = None,
    ) -> Command:
        """The command for the pose that arrived at `t`. `stamp` is used only while it is sane."""
        pose, phase, last = _pose_of(t, position, quaternion), self._phase, self._estimator.estimate
        self._selector.account(t - self._t)
        self._t, running = t, phase.action != Action.OFF
        ticks = self._sensing.step(
            t,
            pose,
            stamp,
            last.motion[:3, 1].tolist() if last else (0.0, 0.0, 0.0),
            running=running,
            airborne=phase.action not in (Action.OFF, Action.LAND)
            and phase != FlightPhase.SPOOLING,
        )
        if running and self._sensing.clock.stopped:
            self._supervisor.note("the clock stands still: counting the poses instead")
        if reference is not None:
            self.follow(reference)
        for tick in ticks:
            self._period(tick, sent=tick is ticks[-1])
        if last is None and (first := self._estimator.estimate):
            self._planner.stream.hold(first.measured[:, 0])
        self._report_faults()
        return self.command

    def _period(self, tick: Tick, *, sent: bool) -> None:
        """One tick. If its command will not be `sent`, the last one stays in force."""
        selector, running = self._selector, self._phase.action != Action.OFF
        estimate = self._estimator.step(tick, selector.dynamics if running else None)
        if estimate is None or not running:
            return
        directive = self._supervisor.step(estimate, self._planner.target)
        if directive.action == Action.OFF:
            return
        if directive.true_vertical:
            estimate = self._estimator.straighten(estimate, directive.true_vertical)
        if directive.alarm:
            self._bar(f"{directive.alarm}; {self._until_told}")
        target = self._planner.step(estimate, directive)
        if (inputs := selector.step(estimate, target)) is None:
            self._supervisor.give_up(f"{selector.fallback.fault}; please report this")
        actuated = self._actuation.step(inputs or NO_INPUTS, estimate, target, selector.dynamics)

        if not sent:
            actuated = actuated._replace(command=self._sent.command, inputs=self._sent.inputs)
        self._sent = actuated
        self._estimator.apply(actuated)
        usable = directive.clear and not directive.touched and self._phase.mode != "landing"
        self._samples.add(tick, actuated, usable=usable)

    def tend(self) -> dict[str, Any]:
        """Let the controllers do what can wait. Returns their messages to their learners, by name.

        Call it after each command has been sent.
        """
        selector, messages = self._selector, {}
        for name, controller in selector.controllers.items():
            if not controller.tends:
                continue
            in_charge = controller is selector.in_charge
            situation = Situation(
                time=self._sensing.now,
                in_charge=in_charge,
                flying=in_charge and self._phase.mode == "flying",
                frozen=self._planner.frozen,
                barred=selector.barred if controller is selector.selected else "",
                exploring=tuple(self._planner.excitation.remaining),
            )
            if advice := controller.tend(situation):
                self._heed(advice, selected=controller is selector.selected)
                if advice.for_learner is not None:
                    messages[name] = advice.for_learner
        selector.refresh_dynamics()
        self._planner.pace(selector.dynamics)
        self._report_faults()
        return messages

    def drain(self) -> Samples | None:
        """The batch that is due for the learners."""
        count, running = len(self._samples), self._phase.action != Action.OFF
        due = count >= (BATCH if running else 1)
        if count and not due and not count % QUICK_BATCH:
            due = any(self._planner.excitation.remaining) and not self.status.certified
        return self._samples.take() if due else None

    def add(self, name: str, controller: Controller, saved: Any = None) -> None:
        """Have a controller ready for `switch`, with the state that it `saved` earlier."""
        guarded = GuardedController(name, controller, self._time_limit)
        if saved is not None:
            guarded.restore(saved)
        self._selector.add(guarded)

    def switch(self, controller: str) -> Reply:
        """Fly another of the added controllers, from the next period on. It ends a rollback."""
        selector = self._selector
        if controller not in selector.controllers:
            known = ", ".join(selector.controllers)
            return Reply(False, f"no controller '{controller}' here: use {known}")
        if self._planner.frozen == selector.barred:
            self._planner.frozen = ""
        selector.select(controller)
        return Reply(True, f"switched to {controller}")

    def receive(self, name: str, update: dict[str, Any]) -> Reply:
        """Hand a controller what its learner has found."""
        return self._selector.controllers[name].receive(update)

    def saved_states(self) -> dict[str, Any]:
        """What each controller wants kept in the saved model."""
        states = {name: each.save() for name, each in self._selector.controllers.items()}
        return {name: state for name, state in states.items() if state is not None}

    def takeoff(self, obstacle: str = "") -> Reply:
        """Climb to `limits.takeoff_height` above the start, unless there is an `obstacle`."""
        estimate = self._estimator.estimate
        reply = self._supervisor.takeoff(estimate, self._sensing.health, obstacle)
        if reply.accepted and estimate:
            self._estimator.restart()
            self._planner.restart(estimate, self._supervisor.directive)
            self._selector.restart()
            self._sent = self._actuation.restart(estimate)
            if self._selector.selected.fault:
                self._supervisor.note(self._selector.barred)
        return reply

    def land(self) -> Reply:
        """Stop, descend and cut the motors."""
        return self._supervisor.land()

    def stop(self) -> Reply:
        """Cut the motors at once, for good."""
        return self._supervisor.stop()

    def explore(self, seconds: float) -> Reply:
        """Excite all axes for this long, once take-off is over. It ends a freeze or a rollback."""
        require_exploring_time(seconds)
        if self._phase.mode not in ("takeoff", "flying"):
            return Reply(False, "exploring refused: take off first")
        self._planner.excitation.remaining = [seconds] * 4
        self._planner.frozen = ""
        self._selector.select(self._selector.selected.name)
        return Reply(True, f"exploring for {seconds:g} s")

    def freeze(self, reason: str = "frozen: call explore to go on learning") -> Reply:
        """Keep what is flown now, and stop exciting."""
        self._planner.frozen, self._planner.excitation.remaining = reason, [0.0] * 4
        return Reply(True, reason)

    def rollback(self) -> Reply:
        """Return to the fallback controller, and stay there until `explore` or `switch`."""
        self._bar(f"rolled back: {self._until_told}")
        return Reply(True, self._selector.barred)

    def follow(self, reference: Reference) -> None:
        """Want `reference` from now on. It is ignored during a landing."""
        if self._phase.mode != "landing":
            try:
                self._planner.stream.follow(self._sensing.now, reference)
            except InputError as error:
                self._supervisor.note(f"{error}; holding the last one")

    def manual(self, stick: Stick | None) -> None:
        """Steer by gamepad; None holds the place."""
        usable = stick is not None and all(abs(value) <= 1.0 for value in stick)
        self._planner.stick = stick if usable else None

    def report(self, health: Health) -> None:
        """Note what the bridge knows of the vehicle."""
        self._supervisor.health = health

    @property
    def command(self) -> Command:
        """The command in force."""
        if self._phase.action != Action.OFF:
            return self._sent.command
        return Command(motors=Motors.KILL if self._phase == FlightPhase.KILLED else Motors.OFF)

    @property
    def controllers(self) -> dict[str, Controller]:
        """Those that can be switched to, by name."""
        return {name: each.controller for name, each in self._selector.controllers.items()}

    @property
    def status(self) -> Status:
        """A summary of the flight. The axes and the counts are the selected controller's."""
        selector, poses = self._selector, self._sensing.health
        own = selector.selected.status()
        axes = own.axes
        if selector.barred or selector.selected is not selector.in_charge:
            axes = tuple(
                replace(axis, certified=False, reason=selector.barred or axis.reason)
                for axis in axes
            )
        silent = poses.age > COAST and self._phase.action == Action.OFF
        return Status(
            mode=self._phase.mode,
            certified=all(axis.certified for axis in axes),
            samples=own.samples,
            axes=axes,
            reason=self._supervisor.reason or (poses.fault if silent else ""),
            exploring=any(self._planner.excitation.remaining),
            events=own.events,
            controller=selector.in_charge.name,
        )

    @property
    def state(self) -> State | None:
        """The filter's estimate, once there is one."""
        return estimate.state if (estimate := self._estimator.estimate) else None

    @property
    def reference(self) -> Reference:
        """What the user asks for."""
        return self._planner.stream.reference

    @property
    def target(self) -> Reference:
        """The reference as it is flown: shaped, and kept inside the room and the limits."""
        return reference_of(self._planner.target.derivatives)

    @property
    def _phase(self) -> FlightPhase:
        return self._supervisor.phase

    @property
    def _until_told(self) -> str:
        return f"the {self._selector.fallback.name} flies until switch or explore is called"

    def _bar(self, reason: str) -> None:
        self.freeze(reason)
        self._selector.barred = reason

    def _heed(self, advice: Advice, *, selected: bool) -> None:
        excitation = self._planner.excitation
        for axis, need in advice.aim.items():
            excitation.aim(axis, need)
        self._samples.changes = advice.changes or self._samples.changes
        if not selected:
            return
        for axis, seconds in advice.explore.items():
            excitation.remaining[axis] = seconds
        if advice.note:
            self._supervisor.note(advice.note)
        if advice.give_up:
            self._bar(advice.give_up)

    def _report_faults(self) -> None:
        selector = self._selector
        for controller in selector.newly_faulty():
            cause = f"the controller {controller.name} failed: {controller.fault}"
            if controller is selector.selected:
                cause = f"{cause}; the {selector.fallback.name} has taken over"
                self._bar(cause)
            self._supervisor.note(cause)


def require_exploring_time(seconds: float) -> None:
    """Raise `InputError` unless a vehicle can explore for this long."""
    if not 0 <= seconds <= LONGEST_EXPLORING:
        raise InputError(f"cannot explore for {seconds} s: give 0 to {LONGEST_EXPLORING:g}")


def _pose_of(
    t: float, position: ArrayLike | None, quaternion: ArrayLike | None
) -> tuple[float, ...] | None:
    try:
        if not math.isfinite(t):
            raise ValueError("t is not finite")
        if position is None or quaternion is None:
            return None
        x, y, z = np.asarray(position, float).tolist()
        a, b, c, d = np.asarray(quaternion, float).tolist()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a step takes a time, a position x, y, z and a quaternion x, y, z, w: {error}"
        ) from error
    return x, y, z, a, b, c, d
