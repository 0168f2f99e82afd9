import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from gp_robust_control.errors import InputError
from gp_robust_control.gp import ExactGP, Linear, SquaredExponential, fit
from gp_robust_control.gp.hyperparameters import Likelihood

SMOOTH = SquaredExponential(1.0, [1.0, 1.0, 1.0])


def data(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, 3))
    return X, np.sin(2 * X[:, 0]) + 0.3 * X[:, 1] ** 2 + 0.1 * rng.normal(size=120)


def test_gradient_matches_finite_differences():
    kernel = SquaredExponential(0.8, [1, np.inf, 2]) + Linear([0.3, 0.5, 0], 0.4) + SMOOTH
    likelihood = Likelihood(kernel, 0.2, *data(), fit_linear=True)
    expected = approx_fprime(likelihood.start, likelihood.evaluate, 1e-6)
    likelihood.evaluate(likelihood.start)
    assert len(expected) == 11
    assert_allclose(likelihood.derivatives()[0], expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_reaches_the_likelihood_that_scikit_learn_reaches(seed):
    X, y = data(seed)
    start = ConstantKernel() * RBF(np.ones(3), (1e-3, 1e3)) + WhiteKernel(0.25)
    peer = GaussianProcessRegressor(start).fit(X, y)
    kernel, noise, value = fit(SMOOTH, 0.5, X, y)
    theta = np.log([kernel.deviation**2, *kernel.lengths, noise**2])
    assert value == pytest.approx(peer.log_marginal_likelihood(theta), abs=1e-4)
    assert value > peer.log_marginal_likelihood_value_ - 0.1


def test_fitting_cannot_switch_an_unexcited_input_off():
    X, y = data()
    X[:, 2] *= 1e-3
    linear = Linear([1.0, 1.0, 1.0])
    kernel, noise, _ = fit(SMOOTH + linear, 0.5, X, y)
    gp = ExactGP(kernel, noise)
    gp.add(X, y)
    assert kernel.terms[1] == linear
    assert gp.slope(np.zeros(3))[1][2, 2] > 0.9


def test_bounds_hold():
    kernel, noise, _ = fit(SMOOTH, 0.5, *data(), spread=2.0, min_noise=0.3)
    assert noise == pytest.approx(0.3)
    assert max(kernel.lengths) == pytest.approx(2.0)


def test_units_and_constant_columns_do_not_change_the_fit():
    X, y = data()
    X[:, 2] = 5.0
    metres = fit(SMOOTH, 0.5, X, y)
    millimetres = fit(SquaredExponential(1.0, [1000, 1, 1]), 0.5, X * [1000, 1, 1], y)
    assert metres.kernel.lengths[2] == pytest.approx(1.0)
    assert_allclose(millimetres.kernel.lengths, np.multiply(metres.kernel.lengths, [1000, 1, 1]))


def test_noise_free_data_ends_at_a_usable_model():
    X = np.linspace(-1, 1, 80)[:, None]
    kernel, noise, _ = fit(SquaredExponential(1, [1]), 1e-3, X, 2 * X[:, 0], spread=1e8)
    gp = ExactGP(kernel, noise)
    gp.add(X, 2 * X[:, 0])
    assert gp.slope([0.0])[0] == pytest.approx(2.0, rel=1e-3)


def test_too_many_points_are_refused():
    with pytest.raises(InputError, match="pass a subset"):
        fit(SMOOTH, 1.0, np.zeros((5001, 3)), np.zeros(5001))
