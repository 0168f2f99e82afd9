"""Flights of the lab fleet, and what they add up to."""

import math
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from gp_robust_control.experiments.campaign import figures_table, quietly, strict_json
from gp_robust_control.experiments.lab_fleet import BLACKOUT, lab_case
from gp_robust_control.experiments.lab_trial import EXPLORING, LabFlight, LabOutcome


def _flight(seed: int, index: int, controller: str, mishap: str | None) -> LabOutcome:
    with quietly():
        outcome = LabFlight(lab_case(seed, index, mishap), controller, index).run()
    outcome.controller = controller  # as the command line names it
    return outcome


@dataclass(frozen=True)
class LabCampaign:
    """The outcome of each flight of the lab fleet `seed`."""

    seed: int
    outcomes: tuple[LabOutcome, ...]

    @classmethod
    def run(
        cls,
        indices: Sequence[int],
        seed: int,
        controllers: Sequence[str],
        mishap: str | None,
        jobs: int,
    ) -> "LabCampaign":
        """Fly on joblib's current backend. The controllers take turns, two vehicles at a time."""
        flights = (
            delayed(_flight)(seed, index, controllers[index // 2 % len(controllers)], mishap)
            for index in indices
        )
        outcomes = Parallel(jobs, return_as="generator", batch_size=1)(flights)
        return cls(seed, tuple(tqdm(outcomes, total=len(indices), unit="flight", disable=None)))

    @property
    def safe(self) -> bool:
        """Whether no flight broke a rule of safety."""
        return not any(each.failures for each in self.outcomes)

    def figures(self) -> dict[str, float]:
        """The summary, by name."""
        outcomes = self.outcomes
        figures: dict[str, float] = {
            "flights": len(outcomes),
            "flights that broke a rule of safety": sum(bool(o.failures) for o in outcomes),
            "hardest touchdown, m/s": max(o.touchdown for o in outcomes),
            "floor contacts in flight": sum(o.floor_contact for o in outcomes),
            "exits from the room": sum(o.left_room for o in outcomes),
            "longest growing swing while certified, s": max(o.swing for o in outcomes),
            "flights that ended early": sum(bool(o.ended_early) for o in outcomes),
        }
        for name in dict.fromkeys(each.controller for each in outcomes):
            own = [each for each in outcomes if each.controller == name]
            after = np.array([_or_inf(each.certified_after) for each in own])
            if np.isfinite(after).any():
                figures[f"{name}: exploring until certified, median s"] = float(np.median(after))
                figures[f"{name}: certified within {EXPLORING:g} s, %"] = float(
                    100 * np.mean(after <= EXPLORING)
                )
            errors = np.array([_or_inf(each.eight) for each in own])
            figures[f"{name}: figure eight, median mm"] = float(1e3 * np.median(errors))
            figures[f"{name}: did not fly the whole eight"] = int(np.isinf(errors).sum())
        return figures

    def summary(self) -> str:
        """A Markdown table, each early end by its cause, and how to repeat each failure."""
        lines = [figures_table(f"simulated lab fleet {self.seed}", self.figures())]
        early = defaultdict(list)
        for each in self.outcomes:
            if each.ended_early not in ("", BLACKOUT):
                early[re.sub(r"-?\d[\d.]*", "…", each.ended_early)].append(each)
        lines += [f"Ended early, {cause}: {_listed(own)}" for cause, own in early.items()]
        for each in self.outcomes:
            if each.failures:
                lines.append(f"FAILED, {' and '.join(each.failures)}: {self._command(each)}")
        if len(self.outcomes) == 1:
            lines += [f"Mishap: {self.outcomes[0].mishap}", *self.outcomes[0].events]
        return "\n".join(lines)

    def to_json(self) -> str:
        """The figures, every outcome, and the commands that repeat the failures."""
        failed = [self._command(each) for each in self.outcomes if each.failures]
        return strict_json({"figures": self.figures(), "failed": failed, **asdict(self)})

    def _command(self, outcome: LabOutcome) -> str:
        words = ["--seed", self.seed, "--only", outcome.index, "--controller", outcome.controller]
        return shlex.join(["gp-robust", "campaign", *map(str, words), "--mishap", outcome.mishap])


def _or_inf(value: float | None) -> float:
    return math.inf if value is None else value


def _listed(outcomes: Iterable[LabOutcome]) -> str:
    return ", ".join(f"{each.index} ({each.controller}, {each.mishap})" for each in outcomes)
