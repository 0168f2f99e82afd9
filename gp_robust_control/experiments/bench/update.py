"""From 80 new samples to certified gains on all axes."""

from collections.abc import Iterator

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import AxisModel
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.experiments.bench.data import (
    BATCH,
    Case,
    Problem,
    Workload,
    problem,
    regressions,
)
from gp_robust_control.experiments.bench.measure import Row, peer, timed
from gp_robust_control.flight.estimation.axes import Axis, axes_of
from gp_robust_control.flight.samples import Samples
from gp_robust_control.gp import Linear, SquaredExponential
from gp_robust_control.robust import UncertainSystem, cost, lqr
from gp_robust_control.robust.lmi import solve_scaled
from gp_robust_control.robust.nominal import Scaled
from gp_robust_control.settings import Config

UPDATES = 5
"""Our time is the mean of this many last updates."""


def run(workload: Workload) -> Iterator[Row]:
    """The peer refits the learner's GPs exactly, and solves the same LMIs once each."""
    peer("sklearn.gaussian_process")
    import cvxpy  # noqa: F401  (its import is not the peer's work)

    for case in workload.cases():
        ours, learner, gains = _ours(case)
        theirs, costs, bounds = 0.0, [], []
        for axis, found, (gps, rows) in zip(
            axes_of(case.config), gains.axes, regressions(learner), strict=True
        ):
            if not (found.certified and found.proof):
                continue
            problems = [problem(gp, rows) for gp in gps]
            spent, (system, K, bound) = timed(_theirs, axis, found.model, problems, case.config)
            theirs += spent
            costs.append(cost(system, found.proof.K) / cost(system, K))
            bounds.append(found.proof.bound / bound)
        off = [np.abs(np.subtract(ratios, 1.0)).max(initial=0.0) for ratios in (costs, bounds)]
        text = f"{len(costs)} axes certified; cost within {off[0]:.2%}, bound {off[1]:.2%}"
        check = text, bool(costs) and np.max(off) < 0.02
        rival = "scikit-learn and Clarabel", theirs
        yield Row.speedup("80 samples to gains", case.name, ours, rival, 100, check)


def _ours(case: Case) -> tuple[float, RobustLearner, Gains]:
    learner, synthesizer = RobustLearner(case.config, patience=0), Synthesizer(case.config)

    def update(batch: Samples) -> tuple[bool, Gains]:
        return learner.learn(batch) is not None, synthesizer.solve(learner.model)

    # All of a flight's last 40 s go through in batches, since a real one ends in a quiet landing.
    first, times = max(len(case.samples) - 40 * BATCH, 0), []
    _, gains = update(case.samples[:first])
    for start in range(first, len(case.samples), BATCH):
        spent, (learned, gains) = timed(update, case.samples[start : start + BATCH])
        times += [spent] * learned
    return float(np.mean(times[-UPDATES:] or np.nan)), learner, gains


def _theirs(
    axis: Axis, model: AxisModel, problems: list[Problem], config: Config
) -> tuple[UncertainSystem, Array, float]:
    channels = tuple(
        channel.model_copy(update=dict(zip(("slopes", "covariance"), _refit(data), strict=True)))
        for channel, data in zip(model.channels, problems, strict=True)
    )
    refitted = Plant(axis, model.model_copy(update={"channels": channels}), config)
    system = refitted.system(refitted.exposure())
    plant = None if (K := lqr(system)) is None else Scaled.around(system, K)
    if plant is None or (solution := solve_scaled(plant, 1.0, 1e-8)) is None:
        return system, np.zeros((1, system.n)), np.nan
    K, Q, _ = plant.restore(*solution)
    C = system.C_z + system.D_z @ K
    return system, K, float(np.vdot(C @ Q, C))


def _refit(data: Problem) -> tuple[Array, Array]:
    """The slopes and their covariance from scikit-learn, which is given our hyperparameters."""
    from scipy.linalg import solve_triangular
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    linear, *smooth = data.gp.kernel.terms
    assert isinstance(linear, Linear)
    scale = np.array(linear.deviations)
    kernel = kernels.DotProduct(linear.offset)
    for term in smooth:
        assert isinstance(term, SquaredExponential)
        kernel += term.deviation**2 * kernels.RBF(np.minimum(term.lengths, 1e12) * scale)
    gp = GaussianProcessRegressor(kernel, alpha=data.gp.noise**2, optimizer=None)
    gp.fit(data.X * scale, data.y)
    # It has no slope posterior, so (10) and (11) are applied to its factorisation.
    G = data.gp.kernel.gradient(data.X.mean(axis=0), data.X)
    V = solve_triangular(gp.L_, G, lower=True, check_finite=False)
    return data.nominal + gp.alpha_ @ G, np.diag(data.gp.kernel.slope_variances) - V.T @ V
