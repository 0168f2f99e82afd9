import json

import numpy as np
import pytest
from distributed import LocalCluster

from gp_robust_control import load_config
from gp_robust_control.cli import main
from gp_robust_control.controllers.linear.law import fixed_gain
from gp_robust_control.controllers.saved import load_model
from gp_robust_control.experiments.fleet import RANGES, vehicle
from gp_robust_control.experiments.truth import Truth
from gp_robust_control.experiments.tuning import tune_baseline
from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.jobs.mission import EIGHT_DURATION, figure_eight


def result(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("kind", ["crazyflie", "ardrone"])
def test_simulate_improves_and_gives_the_same_numbers_twice(kind, tmp_path, capsys):
    first, second = (
        result(capsys, "simulate", "--vehicle", kind, "--out", tmp_path / name)["flights"][0]
        for name in "ab"
    )
    assert first["stages"] == second["stages"]
    assert (tmp_path / "a/model.json").read_bytes() == (tmp_path / "b/model.json").read_bytes()
    before, after = first["stages"]["before"], first["stages"]["after"]
    assert (before["certified_share"], after["certified_share"]) == (0, 1)
    assert after["rms_error_m"] < 0.2 * before["rms_error_m"]
    assert after["settling_time_s"] < 1.2 * before["settling_time_s"]  # the shaper sets both
    assert load_model(tmp_path / "a/model.json", load_config(kind)).origin == "simulated"
    assert '<img src="data:image/' in (tmp_path / "a/report.html").read_text()


def test_a_campaign_gives_the_same_on_dask_as_here(tmp_path, capsys):
    words = ("campaign", "--vehicles", 1, "--seed", 3, "--hover", 10, "--out", tmp_path)
    here = result(capsys, *words, "--jobs", 1)
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert result(capsys, *words, "--dask", cluster.scheduler_address) == here
    figures = here["figures"]
    assert figures["unstable gains"] == figures["crashes"] == 0 < figures["gains engaged"]
    assert figures["figure eight over the PID's, worst vehicle"] < 0.33
    assert 25 <= figures["delay margin, worst ms"] < 200
    assert figures["cost over LQG's, median: 3000 samples"] >= 1
    for name in ("campaign.json", "campaign-2.json"):
        assert json.loads((tmp_path / name).read_text()) == here


@pytest.mark.parametrize(
    "words",
    [("campaign", "--hover", "-1"), ("simulate", "--seed", "-1"), ("simulate", "--model", "no")],
)
def test_bad_input_is_one_line(words, capsys, tmp_path):
    assert main([*words, "--out", str(tmp_path)]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_the_fleet_is_seeded_and_fills_its_ranges():
    fleet = [vehicle(0, index) for index in range(60)]
    assert vehicle(0, 7) == fleet[7] != vehicle(1, 7)
    assert {each.vehicle.kind for each in fleet} == {"crazyflie", "ardrone"}
    for name, (low, high) in RANGES.items():
        shares = [(getattr(each.simulator, name) - low) / (high - low) for each in fleet]
        assert 0 <= min(shares) < 0.15 < 0.85 < max(shares) <= 1


def test_the_figure_eight_agrees_with_its_own_derivatives():
    t = np.linspace(0, EIGHT_DURATION, 4000)
    rows = np.array([figure_eight(each)[:4] for each in t])
    slopes = np.gradient(rows, t, axis=0)
    assert np.abs(slopes[:, :3] - rows[:, 1:]).max() < 0.01
    assert np.linalg.norm(rows[:, 1], axis=1).max() == pytest.approx(1.5, abs=1e-3)
    assert np.abs(rows[[0, -1], 1:]).max() < 1e-9


def test_the_shipped_baseline_is_the_tuned_one():
    assert tune_baseline("thrust", 0, 40) == pytest.approx(vehicle(0, 0).baseline.thrust, rel=0.03)


def test_no_gain_beats_the_optimum():
    for index in range(4):
        config = vehicle(2, index)
        for axis in axes_of(config):
            truth = Truth(axis, config)
            assert 0 < truth.optimal_cost < truth.loop(fixed_gain(axis, config)).cost < np.inf
