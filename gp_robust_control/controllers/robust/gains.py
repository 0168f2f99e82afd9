"""Gains with their certificates, as synthesis publishes them."""

from typing import Annotated

from pydantic import Field

from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.flight.values import Matrix, Value, Vector
from gp_robust_control.robust import Certificate


class Proof(Value):
    """A `Certificate` in a form that travels."""

    K: Matrix
    Q: Matrix
    tau: Vector
    alpha: float
    bound: float
    exposure: Matrix | None = None
    """Which 99 % ellipsoid it is about; see `Plant.errors`."""

    def certificate(self) -> Certificate:
        """The value that `robust.check` takes."""
        return Certificate(self.K, self.Q, self.tau, self.alpha, self.bound)


class AxisGains(Value):
    """One axis: the model that the gain was made for, and the proof if there is one."""

    model: AxisModel
    proof: Proof | None = None
    reason: str = ""
    """Why it is not certified, and what to do next."""
    uncertainty: float | None = None
    """The ellipsoid's worst error of the predicted innovation, relative to its size."""
    need: Vector | None = None
    """How unsure the model is at each tone of the excitation."""

    @property
    def certified(self) -> bool:
        """Whether synthesis claims robustness to the whole uncertainty set."""
        return self.proof is not None and self.proof.alpha >= 1.0 and not self.model.problem


class Gains(Value):
    """All four axes; `stamp` and `samples` are those of the model."""

    stamp: float | None = None
    samples: Annotated[int, Field(ge=0)]
    axes: tuple[AxisGains, AxisGains, AxisGains, AxisGains]
