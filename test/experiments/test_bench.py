"""The benchmarks' agreement checks on small workloads. Speed is never asserted."""

import json
import subprocess
import sys
from importlib import import_module

import pytest

from gp_robust_control.cli import main
from gp_robust_control.experiments.bench import BENCHMARKS, suite
from gp_robust_control.experiments.bench.data import Workload
from gp_robust_control.experiments.bench.measure import Row


@pytest.fixture(scope="module")
def small():
    return Workload(sizes=(800,), minutes=1)


@pytest.mark.parametrize(
    "name",
    ["update", "slopes", "hyperparameters", "control", "simulator", "logs", "hour", "startup"],
)
def test_each_benchmark_passes_its_checks(name, small):
    report = suite.run([name], small)
    assert report.rows
    assert all(row.valid and row.ours > 0 for row in report.rows), report.summary()


def test_a_real_flight_gives_the_exact_gps_certificates(shared):
    flight = shared / "flights/dsl/data_20250421_211307.csv"
    row = suite.run(["update"], Workload(sizes=(), flights=(flight,))).rows[0]
    assert row.case == flight.stem
    assert row.valid, row.check


@pytest.mark.realtime
@pytest.mark.flaky(reruns=1)
def test_timing_the_graph_and_the_echo_node_answer_the_poses():
    command = [sys.executable, "-m", "gp_robust_control.cli", "bench", "latency", "--json"]
    command += ["--minutes", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(row["ours"] > 0 < row["theirs"] for row in json.loads(done.stdout)["rows"])


def test_every_listed_benchmark_exists():
    assert all(callable(import_module(f"{suite.__package__}.{name}").run) for name in BENCHMARKS)


def test_a_missing_peer_is_named_with_its_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "GPy", None)
    assert main(["bench", "slopes", "startup", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert "pip install GPy" in report["skipped"]["slopes"]
    assert len(report["rows"]) == 1
    assert main(["bench", "slopes"]) == 2
    assert "pip install GPy" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sloeps"], "no benchmark 'sloeps'"),
        (["--sizes", "10"], "--sizes"),
        (["--minutes", "9999"], "--minutes"),
        (["--flights", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_arguments_are_named(words, message, capsys):
    assert main(["bench", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_row_shows_a_missed_target_and_a_failed_check():
    row = Row.speedup("work", "case", 2e-3, ("peer", 3e-3), 2, ("they differ", False))
    assert row.cells()[2:] == (
        *("2.0 ms", "3.0 ms, peer", "1.50 × as fast"),
        *("2 ×: MISSED", "FAILED: they differ"),
    )
