"""Finding the kinds of vehicle: the folders of `vehicles/`, and those that other packages add."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal, Protocol

from gp_robust_control.errors import InputError
from gp_robust_control.settings.section import Section

ENTRY_POINTS = "gp_robust_control.vehicles"
DEFAULT_KIND = "crazyflie"
"""For a config or a log that names no kind."""


class KindSettings(Protocol):
    """What the config needs of a `vehicles.spec.VehicleSpec`."""

    vertical: Literal["thrust", "climb"]
    settings: type[Section] | None
    defaults: Path | Mapping[str, Any]


@cache
def _installed() -> tuple[dict[str, Any], dict[str, str]]:
    """The spec of each kind, and why the others did not load.

    All are loaded at once, so a name in a bag or a model only selects: it never imports.
    """
    own = [
        EntryPoint(name, f"gp_robust_control.vehicles.{name}.spec:SPEC", ENTRY_POINTS)
        for path in (Path(__file__).parents[1] / "vehicles").glob("*/spec.py")
        if (name := path.parent.name)
    ]
    own.sort(key=lambda point: (point.name != DEFAULT_KIND, point.name))
    specs, broken = {point.name: point.load() for point in own}, {}
    for point in entry_points(group=ENTRY_POINTS):
        if point.name in specs:
            continue
        try:
            spec = point.load()
            if spec.vertical not in ("thrust", "climb"):
                raise ValueError("its `vertical` must be 'thrust' or 'climb'")
            specs[point.name] = spec
        except Exception as error:  # another package's fault must not ground every vehicle
            broken[point.name] = f"{point.value} did not load: {error!r}"
    return specs, broken


def kinds() -> Mapping[str, KindSettings]:
    """Every kind of vehicle that can be used, by name."""
    return _installed()[0]


def require_kind(kind: str) -> str:
    """`kind`, or an `InputError` that lists the known ones."""
    specs, broken = _installed()
    if kind not in specs:
        choices = " or ".join(map(repr, specs))
        raise InputError(broken.get(kind) or f"no vehicle of this kind is installed; use {choices}")
    return kind
