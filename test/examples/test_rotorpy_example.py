"""The shipped example, on a simulator that is not ours."""

import re
import runpy
from pathlib import Path

import pytest

pytest.importorskip("rotorpy", reason="needs RotorPy: run `make test`")

EXAMPLE = Path(__file__).parents[2] / "examples/rotorpy_crazyflie.py"


def test_rotorpys_crazyflie_certifies_and_halves_the_tuned_pids_error(capsys):
    example = runpy.run_path(str(EXAMPLE), run_name="__main__")
    pid, learned, ratio = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"tuned PID: .* certified: False, landed at 0\.\d+ m/s", pid)
    assert re.fullmatch(r"learned: .* certified: True, landed at 0\.\d+ m/s", learned)
    assert example["learned"] <= 0.5 * example["pid"]
    assert float(ratio.split()[1]) == pytest.approx(example["learned"] / example["pid"], abs=0.005)
