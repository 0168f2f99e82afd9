import json

import pytest

from gp_robust_control.errors import InputError
from gp_robust_control.experiments import manipulator


def test_the_papers_findings_hold_on_two_starts(tmp_path):
    result = manipulator.run(tmp_path, starts=2, seed=1)
    rows = {row.method: row for row in result.methods}
    event, refit, exact = rows["event"], rows["refit"], rows["exact"]
    for learned in (event, refit):
        assert learned.l2[1] == pytest.approx(exact.l2[1], rel=0.1)
        assert learned.final_error[1] == pytest.approx(exact.final_error[1], rel=0.1)
        assert learned.last_event[2] < 6
    assert event.l2[1] < rows["offline"].l2[1] < rows["none"].l2[1]
    assert refit.points[1] <= 148 < event.points[1] <= 347

    points = [row.points[1] for row in result.sweep]
    assert points == sorted(points, reverse=True)
    assert result.sweep[-1].final_error[1] > 5 * result.sweep[0].final_error[1]

    assert json.loads((tmp_path / "result.json").read_text())["starts"] == 2
    assert "13.0 / 71.2 / 167.3" in (tmp_path / "tables.txt").read_text()
    assert {path.stem for path in tmp_path.glob("*.png")} == {"figure1", "figure2", "eta"}


def test_no_starts_is_refused(tmp_path):
    with pytest.raises(InputError, match="at least 1"):
        manipulator.run(tmp_path, starts=0)
