"""How well a model predicts a flight that it has not seen."""

from dataclasses import dataclass

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.controllers.robust.model import Model
from gp_robust_control.controllers.robust.regression import Refilter
from gp_robust_control.flight.estimation.axes import INPUT, MAIN, POSITION, WIDTH, axes_of, felt
from gp_robust_control.flight.estimation.filter_bank import heading_frame
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

_CHUNK = 4000


@dataclass(frozen=True)
class PredictionError:
    """Of one axis's position (or yaw), a fixed time ahead, from the recorded commands."""

    mean: float
    """Mean absolute error, m or rad."""
    coverage: float
    """The share of outcomes inside the model's 95 % interval."""
    count: int


def prediction_errors(
    model: Model, samples: Samples, config: Config, horizon: float = 0.5
) -> tuple[PredictionError | None, ...]:
    """One result for each of `AXES`; None where there is no learned model or no long stretch."""
    steps = round(horizon / PERIOD)
    plants = [Plant(*each, config) for each in zip(axes_of(config), model.axes, strict=True)]
    regressor, errors, deviations = Refilter(config), [np.empty((0, 4))], [np.empty((0, 4))]
    for first in range(0, len(samples), _CHUNK):
        for rows in regressor.rows(samples[first : first + _CHUNK]):
            starts = np.flatnonzero(rows.usable[:-steps] & rows.usable[steps:])
            # Each prediction stays in the heading frame of its start.
            z = rows.steps[..., : WIDTH + 1]
            turns = heading_frame(z[:, MAIN, 3, POSITION])[:, None]
            room = turns.transpose(0, 1, 3, 2) @ z
            ahead = room[:, MAIN, :, INPUT][starts[:, None] + np.arange(steps)]
            inputs = turns[starts, 0] @ ahead.transpose(0, 2, 1)
            outcomes = turns[starts, 0] @ room[starts + steps, MAIN]
            results = [
                _predict(
                    plant,
                    felt(z[starts, plant.model.filter], index, plant.model.crosstalk),
                    inputs[:, index] + plant.model.crosstalk * inputs[:, 1 - index],
                    outcomes[:, index] @ plant.axis.with_filter(MAIN).position,
                )
                for index, plant in enumerate(plants)
            ]
            errors.append(np.column_stack([error for error, _ in results]))
            deviations.append(np.column_stack([deviation for _, deviation in results]))
    return tuple(
        PredictionError(float(error.mean()), float((error < 1.96 * deviation).mean()), len(error))
        if len(error) and axis.samples
        else None
        for axis, error, deviation in zip(
            model.axes, np.vstack(errors).T, np.vstack(deviations).T, strict=True
        )
    )


def _predict(plant: Plant, z: Array, inputs: Array, outcome: Array) -> tuple[Array, Array]:
    """Absolute errors and predicted standard deviations (N,), from z and inputs (N, steps)."""
    axis, learned = plant.axis, plant.model.channels
    effects = [axis.position[:WIDTH]]
    for _ in inputs.T[1:]:
        effects.append(effects[-1] @ plant.step[:, :WIDTH])
    weights = np.array(effects[::-1]) @ axis.L  # of each step's innovations on the final position
    exposure = np.zeros((2, *z.shape))
    for applied, weight in zip(inputs.T, weights, strict=True):
        z[:, INPUT] = applied
        exposure += weight[:, None, None] * z
        z[:, :WIDTH] = z @ plant.step.T + axis.L @ plant.offsets
    variance = np.zeros(len(z))
    for channel, each in zip(plant.channels, learned, strict=True):
        features = exposure[channel.innovation] @ channel.features.T
        variance += ((features @ each.covariance) * features).sum(axis=1)
        variance += each.noise**2 * (weights[:, channel.innovation] ** 2).sum()
    return np.abs(z @ axis.position - outcome), np.sqrt(variance)
