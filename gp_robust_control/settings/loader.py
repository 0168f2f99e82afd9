"""Reading a ROS parameter file into a `Config`."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, YAMLError

from gp_robust_control.errors import InputError
from gp_robust_control.settings.kinds import DEFAULT_KIND, kinds, require_kind
from gp_robust_control.settings.schema import Config

SHIPPED = Path(__file__).parents[1] / "shipped"
MAX_BYTES = 100_000

Schema = TypeVar("Schema", bound=BaseModel)


def load_config(source: str | Path = DEFAULT_KIND) -> Config:
    """Load a file, or the defaults of a kind of vehicle.

    Keys that a file leaves out come from the defaults of its `vehicle.kind`.
    """
    if source in kinds():
        values: dict[str, Any] = {"vehicle": {"kind": source}}
    elif Path(source).is_file():
        values = _parameters(Path(source))
    else:
        try:
            require_kind(str(source))
        except InputError as error:
            raise InputError(f"no config '{source}': it is no YAML file, and {error}") from error
    kind = parse_config(values, str(source)).vehicle.kind
    defaults = kinds()[kind].defaults
    defaults = _parameters(defaults) if isinstance(defaults, Path) else defaults
    named = _merged({"vehicle": {"name": kind}}, defaults)
    return parse_config(_merged(named, values), str(source))


def updated(config: Config, **sections: Mapping[str, Any]) -> Config:
    """A validated copy with some keys changed: `updated(config, limits={"tilt": 0.3})`."""
    return parse_config(_merged(config.model_dump(), sections), "config")


def own_sections(config: Config) -> dict[str, Any]:
    """`config` as plain data, without the sections of other kinds of vehicle."""
    return config.model_dump(mode="json", exclude=set(kinds()) - {config.vehicle.kind})


def parse_config(values: Any, origin: str) -> Config:
    """Check plain data as a config. `origin` names it in the error."""
    return Config.model_construct(**dict(validate(_whole_schema(), values, origin)))


@cache
def _whole_schema() -> type[Config]:
    """`Config` with the section of each kind of vehicle, and no other."""

    class Closed(Config, extra="forbid"):
        pass

    sections: dict[str, Any] = {
        kind: (spec.settings, spec.settings()) for kind, spec in kinds().items() if spec.settings
    }
    return create_model("Config", __base__=Closed, **sections)


def read_yaml(path: Path) -> Any:
    """Parse a small YAML 1.2 file. A key that stands twice is an error."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over {MAX_BYTES // 1000} kB, too large for a settings file")
        return YAML(typ="safe", pure=True).load(path)
    except (OSError, YAMLError, RecursionError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error


def validate(schema: type[Schema], values: Any, origin: str) -> Schema:
    """Check `values` against `schema`, or raise one line that names each wrong key."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(_explain(schema, problem) for problem in error.errors()[:5])
        raise InputError(f"{origin}: {problems}") from error


def _parameters(path: Path) -> dict[str, Any]:
    """The settings of a file, with or without the `/**: ros__parameters:` wrapper."""
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected keys and values, as in the shipped configs")
    blocks = [v for v in values.values() if isinstance(v, dict) and "ros__parameters" in v]
    if blocks:
        if len(values) > 1 or len(blocks[0]) > 1:
            raise InputError(f"{path}: put every setting under one '/**: ros__parameters:' block")
        values = blocks[0]["ros__parameters"]
        if not isinstance(values, dict):
            raise InputError(f"{path}: 'ros__parameters' holds no keys; check the indentation")
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, name = str(key).partition(".")
        if value is not None or dot:
            nested = _merged(nested, {section: {name: value} if dot else value})
    return nested


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = {**base[key], **value} if both else value
    return merged


def _explain(schema: type[BaseModel], problem: ErrorDetails) -> str:
    name = ".".join(map(str, problem["loc"]))
    owner: Any = schema
    field = None
    for part in problem["loc"]:
        known = getattr(owner, "model_fields", {})
        if part not in known:
            break
        field = known[part]
        owner = field.annotation
    if problem["type"] == "extra_forbidden":
        close = get_close_matches(str(problem["loc"][-1]).lower(), known, n=1)
        hint = f"did you mean '{close[0]}'?" if close else f"known keys: {', '.join(known)}"
        return f"unknown key '{name}' ({hint})"
    unit = (field.json_schema_extra or {}).get("unit") if field else ""
    scalar = isinstance(problem["input"], str | int | float)
    got = f", got {problem['input']!r:.40}" if scalar else ""
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{name}: {cause}{got}{f' (the unit is {unit})' if unit else ''}"
