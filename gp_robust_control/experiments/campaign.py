"""A fleet of trials, and what they add up to."""

import json
import logging
import math
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from gp_robust_control.experiments.fleet import vehicle
from gp_robust_control.experiments.tables import markdown
from gp_robust_control.experiments.trial import Outcome, run_trial
from gp_robust_control.flight.safety.supervisor import LOG


@contextmanager
def quietly() -> Iterator[None]:
    """Without the supervisor's log: a campaign's changes are meant to cause rollbacks."""
    level = LOG.level
    LOG.setLevel(logging.ERROR)
    try:
        yield
    finally:
        LOG.setLevel(level)


def figures_table(title: str, figures: dict[str, float]) -> str:
    """A Markdown table."""
    rows = [(k, str(v) if isinstance(v, int) else f"{v:.4g}") for k, v in figures.items()]
    return markdown((title, "value"), rows)


def strict_json(values: dict[str, Any]) -> str:
    """JSON in which what is infinite is null."""
    return json.dumps(json.loads(json.dumps(values), parse_constant=lambda _: None), indent=1)


def _trial(seed: int, index: int, controller: str, hover: float) -> Outcome:
    with quietly():
        return run_trial(vehicle(seed, index), controller, hover)


def _median(values: Iterable[float]) -> float:
    return float(np.median(list(values)))


@dataclass(frozen=True)
class Campaign:
    """The outcome of each vehicle of the clean fleet `seed`, in order."""

    seed: int
    controller: str
    hover: float
    indices: tuple[int, ...]
    outcomes: tuple[Outcome, ...]

    @classmethod
    def run(
        cls, indices: Sequence[int], seed: int, controller: str, hover: float, jobs: int
    ) -> "Campaign":
        """Fly these vehicles on joblib's current backend."""
        trials = (delayed(_trial)(seed, index, controller, hover) for index in indices)
        outcomes = Parallel(jobs, return_as="generator", batch_size=1)(trials)
        flown = tuple(tqdm(outcomes, total=len(indices), unit="vehicle"))
        return cls(seed, controller, hover, tuple(indices), flown)

    @property
    def safe(self) -> bool:
        """No crash, no exit from the room, and no unstable gain."""
        return not any(each.crashed or each.left_room or each.unstable for each in self.outcomes)

    def figures(self) -> dict[str, float]:
        """The summary, by name."""
        outcomes, first = self.outcomes, self.outcomes[0]
        figures: dict[str, float] = {
            "vehicles": len(outcomes),
            "crashes": sum(each.crashed for each in outcomes),
            "exits from the room": sum(each.left_room for each in outcomes),
        }
        if self.controller == "robust":
            engaged = sum(each.engaged for each in outcomes)
            after = [each.certified_after or math.inf for each in outcomes]
            figures |= {
                "gains engaged": engaged,
                "unstable gains": sum(each.unstable for each in outcomes),
                "gains within their bound, %": 100
                * sum(o.within_bound for o in outcomes)
                / max(engaged, 1),
                "samples to certify, median": _median(after),
                "samples to certify, worst": max(after),
                "delay margin, median ms": 1e3 * _median(each.delay_margin for each in outcomes),
                "delay margin, worst ms": 1e3 * min(each.delay_margin for each in outcomes),
            }
            for name in first.costs:
                label = f"cost over LQG's, median: {name}{' samples' if name.isdigit() else ''}"
                figures[label] = _median(each.costs[name] for each in outcomes)
        elif self.controller == "backstepping":
            figures["points in a GP, worst"] = max(each.points for each in outcomes)
        for name in first.eights:
            errors = [each.eights[name] for each in outcomes]
            figures[f"figure eight, median mm: {name}"] = 1e3 * _median(errors)
            figures[f"figure eight, failures: {name}"] = sum(map(math.isinf, errors))
        ours, pid = np.array([(o.eights[self.controller], o.eights["pid"]) for o in outcomes]).T
        figures["figure eight over the PID's, ratio of medians"] = _median(ours) / _median(pid)
        figures["figure eight over the PID's, worst vehicle"] = float(
            (ours / np.minimum(pid, 1e9)).max()
        )
        for name in first.offsets:
            figures[f"{name}: worst offset, mm"] = 1e3 * max(
                each.offsets[name] for each in outcomes
            )
            if self.controller == "robust":
                figures[f"{name}: certified at its end"] = sum(
                    o.recertified[name] for o in outcomes
                )
        return figures

    def summary(self) -> str:
        """A Markdown table, and how to repeat each failure."""
        title = f"{self.controller}, simulated clean fleet {self.seed}"
        words = (
            f"--seed {self.seed} --controller {shlex.quote(self.controller)} --hover {self.hover:g}"
        )
        failed = [
            f"FAILED: gp-robust campaign --fleet clean {words} --only {index}"
            for index, each in zip(self.indices, self.outcomes, strict=True)
            if each.crashed or each.left_room or each.unstable
        ]
        return "\n".join([figures_table(title, self.figures()), *failed])

    def to_json(self) -> str:
        """The figures and every outcome."""
        return strict_json({"figures": self.figures(), **asdict(self)})
