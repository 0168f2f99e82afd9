import json

import numpy as np
import pytest

from gp_robust_control.cli import main
from gp_robust_control.experiments import robust_h2
from gp_robust_control.experiments.robust_h2_paper import states


def test_the_papers_state_holds_differenced_poses_and_two_past_inputs():
    t = np.arange(5)[:, None] / 80
    x = states(t * [1.0, 2.0, 3.0, 4.0], np.arange(10.0).reshape(5, 2))
    np.testing.assert_allclose(x[0], [2 / 80, 4 / 80, 1, 2, 6 / 80, 8 / 80, 3, 4, 2, 3, 0, 1])


def test_the_paper_needs_its_assumptions_and_the_defaults_do_not(tmp_path):
    result = robust_h2.run(tmp_path, sizes=[800])
    rows = {(row.vehicle, row.method): row for row in result.rows}
    assert rows["as shipped", "paper"].alpha < 1
    assert not rows["as shipped", "paper"].certified
    assert (rows["ideal", "paper"].alpha, rows["ideal", "paper"].certified) == (1, True)
    assert not rows["ideal", "paper"].left_room
    for vehicle in robust_h2.VEHICLES:
        assert rows[vehicle, "defaults"].certified
        assert rows[vehicle, "defaults"].settling_time_s < 3
    assert len(json.loads((tmp_path / "result.json").read_text())["rows"]) == 4
    assert result.summary() in (tmp_path / "table.md").read_text()
    assert (tmp_path / "figure3.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [(["robust-h2", "--starts", "3"], "backstepping only"), (["robust-h2", "--seed=-1"], "--seed")],
)
def test_a_wrong_option_is_named_before_any_work(words, message, tmp_path, capsys):
    assert main(["reproduce", *words, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
