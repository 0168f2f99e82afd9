"""Saved models."""

import base64
import hashlib
import math
import os
import tempfile
import zlib
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import JsonValue

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import Model
from gp_robust_control.controllers.robust.axis_learner import BLOCK, CAPACITY, SampleBlock
from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.axes import FILTERS, WIDTH
from gp_robust_control.flight.values import Document, Value
from gp_robust_control.settings import Config


class Memory(Value):
    """The blocks that one axis keeps, so that learning can go on."""

    rich: tuple[bool, ...]
    rows: str
    """Base64 of zlib of little-endian float32, (blocks, BLOCK, filters, WIDTH + 3)."""

    @classmethod
    def of(cls, blocks: list[SampleBlock]) -> Self:
        """Pack `blocks`."""
        rows = np.array([block.rows for block in blocks], dtype="<f4")
        return cls(
            rich=tuple(b.rich for b in blocks),
            rows=base64.b64encode(zlib.compress(rows.tobytes(), 1)).decode(),
        )

    def blocks(self) -> list[SampleBlock]:
        """Unpack, or raise `InputError`."""
        shape = (min(len(self.rich), CAPACITY), BLOCK, len(FILTERS), WIDTH + 3)
        try:
            packed = base64.b64decode(self.rows, validate=True)
            values = zlib.decompressobj().decompress(packed, 4 * math.prod(shape) + 4)
            rows: Array = np.frombuffer(values, dtype="<f4").astype(float).reshape(shape)
        except (ValueError, zlib.error) as error:
            raise InputError(f"the saved samples are damaged: {error}") from error
        if len(rows) != len(self.rich) or not np.isfinite(rows).all():
            raise InputError("the saved samples are damaged")
        return [SampleBlock(block, rich) for block, rich in zip(rows, self.rich, strict=True)]


class Snapshot(Document):
    """All that was learned about one vehicle."""

    MAX_BYTES: ClassVar[int] = 20_000_000

    simulated: bool = False
    """Some of it was learned in a simulator, so it must not fly a real vehicle."""
    model: Model | None = None
    memories: tuple[Memory, Memory, Memory, Memory] | None = None
    backstepping: JsonValue = None
    """The backstepping controller's points, in its own validated form."""
    sha256: str = ""
    """In a file: of its bytes, with this value left empty."""


def save_model(path: str | Path, snapshot: Snapshot) -> None:
    """Write `snapshot` so that `path` holds either the old file or the whole new one."""
    path = Path(path)
    unsigned = snapshot.model_copy(update={"sha256": ""}).to_json().encode()
    signed = snapshot.model_copy(update={"sha256": hashlib.sha256(unsigned).hexdigest()})
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
        with (draft := Path(folder) / path.name).open("wb") as file:
            file.write(signed.to_json().encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def load_model(path: str | Path, config: Config, *, hardware: bool = False) -> Snapshot:
    """Read a saved model, or raise `InputError` if it is damaged or for another vehicle."""
    try:
        with Path(path).open("rb") as file:
            snapshot = Snapshot.from_json(file.read(Snapshot.MAX_BYTES + 1))
        unsigned = snapshot.model_copy(update={"sha256": ""}).to_json().encode()
        if hashlib.sha256(unsigned).hexdigest() != snapshot.sha256:
            raise InputError("damaged or edited: its checksum does not match")
        snapshot.require(config)
        if hardware and snapshot.simulated:
            raise InputError("it was learned in simulation; fly without it, and explore")
    except (InputError, OSError) as error:
        raise InputError(f"cannot use the model {path}: {error}") from error
    return snapshot
