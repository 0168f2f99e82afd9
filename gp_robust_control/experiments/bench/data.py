"""The flights that the benchmarks run on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.regression import Refilter
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.gp import SparseGP
from gp_robust_control.jobs.autopilot import Autopilot
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.logs.diagnosis import diagnose, require_flight, samples_of
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.settings import Config, load_config
from gp_robust_control.vehicles.simulator import Simulator

BATCH = 80


class Case(NamedTuple):
    """Samples of one vehicle."""

    name: str
    config: Config
    samples: Samples


class Problem(NamedTuple):
    """One of the learner's GPs with its data: inputs (N, d), and targets less the prior mean."""

    gp: SparseGP
    X: Array
    y: Array
    nominal: Array


@dataclass(frozen=True)
class Workload:
    """How much to run, and on which real flights."""

    sizes: tuple[int, ...] = (800, 3000, 30_000)
    minutes: float = 60.0
    flights: tuple[Path, ...] = ()
    mapping: str | None = None

    @cached_property
    def simulated(self) -> tuple[Array, Samples]:
        """A Crazyflie exploring on the baseline: (N, 11) poses and commands, and its samples."""
        count = max(*self.sizes, 3200) + 2 * BATCH
        flight = airborne("baseline")
        flight.pilot.explore(count * PERIOD)
        rows, batches = [], []
        for _ in range(count):
            rows.append([*flight.pose.position, *flight.pose.quaternion, *flight.step()[:4]])
            if flight.pilot.batch is not None:
                batches.append(flight.pilot.batch.to_array())
        return np.array(rows), Samples.from_array(np.vstack(batches), "simulated")

    @cached_property
    def real(self) -> list[Case]:
        """The usable part of each real flight. Raises `InputError` if one has none."""
        cases = []
        for path in self.flights:
            diagnosis = diagnose(log := read_log(path, mapping=self.mapping))
            require_flight([diagnosis], "nothing to benchmark")
            cases.append(Case(path.stem, log.config, samples_of(diagnosis, log.config)))
        return cases

    def cases(self) -> Iterator[Case]:
        """The simulated flight at each size, then the real ones."""
        for size in self.sizes:
            yield Case(f"N = {size:,}", load_config("crazyflie"), self.simulated[1][:size])
        yield from self.real


def airborne(controller: str) -> Lockstep:
    """A simulated Crazyflie that has just taken off."""
    config = load_config("crazyflie")
    flight = Lockstep(Autopilot(config, controller), Simulator(config))
    flight.pilot.takeoff()
    flight.fly(5.0)
    return flight


def regressions(learner: RobustLearner) -> list[tuple[list[Any], Array]]:
    """For each axis, the learner's own regressions and the rows that they hold."""
    return [
        (
            axis.regressions,
            np.vstack([b.rows[:, axis.filter] for b in axis.blocks] or [np.empty(0)]),
        )
        for axis in learner.axes
    ]


def problem(regression: Any, rows: Array) -> Problem:
    """What one of the learner's regressions makes of these rows."""
    X, y = regression.data(rows)
    return Problem(regression.gp, X, y, regression.channel.nominal)


def attitude_problem(case: Case) -> Problem | None:
    """The learner's largest GP, for the tilt along x, with every row of the case.

    None if the flight does not excite that axis.
    """
    learner = RobustLearner(case.config)
    learner.learn(case.samples)
    if not (found := regressions(learner)[0][0]):
        return None
    stretches = Refilter(case.config).rows(case.samples)
    rows = np.vstack([s.steps[s.usable, learner.axes[0].filter, 0] for s in stretches])
    return problem(found[-1], rows)
