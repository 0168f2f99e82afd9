"""Reading the columns that a mapping names from a CSV file, row by row."""

import csv
import math
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from gp_robust_control.errors import InputError
from gp_robust_control.logs.columns import Columns, check_length
from gp_robust_control.logs.mapping import COMMANDS, Mapping, shipped

HEADER_LINES = 100
"""The header must stand within this many lines of the top."""
MAX_LINE = 2**17

_OPTIONAL = COMMANDS[2:]
_BLANK = {"", "na", "n/a", "null", "none", "-"}


class _Header(NamedTuple):
    missing: list[str]
    line: int
    separator: str
    names: list[str]
    title: str
    mapping: Mapping


def read_csv(path: Path, mapping: Mapping | None) -> Columns:
    """Read a CSV log. Without a mapping, the header picks one of the shipped ones."""
    choices = {"as given": mapping} if mapping else shipped()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(lambda: file.readline(MAX_LINE), "")
        top = list(islice(lines, 2 * HEADER_LINES))
        header = _find_header(path, top[:HEADER_LINES], choices)
        fields = {q: _key(f.name) for q, f in header.mapping.fields.items()}
        fields = {quantity: name for quantity, name in fields.items() if name in header.names}
        if twice := [name for name in fields.values() if header.names.count(name) > 1]:
            raise InputError(f"{path}: the column '{twice[0]}' stands twice in the header")
        places = [header.names.index(name) for name in fields.values()]
        sample = _rows(iter(top[header.line :]), header.separator)
        comma = header.separator != "," and any(
            "," in row[i] for row in sample for i in places if i < len(row)
        )
        rest = chain(top[header.line :], lines)
        rest = iter(tqdm(rest, path.name, unit=" rows", delay=2, leave=False, disable=None))
        values, skipped = _numbers(path, rest, header, places, comma)
    table = dict(zip(fields, np.frombuffer(values).reshape(-1, len(places)).T, strict=True))

    def stream(names: list[str]) -> dict[str, np.ndarray]:
        # Some exports give poses and commands rows of their own.
        filled = np.any([~np.isnan(table[name]) for name in names], axis=0)
        return {name: table[name][filled] for name in ("t", *names)}

    poses = stream([name for name in list(table)[1:] if name not in COMMANDS])
    commands = stream([name for name in table if name in COMMANDS])
    notes = [f"{skipped} rows without a time or cut short were skipped"] if skipped else []
    return Columns(header.mapping, poses, commands, f"mapping {header.title}", notes, "unknown")


def _key(name: str) -> str:
    """A column's name without case, padding, comment mark or the choice of word separator."""
    return re.sub(r"[\s_-]+", "_", name.strip().lstrip("#%").strip().casefold())


def _rows(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_header(path: Path, top: list[str], choices: dict[str, Mapping]) -> _Header:
    """The line, separator and mapping that leave the fewest columns missing."""
    needs = {
        title: {_key(f.name): f.name for q, f in mapping.fields.items() if q not in _OPTIONAL}
        for title, mapping in choices.items()
    }
    best: _Header | None = None
    for number, line in enumerate(top, start=1):
        for separator in ",;\t| ":
            names = [_key(name) for name in next(_rows(iter([line]), separator), [])]
            for title, needed in needs.items():
                missing = [name for key, name in needed.items() if key not in names]
                if len(missing) < len(best.missing if best else needed):
                    best = _Header(missing, number, separator, names, title, choices[title])
        if best and not best.missing:
            return best
    if not any(line.strip() for line in top):
        raise InputError(f"{path}: the file is empty")
    if "\0" in top[0] or top[0].startswith("\ufffd"):
        raise InputError(f"{path}: neither a bag nor UTF-8 text; save it as CSV in UTF-8")
    if best is None:
        wanted = ",".join(needs.get("csv", next(iter(needs.values()))).values())
        cause = f"no header with the columns {wanted}"
    else:
        cause = f"line {best.line} lacks {', '.join(best.missing)} (mapping {best.title})"
    raise InputError(f"{path}: {cause}; describe the columns with --mapping, see docs/logs.md")


def _numbers(
    path: Path, lines: Iterator[str], header: _Header, places: list[int], comma: bool
) -> tuple["array[float]", int]:
    """The wanted cells of each row, flat, and the number of rows skipped. Time comes first."""

    def number(cell: str) -> float:
        cell = cell.strip().replace("−", "-")
        if cell.casefold() in _BLANK or cell.startswith("#"):  # a spreadsheet's #N/A
            return math.nan
        if comma and "." in cell:
            raise ValueError
        return float(cell.replace(",", ".") if comma else cell)

    def parsed(cell: str) -> float | None:
        try:
            return number(cell)
        except ValueError:
            return None

    values, skipped, line = array("d"), 0, header.line
    pick, last, width = itemgetter(*places), max(places), len(header.names)
    try:
        for line, row in enumerate(_rows(lines, header.separator), start=header.line + 1):
            check_length(line, path)
            if len(row) <= last:
                skipped += any(row)
                continue
            cells = pick(row)
            try:
                numbers = list(map(number if comma else float, cells))
            except ValueError:
                found = list(map(parsed, cells))
                numbers = [value for value in found if value is not None]
                if None in found and not any(map(math.isfinite, numbers)):
                    skipped += 1  # units, a comment, or the header again
                    continue
                if None in found:
                    at = found.index(None)
                    raise InputError(
                        f"{path}: line {line}: '{cells[at]:.30}' in column "
                        f"{header.names[places[at]]} is not a plain number"
                        + (" with a decimal comma, as the others are" if comma else "")
                    ) from None
            if any(row[width:]):
                raise InputError(
                    f"{path}: line {line} has {len(row)} cells, but the header has {width}"
                )
            if math.isfinite(numbers[0]):
                values.extend(numbers)
            else:
                skipped += any(row)
    except csv.Error as error:
        raise InputError(f"{path}: after line {line}: {error}") from error
    return values, skipped
