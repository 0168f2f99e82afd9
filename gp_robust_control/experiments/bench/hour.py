"""Update time and memory over a long flight in lockstep."""

from collections.abc import Iterator

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.experiments.bench.data import Workload, airborne
from gp_robust_control.experiments.bench.measure import Row, in_new_process, memory, timed
from gp_robust_control.experiments.bench.nodes import ROUNDS, growth

EXPLORING = 12.0
"""s of each round. The rest is hover."""


def run(workload: Workload) -> Iterator[Row]:
    """Controller, learner, synthesis and simulator share one process, which holds nothing else."""
    updates, sizes, certified = in_new_process(_fly, workload.minutes)
    check = f"flying certified at {certified} of {ROUNDS} readings", certified > ROUNDS / 2
    early, late = (float(np.median(part)) for part in np.array_split(updates, 4)[::3])
    case, result = f"{workload.minutes:g} min", f"{late / early:.2f} × the first quarter's"
    yield Row("update, last quarter", case, late, result, "flat", late < 1.25 * early, *check)
    yield growth("memory of the whole loop", workload.minutes, sizes, check)


def _fly(minutes: float) -> tuple[Array, Array, int]:
    flight, length = airborne("robust"), 60.0 * minutes / ROUNDS
    updates, sizes, certified = [], [], 0
    for _ in range(ROUNDS):
        flight.pilot.explore(EXPLORING)
        for _ in flight.seconds(length):
            spent, _ = timed(flight.step)
            if flight.pilot.published:
                updates.append(spent)
        sizes.append(memory())
        certified += flight.pilot.status.certified and flight.pilot.status.mode == "flying"
    return np.array(updates), np.array(sizes), certified
