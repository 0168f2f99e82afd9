"""The report: a self-contained page, PDF figures, CSV tables, and a summary for the terminal."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields
from itertools import groupby
from pathlib import Path

import numpy as np
from jinja2 import Environment

from gp_robust_control.flight.signals import AXES, Status
from gp_robust_control.logs.topics import Run
from gp_robust_control.outputs import unused_folder
from gp_robust_control.report import metrics
from gp_robust_control.report.metrics import Scores, Stage
from gp_robust_control.report.track import Track, read_track

HEADINGS = ("tracking RMS", "step RMS", "settling", "overshoot", "effort", "certified")
_FILES = (
    *("report.html", "scores.csv", "comparison.pdf", "*series.csv", "*overview.png"),
    *(f"*{name}.pdf" for name in ("path", "steps", "learning", "timeline")),
)
MOST_EVENTS = 10
"""Of the supervisor's actions that a report lists."""
_SOURCES = {
    "sim": "simulated, built-in simulator",
    "gazebo": "simulated, Gazebo",
    "stand-in": "simulated, stand-in behind the hardware bridge",
    "hardware": "flown through the hardware bridge",
    "replay": "replay of a recording, not closed-loop flight",
}


@dataclass(frozen=True)
class FlightSummary:
    """What the report says of one log."""

    name: str
    path: Path
    run: Run | None
    scores: dict[str, Scores]
    """By stage: `before` and `after`, or `whole`."""
    status: Status | None
    """The last one in flight."""
    notes: tuple[str, ...]

    @property
    def about(self) -> str:
        """The vehicle, the controller, and whether the flight was simulated."""
        if self.run is None:
            return "a log that does not say whether it was flown or simulated"
        vehicle = self.run.config.get("vehicle", {}).get("name", "vehicle")
        return f"{vehicle}, {self.run.controller} controller; {_SOURCES[self.run.source]}"

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The stage's name and one text for each of `HEADINGS`, for each stage."""

        def text(value: float | None, form: str, factor: float = 1) -> str:
            return "-" if value is None else form.format(value * factor)

        certifies = self.run and "robust" in self.run.controller.split(",")
        return [
            (
                stage if stage == "whole" else f"{stage} learning",
                text(s.rms_error_m, "{:.1f} mm", 1e3),
                text(s.step_rms_error_m, "{:.0f} mm", 1e3),
                text(s.settling_time_s, "> {:.2f} s" if s.unsettled_steps else "{:.2f} s"),
                text(s.overshoot_percent, "{:.1f} %"),
                text(s.effort_deg, "{:.1f}°"),
                text(
                    s.certified_share if certifies or s.certified_share else None, "{:.0%}"
                ).replace("%", " %"),
            )
            for stage, s in self.scores.items()
        ]


@dataclass(frozen=True)
class Report:
    """A written report. `path` is its page; the other files are beside it."""

    path: Path
    flights: tuple[FlightSummary, ...]

    def summary(self) -> str:
        """A short table of each flight's errors before and after learning."""
        lines = []
        for flight in self.flights:
            lines.append(f"{flight.name}: {flight.about}")
            for first, *cells in [("", *HEADINGS), *flight.rows] if flight.rows else []:
                padded = (c.rjust(len(h) + 3) for c, h in zip(cells, HEADINGS, strict=True))
                lines.append(f"  {first:15}{''.join(padded)}")
            lines += [f"  note: {note}" for note in flight.notes]
        return "\n".join(lines)

    def to_json(self) -> str:
        """The page's path, and each flight's scores and provenance."""
        flights = [
            {
                "name": flight.name,
                "log": str(flight.path),
                "stages": {stage: asdict(scores) for stage, scores in flight.scores.items()},
                "run": flight.run and asdict(flight.run),
                "notes": flight.notes,
            }
            for flight in self.flights
        ]
        return json.dumps({"report": str(self.path), "flights": flights}, indent=2)


def write_report(
    bags: Sequence[str | Path], out: str | Path, mapping: str | Path | None = None, **named: str
) -> Report:
    """Write `report.html`, its figures and its tables into `out`.

    If that would overwrite a file, they go into a new folder inside `out`.

    `mapping` and `named` are `read_log`'s, for logs that this package did not record.
    """
    from gp_robust_control.report import figures  # Matplotlib, only for those who draw

    tracks = [read_track(bag, mapping, **named) for bag in bags]
    staged = [metrics.stages_of(track) for track in tracks]
    flights = tuple(map(_flight, _names([track.path for track in tracks]), tracks, staged))
    out = unused_folder(Path(out), _FILES, "report")
    pictures = []
    for number, (track, stages) in enumerate(zip(tracks, staged, strict=True), start=1):
        prefix = f"{number}-" if len(tracks) > 1 else ""
        pictures.append(figures.flight_pictures(track, stages, out, prefix))
        _write_series(out / f"{prefix}series.csv", track)
    _write_scores(out / "scores.csv", flights)
    labelled = [(flight.name, stages) for flight, stages in zip(flights, staged, strict=True)]
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = Path(__file__).with_name("page.html.j2").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        flights=flights,
        pictures=pictures,
        comparison=figures.comparison(labelled, out) if len(flights) > 1 else None,
        headings=HEADINGS,
        axes=AXES,
        metrics=metrics,
    )
    (out / "report.html").write_text(page, encoding="utf-8", errors="replace")
    return Report(out / "report.html", flights)


def _names(paths: list[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart. A folder called `bag` tells nothing."""
    parts = [(p.parent if p.name == "bag" else p).parts for p in map(Path.resolve, paths)]
    length = 1
    while len({p[-length:] for p in parts}) < len(set(parts)):
        length += 1
    return ["/".join(p[-length:]) for p in parts]


def _flight(name: str, track: Track, stages: list[Stage]) -> FlightSummary:
    scores = {stage.name: stage.scores for stage in stages}
    notes = list(track.notes)
    if not stages:
        notes.append(
            "nothing to score: under 1 s of flight outside take-off, exploring and landing"
        )
    # The scores are of whichever controller flew, so anything that changed that must be seen.
    events = [next(group) for _, group in groupby(track.statuses, lambda each: each[1].reason)]
    notes += [f"at {t:.1f} s, {s.reason}" for t, s in events if s.reason and s.mode != "idle"][
        :MOST_EVENTS
    ]
    statuses = [status for _, status in track.statuses]
    last = [status for status in statuses if status.mode == "flying"] or statuses
    return FlightSummary(
        name, track.path, track.run, scores, last[-1] if last else None, tuple(notes)
    )


def _write_scores(path: Path, flights: Sequence[FlightSummary]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        provenance = ("source", "controller", "seed")
        writer.writerow(["flight", "stage", *(f.name for f in fields(Scores)), *provenance])
        for flight in flights:
            name = _as_text(flight.name)
            run = [_as_text(str(getattr(flight.run, key, ""))) for key in provenance]
            writer.writerows([name, stage, *astuple(s), *run] for stage, s in flight.scores.items())


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(tuple("=+-@\t\r")) else cell


def _write_series(path: Path, track: Track) -> None:
    table = np.column_stack([track.t, track.position, track.reference, track.tilt])
    header = "t,x,y,z,reference_x,reference_y,reference_z,cmd_roll,cmd_pitch"
    np.savetxt(path, table, "%.5f", ",", header=header, comments="")
