"""The backstepping learner's part of a saved model."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gp_robust_control.controllers.backstepping.drag import LEAST_NOISE
from gp_robust_control.controllers.backstepping.response import COLUMNS
from gp_robust_control.flight.values import Matrix, Value
from gp_robust_control.settings.backstepping import MAX_POINTS

_Sane = Annotated[float, Field(ge=-1e3, le=1e3)]


class SavedAxis(Value):
    """What an `Identifier` and a `DragModel` keep."""

    moments: Matrix
    count: float = Field(ge=0, le=1e6)
    noise: float = Field(ge=LEAST_NOISE, le=1e3)
    points: list[tuple[_Sane, _Sane, _Sane]] = Field(max_length=MAX_POINTS)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.moments.shape != (COLUMNS, COLUMNS) or np.abs(self.moments).max() > 1e12:
            raise ValueError(f"must be {COLUMNS} by {COLUMNS} moments of a size that can occur")
        return self


class SavedBackstepping(Value):
    """x, y and height."""

    format: Literal[1] = 1
    axes: list[SavedAxis] = Field(min_length=3, max_length=3)
