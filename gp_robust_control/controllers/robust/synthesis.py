"""Synthesis: models in, gains with certificates out."""

from typing import Any

import numpy as np

from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.controllers.robust.axis_learner import EXPLORE_MORE
from gp_robust_control.controllers.robust.gains import AxisGains, Gains, Proof
from gp_robust_control.controllers.robust.model import Model
from gp_robust_control.flight.estimation.axes import Axis, axes_of
from gp_robust_control.flight.reference.excitation import TONES
from gp_robust_control.robust import synthesize
from gp_robust_control.settings import Config


class Synthesizer:
    """Solves the robust H2 problem (22) of each axis, starting from its last solution."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._last: list[AxisGains | None] = [None] * 4

    def solve(self, model: Model | dict[str, Any]) -> Gains:
        """Gains for `model`.

        An axis whose model has the same value as before is not solved again.
        """
        model = Model.parse(model)
        x, y, z, yaw = (
            self._solve(*each)
            for each in zip(axes_of(self._config), model.axes, self._last, strict=True)
        )
        self._last = [x, y, z, yaw]
        return Gains(
            stamp=model.stamp,
            samples=model.samples,
            axes=(x, y, z, yaw),
        )

    def _solve(self, axis: Axis, model: AxisModel, last: AxisGains | None) -> AxisGains:
        if last is not None and last.model == model:
            return last
        if not model.samples:
            return AxisGains(model=model, reason=model.problem)
        plant = Plant(axis, model, self._config)
        z = plant.response(TONES)
        learned, actuated = model.channels[-1], plant.channels[-1]
        features = z @ actuated.features.T
        variance = np.einsum("fi,ij,fj->f", features.conj(), learned.covariance, features).real
        need = np.sqrt(np.maximum(variance, 0.0))
        effect = np.abs(features[:, -actuated.taps :] @ learned.slopes[-actuated.taps :])

        proof, reason = None, model.problem
        if not reason:
            start = last.proof.certificate() if last and last.proof else None
            exposure = plant.exposure()
            if (found := synthesize(plant.system(exposure), start)) is None:
                reason = "the input seems to have no effect" + EXPLORE_MORE
            else:
                proof = Proof(**vars(found), exposure=exposure)
                if found.alpha < 1:
                    worst = TONES[np.argmax(need)] / (2 * np.pi)
                    reason = (
                        f"robust to only {found.alpha:.0%} of the uncertainty, which is largest "
                        f"near {worst:.1f} Hz{EXPLORE_MORE}"
                    )
        uncertainty = float(np.linalg.norm(need)) / max(float(np.linalg.norm(effect)), 1e-12)
        return AxisGains(
            model=model, proof=proof, reason=reason, uncertainty=uncertainty, need=need
        )
