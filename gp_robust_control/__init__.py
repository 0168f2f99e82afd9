"""Certified learning control for quadrotors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gp_robust_control.flight.signals import Command, Reference
    from gp_robust_control.jobs.autopilot import Autopilot
    from gp_robust_control.settings import load_config

__version__ = "0.1.0"
__all__ = ["Autopilot", "Command", "Reference", "load_config"]

_HOMES = {
    "Autopilot": "jobs.autopilot",
    "Command": "flight.signals",
    "Reference": "flight.signals",
    "load_config": "settings",
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
