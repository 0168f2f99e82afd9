"""The operating point and the linearisation of a pendulum whose gravity and bias are learned."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from gp_robust_control.errors import InputError
from gp_robust_control.gp import ExactGP, SquaredExponential
from gp_robust_control.robust import LearnedDynamics, synthesize

DT = 0.1
C_Z, D_Z = np.eye(3, 2), np.eye(3, 1, -2)


def known(x, u):
    return x + DT * np.array([x[1], u[0]])


def unknown(angle):
    return DT * (2 * np.sin(angle) + 0.4)


@pytest.fixture(scope="module")
def pendulum():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (300, 3))
    gp = ExactGP(SquaredExponential(0.3, [1.5, 20, 20]), 1e-3)
    gp.add(X, unknown(X[:, 0]) + 1e-3 * rng.normal(size=300))
    return LearnedDynamics(known, [gp], np.array([[0.0], [1.0]]))


def test_the_steady_input_cancels_gravity(pendulum):
    u = pendulum.steady_input(np.array([0.5, 0.0]), np.zeros(1))
    assert u == pytest.approx([-unknown(0.5) / DT], abs=0.01)


def test_the_operating_point_is_the_nearest_equilibrium_in_the_weighted_norm(pendulum):
    wanted, weight = np.array([0.5, 0.3]), np.array([[2.0, 1.0], [1.0, 3.0]])
    x, u = pendulum.operating_point(wanted, np.zeros(1), weight)
    nearest = minimize_scalar(lambda a: (wanted - [a, 0]) @ weight @ (wanted - [a, 0])).x
    np.testing.assert_allclose(x, [nearest, 0], atol=1e-5)
    np.testing.assert_allclose(pendulum.mean(x, u), x, atol=1e-8)


@pytest.mark.parametrize(("shape", "blocks"), [("ellipsoid", 1), ("box", 3)])
def test_the_linearisation_gives_a_gain_that_holds_the_true_pendulum(pendulum, shape, blocks):
    x_s = np.array([0.5, 0.0])
    u_s = pendulum.steady_input(x_s, np.zeros(1))
    system = pendulum.linearize(x_s, u_s, C_Z, D_Z, shape)
    np.testing.assert_allclose(system.A, [[1, DT], [2 * DT * np.cos(0.5), 1]], atol=3e-3)
    np.testing.assert_allclose(system.B, [[0], [DT]], atol=1e-3)
    assert len(system.blocks) == blocks
    assert not system.B_p[0].any()
    found, x = synthesize(system), np.array([0.8, 0.0])
    assert found.alpha == 1
    for _ in range(200):
        x = known(x, u_s + found.K @ (x - x_s)) + np.array([0, unknown(x[0])])
    np.testing.assert_allclose(x, x_s, atol=0.01)


def test_the_box_is_two_deviations_wide(pendulum):
    system = pendulum.linearize(np.zeros(2), np.zeros(1), C_Z, D_Z, "box")
    spread = pendulum.gps[0].slope(np.zeros(3))[1]
    np.testing.assert_allclose(system.E, np.diag(2 * np.sqrt(spread.diagonal())))
    assert system.B_w[1, 0] ** 2 == pytest.approx(pendulum.gps[0].predict(np.zeros(3))[1][0])


def test_impossible_requests_are_named(pendulum):
    x, u = np.zeros(2), np.zeros(1)
    drifting = LearnedDynamics(lambda x, u: x + 1.0, pendulum.gps, pendulum.directions)
    with pytest.raises(InputError, match="no equilibrium"):
        drifting.operating_point(x, u)
    with pytest.raises(InputError, match="positive definite"):
        pendulum.steady_input(x, u, -np.eye(2))
    with pytest.raises(InputError, match="2 states and 1 GPs"):
        LearnedDynamics(known, pendulum.gps).mean(x, u)
