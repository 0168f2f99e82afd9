"""The robust H2 paper's experiment and its Figure 3, simulated, beside this package's defaults."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.saved import Snapshot, plain
from gp_robust_control.experiments.robust_h2_paper import (
    Design,
    PaperController,
    PaperLearner,
    coordinates,
)
from gp_robust_control.experiments.tables import markdown
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import PERIOD, Reference
from gp_robust_control.jobs.autopilot import Autopilot
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.report.metrics import StepResponse
from gp_robust_control.settings import Config, load_config, updated
from gp_robust_control.vehicles.simulator import Simulator

SIZES = (800, 1000, 2000, 3000)
VEHICLES: dict[str, dict[str, float]] = {
    "as shipped": {},
    "ideal": {"position_noise": 2e-5, "angle_noise": 2e-4, "delay": 0.01},
}
"""The ideal AR.Drone grants the paper's assumptions: states without noise to speak of, and a delay
that two past inputs cover."""
START, GOAL = Reference((-1.0, -1.0, 1.0)), Reference((0.0, 0.0, 1.0))
WATCHED = 6.0
"""s of each step."""
METHODS = ("paper", "defaults")


@dataclass(frozen=True)
class StepRow:
    """One step in x and y together. A flight that left the room has no scores."""

    vehicle: str
    method: str
    samples: int
    certified: bool
    alpha: float | None
    """The share of the paper's box that its line search covers."""
    left_room: bool
    rms_error_m: float | None
    settling_time_s: float | None
    overshoot_percent: float | None


@dataclass(frozen=True)
class StepResults:
    """Every step flown."""

    seed: int
    rows: tuple[StepRow, ...]

    def to_json(self) -> str:
        """The rows as JSON."""
        return json.dumps({"version": 1, **asdict(self)}, indent=2)

    def summary(self) -> str:
        """The rows as a Markdown table."""
        head = ("AR.Drone", "method", "N", "certified", "RMS error", "settles in", "overshoot")
        title = f"Simulated 1 m steps in x and y together, seed {self.seed}."
        return f"{title}\n\n{markdown(head, map(_cells, self.rows))}"


class _Flown(NamedTuple):
    row: StepRow
    track: Array
    """(M, 2) true x and y, m."""


def run(out: Path, seed: int = 0, sizes: Sequence[int] = SIZES) -> StepResults:
    """Learn both ways from one flight of each vehicle, fly the steps, and write into `out`."""
    out.mkdir(parents=True, exist_ok=True)
    flights = (flown for vehicle in VEHICLES for flown in _steps(vehicle, seed, sizes))
    count = len(VEHICLES) * len(METHODS) * len(sizes)
    flown = list(tqdm(flights, "robust H2", count, leave=False, unit="step", disable=None))
    flown.sort(key=lambda each: (each.row.vehicle, METHODS.index(each.row.method)))
    result = StepResults(seed, tuple(each.row for each in flown))
    (out / "table.md").write_text(result.summary() + "\n")
    (out / "result.json").write_text(result.to_json() + "\n")
    _figure(flown).savefig(out / "figure3.png")
    return result


def _steps(vehicle: str, seed: int, sizes: Sequence[int]) -> Iterator[_Flown]:
    config = updated(
        load_config("ardrone"),
        simulator={"seed": seed, **VEHICLES[vehicle]},
        learning={"seed": seed},
    )
    poses, commands, samples = _fly_by_hand(config, max(sizes) + 3)
    paper, learner, seen = PaperLearner(poses, commands), RobustLearner(config), 0
    for size in sizes:
        design = paper.design(size)
        alpha = design.alpha if design else 0.0
        track = _paper_step(config, design) if design else np.empty((0, 2))
        yield _scored(vehicle, "paper", size, alpha == 1.0, alpha, track)
        learner.learn(samples[seen:size])
        seen = size
        certified, track = _default_step(
            config, Snapshot.of(config, "simulated", learned={"robust": plain(learner.save())})
        )
        yield _scored(vehicle, "defaults", size, certified, None, track)


def _hovering(pilot: Autopilot, config: Config, where: Reference) -> Lockstep:
    flight = Lockstep(pilot, Simulator(config))
    pilot.takeoff()
    flight.fly(10.0, where)
    return flight


