"""Each node's memory over a long flight of the real node graph."""

import time
from collections.abc import Iterator

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.experiments.bench.data import Workload
from gp_robust_control.experiments.bench.graph import started
from gp_robust_control.experiments.bench.measure import Row, memory
from gp_robust_control.logs import topics

ROUNDS = 60
"""Each starts 12 s of exploring, and ends with a reading."""


def run(workload: Workload) -> Iterator[Row]:
    """Compare the end of the flight with its first quarter, by when every buffer is full."""
    readings, certified, status = [], [], [""]
    with started() as (graph, client):
        from gp_robust_control.nodes import wire

        wire.subscribe(client.node, topics.STATUS, lambda m: status.__setitem__(0, m.data))
        client.wait(lambda: status[0], 60.0, "the nodes to start")
        start = time.monotonic()
        for end in start + 60.0 * workload.minutes * np.arange(1, ROUNDS + 1) / ROUNDS:
            if topics.status_from_json(status[0]).mode == "idle":
                client.request("takeoff")
            client.request("explore")
            client.sleep(end - time.monotonic())
            readings.append([memory(process.pid) for process in graph.processes.values()])
            last = topics.status_from_json(status[0])
            certified.append(last.mode == "flying" and last.certified)
    check = (
        f"flying certified at {sum(certified)} of {ROUNDS} readings",
        2 * sum(certified) > ROUNDS,
    )
    for name, series in zip(graph.processes, np.transpose(readings), strict=True):
        yield growth(f"memory of {name}", workload.minutes, series, check)


def growth(work: str, minutes: float, series: Array, check: tuple[str, bool]) -> Row:
    """The row for memory readings in MB, evenly spread over a flight."""
    early, last = series[: len(series) // 4 + 1].max(), series[-1]
    met = last < 1.05 * early and series.max() < 300.0
    result = f"{last - early:+.1f} MB after the first quarter"
    return Row(work, f"{minutes:g} min", last, result, "flat, 300 MB", met, *check, unit="MB")
