"""Saved models: what every controller and its learner have learned about one vehicle."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field
from pydantic_core import from_json

from gp_robust_control.controllers.documents import FORMAT, Document, as_json
from gp_robust_control.errors import InputError
from gp_robust_control.settings import Config


class Snapshot(Document):
    """Each part is plain data under its controller's name, and only that controller reads it.

    So a part outlives any flight in which its controller is not loaded.
    """

    MAX_BYTES: ClassVar[int] = 20_000_000

    learned: dict[str, Any] = Field(default_factory=dict)
    """From each learner's `save`."""
    states: dict[str, Any] = Field(default_factory=dict)
    """From each controller's own `save`."""


def plain(value: Any) -> Any:
    """A copy of `value` as it would come back from a file."""
    return from_json(as_json(value))


def save_model(path: str | Path, snapshot: Snapshot) -> None:
    """Write `snapshot` so that `path` holds either the old file or the whole new one."""
    path, values = Path(path), plain(dict(snapshot))
    text = as_json(values | {"sha256": _checksum(values)})
    if len(text) > Snapshot.MAX_BYTES:
        raise InputError(f"the model is over {Snapshot.MAX_BYTES // 10**6} MB, and is not saved")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
        with (draft := Path(folder) / path.name).open("wb") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def load_model(path: str | Path, config: Config, *, hardware: bool = False) -> Snapshot:
    """Read a saved model, or raise `InputError` if it is damaged or may not fly this vehicle."""
    try:
        with Path(path).open("rb") as file:
            values = Snapshot.decode(file.read(Snapshot.MAX_BYTES + 1), "model")
        checksum = values.pop("sha256", None)
        snapshot = Snapshot.parse(_migrated(values), "model")
        if _checksum(values) != checksum:
            raise InputError("damaged or edited: its checksum does not match")
        snapshot.require(config, hardware=hardware)
    except (InputError, OSError) as error:
        raise InputError(f"cannot use the model {path}: {error}") from error
    return snapshot


def _checksum(values: dict[str, Any]) -> str:
    """Of the file without white space, and with this value left empty."""
    return hashlib.sha256(as_json(values | {"sha256": ""})).hexdigest()


def _migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had fixed keys for two controllers, and marked only what it knew to be simulated."""
    if values.get("format") != 1:
        return values
    learned = {}
    if isinstance(model := values.get("model"), dict) and values.get("memories"):
        own = {key: value for key, value in model.items() if key not in Document.model_fields}
        learned["robust"] = {"model": own, "memories": values["memories"]}
    if values.get("backstepping") is not None:
        learned["backstepping"] = values["backstepping"]
    return {
        "format": FORMAT,
        "vehicle": values.get("vehicle"),
        "kind": values.get("kind"),
        "origin": "simulated" if values.get("simulated") else "unknown",
        "learned": learned,
    }
