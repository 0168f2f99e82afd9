import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Pose
from gp_robust_control.logs import messages
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.settings import load_config


def assert_same(log, rows, atol=1e-4):
    table = np.column_stack([log.t, log.position, log.quaternion, log.commands])
    np.testing.assert_allclose(table, rows, atol=atol)


def lines(change):
    return lambda text: "\n".join(change(text.splitlines()))


SAVED = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "  "),
    "padded": lambda text: text.replace(",", " , "),
    "upper case": str.upper,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title and empty rows": lambda text: "Flight 3, hall\n\n" + text.replace("\n", "\n,,\n\n"),
    "numpy header": lambda text: f"# {text}",
    "quoted": lines(lambda rows: ['"' + row.replace(",", '","') + '"' for row in rows]),
    "units and a cut": lines(lambda rows: [rows[0], "s," * 11 + "s", *rows[1:], "16.0,0.1"]),
    "newest first": lines(lambda rows: [rows[0], *rows[:0:-1]]),
    "columns reversed": lines(lambda rows: [",".join(row.split(",")[::-1]) for row in rows]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_reads_the_same_however_it_was_saved(rows, save_csv, form):
    path = save_csv(rows)
    path.write_bytes(SAVED[form](path.read_text()).encode())
    assert_same(read_log(path), rows)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: text.partition("\n")[0], "only 0 poses"),
        (lambda text: text.partition("\n")[2], "no header with the columns t,x,y,z,qx"),
        (lambda text: text.replace("qw", "w"), "line 1 lacks qw"),
        (lambda text: text.replace("cmd_vertical", "x"), "'x' stands twice"),
        (lambda text: text.replace("\n0.05,", "\n0.05s,"), "line 7: '0.05s' in column t"),
        (lambda text: text.replace(".", ","), "line 2 has .* cells"),
        (lambda text: text.encode("utf-16").decode("latin-1"), "UTF-8"),
    ],
)
def test_a_bad_csv_is_refused_with_its_cause(rows, save_csv, change, cause):
    path = save_csv(rows)
    path.write_bytes(change(path.read_text()).encode("latin-1"))
    with pytest.raises(InputError, match=cause):
        read_log(path)


