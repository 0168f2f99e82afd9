"""What motion capture does wrong, met by both controllers on both vehicles."""

import math

import numpy as np
import pytest
from flights import KINDS, assert_landed, feed, hovering, learned
from scipy.spatial.transform import Rotation

from gp_robust_control import Autopilot, Reference, load_config
from gp_robust_control.flight.geometry import yaw_and_tilt
from gp_robust_control.flight.signals import Motors
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.jobs.mission import EIGHT_DURATION, figure_eight
from gp_robust_control.settings import updated
from gp_robust_control.vehicles.simulator import Simulator

NAN = math.nan
EVERY = [(kind, controller) for kind in KINDS for controller in ("robust", "backstepping")]


def frozen():
    seen = []
    return lambda pose: (seen.append(pose), seen[0])[1]


def turned(axis, angle):
    extra = Rotation.from_euler(axis, angle)
    return lambda pose: (pose[0], (Rotation.from_quat(pose[1]) * extra).as_quat())


FAULTS = {
    "silence": lambda: lambda pose: (None, None),
    "zeros": lambda: lambda pose: ((0, 0, 0), (0, 0, 0, 0)),
    "origin": lambda: lambda pose: ((0, 0, 0), (0, 0, 0, 1)),
    "nan position": lambda: lambda pose: ((NAN, NAN, NAN), pose[1]),
    "nan quaternion": lambda: lambda pose: (pose[0], (NAN,) * 4),
    "frozen": frozen,
    "jump": lambda: lambda pose: (np.add(pose[0], (0.4, 0.0, -0.3)), pose[1]),
    "short jump": lambda: lambda pose: (np.add(pose[0], (0.0, 0.0, 0.2)), pose[1]),
    "yaw flip": lambda: turned("z", math.pi),
    "roll flip": lambda: turned("x", math.pi),
}


@pytest.mark.parametrize("quaternion", [(1, 0, 0, 0), (0.6, 0.8, 0, 0), (1, 0, 0, 1e-4)])
def test_level_upside_down_is_the_steepest_tilt_and_not_none(quaternion):
    assert math.hypot(*yaw_and_tilt(*quaternion)[1:]) > math.tan(1.5)


@pytest.mark.parametrize(("kind", "controller"), EVERY)
def test_brief_faults_are_coasted_through(kind, controller):
    flight = hovering(kind, controller, at=(1.0, 1.0, 1.0))
    for name, fault in FAULTS.items():
        start, samples = flight.simulator.truth.position, flight.pilot.status.samples
        places = feed(flight, 10 / 80, fault())
        assert flight.pilot.status.samples == samples, name
        places = np.vstack([places, feed(flight, 1.5)])
        assert np.linalg.norm(places - start, axis=1).max() < 0.1, name
        assert flight.pilot.status.mode == "flying", name
    assert flight.pilot.status.certified == (controller == "robust")


def test_a_dropout_while_exploring_teaches_nothing():
    clean, faulty = hovering(), hovering()
    for flight, fault in ((clean, None), (faulty, FAULTS["zeros"]())):
        flight.pilot.explore(20.0)
        for _ in range(5):
            feed(flight, 2.0)
            feed(flight, 10 / 80, fault)
    assert faulty.pilot.status.certified
    assert faulty.pilot.status.samples < clean.pilot.status.samples
    for ours, theirs in zip(faulty.pilot.status.axes, clean.pilot.status.axes, strict=True):
        assert ours.bound == pytest.approx(theirs.bound, rel=0.5)


@pytest.mark.parametrize(("kind", "controller"), EVERY)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("silence", "no poses"),
        ("frozen", "frozen"),
        ("jump", "jumps"),
        ("short jump", "jumps"),
        ("yaw flip", "flips"),
    ],
)
def test_a_lasting_fault_ends_in_a_level_descent(kind, controller, fault, cause):
    flight = hovering(kind, controller)
    corrupt = FAULTS[fault]()
    feed(flight, 2.5, corrupt)
    assert flight.pilot.status.mode == "landing"
    assert cause in flight.pilot.status.reason
    flight.pose = corrupt(flight.pose)
    assert np.abs(flight.step()[:2]).max() < 0.1
    feed(flight, 12.0, corrupt)
    assert_landed(flight)
    assert not flight.outcome.left_room
    assert flight.step().motors == Motors.OFF


