"""That the certificate is about the loop that really runs."""

import numpy as np
import pytest
from flights import KINDS, learned, model_in
from hypothesis import given
from hypothesis import strategies as st

from gp_robust_control import load_config
from gp_robust_control.controllers.linear.law import Gain, LinearController
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.flight.estimation.axes import FILTERS, INPUT, WIDTH, axes_of
from gp_robust_control.flight.estimation.filter_bank import FilterBank
from gp_robust_control.flight.reference.shaper import ADVANCE, Shaper
from gp_robust_control.flight.signals import ORDERS
from gp_robust_control.robust import cost, lqr


def plants(kind):
    config = load_config(kind)
    return [
        Plant(*each, config)
        for each in zip(axes_of(config), model_in(learned(kind)).axes, strict=True)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_the_running_filters_obey_the_certified_equation(kind):
    config, random = load_config(kind), np.random.default_rng(0)
    measurements = random.normal(size=(60, 6)) * [1, 1, 1, 0, 1, 1]
    steps = FilterBank(config).run(measurements, random.normal(size=(60, 4)))
    for index, axis in enumerate(axes_of(config)):
        for each in range(len(FILTERS)):
            rows, known = steps[:, each, index], axis.with_filter(each)
            after = rows[:-1] @ np.hstack([known.F, known.L]).T
            assert after == pytest.approx(rows[1:, :WIDTH], abs=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_the_feed_forward_solves_the_regulator_equations(kind):
    for plant in plants(kind):
        Z = plant.inverse()
        assert plant.step @ Z == pytest.approx(Z[:WIDTH] @ ADVANCE.T, abs=1e-9)
        assert plant.next_pose[0] @ Z == pytest.approx(ADVANCE.T[0], abs=1e-9)
        assert Z[INPUT, 0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_gain_costs_the_same_beside_a_copy_of_its_own_filter(kind):
    for plant in plants(kind):
        K = lqr(system := plant.mean_system)
        assert cost(*plant.flown_by(plant, K)) == pytest.approx(cost(system, K), rel=1e-5)
        assert np.isfinite(Gain(plant, K).feed_forward).all()


@given(st.integers(0, 10_000))
def test_the_target_keeps_its_limits_whatever_is_wanted(seed):
    config, random = load_config("crazyflie"), np.random.default_rng(seed)
    shaper, targets = Shaper(config, LinearController(config).dynamics()), []
    shaper.reset(np.array([0.0, 0.0, 1.0, 0.0]))
    for _ in range(6):
        wanted = random.normal(size=(4, ORDERS)) * random.choice([0.0, 1.0, 10.0], ORDERS)
        for _ in range(random.integers(1, 150)):
            targets.append(shaper.step(wanted := wanted @ ADVANCE).copy())
    place, velocity, acceleration = np.array(targets)[:, :3, :3].T
    assert np.abs(place[:2]).max() < 1.8
    assert 0.2 < place[2].min() <= place[2].max() < 2.3
    assert np.hypot(*velocity[:2]).max() < 1.1 * config.limits.speed
    assert np.hypot(*acceleration[:2]).max() < 9.81 * np.tan(config.limits.tilt)
