"""What users stored with a release opens whole, and the examples of its manual still run."""

import json
import os
import subprocess

import numpy as np
import pytest
from flights import feed, model_in
from manual import ROOT, blocks, run_examples
from ruamel.yaml import YAML

from gp_robust_control import Autopilot, Reference, load_config
from gp_robust_control.controllers.documents import unseal
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.saved import load_model
from gp_robust_control.errors import InputError
from gp_robust_control.experiments.trial import Flight
from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.jobs.learn import learn
from gp_robust_control.jobs.replay import replay
from gp_robust_control.logs.bag import Bag
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.logs.mapping import load_mapping
from gp_robust_control.report import write_report
from gp_robust_control.robust import check

RELEASE = "7dd85e5"
MODELS = {"robust": "crazyflie", "nanobench": "crazyflie", "backstepping": "ardrone"}


@pytest.fixture
def stored(shared):
    return shared / "released" / RELEASE


def released_page(name):
    shown = subprocess.run(["git", "show", f"{RELEASE}:{name}"], cwd=ROOT, capture_output=True)
    if shown.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the git history")
    return shown.stdout.decode()


@pytest.mark.parametrize("name", ["backstepping", "benchmarks", "fleet", "logs", "python"])
def test_the_released_examples_run_unchanged(name, tmp_path):
    text = released_page(f"docs/{name}.md")
    assert blocks(text, "sh", "python")
    run_examples(text, tmp_path)


def test_the_released_example_configs_and_mapping_load(tmp_path):
    for name, load in (
        ("config", load_config),
        ("first-flight", load_config),
        ("logs", load_mapping),
    ):
        ((_, code),) = blocks(released_page(f"docs/{name}.md"), "yaml")
        (tmp_path / "example.yaml").write_text(code)
        assert load(tmp_path / "example.yaml")


def test_every_stored_file_is_tested_here(stored):
    bags, models = {"robust-bag", "backstepping-bag"}, {f"{name}-model.json" for name in MODELS}
    assert {path.name for path in stored.iterdir()} == {
        "config.yaml",
        "mapping.yaml",
    } | bags | models


def test_the_config_keeps_every_value(stored):
    written = YAML(typ="safe").load(stored / "config.yaml")["/**"]["ros__parameters"]
    loaded = load_config(stored / "config.yaml").model_dump(mode="json")
    assert {
        name: {key: loaded[name][key] for key in keys} for name, keys in written.items()
    } == written


def test_the_mapping_reads_its_flight(stored, shared):
    flight = shared / "flights/nanobench/B8_star_fast_rep1.csv"
    assert learn([read_log(flight, mapping=stored / "mapping.yaml")]).axes["x"].certified


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("controller", ["robust", "backstepping", "pid"])
def test_a_model_loses_nothing_under_any_controller(stored, name, controller, tmp_path):
    path, config = stored / f"{name}-model.json", load_config(MODELS[name])
    Autopilot(config, controller, path, origin="unknown").save(tmp_path / "again.json")
    old, new = json.loads(path.read_text()), load_model(tmp_path / "again.json", config)
    assert new.origin == ("simulated" if old["simulated"] else "unknown")
    assert new.learned["robust"]["memories"] == old["memories"]
    for now, then in zip(new.learned["robust"]["model"]["axes"], old["model"]["axes"], strict=True):
        assert {key: now[key] for key in then} == then
    if old["backstepping"]:
        assert new.learned["backstepping"] == old["backstepping"]


def test_a_simulated_model_is_still_refused_on_hardware_and_a_real_one_is_not(stored):
    config = load_config("crazyflie")
    assert model_in(load_model(stored / "nanobench-model.json", config, hardware=True)).samples
    with pytest.raises(InputError, match="learned in simulation"):
        load_model(stored / "robust-model.json", config, hardware=True)


@pytest.mark.parametrize("name", ["robust", "backstepping"])
def test_a_model_flies(stored, name):
    config = load_config(MODELS[name])
    flight = Flight(config, name, load_model(stored / f"{name}-model.json", config))
    places = feed(flight, 10.0, reference=Reference((0.5, 0.0, 1.0)))
    assert np.abs(places[-80:] - (0.5, 0.0, 1.0)).max() < 0.05
    status = flight.pilot.status
    assert (status.controller, status.certified) == (name, name == "robust")
    assert status.samples > 0


def test_the_certificates_in_a_bag_still_pass_their_check(stored):
    config, checked = read_log(stored / "robust-bag").config, 0
    for _, _, message in Bag(stored / "robust-bag").decoded(lambda c: c.topic == "/gains"):
        gains = Gains.parse(unseal(message.data, "gains", recorded=True)[1])
        for axis, each in zip(axes_of(config), gains.axes, strict=True):
            if each.certified:
                system = Plant(axis, each.model, config).system(each.proof.exposure)
                assert check(system, each.proof.certificate())
                checked += 1
    assert checked > 100


@pytest.mark.parametrize("name", ["robust", "backstepping"])
def test_a_bag_is_read_whole_learned_replayed_and_reported(stored, name, tmp_path):
    folder = stored / f"{name}-bag"
    metadata = YAML(typ="safe").load(folder / "metadata.yaml")["rosbag2_bagfile_information"]
    bag = Bag(folder)
    assert sum(1 for _ in bag.decoded(lambda _: True)) == metadata["message_count"]
    assert not bag.notes

    learned, replayed = learn([read_log(folder)]), replay(folder)
    assert all(axis.certified for axis in [*learned.axes.values(), *replayed.axes.values()])
    assert learned.snapshot.origin == replayed.snapshot.origin == "simulated"
    if name == "robust":
        assert replayed.recorded > 0
        assert "version 0.1.0 flew it" in replayed.notes[-1]
    (flight,) = write_report([folder], tmp_path).flights
    assert flight.scores["after"].rms_error_m < 0.5 * flight.scores["before"].rms_error_m