@pytest.mark.parametrize("kind", KINDS)
def test_losing_poses_at_speed_brakes_before_the_wall(kind):
    flight = hovering(kind)
    for elapsed in flight.seconds(1.0 + math.pi / 1.06):
        flight.step(figure_eight(elapsed))
    assert math.hypot(*flight.simulator.truth.velocity) > 1.4
    feed(flight, 15.0, FAULTS["silence"]())
    assert_landed(flight)
    assert not flight.outcome.left_room


@pytest.mark.parametrize("kind", KINDS)
def test_poses_that_come_back_finish_the_landing_and_allow_another_flight(kind):
    flight = hovering(kind, at=(0.0, 0.0, 2.0))
    feed(flight, 1.5, FAULTS["silence"]())
    feed(flight, 7.0)
    assert flight.pilot.status.mode == "idle"
    assert_landed(flight)
    assert flight.pilot.takeoff().accepted
    assert feed(flight, 6.0)[-1, 2] == pytest.approx(1.02, abs=0.05)
    assert flight.pilot.status.certified


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (FAULTS["nan quaternion"](), "three markers"),
        (lambda pose: (np.multiply(pose[0], 1000), pose[1]), "metres"),
        (turned("x", -math.pi / 2), "z-up"),
    ],
)
def test_take_off_is_refused_with_the_cause(corrupt, cause):
    config = updated(load_config("crazyflie"), simulator={"start": (0.3, 0.2, 0.02)})
    pilot, vehicle = Autopilot(config), Simulator(config)
    pilot.takeoff()
    for _ in range(80):
        pose = corrupt(vehicle.advance(1 / 80))
        command = pilot.step(vehicle.time, *pose)
        assert (command.vertical, command.motors) == (0.0, Motors.OFF)
    assert pilot.status.mode == "idle"
    assert cause in pilot.status.reason


class Miswired(Simulator):
    def __init__(self, config, command, pose):
        super().__init__(config)
        self.wire, self.see, self.furthest = command, pose, 0.0

    def send(self, command):
        super().send(self.wire(command))

    def advance(self, duration):
        self.furthest = max(self.furthest, *np.abs(self.truth.position))
        return self.see(super().advance(duration))


def reframed(angle):
    """The room's frame turned about x, with the body defined square to it, as users do."""
    frame = Rotation.from_euler("x", angle)
    return lambda p: (frame.apply(p[0]), (frame * Rotation.from_quat(p[1]) * frame.inv()).as_quat())


def same(value):
    return value


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("command", "pose"),
    [
        pytest.param(lambda c: c._replace(roll=-c.roll), same, id="roll"),
        pytest.param(lambda c: c._replace(pitch=-c.pitch), same, id="pitch"),
        pytest.param(lambda c: c._replace(yaw_rate=-c.yaw_rate), same, id="yaw"),
        pytest.param(same, turned("z", math.pi), id="backwards"),
        pytest.param(same, turned("z", math.pi / 2), id="sideways"),
        pytest.param(same, lambda p: (np.multiply(p[0], (1, -1, 1)), p[1]), id="mirrored"),
        pytest.param(same, reframed(math.pi), id="z down"),
        pytest.param(same, reframed(-math.pi / 2), id="y up"),
    ],
)
def test_a_wrong_sign_or_frame_is_caught_at_lift_off(kind, command, pose):
    config = load_config(kind)
    flight = Lockstep(Autopilot(config), Miswired(config, command, pose))
    flight.pilot.takeoff()
    flight.pilot.explore(20.0)
    for _ in flight.seconds(25.0):
        flight.step()
        assert not flight.pilot.status.certified
    assert flight.pilot.status.mode in ("idle", "stopped")
    assert flight.pilot.status.reason
    assert flight.vehicle.on_ground
    assert flight.vehicle.touchdown_speed < 1.5
    assert flight.vehicle.furthest < 2.0


