from pathlib import Path

import pytest

from gp_robust_control import load_config
from gp_robust_control.errors import InputError
from gp_robust_control.settings.reference import page

WRAPPED = "/**:\n  ros__parameters:\n    {}\n"


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "my.yaml").write_bytes(text.encode(encoding))
    return load_config(path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("limits: {tilit: 0.3}", "unknown key 'limits.tilit' .did you mean 'tilt'"),
        ("Limits: {tilt: 0.3}", "unknown key 'Limits' .did you mean 'limits'"),
        ("limits: {tilt: 30}", "limits.tilt: .* 0.8.*got 30.*rad"),
        ("vehicle: {mass: 34}", "vehicle.mass: .*got 34.*kg"),
        ("vehicle: {mass: heavy}", "vehicle.mass: .*number.*got 'heavy'"),
        ("vehicle: {mass: .nan}", "vehicle.mass"),
        ("learning: {shadow: 1}", "learning.shadow: .*boolean"),
        ("vehicle: {kind: tello}", "vehicle.kind: .*'crazyflie' or 'ardrone'"),
        ("room: {low: [0, 0]}", "room.low"),
        ("room: {low: [3, 3, 0]}", "room: .*each side"),
        ("limits: {tilt: 0.3, tilt: 0.4}", "duplicate key"),
        ("limits: {tilt: 0.3", "line"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(tmp_path, line, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(tmp_path, WRAPPED.format(line))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "text", ["", "just words", "# " + "x" * 200_000, "/**:\n  ros__parameters:\n"]
)
def test_a_file_that_is_no_config_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"my\.yaml"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (WRAPPED.format("limits: {tilt: 3e-1}"), "utf-8"),
        (WRAPPED.format("limits.tilt: 0.3").replace("\n", "\r\n"), "utf-8-sig"),
        ("limits:\n  tilt: 0.3\npose:\n", "utf-16"),
    ],
)
def test_the_ways_that_people_write_it_agree(tmp_path, text, encoding):
    assert load(tmp_path, text, encoding) == load(tmp_path, "limits: {tilt: 0.3}")
    assert load(tmp_path, text, encoding).limits.tilt == 0.3


def test_missing_keys_come_from_the_shipped_config_of_that_kind(tmp_path):
    assert load(tmp_path, "vehicle: {kind: ardrone}") == load_config("ardrone")


def test_the_reference_page_is_current():
    assert (Path(__file__).parents[2] / "docs/config.md").read_text(encoding="utf-8") == page()
