"""Mapping files: where a log keeps each quantity, and in which unit, sign and scale."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.settings import SHIPPED, Config
from gp_robust_control.settings.flight import VehicleKind
from gp_robust_control.settings.loader import read_yaml, validate
from gp_robust_control.settings.section import Section, setting
from gp_robust_control.vehicles.spec import spec_of

POSITION = ("x", "y", "z")
QUATERNION = ("qx", "qy", "qz", "qw")
ANGLES = ("roll", "pitch", "yaw")
COMMANDS = ("cmd_roll", "cmd_pitch", "cmd_yaw_rate", "cmd_vertical")

_ANGLE = {"rad": 1.0, "deg": math.pi / 180}
_UNITS: dict[str, dict[str, float]] = {
    "t": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    **{name: {"m": 1.0, "cm": 1e-2, "mm": 1e-3} for name in POSITION},
    **dict.fromkeys((*ANGLES, "cmd_roll", "cmd_pitch"), _ANGLE),
    "cmd_yaw_rate": {"rad/s": 1.0, "deg/s": math.pi / 180},
    # The last two depend on the vehicle: see `Mapping.convert`.
    "cmd_vertical": {"m/s": 1.0, "mm/s": 1e-3, "m/s2": 1.0, "N": 1.0, "pwm": 1 / 65535},
}


class Field(Section):
    """One logged quantity: SI value = clip(logged, ±limit) × scale × unit."""

    name: str = setting(..., "", "The CSV column, or the dotted field of the command message.")
    unit: str | None = setting(None, "", "The unit after scaling. Default: SI.")
    scale: float = setting(1.0, "", "A factor; negative to change the sign.", ge=-1e9, le=1e9)
    limit: float | None = setting(None, "", "Where the driver clips the logged value.", gt=0)


_NAMED = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
Given = Annotated[Field | None, _NAMED]


class Mapping(Section):
    """A mapping file. Time and pose default to the columns of the same name."""

    version: Literal[1] = 1
    vehicle: VehicleKind | None = None
    pose_topic: str | None = None
    body: str | None = None
    command_topic: str | None = None
    t: Given = None
    x: Given = None
    y: Given = None
    z: Given = None
    qx: Given = None
    qy: Given = None
    qz: Given = None
    qw: Given = None
    roll: Given = None
    pitch: Given = None
    yaw: Given = None
    cmd_roll: Annotated[Field, _NAMED]
    cmd_pitch: Annotated[Field, _NAMED]
    cmd_yaw_rate: Given = None
    cmd_vertical: Given = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for quantity, field in self.fields.items():
            units = _UNITS.get(quantity, {})
            if field.unit not in (None, *units):
                known = ", ".join(units) or "none"
                raise ValueError(f"{quantity} has the unit '{field.unit}'; known units: {known}")
            if field.scale == 0:
                raise ValueError(f"{quantity} has a scale of 0")
        if all(any(getattr(self, name) for name in names) for names in (ANGLES, QUATERNION)):
            raise ValueError("give the orientation as qx, qy, qz, qw or as roll, pitch, yaw")
        return self

    @property
    def fields(self) -> dict[str, Field]:
        """The source of each quantity: time, position, orientation, then the logged commands."""
        orientation = ANGLES if any(getattr(self, name) for name in ANGLES) else QUATERNION
        pose = {n: getattr(self, n) or Field(name=n) for n in ("t", *POSITION, *orientation)}
        return pose | {name: getattr(self, name) for name in COMMANDS if getattr(self, name)}

    def convert(self, quantity: str, logged: Array, config: Config) -> Array:
        """One column in SI. Force is over `vehicle.mass`; `pwm` undoes the vehicle's bridge."""
        field = self.fields[quantity]
        if field.limit is not None:
            if np.count_nonzero(abs(logged) > 3 * field.limit) > 0.2 * len(logged):
                raise InputError(
                    f"{field.name} reaches {np.nanmax(abs(logged)):g}, but this mapping expects "
                    f"±{field.limit:g}: name another with --mapping ({', '.join(shipped())})"
                )
            logged = logged.clip(-field.limit, field.limit)
        factor = field.scale * (_UNITS[quantity][field.unit] if field.unit else 1.0)
        if field.unit == "pwm":
            factor *= spec_of(config).full_thrust(config)
        return logged * factor / (config.vehicle.mass if field.unit in ("N", "pwm") else 1.0)


@cache
def shipped() -> dict[str, Mapping]:
    """The mappings in config/mappings, by name."""
    return {path.stem: _read(path) for path in sorted((SHIPPED / "mappings").glob("*.yaml"))}


def load_mapping(source: str | Path) -> Mapping:
    """A shipped mapping by name, or a file."""
    if Path(source).is_file():
        return _read(Path(source))
    name = str(source).removesuffix(".yaml")
    if name not in shipped():
        raise InputError(
            f"no mapping '{source}': give a YAML file, or one of {', '.join(shipped())}"
        )
    return shipped()[name]


def _read(path: Path) -> Mapping:
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected keys and values, as in the shipped mappings")
    return validate(Mapping, values, str(path))
