"""Finding the share of the other level axis's input that x or y feels; see `felt`."""

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import ChannelModel
from gp_robust_control.flight.estimation.axes import OF_INPUTS, WIDTH, Regressors

PRIOR = 0.2
"""Its standard deviation beforehand: markers that are turned by 11°."""
EVIDENCE = 2.5
"""Standard deviations by which it must be off to be corrected."""


def crosstalk_left(channel: Regressors, learned: ChannelModel, rows: Array, others: Array) -> float:
    """What to add to the crosstalk, by one Gauss-Newton step; 0 if the data do not show it.

    `learned` was fitted to `rows` (N, WIDTH + 3), and `others` holds the other axis's `OF_INPUTS`.
    What the axis's own signals explain too, as on a circle, is no evidence.
    """
    z, row = rows[:, : WIDTH + 1], channel.known + learned.slopes @ channel.features
    effect, residual = others @ row[OF_INPUTS], rows[:, WIDTH + 1 + channel.innovation] - z @ row
    columns = np.column_stack([z @ channel.features.T, effect, residual])
    columns -= columns.mean(axis=0)
    moments = columns.T @ columns / learned.noise**2
    moments += np.diag(np.r_[channel.prior, PRIOR, np.inf] ** -2)
    own, shared = moments[:-2, :-2], moments[:-2, -2:]
    precision, evidence = moments[-2, -2:] - shared[:, 0] @ np.linalg.solve(own, shared)
    return float(evidence / precision) if evidence**2 > EVIDENCE**2 * precision else 0.0
