import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct

from gp_robust_control.errors import InputError
from gp_robust_control.gp import ExactGP, Linear, SparseGP, SquaredExponential

LENGTHS = np.array([0.8, 1.5, 3.0])
KERNEL = SquaredExponential(0.7, LENGTHS) + Linear([0.5] * 3, offset=0.2)
PEER = ConstantKernel(0.49) * RBF(LENGTHS) + ConstantKernel(0.25) * DotProduct(0.4)
quick = settings(max_examples=30, deadline=None, derandomize=True)


def data(count=60, seed=0, d=3):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (count, d))
    return X, np.sin(X[:, 0]) + 0.3 * X[:, -1] + 0.05 * rng.normal(size=count)


def trained(kind, kernel, X, y):
    gp = ExactGP(kernel, 0.05) if kind == "exact" else SparseGP(kernel, 0.05, X[:15])
    gp.add(X, y)
    return gp


def assert_same_posterior(first, second, at, atol):
    for ours, theirs in zip(
        (*first.predict(at), *first.slope(at[0]), first.mean(at)),
        (*second.predict(at), *second.slope(at[0]), second.mean(at)),
        strict=True,
    ):
        assert_allclose(ours, theirs, atol=atol)


def test_value_and_slope_agree_with_scikit_learn():
    X, y = data()
    peer = GaussianProcessRegressor(PEER, alpha=0.05**2, optimizer=None).fit(X, y)
    gp = trained("exact", KERNEL, X, y)
    at = data(9, seed=1)[0]
    mean, deviation = peer.predict(at, return_std=True)
    assert_allclose(gp.predict(at), [mean, deviation**2], atol=1e-9)

    step = 1e-3
    difference = np.hstack([np.eye(3), -np.eye(3)]) / (2 * step)
    around = at[0] + step * np.vstack([np.eye(3), -np.eye(3)])
    mean, covariance = peer.predict(around, return_cov=True)
    slope, slope_covariance = gp.slope(at[0])
    assert_allclose(slope, difference @ mean, atol=1e-5)
    assert_allclose(slope_covariance, difference @ covariance @ difference.T, atol=1e-5)


@pytest.mark.parametrize("kind", ["exact", "sparse"])
def test_slope_is_the_derivative_of_the_mean(kind):
    gp = trained(kind, KERNEL, *data())
    a, steps = np.array([0.3, -0.4, 1.0]), 1e-5 * np.eye(3)
    assert_allclose(gp.slope(a)[0], (gp.mean(a + steps) - gp.mean(a - steps)) / 2e-5, atol=1e-6)


@quick
@given(seed=st.integers(0, 1000), cuts=st.lists(st.integers(0, 40), max_size=4))
def test_batches_give_the_same_posterior_as_one_fit(seed, cuts):
    X, y = data(40, seed)
    gp = ExactGP(KERNEL, 0.05)
    for rows in np.split(np.arange(40), sorted(cuts)):
        gp.add(X[rows], y[rows])
    assert len(gp) == 40
    assert_same_posterior(gp, trained("exact", KERNEL, X, y), data(5, seed + 1)[0], 1e-8)


@quick
@given(seed=st.integers(0, 1000), d=st.integers(1, 6), noise=st.floats(0.02, 1.0))
def test_sparse_equals_exact_when_the_inducing_points_span_the_data(seed, d, noise):
    X, y = data(50, seed, d)
    kernel = Linear(np.ones(d), 0.5) + SquaredExponential(0.5, [1.5] + [np.inf] * (d - 1))
    inducing = np.zeros((13, d))
    inducing[:, 0] = np.linspace(-3, 3, 13)
    sparse, exact = SparseGP(kernel, 7.0, inducing), ExactGP(kernel, noise)
    sparse.add(X, y)
    sparse.predict(X)
    sparse.noise = noise
    exact.add(X, y)
    assert_same_posterior(sparse, exact, data(5, seed + 1, d)[0], 1e-5)
    assert_allclose(sparse.leverage(X), exact.predict(X)[1] / noise**2, atol=1e-4)


