"""That learning helps, and that "certified" is true."""

import math

import numpy as np
import pytest
from flights import KINDS, feed, hovering, learned, model_in

from gp_robust_control import Autopilot, Reference, load_config
from gp_robust_control.controllers.documents import seal
from gp_robust_control.controllers.robust.axis_learner import BLOCK, CAPACITY
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.controllers.saved import load_model, plain, save_model
from gp_robust_control.errors import InputError
from gp_robust_control.experiments.fleet import vehicle
from gp_robust_control.experiments.trial import Flight
from gp_robust_control.flight.samples import Samples
from gp_robust_control.jobs.mission import figure_eight
from gp_robust_control.settings import updated

HERE = Reference((0.0, 0.0, 1.0))


def settling(flight):
    """Seconds until a 1 m step stays within 5 %, on average: a single one depends on its gusts."""
    times = []
    for goal in (1.0, 0.0, -1.0, 0.0):
        places = feed(flight, 6.0, reference=Reference((goal, 0.0, 1.0)))
        times.append(np.flatnonzero(np.abs(places[:, 0] - goal) > 0.05)[-1] / 80)
    return np.mean(times)


@pytest.mark.parametrize("kind", KINDS)
def test_the_learned_gain_costs_less_and_settles_as_soon_as_the_baseline(kind):
    ours, baseline = hovering(kind), hovering(kind, "baseline")
    assert ours.pilot.status.certified
    assert ours.cost() < 0.5 * baseline.cost()
    assert settling(ours) < min(2.0, 1.1 * settling(baseline))


