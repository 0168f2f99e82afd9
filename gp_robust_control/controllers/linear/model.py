"""What is known of one axis of a vehicle, linearised at hover."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from gp_robust_control.flight.estimation.axes import (
    FILTERS,
    MAIN,
    MAX_HISTORY,
    MEMORIES,
    NOMINAL_LAG,
    Axis,
)
from gp_robust_control.flight.values import Matrix, Value, Vector

MOST_CROSSTALK = 0.7
"""That of markers that are turned by 35°."""


class ChannelModel(Value):
    """One GP at the operating point: target ≈ offset + slopes · features."""

    slopes: Vector
    """(d,), equation (10)."""
    covariance: Matrix
    """(d, d), equation (11)."""
    offset: float
    noise: Annotated[float, Field(gt=0)]
    """An upper confidence bound on the residual's standard deviation, at any frequency."""

    @model_validator(mode="after")
    def _square(self) -> Self:
        if self.covariance.shape != 2 * self.slopes.shape:
            raise ValueError("the covariance does not match the slopes")
        return self


class AxisModel(Value):
    """One axis. `problem` is empty, or says why the model must not be certified."""

    history: Annotated[int, Field(ge=3, le=MAX_HISTORY)]
    filter: Annotated[int, Field(ge=0, lt=len(FILTERS))] = MAIN
    """An index into `FILTERS`."""
    memory: Annotated[float, Field(ge=min(MEMORIES), le=max(MEMORIES))] = MEMORIES[0]
    """How long a disturbance lasts, s."""
    channels: tuple[ChannelModel, ...]
    crosstalk: Annotated[float, Field(ge=-MOST_CROSSTALK, le=MOST_CROSSTALK)] = 0.0
    """Of x and y: the share of the other's input that it feels. The model's input is that sum."""
    delay: float | None = None
    """See `AxisStatus.delay`."""
    samples: int = 0
    hover: float = 0.0
    """The input that held the vehicle still."""
    changes: int = 0
    """How many changes of the vehicle the controller had reported before this data."""
    problem: str = ""

    @classmethod
    def nominal(cls, axis: Axis, problem: str = "", changes: int = 0) -> Self:
        """The prior: a typical vehicle."""
        history = NOMINAL_LAG + 2
        channels = tuple(
            ChannelModel(slopes=c.nominal, covariance=np.diag(c.prior**2), offset=0.0, noise=1e-3)
            for c in axis.channels(history)
        )
        return cls(history=history, channels=channels, problem=problem, changes=changes)
