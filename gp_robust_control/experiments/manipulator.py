"""The backstepping paper's simulation: Tables I and II, Figures 1 and 2, and the effect of η."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from tqdm import tqdm

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.experiments.manipulator_plant import GAINS, PERIOD, Method, Trace, simulate

Deciles = tuple[float, float, float]
"""Lower decile, median, upper decile."""

LABELS: dict[Method, str] = {
    "event": "event-triggered",
    "refit": "event-triggered, refitted",
    "offline": "offline, 400 points",
    "none": "no learning",
    "exact": "exact knowledge",
}
PAPER_L2: dict[Method, Deciles] = {"event": (13.0, 71.2, 167.3), "offline": (86.8, 155.8, 370.1)}
PAPER_POINTS: Deciles = (250, 296, 347)
ETAS = (1.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0)
SWEEP_STARTS = 10
SETTLED = 2.0
"""The final error is the mean ‖e‖ over this last part of a run, s."""


@dataclass(frozen=True)
class MethodRow:
    """One method at one η, over its starts."""

    method: Method
    eta: float
    l2: Deciles
    final_error: Deciles
    points: Deciles
    last_event: Deciles


@dataclass(frozen=True)
class ManipulatorResult:
    """`methods` covers every start, and `sweep` the first `SWEEP_STARTS` of them."""

    starts: int
    seed: int
    methods: tuple[MethodRow, ...]
    sweep: tuple[MethodRow, ...]

    def to_json(self) -> str:
        """The figures, with the paper's."""
        paper = {"l2": PAPER_L2, "points": PAPER_POINTS}
        return json.dumps({"version": 1, **asdict(self), "paper": paper}, indent=2)

    def summary(self) -> str:
        """The tables as text."""
        lines = [
            f"Simulated manipulator, {self.starts} starts, seed {self.seed}.",
            "Each entry is lower decile / median / upper decile.",
            "",
            _line("Table I", "L2 error", "in the paper", f"mean |e|, last {SETTLED:g} s"),
        ]
        for row in self.methods:
            paper = _text(PAPER_L2[row.method]) if row.method in PAPER_L2 else ""
            lines.append(_line(LABELS[row.method], _text(row.l2), paper, _text(row.final_error, 2)))
        lines += ["", _line("Table II", "points", "in the paper", "last event, s")]
        for row in self.methods[:2]:
            paper = _text(PAPER_POINTS, 0) if row.method == "event" else ""
            lines.append(
                _line(LABELS[row.method], _text(row.points, 0), paper, _text(row.last_event))
            )
        title = f"eta, {min(self.starts, SWEEP_STARTS)} starts"
        lines += ["", _line(title, "points", "L2 error", f"mean |e|, last {SETTLED:g} s")]
        lines += [
            _line(f"{row.eta:g}", _text(row.points, 0), _text(row.l2), _text(row.final_error, 2))
            for row in self.sweep
        ]
        return "\n".join(lines)


class _Score(NamedTuple):
    l2: float
    final_error: float
    points: float
    last_event: float


def run(out: Path, starts: int = 100, seed: int = 0, jobs: int = 1) -> ManipulatorResult:
    """Run every method from the same `starts`, and write the tables and figures into `out`."""
    if starts < 1 or seed < 0:
        raise InputError(f"starts must be at least 1 and seed at least 0, not {starts} and {seed}")
    out.mkdir(parents=True, exist_ok=True)
    few = min(starts, SWEEP_STARTS)
    cases = [(method, 1.0, start) for method in LABELS for start in range(starts)]
    cases += [("event", eta, start) for eta in ETAS[1:] for start in range(few)]
    work = Parallel(jobs, return_as="generator")(delayed(_score)(seed, *case) for case in cases)
    progress = tqdm(work, "manipulator", len(cases), leave=False, unit="run", disable=None)
    scores = dict(zip(cases, progress, strict=True))

    def row(method: Method, eta: float, count: int) -> MethodRow:
        table = np.percentile([scores[method, eta, i] for i in range(count)], [10, 50, 90], axis=0)
        return MethodRow(method, eta, *(tuple(column) for column in table.T.tolist()))

    result = ManipulatorResult(
        starts,
        seed,
        tuple(row(method, 1.0, starts) for method in LABELS),
        tuple(row("event", eta, few) for eta in ETAS),
    )
    (out / "tables.txt").write_text(result.summary() + "\n")
    (out / "result.json").write_text(result.to_json() + "\n")
    typical = sorted(range(starts), key=lambda i: scores["event", 1.0, i].l2)[starts // 2]
    traces = {method: simulate(method, seed, typical) for method in LABELS}
    _errors(traces).savefig(out / "figure1.png")
    _events(traces["event"]).savefig(out / "figure2.png")
    _trade_off(result.sweep).savefig(out / "eta.png")
    return result


def _score(seed: int, method: Method, eta: float, start: int) -> _Score:
    trace = simulate(method, seed, start, eta)
    return _Score(
        math.sqrt(PERIOD * np.sum(trace.errors**2)),
        trace.errors[-round(SETTLED / PERIOD) :].mean(),
        len(trace.events),
        PERIOD * trace.events.max(initial=0),
    )


def _text(deciles: Deciles, digits: int = 1) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in deciles)


def _line(*cells: str) -> str:
    return "".join(f"{cell:27}" for cell in cells).rstrip()


def _figure() -> Figure:
    return Figure(figsize=(8, 4.2), dpi=130, layout="constrained")


def _errors(traces: dict[Method, Trace]) -> Figure:
    figure = _figure()
    axes = figure.subplots(subplot_kw={"xlabel": "time, s", "ylabel": "‖e‖", "yscale": "log"})
    for (method, trace), style in zip(traces.items(), ("C0", "C2", "C3", "C7", "k:"), strict=True):
        axes.plot(trace.times, trace.errors, style, linewidth=1.2, label=LABELS[method])
    axes.set_title("Figure 1: tracking error from the median start")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _events(trace: Trace) -> Figure:
    figure = _figure()
    axes = figure.subplots(subplot_kw={"xlabel": "time, s", "ylabel": "‖σ‖ / ‖e‖", "yscale": "log"})
    ratio: Array = trace.deviations / trace.errors
    axes.plot(trace.times, ratio, "C7", linewidth=0.7)
    events = f"{len(trace.events)} events"
    axes.plot(trace.times[trace.events], ratio[trace.events], "C0o", fillstyle="none", label=events)
    axes.axhline(min(GAINS) / 2, color="C3", linestyle="--", label="trigger, min k / ‖β‖")
    axes.set_title("Figure 2: model uncertainty over tracking error, from the median start")
    axes.legend(loc="upper right")
    return figure


def _trade_off(sweep: tuple[MethodRow, ...]) -> Figure:
    figure = _figure()
    labels = {"xlabel": "points collected", "ylabel": f"mean ‖e‖ over the last {SETTLED:g} s"}
    axes = figure.subplots(subplot_kw={**labels, "yscale": "log"})
    medians = [(row.points[1], row.final_error[1]) for row in sweep]
    axes.plot(*zip(*medians, strict=True), "C0o-")
    for i, (row, point) in enumerate(zip(sweep, medians, strict=True)):
        axes.annotate(f"η = {row.eta:g}", point, (6, 6 if i else -14), textcoords="offset points")
    axes.margins(0.15)
    axes.set_title("A larger ball trades accuracy for fewer points (medians)")
    return figure