def eight_error(rate=80, clock=lambda t, k: t, stamp=lambda t, k: None, lost=lambda k: False):
    """Explore, then fly the eight, with `clock` as the time of pose k and `stamp` as its stamp."""
    config = load_config("crazyflie")
    pilot, vehicle, errors, speeds = Autopilot(config), Simulator(config), [], []
    pilot.takeoff()
    pilot.explore(10.0)
    for k in range(round((14 + EIGHT_DURATION) * rate)):
        pose = vehicle.advance(1 / rate)
        t, reference = vehicle.time, figure_eight(vehicle.time - 14)
        if not lost(k):
            vehicle.send(pilot.step(clock(t, k), *pose, reference, stamp=stamp(t, k)))
            speeds.append(math.dist(pilot.state.velocity, vehicle.truth.velocity))
        errors.append(math.dist(vehicle.truth.position, reference.position))
    assert pilot.status.certified, pilot.status
    assert max(speeds[4 * rate :]) < 0.25
    return np.sqrt(np.mean(np.square(errors[14 * rate :])))


def jitter(k):
    return np.random.default_rng(k).uniform(0, 0.004)


@pytest.mark.parametrize(
    "timing",
    [
        *(pytest.param({"rate": rate}, id=f"{rate} Hz") for rate in (50, 80, 100, 120, 240)),
        pytest.param({"stamp": lambda t, k: 0.0}, id="zero stamps"),
        pytest.param({"stamp": lambda t, k: t + 1.7e9}, id="stamps from another clock"),
        pytest.param({"stamp": lambda t, k: k // 3 * 3 / 80 + k % 3 * 1e-4}, id="bunched stamps"),
        pytest.param({"stamp": lambda t, k: k // 2 / 40}, id="repeated stamps"),
        pytest.param({"clock": lambda t, k: t + 1.7e9}, id="epoch time"),
        pytest.param({"clock": lambda t, k: t + jitter(k)}, id="jitter"),
        pytest.param({"clock": lambda t, k: k // 3 * 3 / 80 + k % 3 * 1e-4}, id="bunched time"),
        pytest.param({"clock": lambda t, k: k // 2 / 40}, id="repeated time"),
        pytest.param({"clock": lambda t, k: 0.0}, id="time stands still"),
        pytest.param({"clock": lambda t, k: t + 3600 * (t > 18)}, id="clock set forward"),
        pytest.param({"clock": lambda t, k: t - 3600 * (t > 18)}, id="clock set back"),
        pytest.param({"lost": lambda k: k % 17 == 16}, id="lost poses"),
    ],
)
def test_any_rate_or_timing_flies_as_well_as_clean_poses(timing):
    assert eight_error(**timing) < 0.012


def test_a_simulator_without_noise_is_not_mistaken_for_a_frozen_camera():
    quiet = {"position_noise": 0.0, "angle_noise": 0.0, "gust": 0.0, "start": (0.0, 0.0, 0.0)}
    config = updated(load_config("crazyflie"), simulator=quiet)
    flight = Lockstep(Autopilot(config), Simulator(config))
    flight.pilot.takeoff()
    flight.pilot.explore(8.0)
    flight.fly(60.0, Reference((0.0, 0.0, 1.0)))
    assert flight.pilot.status.certified
    assert flight.vehicle.truth.position == pytest.approx((0, 0, 1), abs=1e-4)


def test_a_model_learned_at_one_rate_flies_at_another():
    config = load_config("ardrone")
    flight = Lockstep(Autopilot(config, model=learned("ardrone")), Simulator(config), 1 / 120)
    flight.pilot.takeoff()
    flight.fly(10.0, Reference((1.0, 0.0, 1.0)))
    assert flight.pilot.status.certified
    assert flight.vehicle.truth.position == pytest.approx((1, 0, 1), abs=0.03)
