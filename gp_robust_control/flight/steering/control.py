"""One period of control in the air: target, law, excitation and limits."""

import math
from collections import deque

from gp_robust_control.controllers.linear.law import FADE, LinearLaw
from gp_robust_control.controllers.robust.engagement import Engagement
from gp_robust_control.controllers.robust.monitor import Monitor
from gp_robust_control.flight.actuation import Actuation
from gp_robust_control.flight.estimation.axes import TILT_RATE, TUNINGS, axes_of
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.reference.excitation import Excitation
from gp_robust_control.flight.reference.shaper import Shaper
from gp_robust_control.flight.reference.stream import ReferenceStream
from gp_robust_control.flight.safety.descent import BlindDescent
from gp_robust_control.flight.safety.hazards import LEASH
from gp_robust_control.flight.safety.supervisor import Supervisor
from gp_robust_control.flight.signals import AXES, GRAVITY, PERIOD, Command, Motors, Stick
from gp_robust_control.flight.steering.law import Law
from gp_robust_control.settings import Config

_QUIET = [0.0] * 4
_DRAG = TUNINGS["tilt"].decay
RATE, SPIN = 1.0, 0.06
"""The rms tilt rate (rad/s) and tilt innovation (rad) that exploring may cause."""
TAKEOFF_TILT = 0.2
"""Enough against a wind, and gentle if a sign turns out to be wrong."""
DEAD_RECKONING = 1.5
"""Seconds of a blind descent during which the model still brakes the vehicle."""


