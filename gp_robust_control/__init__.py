"""Certified learning control for quadrotors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gp_robust_control.version import __version__

if TYPE_CHECKING:
    from gp_robust_control.flight.control.interface import Advice, ControllerStatus
    from gp_robust_control.flight.signals import AxisStatus, Command, Health, Motors, Reference
    from gp_robust_control.jobs.autopilot import Autopilot
    from gp_robust_control.settings import load_config

__all__ = [
    "Advice",
    "Autopilot",
    "AxisStatus",
    "Command",
    "ControllerStatus",
    "Health",
    "Motors",
    "Reference",
    "__version__",
    "load_config",
]

_HOMES = {
    **dict.fromkeys(("Advice", "ControllerStatus"), "flight.control.interface"),
    **dict.fromkeys(("AxisStatus", "Command", "Health", "Motors", "Reference"), "flight.signals"),
    "Autopilot": "jobs.autopilot",
    "load_config": "settings",
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
