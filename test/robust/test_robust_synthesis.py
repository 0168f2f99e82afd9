"""Synthesis against SciPy, against (22) written out, and against plants from the uncertain set."""

import dataclasses
import json
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

from gp_robust_control.errors import InputError
from gp_robust_control.robust import (
    Block,
    Certificate,
    UncertainSystem,
    box_blocks,
    check,
    cost,
    ellipsoid_block,
    lqr,
    synthesize,
    synthesize_lmi,
)
from gp_robust_control.robust.bound import Point
from gp_robust_control.robust.nominal import Scaled

seeds = st.integers(0, 10**6)
solvers = pytest.mark.parametrize("solve", [synthesize, synthesize_lmi])


def random_system(seed):
    """Up to 5 states and 3 inputs, often unstable, with a mix of boxes and ellipsoids."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 6), rng.integers(1, 4)
    A = rng.normal(size=(n, n))
    A *= rng.uniform(0.5, 1.3) / np.abs(np.linalg.eigvals(A)).max()
    width, blocks = 10 ** rng.uniform(-2.5, -0.8), []
    for _ in range(rng.integers(1, 4)):
        root = width * rng.normal(size=(n + m, rng.integers(1, n + m + 1)))
        b, spread = rng.normal(size=n), root @ root.T
        blocks += box_blocks(b, spread) if rng.random() < 0.4 else [ellipsoid_block(b, spread)]
    CD = rng.normal(size=(n + m + 1, n + m))
    B, B_w = rng.normal(size=(n, m)), rng.normal(size=(n, rng.integers(1, n + 1)))
    return UncertainSystem(A, B, B_w, CD[:, :n], CD[:, n:], blocks)


def axis(history=4, width=1.0):
    """A quadrotor's axis at 80 Hz: integral, position, speed, tilt, wind, and past inputs."""
    dt, n = 1 / 80, 5 + history
    A = np.diag([1, 1, 1 - 0.3 * dt, 1 - 8 * dt, 0.99, *np.zeros(history)])
    A[0, 1], A[1, 2], A[2, 3], A[2, 4], A[3, 5 + history // 2] = dt, dt, 9.81 * dt, dt, 8 * dt
    A[6:, 5:-1] = np.eye(history - 1)
    unit = np.eye(n + 1)
    b = np.array([unit[2, :n] + 0.5 * unit[4, :n], unit[3, :n]])
    blocks = [
        Block(b[0], width * unit[2:4] * [[0.002], [0.01]]),
        Block(b[1], width * 0.004 * unit[[3, *range(5, n + 1)]]),
    ]
    CD = unit[[0, 1, 2, n]] * [[0.5], [1.0], [0.3], [1.5]]
    return UncertainSystem(A, unit[:n, 5:6], b.T * [2e-3, 1e-3], CD[:, :n], CD[:, n:], blocks)


def widened(system, factor):
    return dataclasses.replace(system, blocks=[Block(b.b, factor * b.E) for b in system.blocks])


def in_units(system, state, control):
    """The same plant with x and u multiplied by these factors."""
    both = np.concatenate([state, control])
    return UncertainSystem(
        state[:, None] * system.A / state,
        state[:, None] * system.B / control,
        state[:, None] * system.B_w,
        system.C_z / state,
        system.D_z / control,
        [Block(state * b.b, b.E / both) for b in system.blocks],
    )


def scipy_cost(system, closed, K):
    assert np.abs(np.linalg.eigvals(closed)).max() < 1
    C = system.C_z + system.D_z @ K
    return np.trace(C @ solve_discrete_lyapunov(closed, system.B_w @ system.B_w.T) @ C.T)


@given(seeds)
def test_without_uncertainty_the_gain_is_scipys_lqr(seed):
    s = dataclasses.replace(random_system(seed), blocks=())
    R, S = s.D_z.T @ s.D_z, s.C_z.T @ s.D_z
    P = solve_discrete_are(s.A, s.B, s.C_z.T @ s.C_z, R, s=S)
    K = -np.linalg.solve(R + s.B.T @ P @ s.B, s.B.T @ P @ s.A + S.T)
    optimum = np.trace(s.B_w.T @ P @ s.B_w)
    np.testing.assert_allclose(lqr(s), K, atol=1e-7)
    assert cost(s, K) == pytest.approx(optimum)
    np.testing.assert_allclose(synthesize(s).K, K, atol=1e-7)
    assert synthesize(s).bound == pytest.approx(optimum, rel=1e-4)
    assert synthesize_lmi(s).bound == pytest.approx(optimum, rel=1e-3)


@solvers
def test_a_box_agrees_with_equation_22_written_out(solve):
    A, B = np.array([[1.0, 0.2], [-0.1, 1.05]]), np.array([[0.05], [0.4]])
    A_u, B_u = np.array([[0.02, 0.03], [0.04, 0.02]]), np.array([[0.01], [0.06]])
    B_w, C_z, D_z = np.diag([0.3, 0.5]), np.eye(3, 2), np.array([[0.0], [0.0], [0.7]])
    C_q = np.vstack([np.diag(A_u[0]), np.diag(A_u[1]), np.zeros((2, 2))])
    D_q = np.vstack([np.zeros((4, 1)), B_u])
    B_p = np.hstack([np.kron(np.eye(2), np.ones((1, 2))), np.eye(2)])
    W, Q = cp.Variable((3, 3), symmetric=True), cp.Variable((2, 2), symmetric=True)
    R, L, o = cp.Variable((1, 2)), cp.diag(cp.Variable(6)), np.zeros
    z, x, q = C_z @ Q + D_z @ R, A @ Q + B @ R, C_q @ Q + D_q @ R
    big = [
        [Q, o((2, 2)), o((2, 6)), x.T, q.T],
        [o((2, 2)), np.eye(2), o((2, 6)), B_w.T, o((2, 6))],
        [o((6, 2)), o((6, 2)), L, L @ B_p.T, o((6, 6))],
        [x, B_w, B_p @ L, Q, o((2, 6))],
        [q, o((6, 2)), o((6, 6)), o((6, 2)), L],
    ]
    literal = cp.Problem(
        cp.Minimize(cp.trace(W)), [cp.bmat([[W, z], [z.T, Q]]) >> 0, cp.bmat(big) >> 0]
    )
    literal.solve(solver=cp.CLARABEL)

    deviations = np.hstack([A_u, B_u]) / 2
    blocks = [k for i in (0, 1) for k in box_blocks(np.eye(2)[i], np.diag(deviations[i] ** 2))]
    found = solve(UncertainSystem(A, B, B_w, C_z, D_z, blocks))
    assert found.alpha == 1
    assert found.bound == pytest.approx(literal.value, rel=1e-3)
    np.testing.assert_allclose(found.K, R.value @ np.linalg.inv(Q.value), rtol=0.02)


@settings(max_examples=100)
@given(seeds)
def test_the_fast_path_agrees_with_clarabel(seed):
    system = random_system(seed)
    fast = synthesize(system)
    assert check(system, fast)
    if fast.alpha < 1:
        assert synthesize_lmi(system, min(1.0, 1.15 * fast.alpha)) is None or fast.alpha > 0.95
    else:
        assert fast.bound == pytest.approx(synthesize_lmi(system).bound, rel=5e-3)


@given(seeds, st.floats(0.5, 1.5))
def test_a_warm_start_changes_nothing_but_the_time(seed, factor):
    system = random_system(seed)
    later = widened(system, factor)
    warm, cold = synthesize(later, synthesize(system)), synthesize(later)
    assert check(later, warm)
    assert warm.alpha == pytest.approx(cold.alpha, rel=0.02)
    assert warm.bound == pytest.approx(cold.bound, rel=5e-3) or cold.alpha < 1


@given(seeds)
def test_plants_on_the_edge_of_the_set_meet_the_bound(seed):
    system, rng = random_system(seed), np.random.default_rng(seed)
    found = synthesize(system)
    for _ in range(30):
        AB = np.hstack([system.A, system.B])
        for block in system.blocks:
            delta = rng.normal(size=len(block.E))
            AB += np.outer(block.b, found.alpha * delta / np.linalg.norm(delta) @ block.E)
        closed = AB @ np.vstack([np.eye(system.n), found.K])
        assert scipy_cost(system, closed, found.K) <= found.bound


@pytest.mark.parametrize("width", [0.1, 1.0, 3.0])
def test_a_badly_scaled_axis_agrees_with_clarabel(width):
    system = axis(width=width)
    fast = synthesize(system)
    assert fast.alpha == 1
    assert fast.bound == pytest.approx(synthesize_lmi(system).bound, rel=5e-3)


@pytest.mark.parametrize("history", [3, 16])
def test_the_line_search_finds_the_edge_of_feasibility(history):
    system = axis(history, width=50.0)
    found = synthesize(system)
    assert check(system, found)
    assert not check(system, dataclasses.replace(found, alpha=1.0))
    assert synthesize(widened(system, 0.97 * found.alpha)).alpha == 1
    assert synthesize(widened(system, 1.05 * found.alpha)).alpha < 1


def test_the_largest_alpha_of_a_scalar_plant_is_known():
    # x⁺ = (a + δ e) x + u is stable for every |δ| ≤ α only if α e < 1.
    system = UncertainSystem([[1.2]], [[1]], [[1]], [[1], [0]], [[0], [1]], [Block([1], [[4, 0]])])
    assert 0.245 < synthesize(system).alpha < 0.25
    assert synthesize_lmi(system) is None
    assert synthesize_lmi(system, alpha=0.24).alpha == 0.24


@solvers
def test_millimetres_give_the_same_gain(solve):
    system = axis()
    state, control = np.array([1e3, 1e3, 1e3, 57.3, 1e3, 1e-2, 1, 1e5, 1]), np.array([57.3])
    converted = in_units(system, state, control)
    metres, other = solve(system), solve(converted)
    assert check(converted, other)
    assert other.bound == pytest.approx(metres.bound, rel=1e-4)
    np.testing.assert_allclose(other.K * state / control, metres.K, rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e3])
