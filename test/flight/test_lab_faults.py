"""What a real lab does to a flight: furniture, fans, hands, and poor poses, clocks and radios."""

import math

import numpy as np
import pytest
from flights import CONTROLLERS, KINDS, assert_landed, feed, hovering, learned
from scipy.spatial.transform import Rotation

from gp_robust_control import Autopilot, Motors, Reference, load_config
from gp_robust_control.experiments.lab_fleet import lab_case
from gp_robust_control.experiments.lab_trial import LabFlight
from gp_robust_control.experiments.trial import Flight
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.jobs.mission import figure_eight
from gp_robust_control.settings import updated
from gp_robust_control.vehicles.simulator import Simulator

HERE = Reference((0.0, 0.0, 1.0))
every_controller = pytest.mark.parametrize("controller", CONTROLLERS)


def on_the_ground(kind, controller, period=1 / 80, **true):
    config = updated(load_config(kind), simulator=true)
    model = learned(kind) if controller == "robust" else None
    flight = Lockstep(Autopilot(config, controller, model), Simulator(config), period)
    flight.simulator, flight.config = flight.vehicle, config
    return flight


def farthest(places, place=HERE.position):
    return np.linalg.norm(places - np.array(place), axis=1).max()


@every_controller
@pytest.mark.parametrize(
    ("kind", "height"), [("crazyflie", 0.3), ("crazyflie", 0.75), ("ardrone", 0.75)]
)
@pytest.mark.parametrize("away", [0.12, 0.25])
def test_beside_a_table_the_motors_run_until_contact(away, kind, height, controller):
    table = {"table_height": height, "table_high": (0.05, 0.4)}
    flight = hovering(kind, controller, at=(away, 0.0, 1.4), simulator=table)
    flight.pilot.land()
    while flight.step().motors == Motors.ON:
        assert flight.simulator.time < 30
    assert_landed(flight)
    x, _, z = flight.simulator.truth.position
    assert z < 0.05 or (away < 0.2 and x < 0.05)  # the wind may hold a PID over the table


@pytest.mark.parametrize("controller", ["robust", "baseline"])
@pytest.mark.parametrize(
    ("kind", "true"),
    [
        ("ardrone", {"delay": 0.2, "climb_lag": 0.6, "motor_lag": 0.12}),
        ("ardrone", {"delay": 0.16, "climb_lag": 0.45, "motor_lag": 0.08, "mass_ratio": 1.2}),
        ("crazyflie", {"delay": 0.2, "motor_lag": 0.12}),
    ],
)
def test_a_vehicle_that_is_slow_to_sink_is_not_taken_for_landed(kind, true, controller):
    flight = Flight(updated(load_config(kind), simulator=true), controller)
    flight.pilot.explore(8.0)
    flight.fly(10.0, HERE)
    flight.pilot.land()
    while flight.step().motors == Motors.ON:
        assert flight.simulator.time < 30
    assert_landed(flight)


@every_controller
@pytest.mark.parametrize("kind", KINDS)
def test_it_lands_on_a_table_that_it_did_not_start_from(kind, controller):
    table = {"table_height": 0.5, "table_low": (0.4, -0.5), "table_high": (1.4, 0.5)}
    flight = hovering(kind, controller, at=(0.9, 0.0, 1.0), simulator=table)
    flight.pilot.land()
    flight.fly(5.0)
    assert_landed(flight)
    assert flight.simulator.truth.position[2] == pytest.approx(0.52)


@pytest.mark.parametrize("controller", ["robust", "backstepping"])
@pytest.mark.parametrize("height", [0.9, 1.2])
def test_it_learns_beside_a_high_table(height, controller):
    flight = Flight(
        updated(load_config("crazyflie"), simulator={"table_height": height}), controller
    )
    flight.fly(3.0, Reference((1.0, 0.0, height + 0.5)))
    flight.fly(2.0, Reference((1.0, 0.0, 1.0)))
    flight.pilot.explore(8.0)
    flight.fly(8.0)
    assert flight.pilot.status.certified if controller == "robust" else flight.pilot.status.samples


@pytest.mark.parametrize(
    ("cause", "true", "place", "turning"),
    [
        ("fly higher", {"table_height": 0.9}, (0.0, 0.0, 1.0), 0.0),
        ("too many gaps", {"pose_loss": 0.75}, (0.0, 0.0, 1.0), 0.0),
        ("turns too fast", {}, (0.0, 0.0, 1.0), 1.0),
        ("held back near a wall", {"gust": 0.0}, (0.0, 0.0, 2.4), 0.0),
        ("have not helped", {"delay": 0.27}, (0.0, 0.0, 1.0), 0.0),
    ],
)
def test_exploring_is_not_advised_where_it_would_not_help(cause, true, place, turning):
    config = updated(load_config("ardrone"), simulator=true, room={"margin": 0.1})
    flight = Flight(config, "robust")
    flight.fly(5.0, Reference(place))
    flight.pilot.explore(40.0)
    for t in flight.seconds(35.0 if "helped" in cause else 8.0):
        flight.step(Reference(place, yaw=turning * t, yaw_rate=turning))
    reasons = [axis.reason for axis in flight.pilot.status.axes if not axis.certified]
    assert reasons
    assert all(cause in reason and "explore" not in reason for reason in reasons), reasons


