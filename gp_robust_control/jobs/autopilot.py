"""The whole learning loop in lockstep."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from numpy.typing import ArrayLike

from gp_robust_control.controllers.hosts import LOG, LearnerHost, SynthesisHost
from gp_robust_control.controllers.plugged_pilot import PluggedPilot
from gp_robust_control.controllers.registry import ControllerChoice, find
from gp_robust_control.controllers.saved import Snapshot, load_model, save_model
from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.poses import COAST
from gp_robust_control.flight.pilot import require_exploring_time
from gp_robust_control.flight.safety.takeoff import WATCH, falling
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import Command, Origin, Reference, Reply
from gp_robust_control.settings import Config


class Published(NamedTuple):
    """What one controller's learner and synthesis would have published on the nodes."""

    controller: str
    model: str
    gains: str | None


class Autopilot(PluggedPilot):
    """A pilot with its controllers' learners. Deterministic, with no ROS and no threads.

    `model` is a saved model, or its path, to resume from. `origin` marks what it learns: leave it
    "simulated" unless the poses come from a real vehicle.
    """

    def __init__(
        self,
        config: Config,
        controller: ControllerChoice = "robust",
        model: Snapshot | str | Path | None = None,
        *,
        origin: Origin = "simulated",
    ) -> None:
        if origin not in get_args(Origin):
            raise InputError(f"origin must be one of {', '.join(get_args(Origin))}, not {origin!r}")
        saved = load_model(model, config) if isinstance(model, str | Path) else model
        super().__init__(config, saved, origin=origin, noise_free=origin != "real")
        self.batch: Samples | None = None
        """The samples that the last step handed to the learners, if any."""
        self.published: list[Published] = []
        """The updates that the last step brought."""
        self._host = LearnerHost(config, origin, saved)
        self._syntheses: dict[str, SynthesisHost] = {}
        self._waiting: list[Callable[[], Reply]] = []
        self._posed_since = math.inf
        self.switch(controller)

    def step(
        self,
        t: float,
        position: ArrayLike | None,
        quaternion: ArrayLike | None,
        reference: Reference | None = None,
        *,
        stamp: float | None = None,
    ) -> Command:
        """Call once a pose, or with None twice when none came. The quaternion is x, y, z, w."""
        command = super().step(t, position, quaternion, reference, stamp=stamp)
        if self._waiting:
            self._serve_waiting(position is not None, reference)
            command = self.command
        self.batch, self.published = self.drain(), []
        if self.batch is not None:
            for name, update in self._host.learn(self.batch).items():
                self._deliver(name, update)
        for name, message in self.tend_sealed().items():
            self._deliver(name, self._host.receive(name, message))
        return command

    def switch(self, controller: ControllerChoice) -> Reply:
        """Fly another controller, given as at the start. One that has flown keeps its state."""
        if isinstance(controller, str) and controller in self.controllers:
            return super().switch(controller)
        plugin = find(controller)
        if name := self.loaded(plugin):
            return super().switch(name)
        if plugin.name in self.controllers:  # a second one of its class, as with other gains
            plugin = replace(plugin, name=f"{plugin.name}_{len(self.controllers)}")
        first_update = self._host.add(plugin)
        if plugin.synthesis:
            self._syntheses[plugin.name] = SynthesisHost(self.config, plugin.synthesis)
        self.load(plugin)
        self._deliver(plugin.name, first_update)
        return super().switch(plugin.name)

    def takeoff(self, obstacle: str = "") -> Reply:
        """Climb to `limits.takeoff_height` above the start. It waits for the first poses."""
        return self._when_posed(partial(super().takeoff, obstacle))

    def explore(self, seconds: float) -> Reply:
        """See `Pilot.explore`. It waits for the first poses."""
        require_exploring_time(seconds)
        return self._when_posed(partial(super().explore, seconds))

    def land(self) -> Reply:
        """Stop, descend and cut the motors; or cancel a take-off that waits."""
        if self._waiting:
            self._waiting.clear()
            return Reply(True, "take-off cancelled")
        return super().land()

    @property
    def learners(self) -> dict[str, Any]:
        """The learner of each controller that has one, by the controller's name."""
        return self._host.learners

    def snapshot(self) -> Snapshot:
        """All that was learned, by any controller, here or in the model that it resumed."""
        if states := self.sealed_states():
            self._host.keep(states)
        return self._host.snapshot()

    def save(self, path: str | Path) -> None:
        """Store `snapshot()`, atomically."""
        save_model(path, self.snapshot())

    def _poses_are_known(self) -> bool:
        """Whether a take-off can be judged. One that a simulator starts in mid-air cannot wait."""
        estimate = self._estimator.estimate
        return estimate is not None and (self._sensing.health.watched >= WATCH or falling(estimate))

    def _when_posed(self, request: Callable[[], Reply]) -> Reply:
        if self._poses_are_known() and not self._waiting:
            return request()
        self._waiting.append(request)
        return Reply(True, "waiting for the first poses")

    def _serve_waiting(self, posed: bool, reference: Reference | None) -> None:
        """Once the poses are known.

        If poses come but stay invalid, a take-off is refused with why.
        """
        now = self._sensing.now
        self._posed_since = min(self._posed_since, now if posed else math.inf)
        if not self._poses_are_known() and now - self._posed_since <= COAST:
            return
        requests, self._waiting, self._posed_since = self._waiting, [], math.inf
        for request in requests:
            request()
        if reference is not None:
            self.follow(reference)  # a take-off drops earlier wishes

    def _deliver(self, name: str, model: str | None) -> None:
        if model is None:
            return
        try:
            gains = self._syntheses[name].solve(model) if name in self._syntheses else None
        except InputError as error:
            reply, gains = Reply(False, str(error)), None
        else:
            reply = self.offer(name, gains or model)
        self.published.append(Published(name, model, gains))
        if not reply.accepted:
            LOG.warning(f"{name} refused an update: {reply.message}")
