"""Finding a controller by its name. Only the user's own arguments come here, never stored data."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from gp_robust_control.errors import InputError
from gp_robust_control.flight.control.interface import Controller
from gp_robust_control.settings import Config

ENTRY_POINTS = "gp_robust_control.controllers"
FALLBACK = "baseline"
_OWN = {
    "robust": "robust.controller:RobustController",
    "backstepping": "backstepping.controller:BacksteppingController",
    "baseline": "baseline:BaselineController",
    "pid": "pid:PidController",
}

ControllerChoice = str | type | Controller
"""A name, `module:Class`, a class that takes the config, or a ready controller."""


@dataclass(frozen=True)
class Plugin:
    """A controller's class, with the name under which it is shown, switched to and saved."""

    name: str
    controller_class: type
    instance: Controller | None = None

    @property
    def learner(self) -> type | None:
        """The class that learns for it, in another process."""
        return self._companion("learner")

    @property
    def synthesis(self) -> type | None:
        """The class that turns its learner's models into updates, in a third process."""
        return self._companion("synthesis") if self.learner else None

    def controller(self, config: Config) -> Controller:
        """The ready controller, or else a new one."""
        return build(self.controller_class, config) if self.instance is None else self.instance

    def _companion(self, attribute: str) -> type | None:
        found = getattr(self.controller_class, attribute, None)
        return found if isinstance(found, type) else None


def build(plugged: type, config: Config) -> Any:
    """`plugged(config)`. Whatever goes wrong in a user's class is an `InputError`."""
    try:
        return plugged(config)
    except Exception as error:
        raise InputError(f"{plugged.__name__}(config) raised {error!r:.300}") from error


@cache
def _named() -> dict[str, str]:
    """`module:Class` by name: ours, then those that installed packages declare."""
    own = {name: f"gp_robust_control.controllers.{path}" for name, path in _OWN.items()}
    added = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    return own | {name: path for name, path in added.items() if name not in own}


def find(choice: ControllerChoice) -> Plugin:
    """The plug-in that `choice` stands for, or an `InputError`."""
    if isinstance(choice, str):
        found: Any = _imported(choice)
        if not isinstance(found, type):
            raise InputError(f"the controller '{choice}' is no class")
        return Plugin(_safe(choice), found) if choice in _named() else find(found)
    kind = choice if isinstance(choice, type) else type(choice)
    if not callable(getattr(choice, "command", None)):
        raise InputError(
            f"the controller {kind.__name__} has no method command(self, state, target)"
        )
    names = {path: name for name, path in _named().items()}
    name = names.get(f"{kind.__module__}:{kind.__qualname__}", kind.__name__)
    return Plugin(_safe(name), kind, None if isinstance(choice, type) else choice)


def find_all(choices: str | Sequence[str]) -> list[Plugin]:
    """The plug-ins of a list, or of names between commas."""
    names = choices.split(",") if isinstance(choices, str) else choices
    plugins = list(dict.fromkeys(find(name.strip()) for name in names))
    if len({plugin.name for plugin in plugins}) < len(plugins):
        raise InputError(
            f"two of the controllers {', '.join(names)} share a name: rename one class"
        )
    return plugins


def _safe(name: str) -> str:
    """A name that can be part of a ROS topic's."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).rstrip("_").lstrip("0123456789_") or "own"


def _imported(choice: str) -> Any:
    path = _named().get(choice, choice)
    if ":" not in path:
        raise InputError(f"no controller '{choice}': use {', '.join(_named())}, or module:Class")
    if path is choice and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # last, so that no file here hides an installed module
    try:
        return resolve_name(path)
    except Exception as error:
        raise InputError(f"cannot load the controller '{choice}': {error!r:.300}") from error
