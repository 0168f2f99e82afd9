"""Messages between a controller and its learner: JSON, marked with its vehicle and origin."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, field_validator
from pydantic_core import PydanticSerializationError, from_json, to_json

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Origin
from gp_robust_control.flight.values import Value
from gp_robust_control.settings import Config

FORMAT = 2
"""Covers the keys and the state layout of `flight.estimation.axes`, its constants included."""


def as_json(value: Any) -> bytes:
    """Plain data, NumPy's arrays and numbers, and our values as JSON, or an `InputError`."""
    try:
        return to_json(value, fallback=lambda array: array.tolist())
    except (PydanticSerializationError, AttributeError) as error:
        raise InputError(f"it is not plain data ({error})") from error


class Document(Value):
    """What marks a message or a saved model: its format, its vehicle, and its data's origin."""

    MAX_BYTES: ClassVar[int] = 1_000_000

    format: int = FORMAT
    vehicle: str
    kind: str
    origin: Origin

    @field_validator("format")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != FORMAT:
            advice = "upgrade it" if version > FORMAT else "give every node the same version"
            raise ValueError(f"this version reads format {FORMAT}, not {version}: {advice}")
        return version

    @classmethod
    def of(cls, config: Config, origin: Origin, **fields: Any) -> Self:
        """One for the vehicle of `config`."""
        return cls(vehicle=config.vehicle.name, kind=config.vehicle.kind, origin=origin, **fields)

    @classmethod
    def decode(cls, text: str | bytes, name: str) -> dict[str, Any]:
        """The JSON object in `text`, or an `InputError` that calls it `name`."""
        if len(text) > cls.MAX_BYTES:
            raise InputError(f"over {cls.MAX_BYTES // 10**6} MB: too large to be a valid {name}")
        try:
            values = from_json(text)
        except ValueError as error:
            raise InputError(f"not a valid {name}: {error}") from error
        if not isinstance(values, dict):
            raise InputError(f"not a valid {name}: it is no JSON object")
        return values

    def require(self, config: Config, *, hardware: bool = False) -> None:
        """Raise `InputError` unless this may be used for the vehicle of `config`."""
        if (self.vehicle, self.kind) != (config.vehicle.name, config.vehicle.kind):
            raise InputError(
                f"made for the {self.kind!r:.40} named {self.vehicle!r:.70}, not for the "
                f"'{config.vehicle.kind}' named '{config.vehicle.name}'; see vehicle.name"
            )
        if hardware and self.origin == "simulated":
            raise InputError("it was learned in simulation; fly without it, and explore")


def seal(body: Any, config: Config, origin: Origin) -> str:
    """The text of a message: the keys of a `Document`, and those of `body`."""
    if not isinstance(body, Mapping | BaseModel):
        raise InputError(f"it must be a dict, not {type(body).__name__}")
    mark, fields = (
        vars(Document.of(config, origin)),
        dict(body if isinstance(body, Mapping) else vars(body)),
    )
    if taken := mark.keys() & fields.keys():
        raise InputError(f"the key '{min(taken)}' is reserved")
    return as_json(mark | fields).decode()


def unseal(text: str, name: str, *, recorded: bool = False) -> tuple[Document, dict[str, Any]]:
    """The mark and the body of a message. A `recorded` one may be of format 1, with no origin."""
    body = Document.decode(text, name)
    mark = {key: body.pop(key) for key in Document.model_fields if key in body}
    if recorded and mark.get("format") == 1:
        mark |= {"format": FORMAT, "origin": "unknown"}
    return Document.parse(mark, name), body
