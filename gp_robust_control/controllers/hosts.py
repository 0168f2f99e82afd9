"""Running the controllers' learners and syntheses. The nodes and `Autopilot` share these hosts.

    controller ─samples, messages─▶ learner ─update─▶ [synthesis ─update─▶] controller

Whatever passes between the three is sealed JSON, in lockstep too, so a desk test is what flies.
"""

import logging
from typing import Any

from gp_robust_control.controllers.documents import seal, unseal
from gp_robust_control.controllers.registry import Plugin, build
from gp_robust_control.controllers.saved import Snapshot, plain
from gp_robust_control.errors import InputError
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import Origin, mixed_origin
from gp_robust_control.settings import Config

LOG = logging.getLogger("gp_robust_control")


class LearnerHost:
    """The learners of one vehicle, and all else that its saved model holds.

    `origin` is that of the flight, or None if only the data will tell. A learner that raises an
    error is stopped; the others go on, and what it last saved is kept.
    """

    def __init__(self, config: Config, origin: Origin | None, saved: Snapshot | None) -> None:
        self.learners: dict[str, Any] = {}
        self.failures: dict[str, str] = {}
        """Why a learner was stopped, by its controller's name."""
        self._config, self._origin = config, origin
        self._learned: dict[str, Any] = {}
        self._states: dict[str, Any] = {}
        if saved is not None:
            saved.require(config)
            self._learned, self._states = dict(saved.learned), dict(saved.states)
            self._take_in(saved.origin)

    @property
    def origin(self) -> Origin:
        """That of everything that it has taken in."""
        return mixed_origin(self._origin)

    def add(self, plugin: Plugin) -> str | None:
        """Start a controller's learner, if it has one. Returns its first update."""
        if plugin.learner is None:
            return None
        learner = build(plugin.learner, self._config)
        if plugin.name in self._learned and hasattr(learner, "restore"):
            try:
                learner.restore(self._learned[plugin.name])
            except Exception as error:
                cause = error if isinstance(error, InputError) else repr(error)
                raise InputError(f"{plugin.name} cannot use the saved model: {cause}") from error
        self.learners[plugin.name] = learner
        return self._update(plugin.name, "first_update")

    def learn(self, samples: Samples) -> dict[str, str]:
        """Give a batch to every learner. Returns the updates of those that have one, by name."""
        self._take_in(samples.origin)
        updates = {name: self._update(name, "learn", samples) for name in self.learners}
        return {name: text for name, text in updates.items() if text}

    def receive(self, name: str, text: str) -> str | None:
        """Give a learner its controller's message. Returns its update, if it has one."""
        return self._update(name, "receive", self._opened(text, "message"))

    def keep(self, text: str) -> None:
        """Hold the controllers' own saved states, from a sealed `Pilot.saved_states()`."""
        states = self._opened(text, "state").get("states")
        if not isinstance(states, dict):
            raise InputError("not a valid state: it has no states")
        self._states |= states

    def snapshot(self) -> Snapshot:
        """What `save_model` stores."""
        for name, learner in self.learners.items():
            if name not in self.failures and hasattr(learner, "save"):
                try:
                    self._learned[name] = plain(learner.save())
                except Exception as error:
                    self._fail(name, "save", error)
        learned, states = dict(self._learned), dict(self._states)
        return Snapshot.of(self._config, self.origin, learned=learned, states=states)

    def _take_in(self, origin: Origin) -> None:
        self._origin = mixed_origin(self._origin, origin)

    def _opened(self, text: str, what: str) -> dict[str, Any]:
        mark, body = unseal(text, what)
        mark.require(self._config)
        self._take_in(mark.origin)
        return body

    def _update(self, name: str, hook: str, *arguments: Any) -> str | None:
        method = getattr(self.learners.get(name), hook, None)
        if method is None or name in self.failures:
            return None
        try:
            update = method(*arguments)
            return None if update is None else seal(update, self._config, self.origin)
        except Exception as error:
            self._fail(name, hook, error)
            return None

    def _fail(self, name: str, hook: str, error: Exception) -> None:
        self.failures[name] = (
            f"the learner of {name} has stopped: its {hook}() failed: {error!r:.300}"
        )
        LOG.warning(self.failures[name], exc_info=error)


class SynthesisHost:
    """One controller's synthesis."""

    def __init__(self, config: Config, synthesis: type) -> None:
        self._config, self._synthesis = config, build(synthesis, config)

    def solve(self, text: str) -> str:
        """The update for a learner's model, or an `InputError`. The next model gets a new try."""
        mark, model = unseal(text, "model")
        mark.require(self._config)
        try:
            return seal(self._synthesis.solve(model), self._config, mark.origin)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"synthesis failed: {error!r:.300}") from error
