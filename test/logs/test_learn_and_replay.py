import json

import numpy as np
import pytest

from gp_robust_control.cli import main
from gp_robust_control.flight.signals import Reference
from gp_robust_control.jobs.autopilot import Autopilot
from gp_robust_control.jobs.learn import learn
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.jobs.replay import replay
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.logs.recording import FlightRecorder
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles.simulator import Simulator


@pytest.fixture
def run(capsys, tmp_path):
    def run(*words):
        assert main([*map(str, words), "--json", "--out", str(tmp_path / "out")]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_a_real_flight_certifies_and_predicts_another(shared, run):
    folder = shared / "flights/nanobench"
    result = run(
        *("learn", folder / "B8_star_fast_rep1.csv"),
        *("--validate", folder / "B8_star_medium_rep1.csv"),
    )
    x, y, _, yaw = result["axes"].values()
    for axis in (x, y):
        assert axis["certified"]
        assert 0.03 < axis["delay_s"] < 0.12
        assert axis["coverage"] > 0.9
    assert (x["error_m"] + y["error_m"]) / 2 <= 0.009
    assert (yaw["certified"], yaw["error_m"]) == (False, None)
    assert result["logs"][0]["left_out_s"] == {"ground": pytest.approx(7.6, abs=0.1)}


@pytest.mark.parametrize("name", ["data_20250421_211307", "data_20250421_211431"])
def test_an_axis_without_excitation_is_refused_while_others_go_on(shared, run, name):
    axes = run("learn", shared / f"flights/dsl/{name}.csv")["axes"]
    assert axes["x"]["certified"]
    assert not axes["y"]["certified"]
    assert "barely excited" in axes["y"]["reason"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("B7_oval_slow_rep1", "never takes off"), ("B9_trefoil_slow_rep2", "flies with all-zero")],
)
def test_an_unusable_flight_gets_its_diagnosis_and_no_model(shared, tmp_path, capsys, name, cause):
    path = shared / f"flights/nanobench/unusable/{name}.csv"
    assert main(["learn", str(path), "--out", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_diverged_stretch_never_reaches_the_model(shared, tmp_path):
    path = shared / "flights/nanobench/unusable/B2_circle_medium_rep3.csv"
    learned = learn([log := read_log(path)])
    (diagnosis,) = learned.logs
    assert "diverged from 31.3 s" in diagnosis.notes[0]
    assert "523°" in diagnosis.notes[0]
    rows = np.searchsorted(log.t, diagnosis.stretches[-1].t[-1]) + 1
    assert log.t[rows] < 31.2
    (tmp_path / "good.csv").write_text("".join(path.read_text().splitlines(True)[: rows + 1]))
    good = learn([read_log(tmp_path / "good.csv")])
    assert good.snapshot == learned.snapshot


def test_a_model_from_a_log_flies_and_is_never_overwritten(rows, save_csv, run):
    first, second = (run("learn", save_csv(rows))["model"] for _ in range(2))
    assert first != second
    config = load_config("crazyflie")
    flight = Lockstep(Autopilot(config, model=first), Simulator(config))
    flight.pilot.takeoff()
    flight.fly(6)
    flight.fly(4, Reference((0.5, 0.5, 1.0)))
    assert flight.pilot.status.certified
    np.testing.assert_allclose(flight.vehicle.truth.position, (0.5, 0.5, 1.0), atol=0.05)


@pytest.fixture(scope="module")
def own_bag(tmp_path_factory):
    config, folder = load_config("ardrone"), tmp_path_factory.mktemp("own")
    flight = Lockstep(pilot := Autopilot(config), Simulator(config))
    pilot.takeoff()
    with FlightRecorder(folder, config, "robust", "sim") as recorder:
        for t in flight.seconds(13):
            if t == 5:
                pilot.explore(8)
            recorder.pose(t, flight.pose)
            recorder.command(t, flight.step())
            if pilot.batch is not None:
                recorder.samples(t, pilot.batch)
            for published in pilot.published:
                recorder.gains(t, published.gains)
    return folder


def test_replay_reproduces_the_gains_that_flew(own_bag, run):
    result = run("replay", own_bag)
    assert result["closed_loop"] is False
    assert result["reproduced_gains"] == result["recorded_gains"] > 3
    assert result["largest_gain_difference"] < 1e-3


def test_replay_with_other_settings_gives_other_gains(own_bag):
    config = load_config("ardrone")
    assert replay(own_bag, updated(config, cost={"tilt": config.cost.tilt / 2})).difference > 0.1


def test_our_own_bag_is_learned_with_its_own_config(own_bag, run):
    assert all(axis["certified"] for axis in run("learn", own_bag)["axes"].values())


def test_any_log_can_be_replayed(rows, save_csv, tmp_path, capsys):
    assert main(["replay", str(save_csv(rows)), "--out", str(tmp_path)]) == 0
    assert "not closed-loop flight" in capsys.readouterr().out
    certified = [line.split(",")[2] for line in (tmp_path / "model-updates.csv").open()][1:]
    assert (certified[0], certified[-1]) == ("False", "True")
