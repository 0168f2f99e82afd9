"""What the CSV and bag readers hand over: numbers as they were logged."""

from dataclasses import dataclass

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Origin
from gp_robust_control.logs.mapping import Mapping
from gp_robust_control.logs.topics import Run

MAX_ROWS = 4_000_000
"""Poses or commands in one log: over four hours at 240 Hz."""


@dataclass(frozen=True)
class Columns:
    """Columns by the mapping's quantities. Poses and commands each have their own `t`."""

    mapping: Mapping
    poses: dict[str, Array]
    commands: dict[str, Array]
    read_with: str
    """Which mapping and topics were used."""
    notes: list[str]
    origin: Origin
    run: Run | None = None


def check_length(rows: int, name: object) -> None:
    """Refuse a log past the limit."""
    if rows > MAX_ROWS:
        raise InputError(f"{name}: over {MAX_ROWS:,} rows; split the log")