def test_a_slight_violation_is_refused_in_any_unit(unit):
    system = in_units(axis(), np.full(9, unit), np.ones(1))
    good = synthesize(system)
    assert check(system, good)
    Q = good.Q.copy()
    Q[1, 1] *= 1 + 3e-5
    for wrong in good.Q * (1 - 3e-5), Q:
        verdict = check(system, dataclasses.replace(good, Q=wrong, bound=2 * good.bound))
        assert not verdict.valid
        assert "inequality" in verdict.reason


@pytest.mark.parametrize(
    ("name", "spoil", "reason"),
    [
        ("K", lambda K: K[:, 1:], "shape"),
        ("K", lambda K: K * np.nan, "finite"),
        ("K", lambda K: -K, "inequality"),
        ("K", lambda K: K * 1e200, "inequality"),
        ("K", lambda K: [[1.0], []], "ragged"),
        ("Q", lambda Q: -Q, "positive"),
        ("Q", lambda Q: Q - 0.9 * np.diag(Q.diagonal()), "positive"),
        ("Q", np.triu, "symmetric"),
        ("Q", lambda Q: None, "shape"),
        ("tau", lambda tau: -tau, "positive"),
        ("tau", lambda tau: tau[:1], "shape"),
        ("alpha", lambda alpha: 2.0, "inequality"),
        ("alpha", lambda alpha: -1.0, "negative"),
        ("alpha", str, "number"),
        ("bound", lambda bound: 0.9999 * bound, "bound"),
        ("bound", lambda bound: np.inf, "finite"),
    ],
)
def test_check_names_what_is_wrong(name, spoil, reason):
    good = synthesize(axis())
    verdict = check(axis(), dataclasses.replace(good, **{name: spoil(getattr(good, name))}))
    assert not verdict.valid
    assert reason in verdict.reason


