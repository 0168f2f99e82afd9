"""A vehicle and a controller from another installed package, on the real nodes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ros_harness import Flight, recorded, stand_in

from gp_robust_control.logs import topics


@pytest.fixture
def fault(tmp_path, monkeypatch):
    """Puts the package on the path of every new process. Returns the file that makes it fail."""
    (path := tmp_path / "fault").touch()
    monkeypatch.setenv("LAB_FAULT", str(path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("outside")), prepend=os.pathsep)
    return path


def simulate(*words):
    command = [sys.executable, "-m", "gp_robust_control.cli", "simulate", "--json", *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_simulate_flies_the_new_kind_and_refuses_others(fault, tmp_path):
    done = simulate("--vehicle", "lab_drone", "--out", tmp_path)
    (flight,) = json.loads(done.stdout)["flights"]
    assert flight["run"]["config"]["vehicle"] == {
        "name": "lab_drone",
        "kind": "lab_drone",
        "mass": 0.25,
    }
    assert flight["stages"]["after"]["certified_share"] == 1
    for kind, cause in (
        ("tello", "'ardrone' or 'lab_drone'"),
        ("unfinished", "MISSING did not load"),
    ):
        refused = simulate("--vehicle", kind, "--out", tmp_path)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr


@pytest.mark.realtime
def test_the_hardware_graph_flies_them_and_no_fault_costs_the_flight(fault, tmp_path):
    with (
        stand_in(tmp_path, "--vehicle", "lab_drone") as config,
        Flight(tmp_path, backend="hardware", config=config, controller="holder,robust") as flight,
    ):

        def flown_by(name):
            flight.wait(lambda: flight.status.controller == name, 20, f"{name} to fly")

        flight.ready().call("takeoff")
        flown_by("holder")
        learner = flight.processes["learner"].pid
        flight.wait(lambda: flight.status.events == learner, 20, "its learner, in that process")
        for kind, cause in (
            ("nan", "returned NaN"),
            ("raise", "out of ideas"),
            ("slow", "ms, and a period is"),
            ("hang", "was interrupted"),
        ):
            fault.write_text(kind)
            flown_by("baseline")
            assert cause in flight.status.reason
            fault.write_text("")
            flight.sleep(1.0)
            flight.call("switch/holder")
            flown_by("holder")
        flight.call("switch/robust")
        flown_by("robust")
        flight.call("explore")
        flight.wait(lambda: flight.status.certified, 60, "a certificate")
        assert flight.status.mode == "flying"

    statuses = [topics.status_from_json(each.data) for each in recorded(flight, topics.STATUS)]
    modes = [status.mode for status in statuses]
    assert sorted(set(modes), key=modes.index) == ["idle", "takeoff", "flying", "landing"]
    places = np.array(
        [(p.pose.position.x, p.pose.position.y) for p in recorded(flight, topics.POSE)]
    )
    assert np.abs(places).max() < 0.5
    saved = json.loads((flight.out / "model.json").read_text())
    assert (saved["kind"], saved["origin"]) == ("lab_drone", "simulated")
    assert saved["learned"]["holder"] > 0 < saved["states"]["holder"]["calls"]
