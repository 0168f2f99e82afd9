"""The base of everything that travels or is stored as JSON."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    GetPydanticSchema,
    ValidationError,
    field_validator,
)
from pydantic_core import core_schema

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.settings import Config

FORMAT = 1
"""Covers the keys and the state layout of `axes`, its filter constants included."""


def _array(dimensions: int) -> GetPydanticSchema:
    def freeze(values: Any) -> Array:
        array = np.array(values, dtype=float)
        if array.ndim != dimensions or not np.isfinite(array).all():
            raise ValueError(f"expected a finite array with {dimensions} dimensions")
        array.flags.writeable = False
        return array

    lists: core_schema.CoreSchema = core_schema.float_schema()
    for _ in range(dimensions):
        lists = core_schema.list_schema(lists, max_length=100)
    schema = core_schema.json_or_python_schema(
        json_schema=core_schema.no_info_after_validator_function(freeze, lists),
        python_schema=core_schema.no_info_plain_validator_function(freeze),
        serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist),
    )
    return GetPydanticSchema(lambda _source, _handler: schema)


Vector = Annotated[Array, _array(1)]
Matrix = Annotated[Array, _array(2)]


class Value(BaseModel):
    """A frozen, validated value."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Document(Value):
    """A value with a format version, made for one vehicle."""

    MAX_BYTES: ClassVar[int] = 1_000_000

    format: int = FORMAT
    vehicle: str
    kind: str

    @field_validator("format")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this version reads format {FORMAT}, not {version}: upgrade it")
        return version

    def require(self, config: Config) -> None:
        """Raise `InputError` unless this was made for the vehicle of `config`."""
        if (self.vehicle, self.kind) != (config.vehicle.name, config.vehicle.kind):
            raise InputError(
                f"made for the {self.kind!r:.40} named {self.vehicle!r:.70}, not for the "
                f"'{config.vehicle.kind}' named '{config.vehicle.name}'; see vehicle.name"
            )

    def to_json(self) -> str:
        """The exact value as text."""
        return self.model_dump_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Parse and validate, or raise `InputError`."""
        name = cls.__name__.lower()
        if len(text) > cls.MAX_BYTES:
            raise InputError(f"over {cls.MAX_BYTES // 10**6} MB: too large to be a valid {name}")
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"not a valid {name}: {where} {first['msg']}") from error
