"""The base of the frozen values that travel or are stored as JSON."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError

_LONGEST = 100
"""Entries along one side of an array: more than any state has."""


def _array(dimensions: int) -> GetPydanticSchema:
    def freeze(values: Any) -> Array:
        try:
            array = np.array(values, dtype=float)
        except (TypeError, OverflowError) as error:
            raise ValueError("expected an array of numbers") from error
        if array.ndim != dimensions or max(array.shape) > _LONGEST or not np.isfinite(array).all():
            raise ValueError(f"expected a small, finite array with {dimensions} dimensions")
        array.flags.writeable = False
        return array

    schema = core_schema.no_info_plain_validator_function(
        freeze, serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist)
    )
    return GetPydanticSchema(lambda _source, _handler: schema)


Vector = Annotated[Array, _array(1)]
Matrix = Annotated[Array, _array(2)]


class Value(BaseModel):
    """A frozen, validated value."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __eq__(self, other: object) -> bool:
        """By value, arrays included, so that a copy that has travelled equals the original."""
        return self is other or (
            type(other) is type(self)
            and all(
                np.array_equal(ours, theirs) if isinstance(ours, np.ndarray) else ours == theirs
                for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )

    @classmethod
    def parse(cls, data: Any, name: str = "") -> Self:
        """Validate plain data, or raise an `InputError` that calls it `name`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            name = name or cls.__name__.lower()
            raise InputError(f"not a valid {name}: {where} {first['msg']}") from error
