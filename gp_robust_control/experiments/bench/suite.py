"""Running benchmarks and reporting them."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib import import_module

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gp_robust_control.experiments.bench.data import Workload
from gp_robust_control.experiments.bench.measure import MissingPeer, Row
from gp_robust_control.experiments.tables import markdown


@dataclass(frozen=True)
class BenchReport:
    """What was measured, and what could not be."""

    machine: str
    rows: tuple[Row, ...]
    skipped: dict[str, str]

    def to_json(self) -> str:
        """Times are in seconds, and memory in MB."""
        return json.dumps({"version": 1, **asdict(self)}, indent=2, default=lambda x: x.item())

    def summary(self) -> str:
        """A Markdown table."""
        head = ("work", "case", "ours", "peer", "result", "target", "check")
        skipped = (f"Skipped {name}: {why}" for name, why in self.skipped.items())
        return "\n".join([markdown(head, map(Row.cells, self.rows)), "", self.machine, *skipped])


def run(names: Sequence[str], workload: Workload) -> BenchReport:
    """Run these benchmarks on one thread. One whose peer is not installed is skipped."""
    load = os.getloadavg()[0]
    rows: list[Row] = []
    skipped = {}
    for name in (progress := tqdm(names, leave=False, unit="benchmark", disable=None)):
        progress.set_description(name)
        try:
            with threadpool_limits(1):
                rows += import_module(f"{__package__}.{name}").run(workload)
        except MissingPeer as missing:
            skipped[name] = str(missing)
    machine = (
        f"{platform.machine()}, {os.cpu_count()} cores, load {load:.1f} at the start, "
        f"Python {platform.python_version()}."
    )
    return BenchReport(machine, tuple(rows), skipped)
