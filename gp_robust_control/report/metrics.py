"""The scores of a flight before and after learning. No plotting here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.report.track import Track, held

BAND = 0.05
"""A step has settled once it stays within this share of its size."""
SMALLEST_STEP = 0.2
"""m."""
SHORTEST_WATCH, LONGEST_WATCH = 1.0, 10.0
"""s. A step is watched until the reference moves again, within these limits."""


class StepResponse(NamedTuple):
    """One step response: (M,) s since the jump, and (M,) progress from 0 to 1 along it."""

    rows: slice
    t: Array
    progress: Array

    @property
    def settling(self) -> float | None:
        """s, or None if it was still outside the band at the end."""
        outside = np.flatnonzero(abs(self.progress - 1) > BAND)
        settled = outside[-1] + 1 if len(outside) else 0
        return float(self.t[settled]) if settled < len(self.t) else None

    @property
    def overshoot(self) -> float:
        """As a share of the step."""
        return max(float(self.progress.max()) - 1, 0.0)


@dataclass(frozen=True)
class Scores:
    """The table's row for one stage. None stands for what the flight does not show."""

    duration_s: float
    certified_share: float
    rms_error_m: float | None
    """Distance from the reference outside steps: on the figure eight, in the demo's mission."""
    step_rms_error_m: float | None
    steps: int
    unsettled_steps: int
    settling_time_s: float | None
    """Mean over the steps; an unsettled one counts with the time it was watched."""
    overshoot_percent: float | None
    """The worst of the steps."""
    effort_deg: float | None
    """RMS of the commanded tilt about its mean."""


class Stage(NamedTuple):
    """`before` or `after` learning, or the `whole` of a log that does not tell."""

    name: str
    tracking: np.ndarray
    """(N,) bool: the rows that `rms_error_m` covers."""
    steps: tuple[StepResponse, ...]
    scores: Scores


def find_steps(t: Array, position: Array, reference: Array, rows: np.ndarray) -> list[StepResponse]:
    """The responses to jumps of the (N, 3) reference, among the (N,) bool `rows`."""
    moves = np.linalg.norm(np.diff(reference, axis=0, prepend=reference[:1]), axis=1)
    ends = np.append(np.flatnonzero((moves > 1e-6) | ~rows), len(t))
    steps = []
    for start in np.flatnonzero((moves >= SMALLEST_STEP) & rows):
        stop = ends[np.searchsorted(ends, start, "right")]
        stop = min(stop, np.searchsorted(t, t[start] + LONGEST_WATCH))
        if t[stop - 1] - t[start] >= SHORTEST_WATCH:
            jump = reference[start] - reference[start - 1]
            progress = (position[start:stop] - reference[start - 1]) @ jump / (jump @ jump)
            steps.append(StepResponse(slice(start, stop), t[start:stop] - t[start], progress))
    return steps


def stages_of(track: Track) -> list[Stage]:
    """Split by the mission's phases, or else by whether every axis was certified.

    Backstepping has no certificate, so its first learning event divides the flight.
    """
    t, times = track.t, [at for at, _ in track.statuses]
    flags = [(s.certified, s.certified or s.events > 0, s.exploring) for _, s in track.statuses]
    certified, learned, exploring = held(t, times, np.array(flags, bool).reshape(-1, 3), False).T
    names = np.array([name for _, name in track.phases], dtype=str)
    phase = held(t, [at for at, _ in track.phases], names, "")
    phased = bool(np.char.startswith(names, "before/").any())
    if phased:
        parts = {name: np.char.startswith(phase, f"{name}/") for name in ("before", "after")}
    elif track.statuses:
        parts = {"before": ~learned & ~exploring, "after": learned & ~exploring}
    else:
        parts = {"whole": track.flying}
    error = np.linalg.norm(track.position - track.reference, axis=1)
    spans = np.diff(t, append=t[-1]).clip(max=0.1)
    stages = []
    for name, part in parts.items():
        rows = part & track.flying
        if spans[rows].sum() < SHORTEST_WATCH:
            continue
        # A phase's name may reach the recorder up to a second after its first jump.
        early = rows | np.roll(rows, -80) & track.flying if phased else rows
        steps = find_steps(t, track.position, track.reference, early)
        stepping = np.zeros_like(rows)
        for step in steps:
            stepping[step.rows] = True
        tracking = rows & ~stepping & ~np.char.endswith(phase, "/steps")
        tilt = track.tilt[rows & np.isfinite(track.tilt).all(axis=1)]
        times_taken = [step.t[-1] if step.settling is None else step.settling for step in steps]
        scores = Scores(
            duration_s=float(spans[rows].sum()),
            certified_share=float(certified[rows].mean()),
            rms_error_m=_rms(error[tracking]),
            step_rms_error_m=_rms(error[stepping]),
            steps=len(steps),
            unsettled_steps=sum(step.settling is None for step in steps),
            settling_time_s=float(np.mean(times_taken)) if steps else None,
            overshoot_percent=100 * max(step.overshoot for step in steps) if steps else None,
            effort_deg=float(np.degrees(np.sqrt(tilt.var(axis=0).sum()))) if len(tilt) else None,
        )
        stages.append(Stage(name, tracking, tuple(steps), scores))
    return stages


def _rms(values: Array) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(known**2))) if len(known) else None
