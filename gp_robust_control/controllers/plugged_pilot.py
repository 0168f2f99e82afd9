"""A `Pilot` with the named controllers on board, and its side of their learners' messages."""

from contextlib import nullcontext

from gp_robust_control.controllers.documents import seal, unseal
from gp_robust_control.controllers.registry import FALLBACK, Plugin, find
from gp_robust_control.controllers.saved import Snapshot
from gp_robust_control.errors import InputError
from gp_robust_control.flight.control.guarded import TimeLimit
from gp_robust_control.flight.pilot import Pilot
from gp_robust_control.flight.signals import Origin, Reply, mixed_origin
from gp_robust_control.settings import Config


class PluggedPilot(Pilot):
    """Its fallback is the baseline. With a real `origin`, it takes nothing simulated."""

    def __init__(
        self,
        config: Config,
        saved: Snapshot | None,
        *,
        origin: Origin,
        noise_free: bool = False,
        time_limit: TimeLimit = nullcontext,
    ) -> None:
        fallback = find(FALLBACK)
        super().__init__(
            config,
            (fallback.name, fallback.controller(config)),
            origin=origin,
            noise_free=noise_free,
            time_limit=time_limit,
        )
        self.config = config
        self._hardware = origin == "real"
        self._origin = mixed_origin(origin, saved.origin if saved else None)
        self._saved_states = saved.states if saved else {}
        if saved:
            saved.require(config, hardware=self._hardware)

    def loaded(self, plugin: Plugin) -> str | None:
        """The name under which `plugin` is ready, if it is."""
        for name, ready in self.controllers.items():
            alike = plugin.instance is None and type(ready) is plugin.controller_class
            if alike or plugin.instance is ready:
                return name
        return None

    def load(self, plugin: Plugin) -> None:
        """Have a controller ready for `switch`."""
        self.add(plugin.name, plugin.controller(self.config), self._saved_states.get(plugin.name))

    def offer(self, name: str, text: str, what: str = "update") -> Reply:
        """Check the mark of a sealed update, and hand it to the controller `name`."""
        try:
            mark, update = unseal(text, what)
            mark.require(self.config, hardware=self._hardware)
        except InputError as error:
            return Reply(False, str(error))
        self._origin = mixed_origin(self._origin, mark.origin)
        return self.receive(name, update)

    def tend_sealed(self) -> dict[str, str]:
        """`tend`, with the messages ready to travel."""
        sealed = {name: self._sealed(name, message) for name, message in self.tend().items()}
        return {name: text for name, text in sealed.items() if text}

    def sealed_states(self) -> str | None:
        """`saved_states` ready to travel, or None if no controller has any."""
        states = self.saved_states()
        states = {name: state for name, state in states.items() if self._sealed(name, {"": state})}
        return seal({"states": states}, self.config, self._origin) if states else None

    def _sealed(self, name: str, body: object) -> str | None:
        try:
            return seal(body, self.config, self._origin)
        except InputError as error:
            self._supervisor.note(f"what {name} wants sent or saved is dropped: {error}")
            return None
