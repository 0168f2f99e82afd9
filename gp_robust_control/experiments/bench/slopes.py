"""Adding 80 samples to one GP and taking its slope posterior.

The peers run their inducing-point GPs, which are far quicker than their exact ones, with fixed
hyperparameters and no gradients. Their slopes are central differences of one joint prediction.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.experiments.bench.data import BATCH, Problem, Workload, attitude_problem
from gp_robust_control.experiments.bench.measure import MissingPeer, Row, peer, timed
from gp_robust_control.gp import Linear, SparseGP, SquaredExponential

REPEATS = 7
Predictor = Callable[[Array], tuple[Array, Array]]
"""From query points to their joint mean and covariance, conditioning on all data first."""


class _Setting(NamedTuple):
    """The problem with unit noise, and inputs scaled to unit prior slopes."""

    X: Array
    y: Array
    inducing: Array
    offset: float
    deviation: float
    lengths: Array
    """Of the first inputs, which are those that may act nonlinearly."""


def run(workload: Workload) -> Iterator[Row]:
    """Each row is against the quicker of the peers that agree with us."""
    peers: dict[str, Any] = {"GPy": (_gpy, peer("GPy"))}
    with suppress(MissingPeer):  # it needs PyTorch, and has been the slower of the two
        peers["GPyTorch"] = _gpytorch, peer("gpytorch")
    for case in workload.cases():
        if (data := attitude_problem(case)) is None:
            continue
        ours, (mean, covariance) = _ours(data)
        setting, scale = _setting(data)
        step, centre = 0.1 * np.diag(setting.X.std(axis=0)), setting.X.mean(axis=0)
        D = np.hstack([np.eye(len(step)), -np.eye(len(step))]) / (2.0 * step.diagonal()[:, None])
        D *= (scale * data.gp.noise)[:, None]
        results = []
        for name, (build, module) in peers.items():
            with warnings.catch_warnings(action="ignore"):
                predict = build(module, setting)
                runs = [timed(predict, centre + np.vstack([step, -step])) for _ in range(REPEATS)]
            values, joint = runs[-1][1]
            deviation = np.sqrt(covariance.diagonal())
            shift = np.abs((D @ values - mean) / deviation).max()
            spread = np.abs(np.sqrt(np.abs((D @ joint @ D.T).diagonal())) / deviation - 1.0).max()
            text = f"slopes within {shift:.2f} σ, σ within {spread:.1%}"
            spent = float(np.median([run[0] for run in runs]))
            results.append((not (shift < 0.1 and spread < 0.05), spent, name, text))
        differs, theirs, name, text = min(results)
        yield Row.speedup(
            "GP update, slopes", case.name, ours, (name, theirs), 2, (text, not differs)
        )


def _ours(data: Problem) -> tuple[float, tuple[Array, Array]]:
    gp, centre, times = data.gp, data.X.mean(axis=0), []
    gp = SparseGP(gp.kernel, gp.noise, gp._inducing)
    gp.add(data.X, data.y)

    def update() -> tuple[Array, Array]:
        gp.add(data.X[-BATCH:], data.y[-BATCH:])
        return gp.slope(centre)

    for _ in range(REPEATS):
        gp.remove(data.X[-BATCH:], data.y[-BATCH:])
        spent, slope = timed(update)
        times.append(spent)
    return float(np.median(times)), slope


def _setting(data: Problem) -> tuple[_Setting, Array]:
    linear, smooth = data.gp.kernel.terms
    assert isinstance(linear, Linear) and isinstance(smooth, SquaredExponential)
    noise, ours = data.gp.noise, data.gp._inducing
    scale, curved = np.array(linear.deviations) / noise, np.isfinite(smooth.lengths)
    # Our linear term needs no inducing points. Theirs gets one more for each slope and the offset.
    extra = np.diag(np.where(curved, np.abs(ours).max(axis=0) / 2.0, 1.0))
    inducing = np.vstack([ours, extra, -(extra * curved).sum(axis=0)]) * scale
    lengths = (np.array(smooth.lengths) * scale)[curved]
    X, y = data.X * scale, data.y / noise
    return _Setting(X, y, inducing, linear.offset / noise, smooth.deviation / noise, lengths), scale


def _gpy(GPy: Any, s: _Setting) -> Predictor:
    d = s.X.shape[1]
    kernel = GPy.kern.Linear(d) + GPy.kern.Bias(d, s.offset**2)
    kernel += GPy.kern.RBF(len(s.lengths), s.deviation**2, s.lengths, ARD=True)
    likelihood, method = GPy.likelihoods.Gaussian(), GPy.inference.latent_function_inference.VarDTC

    def predict(points: Array) -> tuple[Array, Array]:
        # Cheaper than the model's `set_XY`, which also updates every hyperparameter's gradient.
        posterior = method().inference(kernel, s.X.copy(), s.inducing, likelihood, s.y[:, None])[0]
        mean, covariance = posterior._raw_predict(kernel, points, s.inducing, full_cov=True)
        return mean[:, 0], covariance

    return predict


def _gpytorch(gpytorch: Any, s: _Setting) -> Predictor:
    import torch

    torch.set_num_threads(1)
    kernels, X, y = gpytorch.kernels, torch.tensor(s.X), torch.tensor(s.y)
    linear, offset = kernels.LinearKernel().double(), kernels.ConstantKernel().double()
    curved = range(len(s.lengths))
    smooth = kernels.ScaleKernel(kernels.RBFKernel(len(curved), active_dims=curved)).double()
    likelihood = gpytorch.likelihoods.GaussianLikelihood().double()
    linear.variance, offset.constant = 1.0, torch.tensor(s.offset**2, dtype=torch.double)
    smooth.outputscale, smooth.base_kernel.lengthscale = s.deviation**2, torch.tensor(s.lengths)
    likelihood.noise = 1.0

    class Model(gpytorch.models.ExactGP):
        def forward(self, x: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))

    model = Model(X, y, likelihood)
    inducing = torch.tensor(s.inducing)
    model.kernel = kernels.InducingPointKernel(linear + offset + smooth, inducing, likelihood)
    model.eval()

    def predict(points: Array) -> tuple[Array, Array]:
        settings = gpytorch.settings
        with torch.no_grad(), settings.sgpr_diagonal_correction(False), settings.debug(False):
            model.set_train_data(X, y, strict=False)
            joint = model(torch.tensor(points))
            return joint.mean.numpy(), joint.covariance_matrix.numpy()

    return predict
