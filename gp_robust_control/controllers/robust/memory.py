"""The robust learner's part of a saved model."""

import base64
import math
import zlib
from typing import Self

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.robust.axis_learner import BLOCK, CAPACITY, SampleBlock
from gp_robust_control.controllers.robust.model import Model
from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.axes import FILTERS, WIDTH
from gp_robust_control.flight.values import Value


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


class SavedLearner(Value):
    """The newest model, and the data that it came from."""

    model: Model
    memories: tuple[Memory, Memory, Memory, Memory]
