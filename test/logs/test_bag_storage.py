import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader
from scipy.spatial.transform import Rotation

from gp_robust_control.cli import main
from gp_robust_control.errors import InputError
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import AxisStatus, Command, Motors, Pose, State, Status
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.bag import Bag
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.logs.recording import FlightRecorder
from gp_robust_control.logs.writer import BagWriter
from gp_robust_control.settings import load_config

TRUE_COUNTS = {
    **dict.fromkeys(("mcap_split_no_metadata", "sqlite3_split_no_metadata"), 3177),
    **dict.fromkeys(("mcap_v4_split", "sqlite3_v4_split"), 6074),
    **dict.fromkeys(("mcap_v4_talker", "sqlite3_v4_talker"), 20),
    **dict.fromkeys(("mcap_v5", "sqlite3_v5"), 150),
    **dict.fromkeys(("mcap_v7_cdr_test", "sqlite3_v7_cdr_test", "sqlite3_v1_dashing"), 7),
    **dict.fromkeys(("mcap_v8_services", "sqlite3_v8_services"), 10),
    **dict.fromkeys(("sqlite3_v4_empty", "sqlite3_zstd_file"), 0),
    "mcap_v6": 5,
    "sqlite3_zstd_file_split": 775,
    "sqlite3_zstd_message_split": 1127,
}
STORAGES = ("mcap", "mcap-storage", "mcap-file", "sqlite3", "sqlite3-message", "ros1", "ros1-lz4")


def storage_of(path):
    return path if path.is_file() else next(f for f in path.iterdir() if f.suffix != ".yaml")


def contents(bag):
    return [(m.channel.topic, m.time_ns, m.data) for m in bag.messages()]


@pytest.mark.parametrize(("name", "count"), TRUE_COUNTS.items())
def test_each_upstream_bag_is_refused_with_its_true_count(shared, capsys, name, count):
    assert main(["learn", str(shared / "bags" / name)]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert f"no poses. It holds {count} messages" in error


def test_a_bare_file_counts_as_the_mcap_library_does(shared):
    for file in (shared / "bags").glob("*/*.mcap"):
        with file.open("rb") as stream:
            found = make_reader(stream).iter_messages()
            expected = Counter(channel.topic.lstrip("/") for _, channel, _ in found)
        assert Counter(topic[1:] for topic, *_ in contents(Bag(file))) == expected


def test_compressed_messages_decode(shared):
    bag = Bag(shared / "bags/sqlite3_zstd_message_split")
    texts = [m.data for _, _, m in bag.decoded(lambda c: c.topic == "/topic")]
    assert len(texts) == 369
    assert all(text.startswith("Hello") for text in texts)


@pytest.mark.parametrize("storage", STORAGES)
def test_a_bag_cut_short_gives_what_survives_and_says_so(foreign, rows, storage):
    path = foreign(storage).poses(rows).legacy(rows).save()
    whole = contents(bag := Bag(path))
    assert (len(whole), bag.notes) == (3200, [])
    file = storage_of(path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 5])
    found = contents(bag := Bag(path))
    assert 1000 < len(found) < 3200
    assert found == whole[: len(found)]
    assert "cut short" in bag.notes[0]
    assert path.is_file() or f"{3200 - len(found)} are lost" in bag.notes[1]
    assert read_log(path).t[-1] > 5


@pytest.mark.parametrize("storage", ["mcap", "mcap-storage", "sqlite3", "ros1", "ros1-bz2"])
def test_no_damage_gets_past_the_reader_as_another_error(foreign, rows, storage):
    file = storage_of(foreign(storage).poses(rows[200:230]).legacy(rows[200:230]).save())
    whole = file.read_bytes()

    @given(st.integers(0, 10**6), st.binary(min_size=1, max_size=8), st.booleans())
    def check(seed, junk, cut):
        at = np.random.default_rng(seed).integers(len(whole))
        file.write_bytes(whole[:at] + (b"" if cut else junk + whole[at + len(junk) :]))
        try:
            assert len(read_log(file).t) <= 30
        except InputError as error:
            assert str(file) in str(error)

    check()


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        for number in range(5):
            writer.write_raw("phase", topics.PHASE.type, number, bytes([0, 1, number]) * 20)
            writer.flush()
    file = storage_of(tmp_path / "bag")
    data = bytearray(file.read_bytes())
    data[data.index(b"\x28\xb5\x2f\xfd") + 30] ^= 0xFF  # the chunk that declares the topic
    file.write_bytes(data)
    bag = Bag(tmp_path / "bag")
    assert [message.time_ns for message in bag.messages()] == [1, 2, 3, 4]
    assert "1 damaged chunk" in bag.notes[0]
    assert "1 are lost" in bag.notes[1]


