"""The GP of one innovation of one axis."""

import itertools
import math

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import ChannelModel
from gp_robust_control.flight.estimation.axes import WIDTH, Regressors
from gp_robust_control.gp import Kernel, Linear, SparseGP, SquaredExponential

_SCALES = (1, 4, 16)
_FLOOR = 2e-6  # m or rad: the least noise that is believed


class Regression:
    """One GP on the departure from the nominal vehicle, with a prior that no fit can narrow."""

    def __init__(self, channel: Regressors) -> None:
        self.channel = channel
        kernel: Kernel = Linear(channel.prior, offset=0.2)
        inducing = None
        if count := len(channel.lengths):
            lengths = np.full(len(channel.prior), np.inf)
            lengths[:count] = channel.lengths
            kernel += SquaredExponential(0.03 * channel.prior[0] * lengths[0], lengths)
            inducing = np.zeros((4**count, len(lengths)))
            inducing[:, :count] = list(itertools.product((-0.45, -0.15, 0.15, 0.45), repeat=count))
            inducing[:, :count] *= channel.lengths
        self.gp = SparseGP(kernel, 1e-3, inducing)

    def data(self, rows: Array) -> tuple[Array, Array]:
        """The GP's inputs and targets, from rows of z and the innovations."""
        channel, z = self.channel, rows[:, : WIDTH + 1]
        X = z @ channel.features.T
        return X, rows[:, WIDTH + 1 + channel.innovation] - z @ channel.known - X @ channel.nominal

    def surprise(self, rows: Array) -> float:
        """The mean squared error on unseen rows, over its predicted variance."""
        X, y = self.data(rows)
        mean, variance = self.gp.predict(X)
        return float(np.mean((y - mean) ** 2 / (variance + self.gp.noise**2)))

    def residuals(self, rows: Array) -> Array:
        """What the mean leaves of each row's innovation."""
        X, y = self.data(rows)
        return y - self.gp.mean(X)

    def linearised(self, rows: Array) -> ChannelModel:
        """Fit the noise, then take the slopes at the middle of the data, which is hover."""
        X, y = self.data(rows)
        self.gp.noise = max(self.gp.residual_deviation(), _FLOOR)
        residual = y - self.gp.mean(X)
        spread = len(y) / max(len(y) - X.shape[1], 1)
        # Slow residuals average out less than white ones, so take the worst of three time scales.
        # Each level is itself an estimate, with the relative error in `errors`.
        levels = spread * np.array(
            [size * np.mean(_averages(residual, size) ** 2) for size in _SCALES]
        )
        errors = np.sqrt(2 * np.array(_SCALES) / len(y))
        self.gp.noise = max(math.sqrt(max(levels[0], *(levels / (1 + errors)))), _FLOOR)
        middle = X.mean(axis=0)
        slopes, covariance = self.gp.slope(middle)
        return ChannelModel(
            slopes=self.channel.nominal + slopes,
            covariance=covariance,
            offset=self.gp.mean(middle[None])[0] - slopes @ middle,
            noise=max(math.sqrt(max(levels * (1 + 3 * errors))), _FLOOR),
        )


def _averages(values: Array, size: int) -> Array:
    return np.asarray(values[: len(values) // size * size].reshape(-1, size).mean(axis=1))
