"""Maximum-likelihood hyperparameters of the paper's kernel."""

import warnings
from collections.abc import Iterator

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.experiments.bench.data import Case, Workload, attitude_problem
from gp_robust_control.experiments.bench.measure import Row, peer, timed
from gp_robust_control.gp import ExactGP, SquaredExponential, fit
from gp_robust_control.settings import load_config

SPREAD = 1e3
"""Both keep each hyperparameter within this factor of its start."""


def run(workload: Workload) -> Iterator[Row]:
    """Both start from the same values, on the smallest size, and are scored on the next rows."""
    sklearn = peer("sklearn.gaussian_process")
    size = min(workload.sizes)
    simulated = Case("simulated", load_config("crazyflie"), workload.simulated[1])
    for case in (simulated, *workload.real[:1]):  # The peer is slow: one real flight will do.
        data = attitude_problem(case._replace(samples=case.samples[: 3 * size]))
        if data is None or len(data.y) < 2 * size:
            continue
        X, y = data.X / data.X.std(axis=0), data.y + data.X @ data.nominal
        y = (y - y.mean()) / y.std()
        known, unseen = slice(size), slice(size, 2 * size)
        lengths, noise = np.full(X.shape[1], 3.0), 0.3

        ours, found = timed(fit, SquaredExponential(1.0, lengths), noise, X[known], y[known])
        gp = ExactGP(found.kernel, found.noise)
        gp.add(X[known], y[known])
        mean, variance = gp.predict(X[unseen])
        our_score = _log_density(y[unseen] - mean, variance + found.noise**2)

        kernels, within = sklearn.kernels, np.array([1.0 / SPREAD, SPREAD])
        kernel = kernels.ConstantKernel(1.0, within**2) * kernels.RBF(lengths, lengths[0] * within)
        kernel += kernels.WhiteKernel(noise**2, (noise * within) ** 2)
        with warnings.catch_warnings(action="ignore"):
            theirs, rival = timed(sklearn.GaussianProcessRegressor(kernel).fit, X[known], y[known])
        mean, deviation = rival.predict(X[unseen], return_std=True)
        their_score = _log_density(y[unseen] - mean, deviation**2)

        gain = our_score - their_score
        error = gain.std() / np.sqrt(len(gain))
        text = f"held-out log likelihood {our_score.mean():.3f} against {their_score.mean():.3f}"
        name = f"N = {size:,}, {case.name}"
        check = text, gain.mean() > -max(2.0 * error, 0.005)
        yield Row.speedup("hyperparameters", name, ours, ("scikit-learn", theirs), 10, check)


def _log_density(error: Array, variance: Array) -> Array:
    return -0.5 * (error**2 / variance + np.log(2.0 * np.pi * variance))
