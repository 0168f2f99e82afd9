"""Clocks, memory, peers and the row of the table."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

Value = TypeVar("Value")

_INSTALL = {
    "sklearn": "pip install scikit-learn",
    "GPy": "pip install GPy",
    "gpytorch": "pip install torch gpytorch",
    "rotorpy": "pip install rotorpy",
    "rclpy": "make setup",
}


class MissingPeer(Exception):
    """A benchmark cannot run. The text says what to install."""


def peer(module: str) -> Any:
    """Import a peer's module, or raise `MissingPeer`."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingPeer(f"{error}; run `{_INSTALL[package]}`") from error


@dataclass(frozen=True)
class Row:
    """One measurement. `valid` says whether `check` passed: speed counts only if it did."""

    work: str
    case: str
    ours: float
    result: str
    target: str
    met: bool
    check: str
    valid: bool
    peer: str = ""
    theirs: float | None = None
    unit: Literal["s", "MB"] = "s"

    @classmethod
    def speedup(
        cls,
        work: str,
        case: str,
        ours: float,
        rival: tuple[str, float],
        target: float,
        check: tuple[str, bool],
    ) -> Self:
        """Our time against a peer's (name, time), which should be `target` times as long."""
        ratio = rival[1] / ours
        result = f"{ratio:.{0 if ratio >= 10 else 2}f} × as fast"
        return cls(work, case, ours, result, f"{target:g} ×", ratio >= target, *check, *rival)

    def cells(self) -> tuple[str, ...]:
        """The row as text."""
        return (
            *(self.work, self.case, self._text(self.ours)),
            "" if self.theirs is None else f"{self._text(self.theirs)}, {self.peer}",
            self.result,
            f"{self.target}: {'met' if self.met else 'MISSED'}",
            self.check if self.valid else f"FAILED: {self.check}",
        )

    def _text(self, value: float) -> str:
        if self.unit == "MB":
            return f"{value:.0f} MB"
        scale, unit = (1.0, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
        return f"{value * scale:.{int(value * scale < 100)}f} {unit}"


def timed(work: Callable[..., Value], *arguments: Any) -> tuple[float, Value]:
    """The CPU time of a call in seconds, which other programs hardly disturb, and its result."""
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def memory(process: int | str = "self", *, peak: bool = False) -> float:
    """A process's own resident memory in MB, or the peak of that and its libraries. Linux only.

    The kernel drops idle library pages, which would hide a leak in the total.
    """
    status = Path(f"/proc/{process}/status").read_text()
    found = re.search(rf"{'VmHWM' if peak else 'RssAnon'}:\s*(\d+) kB", status)
    return int(found[1]) * 1024e-6 if found else float("nan")


def in_new_process(work: Callable[..., Value], *arguments: Any) -> Value:
    """Call `work` in a new interpreter, so that its memory and its caches are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
