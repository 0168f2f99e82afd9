import math

import numpy as np
import pytest
from scipy import signal

from gp_robust_control import Autopilot, Reference, load_config
from gp_robust_control.controllers.backstepping.learner import BacksteppingLearner
from gp_robust_control.controllers.backstepping.response import BATCH, LEARNED, SPAN, Identifier
from gp_robust_control.controllers.saved import plain
from gp_robust_control.errors import InputError
from gp_robust_control.experiments.fleet import vehicle
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.jobs.mission import CENTRE, EIGHT_DURATION, figure_eight
from gp_robust_control.settings import updated
from gp_robust_control.vehicles.simulator import Simulator

KNOWS_ITS_TILT = {"estimator_rate": 0.0}
CRAZYFLIE = updated(load_config("crazyflie"), simulator=KNOWS_ITS_TILT)
SLOW = {"delay": 0.11, "attitude_frequency": 6.0, "attitude_gain": 1.4, "drag": 0.0}
QUICK = {"delay": 0.0, "attitude_frequency": 25.0, "attitude_gain": 0.6}


class Flight:
    def __init__(self, config, model=None, rate=80):
        self.pilot = Autopilot(config, "backstepping", model)
        self.vehicle, self.rate = Simulator(config), rate
        self.law = self.pilot.controllers["backstepping"]
        self.pilot.takeoff()
        self.fly(4, lambda t: None)
        self.hover(1)

    def fly(self, seconds, path, spoil=lambda t, pose: pose):
        """True position errors (N, 3)."""
        errors = []
        for t in np.arange(0, seconds, 1 / self.rate):
            pose, reference = spoil(t, self.vehicle.advance(1 / self.rate)), path(t)
            self.vehicle.send(self.pilot.step(self.vehicle.time, *pose, reference))
            wanted = CENTRE if reference is None else reference.position
            errors.append(np.subtract(self.vehicle.truth.position, wanted))
        return np.array(errors)

    def hover(self, seconds, **options):
        return self.fly(seconds, lambda t: Reference(CENTRE), **options)

    def eight(self, **options):
        error = rms(self.fly(EIGHT_DURATION, figure_eight, **options))
        assert (self.pilot.status.mode, self.pilot.status.controller) == ("flying", "backstepping")
        return error

    def explore(self):
        self.pilot.explore(6)
        self.hover(7)
        return self


def rms(errors):
    return math.sqrt(np.square(errors).sum(axis=1).mean())


@pytest.mark.parametrize(
    ("frequency", "damping", "gain", "lag"), [(7, 0.5, 1.3, 8), (12, 1, 0.7, 2)]
)
def test_identifier_finds_a_loop_that_scipy_simulates(frequency, damping, gain, lag):
    rng = np.random.default_rng(0)
    inputs = np.repeat(rng.normal(0, 0.1, 150), 8)
    loop = signal.lti([gain], [1 / frequency**2, 2 * damping / frequency, 1.0])
    outputs = signal.lsim(loop, np.roll(inputs, lag), PERIOD * np.arange(1200), interp=False)[1]
    outputs = outputs + 0.03 + rng.normal(0, 3e-3, 1200)
    identifier = Identifier("tilt")
    assert identifier.response.doubt > LEARNED
    for start in range(1, 1200 - SPAN, BATCH):
        identifier.add(outputs[start:][:SPAN], inputs[start - 1 :][:SPAN])
    found = identifier.response
    assert abs(found.lag - lag) <= 1
    assert found.doubt < 0.05
    model = signal.lti([found.gain], [found.inertia, found.damping, 1.0])
    w = np.array([1.0, 4.0])
    answer = model.freqresp(w)[1] * np.exp(1j * w * PERIOD * (lag - found.lag))
    assert answer == pytest.approx(loop.freqresp(w)[1], rel=0.08)


@pytest.mark.parametrize("index", range(4))
def test_learning_halves_the_error_without_exploring(index):
    config = vehicle(11, index)
    flight = Flight(config)
    flight.eight()
    unlearned = Flight(updated(config, backstepping={"learn": False}))
    assert flight.eight() < 0.5 * unlearned.eight()
    assert 0 < flight.pilot.status.samples <= flight.pilot.status.events
    assert unlearned.pilot.status.events == 0
    flight.pilot.land()
    flight.fly(6, lambda t: None)
    assert flight.pilot.status.mode == "idle"
    assert flight.vehicle.touchdown_speed < 1.0


