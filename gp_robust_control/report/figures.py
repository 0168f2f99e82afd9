"""The report's figures, sized for one column of a two-column paper."""

import base64
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from gp_robust_control.arrays import Array
from gp_robust_control.flight.signals import AXES
from gp_robust_control.report.metrics import BAND, Stage
from gp_robust_control.report.track import Track

COLUMN_WIDTH = 3.5
"""Inches."""
MOST_POINTS = 6000

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_STAGES = {"before": "#D55E00", "after": "#0072B2", "whole": "#0072B2"}
_LABELS = {"before": "before learning", "after": "after learning", "whole": "flight"}
_AXES = ("#0072B2", "#009E73", "#E69F00", "#CC79A7")
_GREY, _SHADE = "#444444", "#E9E9E9"
_HALO = withStroke(linewidth=3, foreground="white")
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "gp-robust",
}


class Picture(NamedTuple):
    """A figure for the page: its caption, its SVG as a data URI, and the name of its PDF."""

    caption: str
    uri: str
    pdf: str


def flight_pictures(track: Track, stages: list[Stage], out: Path, prefix: str) -> list[Picture]:
    """Write each figure that the flight has data for as a PDF, and the first three as one PNG."""
    learned = any(axis.uncertainty or axis.bound for _, s in track.statuses for axis in s.axes)
    plots: list[tuple[str, str, Callable[[FigureBase, Track, list[Stage]], None]]]
    plots = [("path", "Path from above", _path)]
    if any(stage.steps for stage in stages):
        plots.append(("steps", "Step responses", _steps))
    if learned:
        plots.append(("learning", "Uncertainty and bound", _learning))
    plots.append(("timeline", "The whole flight", _timeline))
    pictures = []
    with matplotlib.rc_context(_STYLE):
        for name, caption, draw in plots:
            figure = Figure(figsize=(COLUMN_WIDTH, 2.6))
            draw(figure, track, stages)
            pictures.append(_save(figure, caption, out / f"{prefix}{name}.pdf"))
        shown = plots[:3]
        overview = Figure(figsize=(3.3 * len(shown), 2.8))
        panels = overview.subfigures(1, len(shown), squeeze=False)[0]
        for panel, (_, caption, draw) in zip(panels, shown, strict=True):
            draw(panel, track, stages)
            panel.axes[0].set_title(caption, loc="left")
        if track.run and track.run.source != "hardware":
            word = "replayed" if track.run.source == "replay" else "simulated"
            panels[0].axes[0].set_title(word, loc="right", color=_GREY, size=7, weight="normal")
        overview.savefig(out / f"{prefix}overview.png", dpi=170)
    return pictures


