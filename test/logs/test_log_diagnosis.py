import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gp_robust_control.errors import InputError
from gp_robust_control.jobs.learn import learn
from gp_robust_control.logs.diagnosis import diagnose
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.settings import load_config

BAD = slice(700, 800)


def used(diagnosis):
    return np.concatenate([stretch.t for stretch in diagnosis.stretches])


@pytest.mark.parametrize("vehicle", ["crazyflie", "ardrone"])
def test_a_clean_flight_loses_only_the_ground(flights, save_csv, vehicle):
    rows = flights[vehicle]
    diagnosis = diagnose(read_log(save_csv(rows), load_config(vehicle)))
    assert (list(diagnosis.left_out), diagnosis.refused, diagnosis.notes) == (["ground"], {}, ())
    assert used(diagnosis)[0] == pytest.approx(rows[rows[:, 3] > 0.17, 0][0], abs=0.02)
    assert diagnosis.used + diagnosis.left_out["ground"] == pytest.approx(15.99)


@pytest.mark.parametrize(("height", "first"), [(0.0, 500), (-1.0, 500), (0.8, 0), (-1.0, 0)])
def test_the_ground_is_where_the_vehicle_rests(rows, save_csv, height, first):
    rows[:, 3] += height
    left_out = diagnose(read_log(save_csv(rows[first:]))).left_out
    assert left_out == ({} if first else {"ground": pytest.approx(1.45, abs=0.1)})


def spoil(rows, fault):
    if fault == "gap":
        return np.delete(rows, BAD, axis=0)
    if fault == "origin":
        rows[BAD, 1:8] = 0
    elif fault == "nan":
        rows[BAD, 4:8] = np.nan
    elif fault == "frozen":
        rows[BAD, 1:8] = rows[BAD.start - 1, 1:8]
    elif fault == "jump":
        rows[BAD, 1] += 0.3
    elif fault == "flip":
        flipped = Rotation.from_quat(rows[BAD, 4:8]) * Rotation.from_euler("z", np.pi)
        rows[BAD, 4:8] = flipped.as_quat()
    elif fault in ("zero", "silent"):
        rows[BAD, 8:] = 0 if fault == "zero" else np.nan
    elif fault == "ignored":
        rows[BAD, 9] += 0.6
    else:
        rows[BAD, 8:] = np.linspace(rows[BAD.start, 8:], rows[BAD.stop - 1, 8:], 100)
    return rows


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("gap", "gaps"),
        *((fault, "invalid_poses") for fault in ("origin", "nan", "frozen", "jump", "flip")),
        ("zero", "zero_commands"),
        ("silent", "no_commands"),
        ("ignored", "diverged"),
        ("line", "interpolated"),
    ],
)
def test_a_bad_second_is_named_and_left_out(rows, save_csv, fault, cause):
    diagnosis = diagnose(read_log(save_csv(spoil(rows, fault))))
    assert set(diagnosis.left_out) == {"ground", cause}
    assert 0.9 < diagnosis.left_out[cause] < (2.5 if cause == "diverged" else 1.2)
    assert not ((used(diagnosis) > 7.06) & (used(diagnosis) < 7.99)).any()
    assert len(diagnosis.stretches) == 2


@pytest.mark.parametrize("vehicle", ["crazyflie", "ardrone"])
@pytest.mark.parametrize(("column", "axis"), [(8, "y"), (9, "x"), (10, "yaw"), (11, "z")])
def test_an_inverted_command_is_named_and_never_learned(flights, save_csv, vehicle, column, axis):
    rows = flights[vehicle].copy()
    rows[:, column] *= -1
    axes = learn([read_log(save_csv(rows), load_config(vehicle))]).axes
    assert "sign" in axes[axis].reason
    assert axes[axis].samples == 0
    assert [name for name in axes if not axes[name].certified] == [axis]


def test_wrong_units_and_swapped_commands_are_named(rows, save_csv):
    swapped = rows[:, [*range(8), 9, 8, 10, 11]]
    assert "swapped" in diagnose(read_log(save_csv(swapped))).refused["x"]
    rows[:, 8:] *= (np.pi / 180, 1, 180 / np.pi, 0.032)
    refused = diagnose(read_log(save_csv(rows))).refused
    assert set(refused) == {"y", "z", "yaw"}
    assert all("unit" in reason for reason in refused.values())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows * [1, 1e3, 1e3, 1e3, *[1] * 8], "millimetres"),
        (lambda rows: rows * [1e3, *[1] * 11], "not in seconds"),
        (lambda rows: rows * [*[1] * 8, 57.3, 57.3, 1, 1], "degrees"),
        (lambda rows: rows * [1, 1, -1, *[1] * 9], "right-handed"),
        (lambda rows: rows * [1, 1, 1, 1, np.nan, *[1] * 7], "no valid orientations"),
        (lambda rows: rows[:, [0, 1, 2, 3, 7, 4, 5, 6, 8, 9, 10, 11]], "order x, y, z, w"),
        (lambda rows: rows[:, [0, 2, 3, 1, 5, 6, 4, 7, 8, 9, 10, 11]], "z up"),
    ],
)
def test_a_wrong_frame_or_unit_is_refused(rows, save_csv, change, cause):
    with pytest.raises(InputError, match=cause):
        learn([read_log(save_csv(change(rows)))])


@pytest.mark.parametrize("clock", ["restarts", "goes on"])
def test_a_looped_bag_adds_no_certainty(foreign, rows, clock):
    once = learn([read_log(foreign(name="once").poses(rows).legacy(rows).save())])
    bag = foreign()
    for loop in range(3):
        again = rows.copy()
        again[:, 0] += 16 * loop * (clock == "goes on")
        bag.poses(again, stamps=rows[:, 0]).legacy(again)
    looped = learn([read_log(bag.save(sort=False))])
    assert looped.logs[0].log.restarts == 2 * (clock == "restarts")
    assert looped.logs[0].left_out["repeated"] == pytest.approx(2 * once.logs[0].used, abs=0.2)
    for name, axis in once.axes.items():
        assert looped.axes[name].samples == axis.samples
        assert looped.axes[name].bound == pytest.approx(axis.bound, rel=0.02)


def test_a_log_given_twice_counts_once_and_cannot_validate_itself(rows, save_csv):
    log = read_log(save_csv(rows))
    assert learn([log, log]).axes == learn([log]).axes
    with pytest.raises(InputError, match="nothing to validate on"):
        learn([log], log)