def test_metadata_that_is_wrong_damaged_or_absent_hides_nothing(shared, tmp_path):
    folder = tmp_path / "bag"
    shutil.copytree(shared / "bags/mcap_v4_split", folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    metadata = folder / "metadata.yaml"
    text = metadata.read_text()
    for changed, note in (
        (text.replace("6074", "12").replace("wbag_4", "wbag_9"), "lists 12 messages"),
        (text[:40], "damaged"),
        (None, "no metadata"),
    ):
        metadata.unlink() if changed is None else metadata.write_text(changed)
        bag = Bag(folder)
        assert len(contents(bag)) == 6074
        assert note in bag.notes[-1]


def test_missing_definitions_matter_only_for_custom_types(foreign, rows):
    bag = foreign("sqlite3").poses(rows).legacy(rows)
    bag.define("lab/msg/Note", "float64 value")
    bag.add("/note", 0.0, bag.blank("lab/msg/Note"))
    path = bag.save()
    with sqlite3.connect(storage_of(path)) as database:
        database.execute("DROP TABLE message_definitions")
    database.close()
    bag = Bag(path)
    assert len(list(bag.decoded(lambda _: True))) == 3200
    assert bag.notes == ["1 messages not decoded on /note (no definition of lab/msg/Note)"]


def test_the_recorder_writes_what_rosbags_reads(tmp_path):
    turn = Rotation.from_euler("xyz", (0.1, -0.2, 2.0))
    command = Command(0.1, 0.2, 0.3, 9.0, Motors.ON)
    status = Status("flying", True, 3, (AxisStatus(True, "", 0.5, 0.1, 0.05),) * 4)
    with FlightRecorder(tmp_path / "bag", load_config("ardrone"), "robust", "sim") as recorder:
        recorder.pose(1.5, pose := Pose((1.0, 2.0, 3.0), tuple(turn.as_quat())))
        recorder.state(1.5, State(pose.position, (1.0, 0.5, 0.2), pose.quaternion))
        recorder.command(1.5, command)
        recorder.status(1.5, status)
        samples = Samples.from_array(np.arange(40.0).reshape(2, 20), "simulated")
        recorder.samples(1.5, samples)
    with AnyReader([tmp_path / "bag"]) as reader:
        read = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
        latched = {c.topic for c in reader.connections if c.ext.offered_qos_profiles}
    assert latched == {"/run", "/status"}
    assert messages.pose_of(read["/pose"].pose) == pose
    assert read["/pose"].header.stamp.nanosec == 500_000_000
    assert messages.command_of(read["/command"].twist) == command
    assert topics.status_from_json(read["/status"].data) == status
    assert topics.run_from_json(read["/run"].data).config["vehicle"]["kind"] == "ardrone"
    np.testing.assert_array_equal(messages.array_of(read["/samples"]), samples.to_array())
    assert messages.samples_in(read["/samples"]).origin == "simulated"
    body = read["/state"].twist.twist.linear
    np.testing.assert_allclose(turn.apply([body.x, body.y, body.z]), (1.0, 0.5, 0.2))


def test_a_bag_is_never_overwritten(tmp_path):
    BagWriter(tmp_path).close()
    before = storage_of(tmp_path).read_bytes()
    with pytest.raises(InputError, match="never overwritten"):
        BagWriter(tmp_path)
    assert storage_of(tmp_path).read_bytes() == before


WRITE_FOREVER = """
import sys, time
from gp_robust_control.logs.writer import BagWriter
writer = BagWriter(sys.argv[1])
print(flush=True)
while True:
    writer.write_raw("phase", "std_msgs/msg/String", time.time_ns(), bytes(60))
    time.sleep(1 / 80)
"""


@pytest.mark.realtime
def test_a_killed_writer_loses_under_a_second(tmp_path):
    command = [sys.executable, "-c", WRITE_FOREVER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(1.9)
        killed = time.time_ns()
        process.kill()
    assert killed - contents(Bag(tmp_path))[-1][1] < 1e9


def test_a_long_recording_is_split_and_reads_whole(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for second in range(0, 700, 10):
            bag.write_raw("phase", "std_msgs/msg/String", second * 10**9, b"\0\1\0\0\1\0\0\0\0")
    assert len(list((tmp_path / "bag").glob("*.mcap"))) == 3
    with Reader(tmp_path / "bag") as reader:
        assert [time for _, time, _ in reader.messages()] == list(range(0, 700 * 10**9, 10**10))
        assert reader.message_count == 70
