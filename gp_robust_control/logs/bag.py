"""Streaming the messages of a ROS 2 or ROS 1 bag, whatever state it is in."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore
from ruamel.yaml import YAML, YAMLError
from tqdm import tqdm

from gp_robust_control.errors import InputError
from gp_robust_control.logs.storage import MAX_RECORD, Channel, Message, Tally, Wanted, scan

_STORAGE = re.compile(r"(.*?)(?:_(\d+))?\.(?:mcap|db3|bag|bag\.active)(\.zstd)?", re.IGNORECASE)


def is_bag(path: Path) -> bool:
    """Whether `path` is a folder, or is named like a file of a bag."""
    return path.is_dir() or path.name == "metadata.yaml" or bool(_STORAGE.fullmatch(path.name))


class Bag:
    """A bag folder or one storage file. `counts` and `notes` are complete once it has been read.

    The storage is the truth: `metadata.yaml` only says which files belong and what is missing.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.exists():
            raise InputError(f"{path}: no such file or folder")
        self._tally = Tally()
        self._undecoded: Counter[str] = Counter()
        self._folder_notes: list[str] = []
        self._listed: int | None = None
        folder = self.path.parent if self.path.name == "metadata.yaml" else self.path
        self._files = self._files_of(folder) if folder.is_dir() else [self.path]

    def messages(self, wanted: Wanted = lambda _: True) -> Iterator[Message]:
        """The messages of the wanted channels, in the order of recording."""
        self._tally = Tally()
        with tqdm(desc=self.path.name, unit=" messages", delay=2, leave=False, disable=None) as bar:
            for file in self._files:
                with _plain(file) as plain:
                    for message in scan(plain, file.name, wanted, self._tally):
                        bar.update()
                        yield message

    def decoded(self, wanted: Wanted) -> Iterator[tuple[Channel, int, Any]]:
        """(channel, time in ns, message). What cannot be decoded is counted in `notes`."""
        self._undecoded.clear()
        for message in self.messages(wanted):
            channel = message.channel
            types = _types_for(channel.type, channel.encoding, channel.definition)
            if types is None:
                self._undecoded[f"{channel.topic} (no definition of {channel.type})"] += 1
                continue
            decode = types.deserialize_ros1 if channel.encoding == "ros1" else types.deserialize_cdr
            try:
                value = decode(serialised(message), channel.type)
            except (SerdeError, struct.error, ValueError, AssertionError, zstandard.ZstdError):
                self._undecoded[f"{channel.topic} (damaged)"] += 1
            else:
                yield channel, message.time_ns, value

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        """Messages found, by topic and type."""
        counts: Counter[tuple[str, str]] = Counter()
        for channel, count in self._tally.counts.items():
            counts[channel.topic, channel.type] += count
        return counts

    @property
    def notes(self) -> list[str]:
        """What is damaged, missing or unreadable."""
        notes = self._folder_notes + self._tally.problems
        found = self._tally.counts.total()
        if self._listed not in (None, found):
            lost = f": {self._listed - found} are lost" if self._listed > found else ""
            notes.append(
                f"metadata.yaml lists {self._listed} messages, storage holds {found}{lost}"
            )
        return notes + [f"{n} messages not decoded on {why}" for why, n in self._undecoded.items()]

    def refusal(self, cause: str) -> InputError:
        """An error that gives `cause` and what the bag does hold."""
        counts = self.counts
        topics = ", ".join(f"{name} ({kind}): {n}" for (name, kind), n in sorted(counts.items()))
        holds = f"It holds {counts.total()} messages{': ' if topics else ''}{topics}"
        return InputError(f"{self.path}: " + ". ".join([cause, holds, *self.notes]))

    def _files_of(self, folder: Path) -> list[Path]:
        found = {f.name: m for f in folder.iterdir() if (m := _STORAGE.fullmatch(f.name))}
        if not found:
            inner = {f.parent for f in folder.glob("*/*") if _STORAGE.fullmatch(f.name)}
            if len(inner) == 1:
                return self._files_of(inner.pop())
            what = "several bags; name one" if inner else "no .mcap, .db3 or .bag file"
            raise InputError(f"{folder}: the folder holds {what}")
        listed = self._read_metadata(folder / "metadata.yaml")
        self._folder_notes += [f"{name} is missing" for name in listed if name not in found]
        series = {found[name][1] for name in listed if name in found}
        files = []
        for name, match in sorted(found.items(), key=lambda f: (f[1][1], int(f[1][2] or 0))):
            if series and match[1] not in series:
                self._folder_notes.append(f"{name} is not part of this bag and was not read")
            elif not (match[3] and name[: match.start(3)] in found):  # a player's unpacked copy
                files.append(folder / name)
        return files

    def _read_metadata(self, path: Path) -> list[str]:
        """The names of the files that it lists."""
        try:
            information = YAML(typ="safe").load(path)["rosbag2_bagfile_information"]
            self._listed = int(information["message_count"])
            return [Path(name).name for name in information["relative_file_paths"]]
        except FileNotFoundError:
            self._folder_notes.append("there is no metadata.yaml")
        except (YAMLError, KeyError, TypeError, ValueError):
            self._folder_notes.append("metadata.yaml is damaged")
        return []


def serialised(message: Message) -> bytes:
    """A message's bytes, without rosbag2's per-message compression."""
    if message.channel.encoding == "cdr" and message.data.startswith(zstandard.FRAME_HEADER):
        if zstandard.frame_content_size(message.data) > MAX_RECORD:
            raise ValueError("too large a message")
        return zstandard.decompress(message.data, MAX_RECORD)
    return message.data


@contextmanager
def _plain(file: Path) -> Iterator[Path]:
    """The file itself, or an unpacked copy of as much of it as survives."""
    if file.suffix.lower() != ".zstd":
        yield file
        return
    with TemporaryDirectory() as folder:
        plain = Path(folder, file.stem)
        with file.open("rb") as packed, plain.open("wb") as out, suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(packed, out)
        yield plain


@cache
def _standard(encoding: str) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_JAZZY)


@cache
def _types_for(type_name: str, encoding: str, definition: str) -> Typestore | None:
    """A store that knows the type: the standard one, or one made from the bag's definition."""
    if encoding not in ("cdr", "ros1"):
        return None
    if type_name in _standard(encoding).types:
        return _standard(encoding)
    types = get_typestore(Stores.EMPTY)
    try:
        if parts := re.split(r"={80}\nIDL: .*\n", definition)[1:]:
            for part in parts:
                types.register(get_types_from_idl(part))
        else:
            types.register(get_types_from_msg(definition, type_name))
        types.get_msgdef(type_name)
    except (TypesysError, KeyError):
        return None
    return types if definition else None
