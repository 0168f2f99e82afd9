"""Choosing where results go, so that no command overwrites one. Standard library only."""

from collections.abc import Iterable
from itertools import count
from os.path import lexists
from pathlib import Path

BAG_FOLDER = "bag"
MODEL_FILE = "model.json"


def unused_path(path: Path) -> Path:
    """`path`, or if that is taken the first free one of NAME-2, NAME-3, ... beside it."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in numbered if not lexists(each)) if lexists(path) else path


def unused_folder(out: Path, patterns: Iterable[str], label: str) -> Path:
    """Create a folder for several files: `out`, unless it holds one that matches `patterns`.

    Then it is a new folder inside `out`, named LABEL-2, LABEL-3, ...
    """
    if any(any(out.glob(pattern)) for pattern in patterns):
        numbered = (out / f"{label}-{number}" for number in count(2))
        out = next(each for each in numbered if not lexists(each))
    out.mkdir(parents=True, exist_ok=True)
    return out
