import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from gp_robust_control.backstepping import (
    CommandFilter,
    EventTriggeredController,
    Law,
    Lemma1,
    StrictFeedback,
    Trigger,
    chain_errors,
)
from gp_robust_control.errors import InputError
from gp_robust_control.gp import ExactGP, SquaredExponential

PERIOD = 2e-3


def system(order):
    return StrictFeedback(
        f=[lambda w: math.sin(w[0]) * w[-1]] * order, g=[lambda w: 2 + math.cos(w[-1])] * order
    )


def unknown(x):
    return [math.tanh(value) - 0.5 * math.cos(x[0]) for value in x]


def advance(known, x, u):
    parts = zip(known.f, known.g, [*x[1:], u], unknown(x), strict=True)
    return [
        x[i] + PERIOD * (f(x[: i + 1]) + g(x[: i + 1]) * drive + h)
        for i, (f, g, drive, h) in enumerate(parts)
    ]


def models(order=2):
    return [ExactGP(SquaredExponential(1.0, [1.0] * (i + 1)), 0.005) for i in range(order)]


def track(**options):
    known, x, steps = system(2), [1.5, -1.0], []
    controller = EventTriggeredController(Law(known, [4, 4], PERIOD), models(), **options)
    for t in PERIOD * np.arange(3000):
        steps.append(controller.step(x, math.sin(2 * t), 2 * math.cos(2 * t), unknown))
        x = advance(known, x, steps[-1].u)
    return controller, steps


def test_command_filter_agrees_with_scipy():
    inputs = np.random.default_rng(0).normal(size=50)
    peer = signal.lti([[0, 1], [-900.0, -42]], [[0], [900]], np.eye(2), [[0], [0]])
    expected = signal.lsim(peer, inputs, 0.01 * np.arange(50), interp=False)[1]
    command = CommandFilter(0.01, 30.0, 0.7)
    for value, row in zip(inputs, expected, strict=True):
        assert_allclose([command.value, command.rate], row, atol=1e-9)
        command.advance(value)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(order=st.integers(1, 5), seed=st.integers(0, 1000))
def test_compensated_errors_obey_equation_8_at_any_order(order, seed):
    rng = np.random.default_rng(seed)
    known, gains = system(order), rng.uniform(1, 8, order)
    law, x, miss = Law(known, gains, PERIOD), rng.normal(size=order), rng.normal(size=order)
    expected = None
    for t in PERIOD * np.arange(20):
        u = law.step(x, 2 * t, 2.0, unknown(x) - miss)
        e = np.array(law.compensated)
        if expected is not None:
            assert_allclose(e, expected, atol=1e-7)
        G = np.diag([known.g[i](x[: i + 1]) for i in range(order - 1)], 1)
        expected = e + PERIOD * ((G - G.T - np.diag(gains)) @ e + miss)
        x = advance(known, x, u)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(order=st.integers(1, 5), seed=st.integers(0, 1000))
def test_a_chain_with_exact_derivatives_obeys_equation_9(order, seed):
    rng = np.random.default_rng(seed)
    gains, couplings = rng.uniform(1, 8, order), rng.uniform(1, 8, order - 1)
    rows = chain_errors(gains, couplings)
    T, closed = rows[:-1, :-1], np.eye(order, k=1)
    closed[-1] = -rows[-1, :-1] / rows[-1, -1]
    G = np.diag(couplings, 1)
    assert_allclose(T @ closed, (G - G.T - np.diag(gains)) @ T, atol=1e-8)


def test_learning_from_no_data_shrinks_the_error_and_events_die_out():
    controller, steps = track()
    _, unlearned = track(max_points=0)
    assert 0 < controller.points == controller.events == sum(step.event for step in steps) < 80
    assert not any(step.event for step in steps[-700:])
    assert max(s.error for s in steps[-700:]) < 0.2 * max(s.error for s in unlearned[-700:])
    assert math.hypot(*controller.law.compensated) <= steps[-1].bound < unlearned[-1].bound


def test_a_larger_ball_or_a_cap_takes_fewer_points():
    assert track(eta=30)[0].points < track()[0].points
    assert track(max_points=5)[0].points == 5


def test_lemma_1_gives_its_beta_and_a_bound_that_holds():
    controller, steps = track(beta=Lemma1([3.0, 4.0], delta=0.1))
    betas = []
    for norm, model in zip([3, 4], controller.models, strict=True):
        K = model.kernel(model.X, model.X)
        gamma = 0.5 * np.linalg.slogdet(np.eye(len(K)) + K / 0.005**2)[1]
        betas.append(norm + 0.005 * math.sqrt(2 * (gamma + 1 + math.log(2 / 0.1))))
    assert controller.trigger.beta == pytest.approx(np.linalg.norm(betas))
    assert math.hypot(*controller.law.compensated) <= steps[-1].bound


@pytest.mark.parametrize(("error", "fires"), [(0.05, False), (0.3, True), (0.5, False)])
def test_trigger_fires_between_the_ball_and_the_bound(error, fires):
    trigger = Trigger(gain=5, noise=0.1, beta=2, eta=2)
    assert (trigger.radius, trigger.bound(1.0)) == pytest.approx((0.08, 0.4))
    assert trigger.fires(error, deviation=1.0) == fires


def law():
    return Law(system(2), [4, 4], PERIOD)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Law(system(2), [1, -1], PERIOD), "2 positive gains"),
        (lambda: Law(system(1), [5], 1.0), "period"),
        (lambda: Law(StrictFeedback([sum], [sum]), [1], PERIOD).step([0], 0, 0, [0]), "g1 is zero"),
        (lambda: law().step([0, math.nan], 0, 0, [0, 0]), "finite"),
        (lambda: EventTriggeredController(law(), models(3)), "must take 1, 2"),
        (lambda: EventTriggeredController(law(), models(), beta=Lemma1([1])), "2 norms"),
        (lambda: EventTriggeredController(law(), models()).step([0], 0, 0, unknown), "2 values"),
        (
            lambda: EventTriggeredController(law(), models()).step([0.1, 0], 0, 0, lambda x: [0]),
            "2 finite values",
        ),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