def _fly_by_hand(config: Config, count: int) -> tuple[Array, Array, Samples]:
    """In place of the paper's pilot, the baseline explores and chases a new goal every 1.5 s."""
    flight = _hovering(Autopilot(config, "baseline"), config, GOAL)
    flight.pilot.explore(count * PERIOD + 2.0)
    goals = np.random.default_rng(config.learning.seed).uniform(-0.8, 0.8, (count, 2))
    poses, commands, batches = [], [], []
    for index in range(count + 80):
        poses.append(coordinates(flight.pose))
        commands.append(flight.step(Reference((*goals[index // 120], 1.0)))[:2])
        if flight.pilot.batch is not None:
            batches.append(flight.pilot.batch.to_array())
    return np.array(poses), np.array(commands), Samples.from_array(np.vstack(batches), "simulated")


def _paper_step(config: Config, design: Design) -> Array:
    flight = _hovering(Autopilot(config, "baseline"), config, START)
    law = PaperController(design, flight.pose, flight.step(), config.limits.tilt)

    def step() -> None:
        flight.vehicle.send(law.step(flight.pose))
        flight.pose = flight.vehicle.advance(PERIOD)

    return _watch(flight, config, step)


def _default_step(config: Config, model: Snapshot) -> tuple[bool, Array]:
    pilot = Autopilot(config, "robust", model)
    flight = Lockstep(pilot, Simulator(config))
    pilot.takeoff()
    flight.fly(4.0)
    pilot.freeze()
    flight.fly(6.0, START)
    track = _watch(flight, config, lambda: flight.step(GOAL))
    return all(axis.certified for axis in pilot.status.axes[:2]), track


def _watch(flight: Lockstep, config: Config, step: Callable[[], object]) -> Array:
    """The true x and y over one step. It ends early at a wall or the floor."""
    vehicle, track = flight.vehicle, []
    assert isinstance(vehicle, Simulator)
    for _ in flight.seconds(WATCHED):
        place = np.array(vehicle.truth.position)
        if vehicle.on_ground or (place < config.room.low).any() or (place > config.room.high).any():
            break
        track.append(place[:2])
        step()
    return np.array(track)


def _scored(
    vehicle: str, method: str, size: int, certified: bool, alpha: float | None, track: Array
) -> _Flown:
    if len(track) < round(WATCHED / PERIOD):
        return _Flown(
            StepRow(vehicle, method, size, certified, alpha, True, None, None, None), track
        )
    step = StepResponse(
        slice(None), np.linspace(0.0, WATCHED - PERIOD, len(track)), 1.0 + track.mean(axis=1)
    )
    error = float(np.sqrt(np.square(track).sum(axis=1).mean()))
    scores = error, step.settling, 100.0 * step.overshoot
    return _Flown(StepRow(vehicle, method, size, certified, alpha, False, *scores), track)


def _cells(row: StepRow) -> tuple[str, ...]:
    certified = (
        "yes" if row.certified else "no" if row.alpha is None else f"no, α = {row.alpha:.2f}"
    )
    start = (row.vehicle, row.method, str(row.samples), certified)
    if row.left_room:
        return (*start, "left the room", "", "")
    settling = "never" if row.settling_time_s is None else f"{row.settling_time_s:.2f} s"
    return (*start, f"{row.rms_error_m:.3f} m", settling, f"{row.overshoot_percent:.0f} %")


def _figure(flown: list[_Flown]) -> Figure:
    figure = Figure(figsize=(10, 5.5), dpi=130, layout="constrained")
    cases = [(vehicle, method) for vehicle in VEHICLES for method in METHODS]
    grid = figure.subplots(2, len(cases), sharex=True, sharey=True)
    for column, case in zip(grid.T, cases, strict=True):
        column[0].set_title("AR.Drone {}: {}".format(*case), fontsize=10)
        column[1].set_xlabel("time, s")
        steps = [each for each in flown if (each.row.vehicle, each.row.method) == case]
        for index, axes in enumerate(column):
            axes.axhline(1.0, color="0.7", linewidth=0.8)
            for (row, track), style in zip(steps, ("C0:", "C2-.", "C3--", "k"), strict=False):
                t = PERIOD * np.arange(len(track))
                axes.plot(t, 1.0 + track[:, index], style, label=f"N = {row.samples}")
    for axes, name in zip(grid[:, 0], "xy", strict=True):
        axes.set(ylabel=f"{name}, m", ylim=(-0.5, 1.8))
    figure.suptitle("Figure 3, simulated: a 1 m step in x and y together")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