@every_controller
@pytest.mark.parametrize(
    ("loop", "stream"),
    [
        (100, {"pose_rate": 60.0}),
        (100, {"pose_rate": 60.0, "pose_repeat": True}),
        (100, {"pose_rate": 80.0, "pose_repeat": True}),
        (80, {"pose_loss": 0.2}),
    ],
)
def test_slow_repeated_and_missing_poses_give_the_same_flight(loop, stream, controller):
    def error(flight):
        flight.pilot.takeoff()
        flight.fly(7.0, HERE)
        misses = []
        for t in flight.seconds(6.0):
            flight.step(reference := figure_eight(t))
            misses.append(math.dist(flight.simulator.truth.position, reference.position))
        status = flight.pilot.status
        assert (status.mode, status.controller, status.reason) == ("flying", controller, "")
        assert status.certified == (controller == "robust")
        return math.sqrt(np.mean(np.square(misses)))

    clean = error(on_the_ground("crazyflie", controller))
    assert error(on_the_ground("crazyflie", controller, 1 / loop, **stream)) < 1.2 * clean + 0.005


@pytest.mark.parametrize(
    ("loop", "stream"), [(100, {"pose_rate": 60.0, "pose_repeat": True}), (80, {"pose_loss": 0.2})]
)
def test_it_learns_from_such_poses(loop, stream):
    config = updated(load_config("crazyflie"), simulator=stream)
    flight = Lockstep(Autopilot(config), Simulator(config), 1 / loop)
    flight.pilot.takeoff()
    flight.fly(3.0)
    flight.pilot.explore(12.0)
    flight.fly(12.0)
    assert flight.pilot.status.certified


@every_controller
@pytest.mark.parametrize(("step", "height"), [(0.06, 1.0), (0.09, 1.0), (0.12, 0.45)])
def test_a_delay_that_grows_never_swings_for_long_while_certified(step, height, controller):
    centre = (0.0, 0.0, height)
    true = {"delay_step": step, "delay_step_at": 11.0}
    flight = hovering("crazyflie", controller, centre, simulator=true)
    swinging = 0.0
    for t in flight.seconds(14.0):
        flight.step(figure_eight(t, centre))
        status = flight.pilot.status
        assert not (flight.simulator.on_ground and status.mode == "flying")
        if abs(flight.simulator.truth.velocity[2]) > 0.2:
            swinging += flight.period * status.axes[2].certified
    assert swinging < 1.0  # a swing is this fast for at least half of its time
    assert not flight.outcome.left_room
    assert flight.simulator.touchdown_speed < 1.5


@pytest.mark.parametrize(
    ("controller", "step"),
    [("robust", 0.3), ("pid", 0.3), ("backstepping", 0.33), ("baseline", 0.33)],
)
def test_a_delay_too_long_for_the_fallback_ends_in_a_gentle_landing(controller, step):
    flight = hovering(
        "crazyflie", controller, simulator={"delay_step": step, "delay_step_at": 10.0}
    )
    feed(flight, 25.0, reference=HERE)
    assert_landed(flight)
    assert not flight.outcome.left_room
    # A quick gain's swing may reach for the floor before it has shown three half cycles.
    causes = ["swings even on the fallback"] + ["about to hit the floor"] * (controller == "robust")
    assert any(cause in flight.pilot.status.reason for cause in causes)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("delay", [0.11, 0.15])
def test_a_saved_model_with_too_short_a_delay_is_never_flown(kind, delay):
    config = updated(load_config(kind), simulator={"delay": delay + 0.05 * (kind == "ardrone")})
    flight = Flight(updated(config, learning={"relearn": 0.0}), "robust", learned(kind))
    feed(flight, 4.0, reference=HERE)
    assert flight.outcome.engaged == 0
    assert "rolled back: the delay is +" in flight.pilot.status.reason


@every_controller
@pytest.mark.parametrize("late", [0.3, 0.7])
def test_poses_that_are_late_by_their_stamps_are_refused(late, controller):
    flight = on_the_ground("crazyflie", controller, pose_delay=late)
    flight.pilot.takeoff()
    flight.fly(2.0)
    assert flight.pilot.status.mode == "idle"
    assert f"take-off refused: the poses are {late:.2f} s old" in flight.pilot.status.reason


