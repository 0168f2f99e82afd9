import csv
import json
import re

import numpy as np
import pytest
from scipy import signal

from gp_robust_control.cli import main
from gp_robust_control.flight.signals import AxisStatus, Command, Reference, State, Status
from gp_robust_control.logs.recording import FlightRecorder
from gp_robust_control.report import write_report
from gp_robust_control.report.metrics import stages_of
from gp_robust_control.report.track import read_track
from gp_robust_control.settings import load_config

T = np.arange(320) / 80


def record(folder, phases=True, decay=3.0):
    """A first-order step and a circle 10 cm off; then a second-order step and one 1 cm off."""
    ringing = signal.step(([25], [1, 5, 25]), T=T)[1]
    circle = np.column_stack([np.cos(T), np.sin(T), 2 + 0 * T])
    along, goal = np.array([1, 0, 0]), np.tile([1.0, 0, 1], (320, 1))
    rest = goal - along
    parts = [("takeoff", rest, rest)]
    for name, response, off in (("before", 1 - np.exp(-decay * T), 0.1), ("after", ringing, 0.01)):
        parts += [
            (f"{name}/steps", goal, rest + np.outer(response, along)),
            (f"{name}/eight", circle, circle + np.array([0, 0, off])),
            ("explore", rest, rest + 0.5),
        ]
    with FlightRecorder(folder, load_config("crazyflie"), "robust", "gazebo") as recorder:
        for number, (phase, reference, position) in enumerate(parts):
            mode = "takeoff" if phase == "takeoff" else "flying"
            axes = (AxisStatus(number > 3, "<b>why</b>", 1 / (number + 1), 0.1, 0.05),) * 4
            if phases:
                recorder.phase(4 * number, phase)
            recorder.status(4 * number, Status(mode, number > 3, 0, axes, "", phase == "explore"))
            for t, wanted, there in zip(4 * number + T, reference, position, strict=True):
                recorder.state(t, State(there, (0, 0, 0), (0, 0, 0, 1)))
                recorder.reference(t, Reference(wanted))
                recorder.command(t, Command(0.2, 0.1 * np.sin(2 * np.pi * t)))
    return folder


@pytest.mark.parametrize("phases", [True, False])
def test_scores_match_the_textbook_responses(tmp_path, phases):
    before, after = (stage.scores for stage in stages_of(read_track(record(tmp_path, phases))))
    assert (before.certified_share, after.certified_share) == (0, 1)
    assert (before.steps, after.steps) == (1, 1)
    assert before.settling_time_s == pytest.approx(np.log(20) / 3, abs=0.013)
    assert before.overshoot_percent == 0
    assert before.step_rms_error_m == pytest.approx(np.sqrt(1 / 6 / 4), rel=0.03)
    assert after.overshoot_percent == pytest.approx(100 * np.exp(-np.pi / np.sqrt(3)), abs=0.05)
    assert (before.rms_error_m, after.rms_error_m) == pytest.approx((0.1, 0.01))
    assert after.effort_deg == pytest.approx(np.degrees(0.1 / np.sqrt(2)))


def test_flights_side_by_side_in_every_format(tmp_path):
    bags = [record(tmp_path / "=<i>$a$/bag"), record(tmp_path / "slow/bag", decay=0.5)]
    report = write_report(bags, out := tmp_path / "out")
    page = report.path.read_text()
    assert not re.findall(r'(?:src|href)="(?!data:)|<i>|<b>', page)
    assert page.count("<img") == 9
    for text in ("simulated, Gazebo", "vehicle.mass", f"numpy {np.__version__}", "Seed: 0"):
        assert text in page
    assert re.search(r"before learning +100.0 mm .* > 3.99 s", report.summary())
    assert json.loads(report.to_json())["flights"][1]["stages"]["before"]["unsettled_steps"] == 1
    with (out / "scores.csv").open() as file:
        assert [row["flight"] for row in csv.DictReader(file)] == ["'=<i>$a$"] * 2 + ["slow"] * 2
    for name in ("1-path", "1-steps", "2-learning", "2-timeline", "comparison"):
        pdf = (out / f"{name}.pdf").read_bytes()
        assert b"/MediaBox [ 0 0 252 " in pdf
        assert b"/Subtype /Image" not in pdf
        assert b"/Type3" not in pdf


def test_a_flight_that_never_left_the_ground_still_gets_a_page(tmp_path):
    with FlightRecorder(tmp_path / "bag", load_config("ardrone"), "baseline", "sim") as recorder:
        recorder.state(0, State((0, 0, 0), (0, 0, 0), (0, 0, 0, 1)))
        recorder.status(0, Status("idle", False, 0, (AxisStatus(),) * 4))
    assert "nothing to score" in write_report([tmp_path / "bag"], tmp_path).path.read_text()


def test_another_programs_log_gets_a_path_and_its_effort(shared, tmp_path, capsys):
    log = shared / "flights/dsl/data_20250421_211307.csv"
    assert main(["report", str(log), "--json", "--out", str(tmp_path)]) == 0
    whole = json.loads(capsys.readouterr().out)["flights"][0]["stages"]["whole"]
    assert whole["rms_error_m"] is None
    assert 2 < whole["effort_deg"] < 10
    assert main(["report", str(shared / "bags/mcap_v5"), "--out", str(tmp_path)]) == 2
    assert "150 messages" in capsys.readouterr().err