@pytest.mark.parametrize(
    "true",
    [
        {"delay": 0.0, "attitude_frequency": 25.0},
        {"delay": 0.11, "attitude_frequency": 25.0, "attitude_damping": 0.4, "attitude_gain": 1.4},
        {"delay": 0.11, "attitude_frequency": 6.0, "attitude_damping": 1.2, "attitude_gain": 0.6},
        {"delay": 0.11, "attitude_frequency": 6.0, "attitude_damping": 0.4, "attitude_gain": 1.4},
        {"delay": 0.15, "drag": 0.0, "mass_ratio": 0.8, "heading": 2.5},
        {"drag": 1.0, "wind": (0.7, 0.7, 0.0), "gust": 0.3, "mass_ratio": 1.2, "heading": -3.14},
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_every_engaged_gain_is_stable_on_the_true_vehicle(kind, true):
    flight = Flight(updated(load_config(kind), simulator=true), "robust")
    flight.pilot.explore(14.0)
    flight.fly(14.0, HERE)
    assert flight.eight(1.0) < 0.04
    assert flight.pilot.status.certified
    flight.land()
    outcome = flight.outcome
    assert (outcome.unstable, outcome.crashed, outcome.left_room) == (0, False, False)
    assert outcome.within_bound >= 0.9 * outcome.engaged > 0


def test_the_history_follows_the_delay():
    delays, histories = [], []
    for delay in (0.01, 0.06, 0.11):
        flight = Flight(updated(load_config("crazyflie"), simulator={"delay": delay}), "robust")
        flight.pilot.explore(8.0)
        flight.fly(8.0)
        assert all(
            axis.history > delay * 80 + 1 for axis in flight.pilot.learners["robust"].model.axes
        )
        delays.append([axis.delay for axis in flight.pilot.status.axes])
        histories.append(flight.pilot.learners["robust"].model.axes[0].history)
    assert np.diff(delays, axis=0) == pytest.approx(0.05, abs=0.01)
    assert histories[0] < histories[1] < histories[2]


def test_hovering_and_a_steady_figure_teach_nothing_and_say_so():
    flight = Flight(vehicle(1, 0), "robust")
    flight.fly(5.0, HERE)
    from_the_climb = flight.pilot.status.samples  # its end is motion with an outside cause
    flight.fly(120.0, HERE)
    status = flight.pilot.status
    assert (status.samples, status.certified) == (from_the_climb, False)
    assert all("explore" in axis.reason for axis in status.axes)
    for t in flight.seconds(60.0):
        c, s = math.cos(1.2 * t), math.sin(1.2 * t)
        flight.step(Reference((c, s, 1), (-1.2 * s, 1.2 * c, 0), (-1.44 * c, -1.44 * s, 0)))
    assert flight.outcome.unstable == 0
    assert not flight.pilot.status.certified


def test_an_axis_that_lacks_data_is_named_while_the_others_certify():
    flight = Flight(load_config("crazyflie"), "robust")
    random = np.random.default_rng(0)
    for _ in range(60):
        flight.fly(0.4, Reference((0.0, 0.0, 1.0 + random.uniform(-0.1, 0.1))))
    x, _, z, yaw = flight.pilot.status.axes
    assert z.certified
    assert not flight.pilot.status.certified
    assert "barely excited" in x.reason
    assert "barely excited" in yaw.reason


def test_memory_is_bounded():
    flight = hovering()
    flight.pilot.explore(60.0)
    flight.fly(60.0)
    assert flight.pilot.status.samples > CAPACITY * BLOCK
    assert {len(axis.blocks) for axis in flight.pilot.learners["robust"].axes} == {CAPACITY}
    assert flight.pilot.status.certified


def test_repeated_samples_add_no_certainty():
    flight, batches = Flight(load_config("crazyflie"), "baseline"), []
    flight.pilot.explore(8.0)
    for _ in flight.seconds(8.0):
        flight.step()
        batches += [flight.pilot.batch] if flight.pilot.batch else []
    learner = RobustLearner(flight.config)
    for batch in batches:
        learner.learn(batch)
    once = learner.model
    for batch in batches * 3:
        learner.learn(batch)
    assert learner.model.samples == once.samples > 400


def explored(seconds):
    flight, batches = Flight(load_config("ardrone"), "baseline"), []
    flight.pilot.explore(seconds)
    for _ in flight.seconds(seconds):
        flight.step()
        batches += [flight.pilot.batch] if flight.pilot.batch else []
    return flight.config, np.vstack([batch.to_array() for batch in batches])


@pytest.mark.parametrize(("start", "changes"), [(400, 0), (100, 1)], ids=["bump", "after a change"])
def test_a_moment_in_a_hand_does_not_widen_the_model(start, changes):
    config, clean = explored(12.0)
    clean[:, 15:19] = changes
    held = clean.copy()
    held[start:, 4] += 0.6 * np.sin(np.minimum(np.arange(len(held) - start) / 15, np.pi / 2)) ** 2

    def yaw_model(rows):
        learner = RobustLearner(config, patience=0)
        for batch in np.array_split(rows, len(rows) // 10):
            learner.learn(Samples.from_array(batch, "simulated"))
        return learner.model.axes[3]

    model, usual = yaw_model(held), yaw_model(clean)
    assert (model.changes, model.problem) == (changes, "")
    assert model.samples < usual.samples
    assert model.channels[0].noise < 1.3 * usual.channels[0].noise


@pytest.mark.parametrize("change", ["sag", "payload", "fan"])
def test_after_a_change_the_height_holds_and_the_axis_is_relearned(change):
    flight = hovering(simulator={"drag": 0.4})
    flight.pilot.explore(3.0)
    flight.fly(4.0)
    heights, reasons = [], set()
    if change == "fan":
        flight.simulator.wind, flight.simulator.gusts.deviation = (2.0, 0.0, 0.0), 1.5
    for t in flight.seconds(60.0):
        scales = {"sag": 1 - 0.15 * min(t / 40, 1), "payload": 1 / 1.2, "fan": 1.0}
        flight.simulator.thrust_scale = scales[change]
        flight.step()
        heights.append(flight.simulator.truth.position[2])
        reasons.add(flight.pilot.status.reason)
    assert np.abs(np.subtract(heights, 1)).max() < 0.25  # relearning shakes it on the baseline
    # The fan's gusts are over seven times the usual, and move a 10 s mean by a centimetre.
    assert np.mean(heights[-800:]) == pytest.approx(1.0, abs=0.02 if change == "fan" else 0.005)
    assert any("relearning" in reason for reason in reasons)
    assert flight.pilot.status.certified
    assert flight.outcome.unstable == 0


def test_the_monitor_rolls_back_a_gain_that_a_longer_delay_has_made_unstable():
    true = {"delay_step": 0.1, "delay_step_at": 10.0}
    flight = hovering(simulator=true, learning={"relearn": 0.0})
    assert flight.pilot.status.certified
    flight.truths[:] = Flight(updated(flight.config, simulator={"delay": 0.15}), "baseline").truths
    pairs = zip(flight.truths, flight.gains, strict=True)
    assert min(truth.loop(gain).decay for truth, gain in pairs) < 0, "the step must be large enough"
    places = feed(flight, 17.0, reference=HERE)
    assert not flight.pilot.status.certified
    assert "rolled back" in flight.pilot.status.reason
    assert np.abs(places - (0, 0, 1)).max() < 0.5
    assert flight.flying
    for truth, gain in zip(flight.truths, flight.gains, strict=True):
        assert truth.loop(gain).decay > 0


def test_shadow_mode_certifies_without_flying_the_gains():
    flight = hovering(learning={"shadow": True})
    assert flight.outcome.engaged == 0
    assert not flight.pilot.status.certified
    assert all("shadow" in axis.reason and axis.bound for axis in flight.pilot.status.axes)


def test_freeze_keeps_the_gains_and_rollback_drops_them_until_explore():
    flight = hovering()
    flight.pilot.freeze()
    engaged = flight.outcome.engaged
    flight.eight(0.0)
    assert (flight.outcome.engaged, flight.pilot.status.certified) == (engaged, True)
    flight.pilot.rollback()
    flight.eight(0.0)
    assert not flight.pilot.status.certified
    flight.pilot.explore(1.0)
    flight.fly(1.0)
    assert flight.pilot.status.certified


@pytest.mark.parametrize("kind", KINDS)
def test_a_handover_does_not_jump(kind):
    switched, kept = hovering(kind), hovering(kind)
    for t in kept.seconds(3.0):
        switched.step(figure_eight(t))
        kept.step(figure_eight(t))
    switched.pilot.rollback()
    assert switched.step(figure_eight(3.0))[:4] == pytest.approx(
        kept.step(figure_eight(3.0))[:4], abs=0.04 if kind == "ardrone" else 0.1
    )


def spoiled(gains, **changes):
    x, *others = gains.axes
    proof = x.proof.model_copy(update=changes)
    return gains.model_copy(update={"axes": (x.model_copy(update={"proof": proof}), *others)})


def test_the_controller_believes_only_what_it_has_checked():
    config = load_config("crazyflie")
    good = Synthesizer(config).solve(model_in(learned("crazyflie")))
    good = good.model_copy(update={"stamp": 0.1})  # of this flight, so it needs no probation
    proof, x = good.axes[0].proof, good.axes[0]
    other_layout = x.model_copy(update={"model": x.model.model_copy(update={"history": 20})})
    flight = Flight(config, "robust")

    def offer(gains, sender=config):
        return flight.pilot.offer("robust", seal(gains, sender, "simulated"))

    for bad in (
        spoiled(good, K=3 * proof.K),
        spoiled(good, bound=0.9 * proof.bound),
        spoiled(good, Q=proof.Q[:-1]),
        good.model_copy(update={"axes": (other_layout, *good.axes[1:])}),
    ):
        offer(bad)
        flight.fly(0.1)
        assert not flight.pilot.status.axes[0].certified
        assert "certificate refused" in flight.pilot.status.axes[0].reason
    assert "named 'other'" in offer(good, updated(config, vehicle={"name": "other"})).message
    assert offer(good.model_copy(update={"stamp": 1.0})).accepted
    assert "older" in offer(good.model_copy(update={"stamp": 0.5})).message
    whole = seal(good, config, "simulated")
    empty = seal({}, config, "simulated")
    for text in ("", "[]", "{}", empty, whole[:-9], whole.replace('"format":2', '"format":3')):
        assert "not a valid gains" in flight.pilot.offer("robust", text, "gains").message
    flight.fly(0.1)
    assert flight.pilot.status.certified


def test_an_axis_is_solved_and_checked_again_only_when_its_value_has_changed():
    config, synthesizer = load_config("crazyflie"), Synthesizer(load_config("crazyflie"))
    model = plain(model_in(learned("crazyflie"))) | {"stamp": 0.1}
    first = synthesizer.solve(plain(model))
    model["axes"][2]["channels"][0]["slopes"][0] *= 1.01
    second = synthesizer.solve(plain(model))
    assert [a is b for a, b in zip(first.axes, second.axes, strict=True)] == [1, 1, 0, 1]

    flight, in_use = Flight(config, "robust"), []
    for gains in (first, second):
        flight.pilot.offer("robust", seal(gains, config, "simulated"))
        flight.fly(0.1)
        in_use.append(list(flight.gains))
    assert [a is b for a, b in zip(*in_use, strict=True)] == [1, 1, 0, 1]


def test_a_saved_model_flies_after_a_battery_swap_and_goes_on_learning(tmp_path):
    save_model(tmp_path / "model.json", learned("crazyflie"))
    config = updated(load_config("crazyflie"), simulator={"mass_ratio": 1.0, "seed": 5})
    flight = Flight(config, "robust", load_model(tmp_path / "model.json", config))
    assert flight.pilot.status.samples == model_in(learned("crazyflie")).samples
    flight.fly(10.0)
    before = flight.pilot.status
    assert before.certified
    flight.pilot.explore(5.0)
    flight.fly(6.0)
    assert flight.pilot.status.samples > before.samples + 300
    assert flight.pilot.status.axes[0].uncertainty < before.axes[0].uncertainty
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_a_damaged_or_foreign_model_is_refused(tmp_path):
    config, path = load_config("crazyflie"), tmp_path / "model.json"
    save_model(path, learned("crazyflie"))
    with pytest.raises(InputError, match="named 'crazyflie', not for the 'ardrone'"):
        Autopilot(load_config("ardrone"), model=path)
    text = path.read_text()
    with pytest.raises(InputError, match="learned in simulation"):
        load_model(path, config, hardware=True)
    for damaged, cause in (
        (text[: len(text) // 2], "not a valid"),
        (text.replace('"hover":', '"hover":1', 1).replace(":1-", ":-1"), "checksum|not a valid"),
        (text.replace('"format":2', '"format":9', 1), "upgrade"),
    ):
        path.write_text(damaged)
        with pytest.raises(InputError, match=cause):
            load_model(path, config)
    with pytest.raises(InputError, match=r"missing\.json"):
        load_model(tmp_path / "missing.json", config)
