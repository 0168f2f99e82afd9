"""No command overwrites a result, and what was simulated stays marked as such."""

import subprocess
import sys

import pytest
from flights import learned

from gp_robust_control import Autopilot, load_config
from gp_robust_control.cli import main
from gp_robust_control.controllers.documents import seal
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.controllers.saved import Snapshot, load_model
from gp_robust_control.errors import InputError
from gp_robust_control.jobs.learn import learn
from gp_robust_control.jobs.replay import replay
from gp_robust_control.logs import topics
from gp_robust_control.logs.bag import Bag
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.logs.writer import BagWriter

CONFIG = load_config("crazyflie")


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    out = tmp_path_factory.mktemp("flown")
    assert main(["simulate", "--controller", "backstepping", "--out", str(out)]) == 0
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_command_leaves_the_results_of_the_others_alone(flown, tmp_path, capsys):
    bag, earlier = flown / "bag", {}
    for words in (
        ("learn", bag),
        ("report", bag),
        ("simulate", "--controller", "pid", "--model", tmp_path / "model.json"),
        ("replay", bag),
        ("report", bag, bag),
    ):
        assert main([*map(str, words), "--out", str(tmp_path)]) == 0
        now = contents(tmp_path)
        assert earlier.items() < now.items(), words
        earlier = now
    assert f"Model: {tmp_path / 'model-2.json'}" in capsys.readouterr().out
    assert main(["simulate", "--out", str(tmp_path)]) == 2
    assert contents(tmp_path) == earlier


def rerecorded(bag, folder, *wanted):
    """A bag with only some topics, as `ros2 bag record` makes one."""
    with BagWriter(folder) as writer:
        names = {f"/{topic.name}" for topic in wanted}
        for channel, time_ns, message in Bag(bag).decoded(lambda c: c.topic in names):
            if channel.topic == "/pose":
                message.header.frame_id = "simulation"  # as the nodes send it
            data = writer.types.serialize_cdr(message, channel.type)
            writer.write_raw(channel.topic, channel.type, time_ns, bytes(data))
    return folder


def test_whatever_is_learned_from_a_simulated_bag_is_marked(flown, tmp_path, rows, save_csv):
    bag = flown / "bag"
    bare = rerecorded(bag, tmp_path / "bare", topics.POSE, topics.COMMAND)
    unmarked = read_log(save_csv(rows))
    assert learn([unmarked]).snapshot.origin == "unknown"
    for snapshot in (
        replay(bag).snapshot,
        replay(bag, pose_topic="/pose").snapshot,
        replay(unmarked.path, model=flown / "model.json").snapshot,
        learn([unmarked, read_log(bag)]).snapshot,
        learn([read_log(bare)]).snapshot,
    ):
        assert snapshot.origin == "simulated"


def test_a_real_vehicle_takes_neither_a_simulated_model_nor_simulated_gains(flown):
    with pytest.raises(InputError, match="learned in simulation"):
        Autopilot(CONFIG, model=flown / "model.json", origin="real")
    gains = Synthesizer(CONFIG).solve(learned("crazyflie").learned["robust"]["model"])
    pilot = Autopilot(CONFIG, origin="real")
    assert "in simulation" in pilot.offer("robust", seal(gains, CONFIG, "simulated")).message
    assert pilot.offer("robust", seal(gains, CONFIG, "real")).accepted
    assert pilot.snapshot().origin == "real"


def test_a_model_cannot_be_made_without_an_origin():
    with pytest.raises(InputError, match="origin"):
        Snapshot.parse({"vehicle": "crazyflie", "kind": "crazyflie"})


def test_a_replay_keeps_the_other_controllers_part_of_its_model(flown):
    before = load_model(flown / "model.json", CONFIG).learned["backstepping"]
    assert before["axes"][0]["points"]
    assert (
        replay(flown / "bag", model=flown / "model.json").snapshot.learned["backstepping"] == before
    )


def test_a_controller_named_in_a_bag_is_never_imported(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "marker.py").write_text(
        "open('imported', 'w').close()\n"
        "from gp_robust_control.controllers.pid import PidController\n"
        "class Mine(PidController): pass\n"
    )
    command = [sys.executable, "-m", "gp_robust_control.cli", "simulate", "--out", "flown"]
    subprocess.run([*command, "--controller", "marker:Mine"], check=True)
    (tmp_path / "imported").unlink()
    for words in (["replay", "--model", "flown/model.json"], ["learn"], ["report"]):
        assert main([*words, "flown/bag"]) == 0
    assert "marker:Mine controller" in capsys.readouterr().out
    assert not (tmp_path / "imported").exists()