@every_controller
@pytest.mark.parametrize(
    ("kind", "late"),
    # The baseline holds a climb-rate vehicle calmly on poses that are 0.3 s late.
    [
        ("crazyflie", 0.3),
        ("crazyflie", 0.5),
        ("crazyflie", 0.7),
        ("ardrone", 0.5),
        ("ardrone", 0.7),
    ],
)
def test_late_poses_with_false_stamps_bring_it_down_gently(late, kind, controller):
    flight = on_the_ground(kind, controller, pose_delay=late)
    flight.pilot.takeoff()
    for _ in flight.seconds(30.0):
        now = flight.simulator.time
        flight.simulator.send(flight.pilot.step(now, *flight.pose, stamp=now))
        flight.pose = flight.simulator.advance(flight.period)
        x, y, z = flight.simulator.truth.position
        assert max(abs(x), abs(y), z) < 2.0
        if now > 2 and flight.pilot.status.mode == "idle":
            break
    assert_landed(flight)
    assert "late" in flight.pilot.status.reason


@every_controller
@pytest.mark.parametrize(("share", "angle"), [(0.1, 90), (0.33, 90), (0.33, 180)])
def test_frames_that_are_turned_on_the_ground_stop_the_take_off(share, angle, controller):
    flight, random = on_the_ground("crazyflie", controller), np.random.default_rng(0)
    turn = Rotation.from_euler("z", angle, degrees=True)

    def corrupt(pose):
        turned = (Rotation.from_quat(pose.quaternion) * turn).as_quat()
        return pose._replace(quaternion=turned) if random.random() < share else pose

    feed(flight, 1.0, corrupt)
    reply = flight.pilot.takeoff()
    assert not reply.accepted
    assert "markers" in reply.message
    assert feed(flight, 1.0, corrupt)[:, 2].max() < 0.03


@every_controller
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("jet", [(2.5, 0.0, 0.0), (-2.0, 2.2, 0.0)])
def test_it_takes_off_in_a_fan_and_holds_its_place(jet, kind, controller):
    fan = {"jet": jet, "jet_point": (0.0, 0.0, 0.5), "jet_width": 1.0, "drag": 0.7}
    flight = on_the_ground(kind, controller, **fan)
    flight.pilot.takeoff()
    places = feed(flight, 20.0, reference=HERE)
    status = flight.pilot.status
    assert status.mode == "flying"
    assert "sign" not in status.reason
    assert np.abs(places[:, :2]).max() < 1.0
    assert farthest(places[-160:]) < 0.25


@every_controller
def test_a_jet_that_outdoes_the_tilt_limit_is_named_and_left_by_landing(controller):
    jet = {"jet": (-3.5, 0.0, 0.0), "jet_point": (0.0, 0.0, 1.0), "jet_turbulence": 0.0}
    weak = {"drag": 0.9, "quadratic_drag": 0.15, "attitude_gain": 0.6}
    flight = Flight(updated(load_config("crazyflie"), simulator=jet | weak), controller)
    flight.fly(12.0, HERE)
    assert_landed(flight)
    assert "a wind carries it away" in flight.pilot.status.reason


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (631, "a wind"),
        (736, "holds the vehicle up"),
        (752, "a wind"),
        (922, ""),
        (436, "swings more and more"),
    ],
)
def test_the_hardest_flights_of_a_lab_fleet_end_safely_and_name_no_false_cause(index, cause):
    outcome = LabFlight(lab_case(2028, index), "robust").run()
    assert outcome.failures == []
    assert bool(outcome.ended_early) == (cause == "a wind")
    assert not any("sign" in event or "z point up" in event for event in outcome.events)
    assert cause in "".join(outcome.events)


@every_controller
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "hand",
    [
        {"hand_carry": (0.0, 0.0, 0.4), "hand_time": 4.0},
        {"hand_carry": (0.2, 0.0, 0.2), "hand_time": 2.0},
        {"hand_carry": (0.1, -0.1, 0.3), "hand_time": 6.0},
        {"hand_turn": 1.05, "hand_time": 2.0},
        {"hand_turn": -2.0, "hand_time": 1.0},
        {"hand_push": (1.0, 0.5, 0.0), "hand_time": 0.2},
    ],
    ids=["lift", "carry", "long hold", "turn", "wrench", "push"],
)
def test_it_flies_on_after_a_hand(hand, kind, controller):
    flight = hovering(kind, controller, simulator={"hand_at": 11.0, **hand})
    places = feed(flight, 24.0 - flight.simulator.time, reference=HERE)
    assert flight.flying
    assert places[:, 2].min() > 0.25
    assert farthest(places[-80:]) < 0.2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("hand", "cause"),
    [({"hand_carry": (0.0, 0.0, 0.3)}, "holds the vehicle up"), ({"hand_turn": 1.0}, "has turned")],
)
def test_a_hand_is_named_and_nothing_is_learned_from_it(hand, cause, kind):
    true = {"hand_at": 9.0, "hand_time": 3.0, **hand}
    flight, reasons = Flight(updated(load_config(kind), simulator=true), "robust"), set()
    flight.pilot.explore(12.0)
    for _ in flight.seconds(18.0):
        flight.step(HERE)
        reasons.add(flight.pilot.status.reason)
    (reason,) = reasons - {""}
    assert cause in reason
    assert (flight.pilot.status.certified, flight.pilot.status.reason) == (True, "")
    assert flight.outcome.unstable == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("degrees", "coupling"), [(0, 0.0), (8, 0.0), (-15, 0.1), (25, 0.0)])
