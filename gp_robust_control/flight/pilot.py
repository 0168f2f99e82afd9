"""Everything that runs in the controller's process."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.saved import Snapshot
from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.axes import TILT
from gp_robust_control.flight.estimation.estimator import Estimator
from gp_robust_control.flight.estimation.sensing import COAST, Sensing
from gp_robust_control.flight.geometry import quaternion_of
from gp_robust_control.flight.reference.stream import ReferenceStream
from gp_robust_control.flight.safety.supervisor import Supervisor
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import (
    PERIOD,
    AxisStatus,
    Command,
    ControllerName,
    Health,
    Motors,
    Reference,
    Reply,
    State,
    Status,
    Stick,
)
from gp_robust_control.flight.steering.control import Control
from gp_robust_control.flight.steering.law import Law
from gp_robust_control.settings import Config

BATCH = 80
"""Samples sent to the learner at once; an eighth of that while waiting for a certificate."""
_FROZEN = "frozen: call explore to go on learning"


class Pilot:
    """Poses in, commands out; samples out, gains in. It has no clock or thread of its own.

    `noise_free` admits poses that never change on the ground, which real cameras do not give.
    """

    def __init__(
        self,
        config: Config,
        controller: ControllerName | Law = "robust",
        *,
        noise_free: bool = False,
    ) -> None:
        if isinstance(controller, str) and controller not in get_args(ControllerName):
            raise InputError(f"no controller '{controller}': use one of {get_args(ControllerName)}")
        self._config = config
        self.learns = controller == "robust"
        """Whether this controller flies the learner's gains."""
        if controller == "backstepping":
            from gp_robust_control.controllers.backstepping.controller import BacksteppingController

            controller = BacksteppingController(config)
        self._sensing = Sensing(noise_free=noise_free)
        self._estimator = Estimator(config)
        self._supervisor = Supervisor(config, self._sensing, self._estimator)
        self._guidance = ReferenceStream(config)
        self.control = Control(
            config,
            self._estimator,
            self._supervisor,
            self._guidance,
            None if isinstance(controller, str) else controller,
        )
        self._command = Command()
        self._requests: list[Callable[[], Reply]] | None = []  # None once poses have come
        self._first_call = math.inf
        self._missed = math.inf
        self._recovering = 0
        self._rows: deque[list[float]] = deque(maxlen=10 * BATCH)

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
        pose = None
        try:
            if position is not None and quaternion is not None:
                x, y, z = np.asarray(position, float).tolist()
                a, b, c, d = np.asarray(quaternion, float).tolist()
                pose = (x, y, z, a, b, c, d)
            if not math.isfinite(t):
                raise ValueError("t is not finite")
        except (TypeError, ValueError) as error:
            raise InputError(
                f"a step takes a time, a position x, y, z and a quaternion x, y, z, w: {error}"
            ) from error
        supervisor, sensing = self._supervisor, self._sensing
        velocity = self._estimator.motion[:3, 1].tolist()
        sensing.guarded = supervisor.active
        ticks = sensing.step(t, pose, stamp, velocity, supervisor.active and supervisor.lifted)
        if self._requests is not None:
            ticks = self._begin(ticks, pose is not None)
        if reference is not None and supervisor.mode != "landing":
            try:
                self._guidance.follow(sensing.now, reference)
            except InputError as error:
                supervisor.note(f"{error}; holding the last one")
        for index, (time, measurement) in enumerate(ticks, 1):
            self._tick(time, measurement, sent=index == len(ticks))
        if not supervisor.active:
            return Command(motors=Motors.KILL if supervisor.killed else Motors.OFF)
        return self._command

    def tend(self) -> None:
        """Check a certificate, run the monitor and plan ahead. Call it after each command."""
        self.control.tend()

    def drain(self) -> Samples | None:
        """The batch that is due for the learner."""
        due = BATCH // 8 if self.control.exploring and not self.control.certified else BATCH
        if len(self._rows) < (due if self._supervisor.active else 1):
            return None
        samples = Samples.from_array(np.array(self._rows))
        self._rows.clear()
        return samples

    def offer(self, gains: Gains) -> Reply:
        """Queue gains; `tend` checks each certificate before it is flown."""
        if not self.learns:
            return Reply(False, "gains refused: only the robust controller flies them")
        return self.control.engagement.offer(gains, self._sensing.now)

    def takeoff(self) -> Reply:
        """Climb to `limits.takeoff_height` above the start."""
        if self._requests is not None:
            return self._later(self.takeoff)
        reply = self._supervisor.takeoff()
        if reply.accepted:
            self._command = self.control.start()
        return reply

    def land(self) -> Reply:
        """Stop, descend and cut the motors."""
        if self._requests:
            self._requests.clear()
            return Reply(True, "take-off cancelled")
        return self._supervisor.land()

    def stop(self) -> Reply:
        """Cut the motors at once, for good."""
        return self._supervisor.stop()

    def explore(self, seconds: float) -> Reply:
        """Excite all axes for this long, once take-off is over. It also ends a freeze."""
        if not 0 <= seconds <= 3600:
            raise InputError(f"cannot explore for {seconds} s: give 0 to 3600")
        if self._requests is not None:
            return self._later(lambda: self.explore(seconds))
        if self._supervisor.mode not in ("takeoff", "flying"):
            return Reply(False, "exploring refused: take off first")
        self.control.explore(seconds)
        return Reply(True, f"exploring for {seconds:g} s")

    def freeze(self) -> Reply:
        """Keep the gains in use and stop exciting. The monitor stays on."""
        self.control.freeze(_FROZEN)
        return Reply(True, _FROZEN)

    def rollback(self) -> Reply:
        """Return to the baseline, and stay there until `explore`."""
        reason = "rolled back to the baseline: call explore to go on learning"
        self.control.roll_back(reason)
        return Reply(True, reason)

    def manual(self, stick: Stick | None) -> None:
        """Steer by gamepad; None holds the place."""
        usable = stick is not None and all(abs(value) <= 1.0 for value in stick)
        self.control.stick = stick if usable else None

    def report(self, health: Health) -> None:
        """Note what the bridge knows of the vehicle."""
        self._supervisor.health = health

    def snapshot(self, base: Snapshot | None = None) -> Snapshot:
        """`base`, the learner's snapshot, with what this controller has learned itself."""
        vehicle = self._config.vehicle
        base = base or Snapshot(vehicle=vehicle.name, kind=vehicle.kind)
        law = self.control.other
        return base.model_copy(update={"backstepping": law.dump()}) if law else base

    def restore(self, snapshot: Snapshot) -> None:
        """The inverse of `snapshot`."""
        snapshot.require(self._config)
        if self.control.other and snapshot.backstepping is not None:
            self.control.other.load(snapshot.backstepping)

    @property
    def status(self) -> Status:
        """A summary of the flight."""
        control, supervisor = self.control, self._supervisor
        axes, samples, events = control.engagement.axes(), control.engagement.samples, 0
        if control.other:
            axes = (*control.other.axes(), AxisStatus(reason="held by the baseline"))
            if control.barred:
                axes = tuple(replace(axis, certified=False, reason=control.barred) for axis in axes)
            samples, events = control.other.samples, control.other.events
        elif not self.learns:
            axes = (AxisStatus(reason="the baseline controller does not learn"),) * 4
        silent = self._sensing.age > COAST and not supervisor.active
        reason = supervisor.reason or (self._sensing.fault if silent else "")
        return Status(
            supervisor.mode, control.certified, samples, axes, reason, control.exploring, events
        )

    @property
    def state(self) -> State | None:
        """The filter's estimate, once there is one."""
        if self._requests is not None:
            return None
        estimator = self._estimator
        (x, y, z, yaw), (u, v, w, _), _ = estimator.motion.T.tolist()
        forward, left, _, _ = (estimator.turn @ estimator.z[:, TILT]).tolist()
        return State((x, y, z), (u, v, w), quaternion_of(yaw, forward, left))

    @property
    def reference(self) -> Reference:
        """What the user asks for."""
        return self._guidance.reference

    @property
    def target(self) -> Reference:
        """The reference, shaped and kept inside the limits; after `tend`, for the next period."""
        target = self.control.shaper.target
        position, velocity, acceleration, jerk = target[:3, :4].T.copy()
        return Reference(position, velocity, acceleration, jerk, float(target[3, 0]))

    def _later(self, request: Callable[[], Reply]) -> Reply:
        assert self._requests is not None
        self._requests.append(request)
        return Reply(True, "waiting for the first pose")

    def _begin(
        self, ticks: list[tuple[float, list[float] | None]], posed: bool
    ) -> list[tuple[float, list[float] | None]]:
        """Serve the waiting requests at the first valid pose; refuse them if poses stay invalid."""
        assert self._requests is not None
        if posed:
            self._first_call = min(self._first_call, self._sensing.now)
        if ticks and (measurement := ticks[-1][1]) is not None:
            self._estimator.reset(measurement)
            self._guidance.hold(self._estimator.motion[:, 0])
            self._missed = 0
            requests, self._requests = self._requests, None
            for request in requests:
                request()
        elif self._requests and self._sensing.now - self._first_call > COAST:
            self._requests.clear()
            self._supervisor.takeoff()
        return []

    def _tick(self, time: float, measurement: list[float] | None, *, sent: bool) -> None:
        estimator, supervisor, control = self._estimator, self._supervisor, self.control
        if measurement is not None:
            measurement = supervisor.righted(measurement)
        if measurement is None:
            self._missed += 1
            self._recovering = 0
            if supervisor.active and self._missed * PERIOD < 6 * COAST:
                estimator.coast(control.law.expected(estimator))
        else:
            if not self._missed:
                estimator.update(measurement)
            elif supervisor.active and self._missed * PERIOD < 2 * COAST:
                estimator.rejoin(
                    measurement, control.law.expected(estimator), self._missed * PERIOD
                )
            else:
                estimator.reset(measurement)
            self._missed = 0
            self._recovering += 1
        if not supervisor.active:
            return
        if supervisor.blind and not supervisor.level and self._recovering * PERIOD > COAST / 2:
            supervisor.regain()

        command = control.step(time, measured=measurement is not None, sent=sent)
        if sent:
            self._command = command
        flying = supervisor.lifted and estimator.motion[2, 0] > supervisor.start[2] + 0.15
        usable = flying and supervisor.mode != "landing" and not self._sensing.clock.repeating
        self._rows.append(
            [
                time,
                *(measurement or [0.0] * 6),
                *control.applied,
                *control.drive,
                *control.engagement.changes,
                usable and measurement is not None,
            ]
        )