def comparison(flights: Sequence[tuple[str, list[Stage]]], out: Path) -> Picture:
    """Bars of the RMS error and the settling time of several flights."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(COLUMN_WIDTH, 1 + 0.35 * len(flights)))
        error, settling = figure.subplots(1, 2, sharey=True)
        for row, (_, stages) in enumerate(flights):
            for stage in stages:
                y = row + {"before": -0.19, "after": 0.19}.get(stage.name, 0)
                style = {"color": _STAGES[stage.name], "label": _LABELS[stage.name]}
                error.barh(y, 1e3 * (stage.scores.rms_error_m or 0), 0.36, **style)
                settling.barh(y, stage.scores.settling_time_s or 0, 0.36, **style)
        error.set_yticks(range(len(flights)), [name[-18:] for name, _ in flights])
        error.set(xlabel="RMS error (mm)", ylim=(len(flights) - 0.5, -0.5))
        settling.set(xlabel="settling time (s)")
        _legend(figure, error)
        return _save(figure, "Comparison", out / "comparison.pdf")


def _save(figure: Figure, caption: str, pdf: Path) -> Picture:
    figure.savefig(pdf, metadata={"CreationDate": None})
    figure.set_layout_engine("none")
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    uri = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(caption, uri, pdf.name)


def _legend(figure: FigureBase, *axes: Axes) -> None:
    entries = {
        label: handle
        for ax in axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries))


def _thin(values: Array, rows: np.ndarray | None = None) -> Array:
    """At most `MOST_POINTS` rows; those outside `rows` break the line."""
    if rows is not None:
        values = np.where(rows[:, None], values, np.nan)
    return values[:: 1 + len(values) // MOST_POINTS]


def _path(figure: FigureBase, track: Track, stages: list[Stage]) -> None:
    axes = figure.subplots()
    shown = np.zeros(len(track.t), dtype=bool)
    for stage in stages:
        rows = stage.tracking.copy()
        if not track.phases:
            for step in stage.steps:
                rows[step.rows] = True
        shown |= rows
        path = _thin(track.position[:, :2], rows).T
        axes.plot(*path, color=_STAGES[stage.name], label=_LABELS[stage.name])
        if (error := stage.scores.rms_error_m) is not None:
            x, side = (0.02, "left") if stage.name == "before" else (0.98, "right")
            place: dict[str, Any] = {"transform": axes.transAxes, "ha": side, "va": "top"}
            axes.text(x, 0.98, f"{1e3 * error:.1f} mm RMS", color=_STAGES[stage.name], **place)
    if not shown.any():
        axes.plot(*_thin(track.position[:, :2]).T, color=_GREY, label="flight")
    elif np.isfinite(track.reference[shown]).any():
        # Every stage may fly the same path, and dashes drawn twice would fill each other in.
        rows = stages[-1].tracking if track.phases else shown
        path = _thin(track.reference[:, :2], rows).T
        axes.plot(*path, color="black", linewidth=0.7, dashes=(4, 3), label="reference")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.margins(y=0.15)
    axes.locator_params(nbins=6)
    axes.set_aspect("equal", "datalim")
    _legend(figure, axes)


def _steps(figure: FigureBase, _: Track, stages: list[Stage]) -> None:
    axes = figure.subplots()
    axes.axhspan(1 - BAND, 1 + BAND, color=_SHADE, linewidth=0)
    for stage in stages:
        colour = _STAGES[stage.name]
        for step in stage.steps[-30:]:
            axes.plot(step.t, step.progress, color=colour, alpha=0.85, label=_LABELS[stage.name])
        if (settling := stage.scores.settling_time_s) is not None:
            axes.vlines(settling, 0, 1 - BAND, colour, linewidth=0.7, linestyles=":")
            text = f" {'> ' * bool(stage.scores.unsettled_steps)}{settling:.2f} s "
            height = 0.2 if stage.name == "before" else 0.04
            side = "right" if settling > 0.75 * stage.steps[-1].t[-1] else "left"
            axes.text(settling, height, text, color=colour, ha=side, path_effects=[_HALO])
    axes.set(xlabel="time since the step (s)", ylabel="share of the step")
    axes.set_xlim(left=0)
    _legend(figure, axes)


def _learning(figure: FigureBase, track: Track, _: list[Stage]) -> None:
    upper, lower = figure.subplots(2, sharex=True)
    rows = [[t, *(v for a in s.axes for v in (a.uncertainty, a.bound))] for t, s in track.statuses]
    table = _thin(np.array(rows, dtype=float))
    bound = "error bound" if track.run and track.run.controller == "backstepping" else "cost bound"
    for axes, label, first in ((upper, "uncertainty", 1), (lower, bound, 2)):
        values = table[:, first::2]
        for name, colour, column in zip(AXES, _AXES, values.T, strict=False):
            axes.step(table[:, 0], column, where="post", color=colour, label=name)
        axes.set(ylabel=label)
        if len(known := values[values > 0]):
            axes.set_yscale("log")
            few_decades = known.max() < 30 * known.min()
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: _plain(value)))
            axes.yaxis.set_minor_formatter(NullFormatter())
        _shade_exploring(axes, track)
    lower.set(xlabel="time (s)")
    figure.align_ylabels()
    _legend(figure, upper)


def _plain(value: float) -> str:
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def _timeline(figure: FigureBase, track: Track, _: list[Stage]) -> None:
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    t, position, reference = _thin(track.t), _thin(track.position), _thin(track.reference)
    for column, name in enumerate(AXES[:3]):
        upper.plot(t, position[:, column], color=_AXES[column], linewidth=0.9, label=name)
    upper.plot(t, reference, color="black", linewidth=0.4, dashes=(4, 3))
    upper.set(ylabel="position (m)")
    tilt = np.degrees(np.linalg.norm(_thin(track.tilt), axis=1))
    lower.plot(t, tilt, color=_GREY, linewidth=0.5)
    lower.set(xlabel="time (s)", ylabel="tilt asked (°)")
    for axes in (upper, lower):
        _shade_exploring(axes, track)
    figure.align_ylabels()
    _legend(figure, upper)


def _shade_exploring(axes: Axes, track: Track) -> None:
    times = [t for t, _ in track.statuses] + [track.t[-1]]
    exploring = [False, *(status.exploring for _, status in track.statuses), False]
    for start, stop in np.flatnonzero(np.diff(exploring)).reshape(-1, 2):
        axes.axvspan(times[start], times[stop], color=_SHADE, linewidth=0, label="exploring")
