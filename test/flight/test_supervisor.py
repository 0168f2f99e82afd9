"""Limits, requests and the escalation from hover to motors off."""

import math

import numpy as np
import pytest
from flights import KINDS, assert_landed, feed, hovering
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from gp_robust_control import Autopilot, Reference, load_config
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Health, Motors, Stick
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.settings import updated
from gp_robust_control.vehicles.simulator import Simulator


def test_requests_wait_for_the_first_pose_and_nothing_spins_without_one():
    config = load_config("crazyflie")
    pilot, vehicle = Autopilot(config), Simulator(config)
    assert pilot.takeoff().accepted
    assert pilot.explore(8.0).accepted
    for k in range(200):
        assert pilot.step(k / 80 - 2.5, None, None).motors == Motors.OFF
    assert "no poses" in pilot.status.reason
    flight = Lockstep(pilot, vehicle)
    flight.fly(12.0)
    assert (pilot.status.mode, pilot.status.certified) == ("flying", True)
    assert vehicle.truth.position == pytest.approx((0, 0, 1.02), abs=0.03)


def test_stop_is_at_once_and_for_good():
    flight = hovering(controller="baseline")
    flight.pilot.stop()
    assert flight.step() == (0, 0, 0, 0, Motors.KILL)
    flight.fly(2.0)
    assert "restart" in flight.pilot.takeoff().message
    assert (flight.pilot.status.mode, flight.step().motors) == ("stopped", Motors.KILL)


@pytest.mark.parametrize("controller", ["robust", "backstepping"])
@pytest.mark.parametrize(
    ("health", "cause"), [(Health(battery_low=True), "battery"), (Health(link=False), "link")]
)
def test_an_unfit_vehicle_lands_and_stays_down(controller, health, cause):
    flight = hovering(controller=controller)
    flight.pilot.report(health)
    feed(flight, 6.0)
    assert_landed(flight)
    assert cause in flight.pilot.status.reason
    refusal = flight.pilot.takeoff()
    assert not refusal.accepted
    assert cause in refusal.message


def push(flight, velocity):
    """A shove over a tenth of a second."""
    for _ in range(8):
        truth = flight.simulator.truth
        faster = tuple(np.add(truth.velocity, np.divide(velocity, 8)))
        flight.simulator.truth = truth._replace(velocity=faster)
        flight.step()


@pytest.mark.parametrize("controller", ["robust", "backstepping"])
def test_a_shove_toward_a_wall_ends_in_a_baseline_hover(controller):
    flight = hovering(controller=controller, at=(1.3, 0.0, 1.0))
    push(flight, (1.3, 0.0, 0.0))
    feed(flight, 6.0)
    status = flight.pilot.status
    assert (status.mode, status.certified) == ("flying", False)
    assert "about to leave the room" in status.reason
    assert "explore" in status.axes[0].reason
    assert not flight.outcome.left_room


def test_outside_the_room_it_lands():
    flight = hovering(at=(1.7, 0.0, 1.0))
    push(flight, (2.0, 0.0, 0.0))
    feed(flight, 8.0)
    assert_landed(flight)
    assert "outside the room" in flight.pilot.status.reason


def test_a_tumble_cuts_the_motors():
    flight = hovering(at=(0.0, 0.0, 2.0))
    for angle in np.arange(0.0, 1.7, 0.05):
        flight.pose = (flight.pose[0], (math.sin(angle / 2), 0, 0, math.cos(angle / 2)))
        command = flight.step()
    assert (flight.pilot.status.mode, command.motors) == ("stopped", Motors.OFF)


def test_it_does_not_cut_the_motors_at_table_height_away_from_the_table():
    config = load_config("crazyflie")
    pilot, vehicle = Autopilot(config), Simulator(config)
    flight = Lockstep(pilot, vehicle)
    vehicle.truth = vehicle.truth._replace(position=(0.0, 0.0, 0.8))
    flight.pose = vehicle.advance(1 / 80)
    pilot.takeoff()
    flight.fly(3.0)
    vehicle.on_ground = False
    flight.fly(4.0, Reference((1.0, 0.0, 1.5)))
    pilot.land()
    flight.fly(8.0)
    assert (pilot.status.mode, vehicle.on_ground) == ("idle", True)
    assert vehicle.touchdown_speed < 1.0


places = st.tuples(st.floats(-6, 6), st.floats(-6, 6), st.floats(-3, 6))
rates = st.tuples(*[st.floats(-4, 4)] * 3)
legs = st.tuples(places, rates, rates, st.floats(-7, 7), st.floats(0.05, 2.5), st.booleans())


@settings(max_examples=25, phases=[Phase.generate])
@given(
    st.sampled_from(KINDS),
    st.sampled_from(["robust", "baseline"]),
    st.lists(legs, min_size=2, max_size=6),
)
def test_no_reference_takes_it_out_of_the_room(kind, controller, plan):
    flight = hovering(kind, controller)
    for start, velocity, acceleration, yaw, seconds, from_here in plan:
        start = flight.simulator.truth.position if from_here else start
        for t in flight.seconds(seconds):
            now = np.add(velocity, np.multiply(acceleration, t))
            position = start + t * (velocity + now) / 2
            feed(flight, 1 / 80, reference=Reference(position, now, acceleration, 0, yaw))
    feed(flight, 3.0)
    assert not flight.outcome.left_room
    assert flight.flying


@pytest.mark.parametrize("position", [(math.nan, 0, 1), (0, 1), "here", (1e300, 0, 0)])
def test_an_unusable_reference_is_named_and_not_flown(position):
    flight = hovering(controller="baseline")
    places = feed(flight, 1.0, reference=Reference(position))
    assert "reference cannot be flown" in flight.pilot.status.reason
    assert np.abs(places - (0, 0, 1)).max() < 0.15


def test_wrong_arguments_are_named():
    config = load_config("crazyflie")
    with pytest.raises(InputError, match="no controller 'mpc': use robust"):
        Autopilot(config, "mpc")
    with pytest.raises(InputError, match="quaternion"):
        Autopilot(config).step(0.0, (0, 0, 0), (0, 0, 1))
    with pytest.raises(InputError, match="explore"):
        Autopilot(config).explore(-1.0)


def test_flying_by_stick_teaches_the_learner_and_stays_in_the_room():
    config = load_config("ardrone")
    flight = Lockstep(Autopilot(config), Simulator(config))
    flight.pilot.takeoff()
    flight.fly(4.0)
    random = np.random.default_rng(0)
    for _ in range(100):
        flight.pilot.manual(Stick(*random.uniform(-1, 1, 4)))
        flight.fly(random.uniform(0.2, 0.6))
    assert flight.pilot.status.certified
    flight.pilot.manual(Stick(forward=1.0))
    flight.fly(8.0)
    assert 1.6 < np.abs(flight.vehicle.truth.position[:2]).max() < 1.9


@pytest.mark.parametrize("kind", KINDS)
def test_a_heavy_vehicle_that_starts_in_mid_air_is_caught(kind):
    true = {"start": (0.0, 0.0, -50.0), "mass_ratio": 1.2, "delay": 0.11, "motor_lag": 0.07}
    config = updated(load_config(kind), simulator=true)
    vehicle = Simulator(config)
    vehicle.truth, vehicle.on_ground = vehicle.truth._replace(position=(0.0, 0.0, 0.0)), False
    flight = Lockstep(Autopilot(config), vehicle)
    flight.pilot.takeoff()
    flight.fly(12.0)
    assert flight.pilot.status.mode == "flying"
    assert vehicle.truth.position[2] == pytest.approx(1.0, abs=0.1)
