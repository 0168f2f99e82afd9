"""The demo's mission in Gazebo, with the shipped configs."""

import runpy
from pathlib import Path

import pytest

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/gazebo_figure_eight.py"))


def flown(kind, controller):
    """A mission that the supervisor never had to step into, and that ended softly."""
    result = EXAMPLE["fly"](kind, controller)
    assert (result.status.mode, result.status.reason) == ("idle", "")
    assert result.on_ground
    assert 0 < result.touchdown_speed < 1.0
    return result


@pytest.mark.gazebo
@pytest.mark.parametrize("kind", ["crazyflie", "ardrone"])
def test_it_certifies_improves_and_halves_the_tuned_pids_error(installation, kind, tmp_path):
    robust, pid = flown(kind, "robust"), EXAMPLE["fly_pid"](kind)
    assert 0 < robust.certified_after < 12
    assert robust.status.certified
    assert robust.after.rms < 0.5 * robust.before.rms
    assert robust.after.rms <= 0.5 * pid.rms

    eights = dict(zip(EXAMPLE["COLOURS"], (robust.before, pid, robust.after), strict=True))
    picture = tmp_path / "eights.png"
    EXAMPLE["draw"](dict.fromkeys(EXAMPLE["VEHICLES"], eights), str(picture))
    assert 20_000 < picture.stat().st_size < 200_000


@pytest.mark.gazebo
@pytest.mark.parametrize("kind", ["crazyflie", "ardrone"])
def test_backstepping_learns_and_improves(installation, kind):
    result = flown(kind, "backstepping")
    assert result.status.events > 0
    # The chain has no state for a stock Crazyflie's on-board estimator.
    assert result.after.rms < (0.8 if kind == "crazyflie" else 0.5) * result.before.rms
