"""When to collect a data point, and what the model then promises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gp_robust_control.errors import InputError
from gp_robust_control.gp import ExactGP


@dataclass(frozen=True)
class Trigger:
    """The event (11) with the ball (15).

    `gain` is min kᵢ, `noise` is √n σ_ε (the norm of the measurements' standard deviations) and
    `beta` is ‖β‖. `eta` scales the ball; the paper's theorems need at least 1.
    """

    gain: float
    noise: float
    beta: float = 2.0
    eta: float = 1.0

    def __post_init__(self) -> None:
        if not all(0 < v < math.inf for v in (self.gain, self.noise, self.beta, self.eta)):
            raise InputError(f"a trigger's values must be positive and finite: {self}")

    @property
    def radius(self) -> float:
        """Of the ball (15), inside which a new point cannot be relied on to help."""
        return self.eta * self.beta * self.noise / self.gain

    def fires(self, error: float, deviation: float) -> bool:
        """Whether ‖e‖ = `error` might stop falling, when the GPs' ‖σ‖ is `deviation`."""
        return self.radius < error <= self.beta * deviation / self.gain

    def bound(self, deviation: float) -> float:
        """The ‖e‖ above which the error falls, with the model as it is at this state."""
        return max(self.radius, self.beta * deviation / self.gain)


@dataclass(frozen=True)
class Lemma1:
    """β from bounds `norms` on the RKHS norms of h₁ … hₙ, valid with probability 1 − `delta`.

    γ is the information gain of the points held, in place of its maximum over all sets of points.
    """

    norms: Sequence[float]
    delta: float = 0.05

    def __post_init__(self) -> None:
        if not 0 < self.delta < 1 or not all(0 <= norm < math.inf for norm in self.norms):
            raise InputError(f"Lemma 1 needs finite norms and a delta between 0 and 1: {self}")

    def beta(self, models: Sequence[ExactGP]) -> float:
        """‖β‖ for the data that `models` hold now."""
        if len(models) != len(self.norms):
            raise InputError(f"Lemma 1 needs {len(models)} norms, not {len(self.norms)}")
        risk = 1 + math.log(len(models) / self.delta)
        return math.hypot(
            *(
                norm + model.noise * math.sqrt(2 * (model.information_gain() + risk))
                for norm, model in zip(self.norms, models, strict=True)
            )
        )
