"""How soon `gp-robust --help` answers."""

import subprocess
import sys
import time
from collections.abc import Iterator

from gp_robust_control.experiments.bench.data import Workload
from gp_robust_control.experiments.bench.measure import Row


def run(workload: Workload) -> Iterator[Row]:
    """The least wall-clock time of five runs, the interpreter's start included."""
    command, times = [sys.executable, "-m", "gp_robust_control.cli", "--help"], []
    for _ in range(5):
        start = time.perf_counter()
        text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        times.append(time.perf_counter() - start)
    check = "lists the commands", "bench" in text
    yield Row("gp-robust --help", "", min(times), "", "0.2 s", min(times) < 0.2, *check)