def test_a_mapping_gives_names_units_signs_and_scales(rows, save_csv, tmp_path):
    angles = Rotation.from_quat(rows[:, 4:8]).as_euler("xyz", degrees=True)
    logged = np.hstack([rows[:, :4] * 1e3, angles, rows[:, 8:] * (2, -180 / np.pi, 1, 0.032)])
    path = save_csv(logged, header="ms,X,Y,Z,phi,theta,psi,a,b,c,force")
    with pytest.raises(InputError, match="--mapping"):
        read_log(path)
    (mapping := tmp_path / "mine.yaml").write_text(
        "t: {name: ms, unit: ms}\n"
        + "".join(f"{a}: {{name: {a}, unit: mm}}\n" for a in "xyz")
        + "roll: {name: phi, unit: deg}\npitch: {name: theta, unit: deg}\n"
        "yaw: {name: psi, unit: deg}\ncmd_roll: {name: a, scale: 0.5}\n"
        "cmd_pitch: {name: b, unit: deg, scale: -1}\ncmd_yaw_rate: c\n"
        "cmd_vertical: {name: force, unit: N}\n"
    )
    assert_same(read_log(path, mapping=mapping), rows)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cmd_roll: a", "cmd_pitch: Field required"),
        ("cmd_rol: a\ncmd_roll: a\ncmd_pitch: b", "did you mean 'cmd_roll'"),
        ("cmd_roll: {name: a, unit: mm}\ncmd_pitch: b", "known units: rad, deg"),
        ("cmd_roll: a\ncmd_pitch: b\nversion: 2", "version"),
        ("- a", "expected keys"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_key(rows, save_csv, tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_log(save_csv(rows), mapping=tmp_path / "mine.yaml")


def test_poses_and_commands_may_have_rows_of_their_own(rows, save_csv):
    both = np.repeat(rows, 2, axis=0)
    both[::2, 1:8] = both[1::2, 8:] = np.nan
    assert_same(read_log(save_csv(both)), rows)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3-file", "ros1-bz2"])
def test_cmd_vel_is_an_ardrone_in_fractions_of_its_limits(foreign, flights, storage):
    rows = flights["ardrone"]
    values = rows[:, [9, 8, 11, 10]] / (0.21, -0.21, 0.7, 1.75)
    path = foreign(storage).poses(rows).twists("/cmd_vel", rows[:, 0], values).save()
    assert_same(log := read_log(path), rows)
    assert log.config.vehicle.kind == "ardrone"
    with pytest.raises(InputError, match="config is for a crazyflie"):
        read_log(path, load_config("crazyflie"))


@pytest.mark.parametrize(("mapping", "sign"), [(None, 1), ("cmd_vel_legacy_cflib", -1)])
def test_cmd_vel_legacy_with_either_backend(foreign, rows, mapping, sign):
    rows[:, 11] = rows[:, 11].clip(max=13.7)
    path = foreign().poses(rows).legacy(rows, pitch_sign=sign).save()
    assert_same(read_log(path, mapping=mapping), rows, atol=2e-4)


def test_legacy_commands_under_another_name_need_their_mapping(foreign, rows):
    for topic, cause in (("/cmd_vel", "linear.. reaches"), ("/sent", "no commands.*/sent")):
        path = foreign(name=topic[1:]).poses(rows).legacy(rows, topic).save()
        with pytest.raises(InputError, match=cause):
            read_log(path)
        log = read_log(path, mapping="cmd_vel_legacy")
        np.testing.assert_allclose(log.commands[:, :3], rows[:, 8:11], atol=1e-4)


def test_the_commanded_body_is_found_among_others(foreign, rows):
    bag = foreign().legacy(rows).poses(rows[::10] * 1.0, "/cf1/pose").poses(rows, "/cf1/goal")
    bag.define("lab/msg/NamedPose", "string name\ngeometry_msgs/Pose pose")
    bag.define("lab/msg/NamedPoseArray", "std_msgs/Header header\nNamedPose[] poses")
    message = bag.blank("lab/msg/NamedPoseArray")
    message.poses = [bag.blank("lab/msg/NamedPose") for _ in range(2)]
    for row in rows:
        for pose, name, offset in zip(message.poses, ("cf0", "cf1"), (1, 0), strict=True):
            pose.name = name
            messages.fill_pose(pose.pose, Pose(row[1:4] + offset, row[4:8]))
        bag.add("/poses", row[0], message)
    path = bag.save()
    np.testing.assert_array_equal(read_log(path).position, rows[:, 1:4])
    np.testing.assert_array_equal(read_log(path, body="cf0").position, rows[:, 1:4] + 1)


def test_two_candidates_are_never_guessed_between(foreign, rows):
    other = rows.copy()
    other[:, 1] += 1
    path = foreign().poses(rows, "/a").poses(other, "/b").legacy(rows).save()
    with pytest.raises(InputError, match="choose one of /a, /b with --pose-topic"):
        read_log(path)
    np.testing.assert_array_equal(read_log(path, pose_topic="/b").position, other[:, 1:4])


@pytest.mark.parametrize("stamps", ["zero", "another clock", "bunched"])
def test_the_steadier_clock_times_the_poses(foreign, rows, stamps):
    t, late = rows[:, 0].copy(), rows.copy()
    bunched = t[3::4].repeat(4) + np.tile(np.arange(4) * 1e-4, 400)
    late[:, 0] = t if stamps == "bunched" else bunched
    given = {"zero": 0 * t, "another clock": 5000 + 1.0001 * t, "bunched": bunched}[stamps]
    log = read_log(foreign().poses(late, stamps=given).legacy(rows).save())
    np.testing.assert_allclose(np.diff(log.t)[30:-30], 0.01, atol=3e-4)


def test_slow_commands_are_held_but_not_past_a_gap(foreign, rows):
    sent = rows[::5]
    sent = sent[(sent[:, 0] < 6) | (sent[:, 0] >= 8) & (sent[:, 0] < 12)]
    log = read_log(foreign().poses(rows).legacy(sent).save())
    expected = rows[::5, 8].repeat(5)
    for held in (slice(0, 600), slice(800, 1200)):
        np.testing.assert_allclose(log.commands[held, 0], expected[held], atol=1e-4)
    assert np.isnan(log.commands[np.r_[612:799, 1212:1600]]).all()


def test_a_command_between_two_poses_counts_from_its_own_time(foreign, rows):
    late = rows.copy()
    late[:, 0] += 0.0025
    log = read_log(foreign().poses(rows).legacy(late).save())
    expected = 0.25 * rows[:-1, 8] + 0.75 * rows[1:, 8]
    np.testing.assert_allclose(log.commands[1:-1, 0], expected[:-1], atol=1e-4)
