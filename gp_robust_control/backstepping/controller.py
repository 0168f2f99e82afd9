"""Algorithm 1: the law, one GP for each unknown part, and the trigger."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gp_robust_control.backstepping.law import Law
from gp_robust_control.backstepping.trigger import Lemma1, Trigger
from gp_robust_control.errors import InputError
from gp_robust_control.gp import ExactGP, fit

Measure = Callable[[Sequence[float]], Sequence[float]]
"""Noisy values of h₁ … hₙ at the present state."""

REFIT_AT = (16, 32, 64, 128, 256)
_SPREAD = 10.0  # how far one refit may move a hyperparameter: a few points justify no more
_RESOLUTION = 1e-6  # the least noise, over the prior deviation, that keeps K̄ well conditioned


class Step(NamedTuple):
    """The input, ‖e‖, the GPs' ‖σ‖ before any event, the bound on ‖e‖, and if a point was taken."""

    u: float
    error: float
    deviation: float
    bound: float
    event: bool


class EventTriggeredController:
    """Runs `law` on the means of `models`, and adds a point to each of them at every event.

    Model i takes wᵢ = (x₁, …, xᵢ) and may start empty. `beta` is ‖β‖, or `Lemma1` to derive it.
    Learning stops at `max_points`, after which `bound` still holds. With `refit`, the kernels are
    fitted to the models' own points whenever their number reaches one of `REFIT_AT`.
    """

    def __init__(
        self,
        law: Law,
        models: Sequence[ExactGP],
        *,
        beta: float | Lemma1 = 2.0,
        eta: float = 1.0,
        max_points: int = 2000,
        refit: bool = False,
    ) -> None:
        inputs = [model.kernel.dimension for model in models]
        if inputs != list(range(1, law.order + 1)):
            raise InputError(f"the models must take 1, 2, … {law.order} inputs, not {inputs}")
        if refit and isinstance(beta, Lemma1):
            raise InputError("Lemma 1 holds for fixed kernels: give beta as a number to refit")
        self.law, self.models = law, list(models)
        self.events = 0
        self._beta, self._eta, self._max_points, self._refit = beta, eta, max_points, refit
        self.trigger = self._trigger()

    @property
    def points(self) -> int:
        """How many points the largest model holds."""
        return max(map(len, self.models))

    def step(self, x: Sequence[float], target: float, rate: float, measure: Measure) -> Step:
        """One period at state x (n,). `measure(x)` is called only at an event (11)."""
        h, deviation = self._predict(x)
        event = self.trigger.fires(self.law.error(x, target), deviation)
        event = event and self.points < self._max_points
        remaining = deviation
        if event:
            self._learn(x, measure(x))
            h, remaining = self._predict(x)
        u = self.law.step(x, target, rate, h)
        return Step(
            u, math.hypot(*self.law.errors), deviation, self.trigger.bound(remaining), event
        )

    def _predict(self, x: Sequence[float]) -> tuple[list[float], float]:
        if len(x) != self.law.order:
            raise InputError(f"the state must have {self.law.order} values, not {len(x)}")
        h, variance = [], 0.0
        for i, model in enumerate(self.models):
            mean, spread = model.predict(x[: i + 1])
            h.append(mean.item())
            variance += spread.item()
        return h, math.sqrt(variance)

    def _learn(self, x: Sequence[float], y: Sequence[float]) -> None:
        if len(y) != self.law.order or not math.isfinite(sum(y)):
            raise InputError(f"a measurement must be {self.law.order} finite values, not {y}")
        for i, model in enumerate(self.models):
            model.add(x[: i + 1], y[i])
            if self._refit and len(model) in REFIT_AT:
                best = fit(
                    model.kernel,
                    model.noise,
                    model.X,
                    model.y,
                    spread=_SPREAD,
                    min_noise=model.noise,
                )
                floor = _RESOLUTION * math.sqrt(best.kernel.diagonal(model.X).max())
                self.models[i] = ExactGP(best.kernel, max(best.noise, floor))
                self.models[i].add(model.X, model.y)
        self.events += 1
        self.trigger = self._trigger()

    def _trigger(self) -> Trigger:
        beta = self._beta.beta(self.models) if isinstance(self._beta, Lemma1) else self._beta
        noise = math.hypot(*(model.noise for model in self.models))
        return Trigger(min(self.law.gains), noise, beta, self._eta)