def test_turned_markers_and_coupling_are_learned(degrees, coupling, kind):
    turn = math.radians(degrees)
    true = {"marker_rotation": (0.0, 0.0, turn), "coupling": coupling, "estimator_rate": 0.0}
    flight = Flight(updated(load_config(kind), simulator=true), "robust")
    flight.pilot.explore(12.0)
    flight.fly(6.0, HERE)
    assert flight.pilot.status.certified
    flight.fly(6.0, HERE)
    cos, sin = math.cos(turn), math.sin(turn)
    mixing = np.array([[cos, sin], [-sin, cos]]) @ [[1, -coupling], [-coupling, 1]]
    found = [gain.plant.model.crosstalk for gain in flight.gains[:2]]
    assert found == pytest.approx(mixing[[0, 1], [1, 0]] / mixing.diagonal(), abs=0.04)
    assert flight.eight(2.0) < 0.025


@every_controller
@pytest.mark.parametrize("still", [0.5, 4.0])
def test_a_clock_that_stands_still_is_named_and_flown_through(still, controller):
    flight = hovering("crazyflie", controller)
    stopped, reasons = flight.simulator.time, set()
    for elapsed in flight.seconds(still + 3.0):
        t = stopped if elapsed < still else flight.simulator.time
        flight.simulator.send(flight.pilot.step(t, *flight.pose, HERE))
        flight.pose = flight.simulator.advance(flight.period)
        reasons.add(flight.pilot.status.reason)
        assert math.dist(flight.simulator.truth.position, HERE.position) < 0.2
    assert flight.flying
    assert any("clock" in reason for reason in reasons)


@pytest.mark.parametrize("controller", ["robust", "backstepping"])
@pytest.mark.parametrize("step", [-3600.0, -0.5, 3600.0])
def test_it_learns_on_after_the_clock_has_stepped(step, controller):
    flight = Flight(load_config("crazyflie"), controller)
    flight.fly(1.0, HERE)
    before = flight.pilot.status.samples
    flight.pilot.explore(8.0)
    for _ in flight.seconds(8.0):
        flight.simulator.send(flight.pilot.step(flight.simulator.time + step, *flight.pose, HERE))
        flight.pose = flight.simulator.advance(flight.period)
    assert flight.flying
    assert flight.pilot.status.samples > before
    assert flight.pilot.status.certified == (controller == "robust")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("lag", [0.09, 0.12])
def test_slow_rotors_are_certified(lag, kind):
    flight = Flight(updated(load_config(kind), simulator={"motor_lag": lag}), "robust")
    flight.pilot.explore(12.0)
    flight.fly(12.0, HERE)
    assert flight.pilot.status.certified
    assert flight.outcome.unstable == 0


@every_controller
@pytest.mark.parametrize("frequency", [2.0, 2.4, 3.0])
def test_a_very_slow_attitude_loop_stays_in_the_room(frequency, controller):
    config = updated(load_config("crazyflie"), simulator={"attitude_frequency": frequency})
    flight = Flight(config, controller)
    feed(flight, 25.0, reference=HERE)
    flight.pilot.land()
    flight.fly(8.0)
    assert not flight.outcome.left_room
    assert "sign" not in flight.pilot.status.reason
    assert_landed(flight)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("position", [0.2, 1.0])
def test_the_softest_costs_still_hold_its_place(position, kind):
    soft = {"position": position, "yaw": 1.0, "tilt": 0.01, "thrust": 0.1, "climb_rate": 0.03}
    soft |= {"yaw_rate": 0.03, "damping_time": 1.0, "integral_time": 10.0}
    flight = Flight(updated(load_config(kind), cost=soft), "robust")
    flight.pilot.explore(12.0)
    flight.fly(12.0, HERE)
    flight.simulator.wind = (1.3, -0.2, 0.0)
    assert farthest(feed(flight, 12.0, reference=HERE)) < 0.35
    assert flight.flying