@given(st.integers(3, 16), st.floats(0.01, 30.0), seeds)
def test_certificates_survive_json_and_another_machines_rounding(history, width, seed):
    system = axis(history, width)
    found = synthesize(system)
    text = json.dumps({name: np.asarray(value).tolist() for name, value in vars(found).items()})
    jitter = 1 + 2e-16 * np.random.default_rng(seed).integers(-2, 3, system.A.shape)
    assert check(dataclasses.replace(system, A=system.A * jitter), Certificate(**json.loads(text)))
    np.testing.assert_array_equal(synthesize(system).K, found.K)


@pytest.mark.parametrize(
    "change",
    [
        {"B_w": np.zeros((9, 0))},
        {"B_w": np.eye(9, 1, -3)},  # The wind is never stirred.
        {"C_z": np.zeros((4, 9))},
        {"D_z": np.zeros((4, 1))},
        {"C_z": np.zeros((0, 9)), "D_z": np.zeros((0, 1))},
        {"blocks": [Block(np.zeros(9), np.ones((2, 10))), *axis().blocks]},
        {"blocks": [Block(np.ones(9), np.zeros((2, 10))), *axis().blocks]},
        {"blocks": [ellipsoid_block(np.ones(9), np.zeros((10, 10)))]},
    ],
)
@pytest.mark.parametrize("width", [1.0, 3.0])
def test_degenerate_systems_are_certified(change, width):
    system = widened(dataclasses.replace(axis(), **change), width)
    found = synthesize(system)
    assert found.alpha == 1
    assert check(system, found)
    assert check(system, synthesize(system, found))