@quick
@given(seed=st.integers(0, 1000), kept=st.integers(0, 40))
def test_removing_rows_undoes_adding_them(seed, kept):
    X, y = data(40, seed)
    gp, expected = trained("sparse", KERNEL, X, y), SparseGP(KERNEL, 0.05, X[:15])
    gp.remove(X[kept:], y[kept:])
    expected.add(X[:kept], y[:kept])
    assert len(gp) == kept
    assert_same_posterior(gp, expected, X[:5], 1e-7)


def test_residual_deviation_is_that_of_least_squares_under_a_wide_prior():
    X, y = data(12)
    gp = SparseGP(Linear([1e3] * 3, offset=1e3), 0.3)
    assert gp.residual_deviation() == 0.3
    gp.add(X, y)
    squares = np.linalg.lstsq(np.column_stack([X, np.ones(12)]), y, rcond=None)[1][0]
    assert gp.residual_deviation() == pytest.approx(np.sqrt(squares / (12 - 4)), rel=1e-5)


@pytest.mark.parametrize("kind", ["exact", "sparse"])
def test_far_from_the_data_the_prior_returns(kind):
    gp = trained(kind, SquaredExponential(0.7, LENGTHS), *data())
    far = np.full(3, 1e4)
    mean, covariance = gp.slope(far)
    assert_allclose(mean, 0, atol=1e-12)
    assert_allclose(covariance, np.diag(0.49 / LENGTHS**2), atol=1e-12)
    assert_allclose(gp.predict(far), [[0], [0.49]], atol=1e-12)


@pytest.mark.parametrize("kind", ["exact", "sparse"])
def test_a_constant_input_keeps_its_slope_unknown(kind):
    X, y = data()
    X[:, 1] = 0.0
    mean, covariance = trained(kind, KERNEL, X, y).slope(np.zeros(3))
    assert mean[1] == 0
    assert covariance[1, 1] == pytest.approx(KERNEL.slope_variances[1])
    assert covariance[0, 0] < 0.1 * KERNEL.slope_variances[0]


@pytest.mark.parametrize("kind", ["exact", "sparse"])
def test_millimetres_give_the_same_physical_model(kind):
    X, y = data()
    unit = np.array([1000.0, 1, 1])
    kernel = SquaredExponential(0.7, LENGTHS * unit) + Linear(0.5 / unit, offset=0.2)
    mean, covariance = trained(kind, kernel, X * unit, y).slope(X[3] * unit)
    expected = trained(kind, KERNEL, X, y).slope(X[3])
    assert_allclose(mean * unit, expected[0], atol=1e-8)
    assert_allclose(covariance * np.outer(unit, unit), expected[1], atol=1e-8)


@pytest.mark.parametrize("kind", ["exact", "sparse"])
@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[0, np.nan, 0]], [1], "inputs contain NaN"),
        ([[0, 0, 0]], [np.inf], "targets contain NaN"),
        ([[0, 0]], [1], r"shape \(N, 3\)"),
        ([[0, 0, 0]], [1, 2], r"shape \(1,\)"),
    ],
)
def test_bad_data_is_refused_and_nothing_is_lost(kind, X, y, cause):
    gp = trained(kind, KERNEL, *data())
    with pytest.raises(InputError, match=cause):
        gp.add(X, y)
    assert_same_posterior(gp, trained(kind, KERNEL, *data()), data(3)[0], 0)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: SquaredExponential(1, [0]), "lengths must be positive"),
        (lambda: Linear([np.nan]), "must be finite"),
        (lambda: Linear([1]) + Linear([1, 1]), "one number of inputs"),
        (lambda: ExactGP(KERNEL, 0), "noise must be a positive"),
        (lambda: SparseGP(KERNEL, 1), "needs inducing points"),
        (lambda: SparseGP(Linear([1]), 1).remove([[1]], [1]), "holds 0"),
    ],
)
def test_bad_settings_name_the_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
