"""Two LQR peers. They get our filter, cost and feed-forward, but no uncertainty or certificate."""

import numpy as np

from gp_robust_control.controllers.linear.law import Gain, LinearController
from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.structure import channel_moments
from gp_robust_control.flight.estimation.axes import Axis, axes_of
from gp_robust_control.robust import lqr
from gp_robust_control.settings import Config


class FixedGains(LinearController):
    """Flies given gains, which no monitor watches."""

    def __init__(self, config: Config, gains: list[Gain]) -> None:
        super().__init__(config)
        for index, gain in enumerate(gains):
            self.switch(index, gain)


def nominal_gains(config: Config) -> list[Gain]:
    """LQR on the typical vehicle that our prior is centred on."""
    return [_lqr(axis, AxisModel.nominal(axis), config) for axis in axes_of(config)]


def least_squares_gains(learner: RobustLearner, config: Config) -> list[Gain]:
    """LQR on plain least squares over the learner's data, with the delay that it found."""
    gains = []
    for each in learner.axes:
        model, channels = each.model, []
        for channel, learned in zip(
            each.axis.with_filter(model.filter).channels(model.history, model.memory),
            model.channels,
            strict=True,
        ):
            moments = channel_moments(channel, each.moments[model.filter])
            slopes = np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1], rcond=1e-14)[0][1:]
            channels.append(
                learned.model_copy(update={"slopes": slopes}) if model.samples else learned
            )
        gains.append(_lqr(each.axis, model.model_copy(update={"channels": channels}), config))
    return gains


def _lqr(axis: Axis, model: AxisModel, config: Config) -> Gain:
    plant = Plant(axis, model, config)
    system = plant.mean_system
    K = lqr(system)
    return Gain(plant, np.zeros((1, system.n)) if K is None else K)