@solvers
@pytest.mark.parametrize("pole", [1.0, 1.1])
def test_an_unstabilisable_model_has_no_certificate(solve, pole):
    system = UncertainSystem(np.diag([pole, 0.5]), [[0], [1]], np.eye(2), np.eye(2), [[0], [1]])
    assert solve(system) is None
    assert lqr(system) is None
    assert cost(system, np.zeros((1, 2))) == np.inf


def test_a_useless_start_is_ignored():
    good = synthesize(axis())
    for start in (
        synthesize(axis(6)),
        dataclasses.replace(good, K=-good.K),
        dataclasses.replace(good, K=good.K * np.nan),
        dataclasses.replace(good, tau=-good.tau),
    ):
        assert synthesize(axis(), start).bound == good.bound


def test_the_gradient_and_curvature_match_differences():
    system = widened(random_system(7), 0.1)
    best = synthesize(system)
    plant = Scaled.around(system, best.K)
    point = Point.at(plant, plant.gain(best.K), best.tau * plant.block**2, 1.0, 1e-9)
    steps = 1e-6 * np.eye(len(point.gradient))
    pairs = [(point.moved(step), point.moved(-step)) for step in steps]
    np.testing.assert_allclose([(a.J - b.J) / 2e-6 for a, b in pairs], point.gradient, atol=1e-6)
    curvature = np.array([(a.gradient - b.gradient) / 2e-6 for a, b in pairs])
    assert np.linalg.norm(point.hessian() - curvature) < 0.05 * np.linalg.norm(curvature)


def test_the_ellipsoid_holds_the_stated_share_of_slopes():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(5, 3)) * [[1e-6], [1.0], [0.0], [1e4], [1.0]]
    E = ellipsoid_block(np.ones(4), root @ root.T, confidence=0.9).E
    slopes = root @ rng.normal(size=(3, 20000))
    delta = np.linalg.lstsq(E.T, slopes, rcond=None)[0]
    assert len(E) == 3
    assert np.mean(np.linalg.norm(delta, axis=0) <= 1) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("size", [1, 2, 20, 90])
@pytest.mark.parametrize("confidence", [0.5, 0.99])
@pytest.mark.parametrize("kind", ["peaked", "flat", "zero", "indefinite"])
def test_no_exposure_changes_the_share_that_the_ellipsoid_holds(size, confidence, kind):
    rng = np.random.default_rng(size)
    root = rng.normal(size=(size, size)) + 2 * np.eye(size)
    harm = {
        "peaked": 0.1 ** np.arange(size),
        "flat": np.r_[np.ones(size - 1), 0.0],
        "zero": np.zeros(size),
        "indefinite": rng.normal(size=size),
    }[kind]
    exposure = np.linalg.inv(root.T) @ np.diag(harm) @ np.linalg.inv(root)
    E = ellipsoid_block(np.ones(1), root @ root.T, confidence, exposure=exposure).E
    delta = np.linalg.solve(E.T, root @ rng.normal(size=(size, 40000)))
    share = np.mean(np.linalg.norm(delta, axis=0) <= 1)
    assert share == pytest.approx(confidence, abs=0.02 * np.sqrt(confidence * (1 - confidence)))
    plain = ellipsoid_block(np.ones(1), root @ root.T, confidence).E
    if kind == "peaked" and size == 20:
        assert np.vdot(E @ exposure, E) < 0.6 * np.vdot(plain @ exposure, plain)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": np.eye(3)}, "A has shape"),
        ({"B": np.ones(9)}, "B has shape"),
        ({"B_w": np.full((9, 1), np.nan)}, "B_w holds"),
        ({"D_z": "none"}, "D_z is not"),
        ({"blocks": [Block(np.ones(9), np.ones((1, 9)))]}, "block 0"),
    ],
)
def test_a_malformed_system_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        dataclasses.replace(axis(), **change)


def test_the_fast_path_imports_no_optimiser():
    code = (
        "import sys; from gp_robust_control.robust import *;"
        "assert synthesize(UncertainSystem([[2]], [[1]], [[1]], [[1]], [[1]]));"
        "assert not {'cvxpy', 'scipy.optimize'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