def test_the_gp_learns_the_drag_and_its_bound_covers_the_flight():
    config = updated(CRAZYFLIE, simulator={"drag": 0.9, "gust": 0.05})
    flight = Flight(config).explore()
    without = Flight(updated(config, backstepping={"max_points": 0})).explore()
    flight.eight()
    bounds = []

    def noting(t):
        bounds.append([axis.bound for axis in flight.pilot.status.axes[:3]])
        return figure_eight(t)

    errors = flight.fly(EIGHT_DURATION, noting)
    assert rms(errors) < 0.5 * without.eight()
    # Two standard deviations cover 95 % in the long run. Errors last for about half a second,
    # so one
    # lap holds some 60 independent ones, and its share is only good to 3 %. The bound is the live
    # one, because it depends on the velocity.
    assert (np.abs(errors) < bounds).mean() > 0.9
    assert np.max(bounds) < 0.1
    assert flight.law.knowledge.axes[0].drag.at(0.0)[1] == pytest.approx(0.4 - 0.9, abs=0.1)
    assert not flight.pilot.status.certified


@pytest.mark.parametrize("kind", ["crazyflie", "ardrone"])
@pytest.mark.parametrize("true", [SLOW | {"attitude_damping": 0.4}, QUICK | {"drag": 1.0}])
def test_corners_of_the_fleet_from_no_data(kind, true):
    noisy = {"position_noise": 8e-4, "angle_noise": 6e-3, "heading": 2.0}
    flight = Flight(updated(load_config(kind), simulator=true | noisy | KNOWS_ITS_TILT))
    assert flight.eight() < 0.25
    assert flight.eight() < 0.05


def test_a_long_hover_teaches_no_response_and_points_stay_capped():
    flight = Flight(updated(CRAZYFLIE, backstepping={"max_points": 20})).explore()
    flight.hover(2)
    responses = [axis.response for axis in flight.law.knowledge.axes]
    assert rms(flight.hover(60)) < 0.02
    assert [axis.response for axis in flight.law.knowledge.axes] == responses
    assert flight.pilot.status.events > 3 * flight.pilot.status.samples == 60


def test_a_payload_and_a_fan_leave_no_offset():
    flight = Flight(CRAZYFLIE).explore()
    flight.vehicle.thrust_scale, flight.vehicle.wind = 0.85, (1.5, -1.0, 0.0)
    assert np.abs(flight.hover(5)).max() < 0.25
    assert np.abs(flight.hover(10).mean(axis=0)).max() < 0.01


@pytest.mark.parametrize("true", [{}, SLOW | {"attitude_damping": 0.4}, QUICK | {"drag": 1.0}])
def test_it_learns_on_a_stock_estimator_which_its_chain_does_not_model(true):
    flight = Flight(updated(load_config("crazyflie"), simulator=true)).explore()
    assert flight.eight() < 0.12
    assert flight.pilot.status.controller == "backstepping"


@pytest.mark.parametrize("rate", [50, 240])
def test_other_pose_rates_and_dropouts(rate):
    flight = Flight(CRAZYFLIE, rate=rate).explore()
    lost = ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0))
    assert flight.eight(spoil=lambda t, pose: lost if t % 2 > 1.9 else pose) < 0.04


def test_nothing_is_learned_when_frozen():
    flight = Flight(CRAZYFLIE)
    flight.pilot.freeze()
    before = flight.pilot.snapshot()
    flight.eight()
    assert flight.pilot.snapshot() == before


def test_a_saved_model_flies_better_at_once_and_yields_to_a_changed_vehicle(tmp_path):
    config = updated(CRAZYFLIE, simulator=QUICK)
    first = Flight(config)
    from_nothing = first.eight()
    first.pilot.save(tmp_path / "model.json")
    assert Autopilot(config, "backstepping", tmp_path / "model.json").snapshot() == (
        first.pilot.snapshot()
    )
    assert Flight(config, tmp_path / "model.json").eight() < 0.5 * from_nothing

    changed = Flight(updated(CRAZYFLIE, simulator=SLOW), tmp_path / "model.json").explore()
    changed.eight()
    assert changed.eight() < 0.05


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("moments", [[1.0]]),
        ("moments", {"a": 1}),
        ("noise", 0.0),
        ("points", [[0.0, math.nan, 0.0]]),
        ("points", [[0.0, 0.0, 0.0]] * 301),
    ],
)
def test_a_damaged_model_is_refused_and_nothing_changes(key, value):
    learner = BacksteppingLearner(CRAZYFLIE)
    damaged = plain(learner.save())
    damaged["axes"][0]["noise"] = 0.5
    damaged["axes"][2][key] = value
    with pytest.raises(InputError, match="not a valid backstepping model"):
        learner.restore(damaged)
    assert learner.save() == BacksteppingLearner(CRAZYFLIE).save()
