"""The backstepping controller's part of a saved model."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, ValidationError, model_validator

from gp_robust_control.controllers.backstepping.drag import LEAST_NOISE
from gp_robust_control.controllers.backstepping.response import COLUMNS
from gp_robust_control.errors import InputError
from gp_robust_control.flight.values import Matrix, Value
from gp_robust_control.settings.backstepping import MAX_POINTS

_Sane = Annotated[float, Field(ge=-1e3, le=1e3)]


class SavedAxis(Value):
    """What an `Identifier` and an `Air` keep."""

    moments: Matrix
    count: float = Field(ge=0, le=1e6)
    noise: float = Field(ge=LEAST_NOISE, le=1e3)
    points: list[tuple[_Sane, _Sane, _Sane]] = Field(max_length=MAX_POINTS)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.moments.shape != (COLUMNS, COLUMNS) or np.abs(self.moments).max() > 1e12:
            raise ValueError(f"must be {COLUMNS} by {COLUMNS} moments of a size that can occur")
        return self


class Saved(Value):
    """x, y and height."""

    format: Literal[1] = 1
    axes: list[SavedAxis] = Field(min_length=3, max_length=3)

    @classmethod
    def parse(cls, saved: JsonValue) -> Self:
        """Validate, or raise `InputError`."""
        try:
            return cls.model_validate(saved)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}"
        except TypeError as error:
            cause = str(error)
        raise InputError(f"not a valid backstepping model: {cause}")