class Control:
    """Flies what the supervisor and the user want. `other` replaces the linear law in flight."""

    def __init__(
        self,
        config: Config,
        estimator: Estimator,
        supervisor: Supervisor,
        guidance: ReferenceStream,
        other: Law | None,
    ) -> None:
        self._config, self._estimator = config, estimator
        self._supervisor, self._guidance = supervisor, guidance
        self.law, self.other = LinearLaw(config), other
        self.engagement = Engagement(config, self.law)
        self.shaper = Shaper(config, self.law.gains)
        self._paced = list(self.law.gains)
        self._excitation, self._monitor = Excitation(config), Monitor(config)
        self._actuation = Actuation(config)
        self._units = [axis.tuning.unit for axis in axes_of(config)]
        self.stick: Stick | None = None
        self.applied = self.drive = self._excess = self._last_errors = _QUIET
        self._planned: list[float] | None = None
        self.barred = ""
        """Why `other` may not fly; empty if it may."""
        self._other_flies = False
        self._blend = [0.0] * 3
        self._interventions = 0
        self._relearning: set[int] = set()
        self._alarms: deque[float] = deque([-math.inf] * 6, maxlen=6)
        self._time = self._vigour = 0.0
        self._impulse = 0j
        self._descent: tuple[float, BlindDescent] | None = None

    @property
    def certified(self) -> bool:
        """Whether every axis flies a certified learned gain."""
        return all(gain.bound is not None for gain in self.law.gains)

    @property
    def exploring(self) -> bool:
        """Whether excitation is on, or will be after take-off."""
        return any(self._excitation.remaining)

    def start(self) -> Command:
        """Prepare for a take-off, which the baseline flies. Returns the first command."""
        assert self._supervisor.goal is not None
        self.engagement.disengage()
        self.law.reset()
        self._estimator.reset([*self._estimator.measured[:, 0], *self._estimator.measured[:2, 1]])
        self.shaper.reset(self._estimator.motion[:, 0])
        self._guidance.hold(self._supervisor.goal[:, 0])
        self._other_flies, self._descent, self._impulse = False, None, 0j
        self._excitation.remaining, self._planned = [0.0] * 4, None
        command, self.applied = self._actuation.command(_QUIET)
        return command

    def explore(self, seconds: float) -> None:
        """Excite every axis, and take what is learned."""
        self._excitation.remaining = [seconds] * 4
        self._relearning.clear()
        self.engagement.thaw()
        self.barred = ""

    def freeze(self, reason: str) -> None:
        """Stop exciting and take nothing new."""
        self._excitation.remaining = [0.0] * 4
        self.engagement.frozen = reason

    def roll_back(self, reason: str) -> None:
        """Freeze on the baseline."""
        self.freeze(reason)
        self.barred = reason
        for index in range(4):
            self.engagement.roll_back(index, reason)

    def tend(self) -> None:
        """The work that can wait until the command has been sent."""
        self._estimator.prepare()
        if self._supervisor.active:
            self._plan(self._time + PERIOD)
        if self.other:
            self.other.tend()
        alarms = self._monitor.alarms(self.law)
        if (changed := self.engagement.review()) is not None:
            alarms[changed] = "new samples contradict the model"
        for index, cause in alarms.items():
            self._relearn(index, cause)
        if self._paced != self.law.gains:
            self._paced = list(self.law.gains)
            self.shaper.adapt(self._paced)
        if self._supervisor.mode != "flying":
            return
        self.engagement.engage()
        for index, remaining in enumerate(self._excitation.remaining):
            if remaining and (newest := self.engagement.newest[index]):
                self._excitation.aim(index, newest.need)
            if index in self._relearning and self.law.gains[index].bound is not None:
                self._relearning.remove(index)
                self._excitation.remaining[index] = min(remaining, 2.0)

    def step(self, time: float, *, measured: bool, sent: bool) -> Command:
        """The command for this period. If it will not be `sent`, the last one stays in force."""
        supervisor, estimator, law = self._supervisor, self._estimator, self.law
        self._time = time
        extra, self._planned = self._plan(time), None
        supervisor.watch(self.shaper.target)
        if alarmed := supervisor.interventions != self._interventions:
            self._interventions = supervisor.interventions
            self.roll_back(f"{supervisor.reason}; call explore to go on learning")
            assert supervisor.goal is not None
            self._guidance.hold(supervisor.goal[:, 0])
            self.shaper.reset(supervisor.goal[:, 0])

        errors = self._last_errors = self._errors()
        law.integrate(self._integrable(errors) if measured else _QUIET)
        inputs, needed = law.control(estimator, self.shaper.target)
        if self.other:
            inputs = self._other_inputs(self.other, inputs, measured)
        if alarmed:
            law.hurry()
        inputs = [a + b for a, b in zip(inputs, extra, strict=True)]
        if supervisor.level or not supervisor.lifted:
            inputs = [*self._braking(), inputs[2], 0.0]
        elif supervisor.mode == "takeoff" and (tilt := math.hypot(*inputs[:2])) > TAKEOFF_TILT:
            inputs[:2] = [each * TAKEOFF_TILT / tilt for each in inputs[:2]]
        if not math.isfinite(sum(inputs)):
            supervisor.note("landing level: the control law gave no number; please report this")
            supervisor.land()
            supervisor.level = supervisor.blind = True
            inputs = _QUIET
        command, limited = self._actuation.command(inputs, estimator)
        if supervisor.blind:
            command, limited = self._blind(command, limited)
        else:
            self._descent = None
        self._excess = [a - b for a, b in zip(inputs, limited, strict=True)]
        # A climb-rate vehicle takes off by itself, so that climb must teach nothing.
        flying = supervisor.mode == "flying"
        self.drive = [a + b for a, b in zip(needed, extra, strict=True)] if flying else _QUIET
        if sent:
            self.applied = limited
        estimator.apply(self.applied)
        self._impulse += PERIOD * (complex(*self.applied[:2]) - _DRAG * self._impulse)
        if flying and measured:
            self._monitor.note(errors, limited, self.drive)
        return command

    def _plan(self, time: float) -> list[float]:
        """Move the target on to `time`, once, and return the push of sticks and excitation.

        None of it needs the next pose, so `tend` does it while the controller would be idle.
        """
        if self._planned is None:
            extra, wanted = _QUIET, self._supervisor.goal
            if wanted is None:
                if self.stick is not None:
                    pushes = self._guidance.steer(self.stick, self._estimator.motion[3, 0])
                    extra = [unit * push for unit, push in zip(self._units, pushes, strict=True)]
                if probe := self._probe(self._last_errors):
                    extra = [a + b for a, b in zip(extra, probe, strict=True)]
                wanted = self._guidance.wanted(time)
            self.shaper.step(wanted, landing=self._supervisor.mode == "landing")
            self._planned = extra
        return self._planned

    def _braking(self) -> tuple[float, float]:
        """Undo the recent tilt commands: that stops the vehicle however its axes are mixed up."""
        speed = math.hypot(*self._estimator.motion[:2, 1].tolist())
        if abs(self._impulse) * GRAVITY > 1.5 * speed:  # the rest only held it against the wind
            self._impulse *= 1.5 * speed / (abs(self._impulse) * GRAVITY)
        return -4 * self._impulse.real, -4 * self._impulse.imag

    def _errors(self) -> list[float]:
        """Measured position less the target, in the heading frame, after the leash has acted."""
        estimator = self._estimator
        errors = (estimator.measured[:, 0] - self.shaper.target[:, 0]).tolist()
        for index, (error, leash) in enumerate(zip(errors, LEASH, strict=True)):
            if abs(error) > leash:
                errors[index] = math.copysign(leash, error)
                self.shaper.target[index, 0] += error - errors[index]
        cos, sin = estimator.turn[0, :2].tolist()
        x, y, z, yaw = errors
        return [cos * x + sin * y, cos * y - sin * x, z, yaw]

    def _integrable(self, errors: list[float]) -> list[float]:
        """No wind-up: not against a limit, not on the ground, not while the firmware takes off."""
        supervisor = self._supervisor
        if supervisor.mode == "takeoff" and not self._config.vehicle.thrust_input:
            errors = [*errors[:2], 0.0, 0.0]
        if not supervisor.lifted:
            return [0.0, 0.0, errors[2] if self.law.trims[2] < 1.5 else 0.0, 0.0]
        return [
            0.0 if error * excess < -1e-9 else error
            for error, excess in zip(errors, self._excess, strict=True)
        ]

    def _probe(self, errors: list[float]) -> list[float] | None:
        """The excitation, faded out near a wall, the floor, the tilt limit or a large error."""
        if not self.exploring:
            return self._excitation.step(_QUIET)
        position = self._estimator.motion[:, 0].tolist()
        clearance = self._supervisor.hazards.clearance(position)
        clearance = min(clearance, position[2] - self._config.room.low[2])
        tilt = math.hypot(*self._estimator.measured[:2, 1].tolist()) / self._config.limits.tilt
        room = min(
            (clearance - 0.15) / 0.35, (1 - tilt) / 0.4, (0.45 - math.hypot(*errors[:3])) / 0.2
        )
        # A resonant vehicle gets less, or its motors saturate and spoil the data.
        rate = math.hypot(*self._estimator.z[:2, TILT_RATE].tolist()) / RATE
        spin = math.hypot(*self._estimator.innovation[:2, 1].tolist()) / SPIN
        self._vigour += 2 * PERIOD * (rate * rate + spin * spin - self._vigour)
        room, calm = min(max(room, 0.0), 1.0), max(1 / max(self._vigour, 1.0), 0.45)
        return self._excitation.step([min(room, calm)] * 2 + [room] * 2)

    def _other_inputs(self, other: Law, baseline: list[float], measured: bool) -> list[float]:
        flying = self._supervisor.mode == "flying"
        learn = flying and measured and not self.engagement.frozen
        inputs = other.control(self._estimator, self.shaper.target, self.applied, learn)
        held_back = self.engagement.frozen and not self._other_flies
        flies = flying and not (self.barred or held_back or self._config.learning.shadow)
        if flies and not self._other_flies:
            self._blend = [a - b for a, b in zip(baseline, inputs, strict=False)]
        elif self._other_flies and not flies:
            baseline[:3] = self.applied[:3]
            for index in range(3):
                self.law.match(index, self.applied[index])
        self._other_flies = flies
        if not flies:
            return baseline
        self._blend = [FADE * each for each in self._blend]
        return [*(a + b for a, b in zip(inputs, self._blend, strict=True)), baseline[3]]

    def _blind(self, steered: Command, inputs: list[float]) -> tuple[Command, list[float]]:
        supervisor = self._supervisor
        if self._descent is None:
            height, climb, _ = self._estimator.motion[2].tolist()
            hover = self.law.hover()
            trim = _QUIET[:2] if supervisor.level else hover[:2]
            floor = min(supervisor.start[2], self._config.room.low[2] + 0.15)
            still = self._actuation.command([*trim, hover[2], 0.0])[0]
            self._descent = self._time, BlindDescent(self._config, still, height - floor, climb)
        began, descent = self._descent
        command = descent.command(self._time - began)
        if command.motors == Motors.OFF:
            supervisor.finish("stopped")
        elif self._time - began < DEAD_RECKONING:
            secant = math.hypot(1.0, *inputs[:2]) if self._config.vehicle.thrust_input else 1.0
            vertical = command.vertical * secant
            command = steered._replace(vertical=min(vertical, self._config.limits.thrust))
        return command, [*inputs[:2], self._actuation.vertical_input(command), inputs[3]]

    def _relearn(self, index: int, cause: str) -> None:
        self._alarms.append(self._time)
        if self._time - self._alarms[0] < 60.0:
            self.roll_back("rolled back again and again: inspect the vehicle, then call explore")
        automatic = self._config.learning.relearn and not self.engagement.frozen
        reason = f"rolled back: {cause}; " + ("relearning" if automatic else "explore to relearn")
        self.engagement.roll_back(index, reason, changed=True)
        self._supervisor.note(f"{AXES[index]} {reason}")
        if automatic and self._excitation.remaining[index] < self._config.learning.relearn:
            self._excitation.remaining[index] = self._config.learning.relearn
            self._relearning.add(index)
