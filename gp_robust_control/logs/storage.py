"""Scanning one storage file of a bag from front to back.

No index is trusted, so a file that was cut short gives everything before the cut.
"""

import bz2
import sqlite3
import struct
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel as McapChannel
from mcap.records import Chunk, Schema
from mcap.writer import MCAP0_MAGIC

from gp_robust_control.errors import InputError

MAX_RECORD = 2**28
"""Bytes in one chunk or message; recorders write about a thousandth of this."""
ROS1_MAGIC = b"#ROSBAG V2.0\n"

_DAMAGE = (McapError, struct.error, ValueError, KeyError, RuntimeError, zstandard.ZstdError)
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<H4xQ8x")


class Channel(NamedTuple):
    """A topic, its type, how it is serialised (`cdr`, `ros1`), and its definition if recorded."""

    topic: str
    type: str
    encoding: str
    definition: str = ""


class Message(NamedTuple):
    """One serialised message and the recorder's time for it."""

    channel: Channel
    time_ns: int
    data: bytes


@dataclass
class Tally:
    """What a scan has met: messages by topic, wanted or not, and damage."""

    counts: Counter[Channel] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


Wanted = Callable[[Channel], bool]


def scan(path: Path, name: str, wanted: Wanted, tally: Tally) -> Iterator[Message]:
    """The wanted messages of an MCAP, sqlite3 or ROS 1 file, in the order of recording."""
    with path.open("rb") as file:
        start = file.read(16)
        if start.startswith(MCAP0_MAGIC):
            yield from _Mcap(name, wanted, tally).scan(file)
        elif start.startswith(ROS1_MAGIC):
            yield from _ros1(file, name, wanted, tally)
        elif start == b"SQLite format 3\0":
            yield from _sqlite(path, name, wanted, tally)
        else:
            what = "not an MCAP, sqlite3 or ROS 1 (version 2.0) file" if start else "empty"
            tally.problems.append(f"{name} is {what}")


def _channel(topic: str, type_name: str, encoding: str, definition: str) -> Channel:
    if type_name.count("/") == 1:
        type_name = type_name.replace("/", "/msg/")
    return Channel(f"/{topic.lstrip('/')}", type_name, encoding, definition)


def _read(file: BinaryIO, length: int) -> bytes:
    if length > MAX_RECORD:
        raise ValueError(f"a record of over {MAX_RECORD >> 20} MiB")
    return file.read(length)


def _inflate(compression: str, data: bytes) -> bytes:
    """As much of a chunk as its bytes allow."""
    if compression in ("", "none"):
        return data
    if compression == "zstd":
        reader = zstandard.ZstdDecompressor().read_to_iter(data)
        parts = BytesIO()
        while parts.tell() < MAX_RECORD and (part := next(reader, b"")):
            parts.write(part)
        return parts.getvalue()
    if compression == "lz4":
        return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, MAX_RECORD))
    if compression == "bz2":
        return bz2.BZ2Decompressor().decompress(data, MAX_RECORD)
    raise InputError(f"the chunk compression '{compression:.20}' is unknown")


class _Mcap:
    def __init__(self, name: str, wanted: Wanted, tally: Tally) -> None:
        self.name, self.wanted, self.tally = name, wanted, tally
        self.schemas: dict[int, Schema] = {}
        self.channels: dict[int, tuple[Channel, bool]] = {}
        self.damaged = self.orphans = 0

    def scan(self, file: BinaryIO) -> Iterator[Message]:
        file.seek(-len(MCAP0_MAGIC), 2)
        if file.read() == MCAP0_MAGIC:
            self._summary(file)
        file.seek(len(MCAP0_MAGIC))
        try:
            if not (yield from self._records(file)):
                self.tally.problems.append(f"{self.name} is cut short")
        except _DAMAGE as error:
            self.tally.problems.append(f"{self.name} is damaged at byte {file.tell()} ({error})")
        if self.damaged:
            self.tally.problems.append(f"{self.name} has {self.damaged} damaged chunk(s)")
        if self.orphans:
            self.tally.problems.append(f"{self.orphans} messages of {self.name} lost their topic")

    def _summary(self, file: BinaryIO) -> None:
        """Take the topics from the summary, in case the chunk that declares them is damaged."""
        file.seek(0)
        with suppress(*_DAMAGE, OSError, OverflowError):
            if summary := SeekingReader(file, record_size_limit=MAX_RECORD).get_summary():
                self.schemas |= summary.schemas
                for record in summary.channels.values():
                    self._declare(record)

    def _declare(self, record: McapChannel) -> None:
        schema = self.schemas.get(record.schema_id)
        name, text = (schema.name, schema.data.decode(errors="replace")) if schema else ("", "")
        channel = _channel(record.topic, name, record.message_encoding, text)
        self.channels[record.id] = (channel, self.wanted(channel))
        self.tally.counts[channel] += 0

    def _records(self, file: BinaryIO, nested: bool = False) -> Generator[Message, None, bool]:
        """Yield messages, and return whether the end of the data was reached."""
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            if opcode == 0:
                break
            body = _read(file, length)
            whole = len(body) == length
            if opcode == Opcode.MESSAGE and whole:
                number, time_ns = _MESSAGE.unpack_from(body)
                if number not in self.channels:
                    self.orphans += 1
                    continue
                channel, wanted = self.channels[number]
                self.tally.counts[channel] += 1
                if wanted:
                    yield Message(channel, time_ns, body[_MESSAGE.size :])
            elif opcode == Opcode.CHUNK and not nested:
                yield from self._chunk(body, whole)
            elif opcode == Opcode.SCHEMA and whole:
                schema = Schema.read(ReadDataStream(BytesIO(body)))
                self.schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL and whole:
                self._declare(McapChannel.read(ReadDataStream(BytesIO(body))))
            elif opcode == Opcode.FOOTER:
                return whole
        return False

    def _chunk(self, body: bytes, whole: bool) -> Iterator[Message]:
        try:
            chunk = Chunk.read(ReadDataStream(BytesIO(body)))
            data = _inflate(chunk.compression, chunk.data)
            if whole and chunk.uncompressed_crc not in (0, zlib.crc32(data)):
                raise ValueError("wrong checksum")
            yield from self._records(BytesIO(data), nested=True)
        except (*_DAMAGE, OverflowError):
            self.damaged += whole


def _ros1(file: BinaryIO, name: str, wanted: Wanted, tally: Tally) -> Iterator[Message]:
    channels: dict[bytes, tuple[Channel, bool]] = {}

    def block(source: BinaryIO) -> tuple[bytes, bool]:
        length = int.from_bytes(size := source.read(4), "little")
        data = _read(source, length)
        return data, len(size) == 4 and len(data) == length

    def fields(data: bytes) -> dict[bytes, bytes]:
        found, at = {}, 0
        while at < len(data):
            end = at + 4 + int.from_bytes(data[at : at + 4], "little")
            key, _, value = data[at + 4 : end].partition(b"=")
            found[key], at = value, end
        return found

    def records(source: BinaryIO, size: int) -> Iterator[Message]:
        while source.tell() < size:
            header, (data, whole) = fields(block(source)[0]), block(source)
            operation = header.get(b"op")
            if operation == b"\x05":
                # A recorder fills in a chunk's length last: an open chunk's records just follow.
                inner = _inflate(header[b"compression"].decode(), data)
                yield from records(BytesIO(inner), len(inner))
            if not whole:
                raise EOFError
            if operation == b"\x07":
                about = fields(data)
                texts = (header[b"topic"], about[b"type"], b"ros1", about[b"message_definition"])
                channel = _channel(*(text.decode(errors="replace") for text in texts))
                channels[header[b"conn"]] = (channel, wanted(channel))
                tally.counts[channel] += 0
            elif operation == b"\x02":
                channel, keep = channels[header[b"conn"]]
                tally.counts[channel] += 1
                if keep:
                    seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                    yield Message(channel, seconds * 10**9 + nanoseconds, data)

    end = file.seek(0, 2)
    file.seek(len(ROS1_MAGIC))
    try:
        yield from records(file, end)
    except EOFError:
        tally.problems.append(f"{name} is cut short")
    except (*_DAMAGE, OSError):
        tally.problems.append(f"{name} is damaged or cut short at byte {file.tell()}")


def _sqlite(path: Path, name: str, wanted: Wanted, tally: Tally) -> Iterator[Message]:
    # A killed recorder may leave its last messages in a write-ahead log, which `immutable` skips.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            # This lets SQLite read a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            texts: dict[str, str] = {}
            if database.execute("PRAGMA table_info(message_definitions)").fetchall():
                query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
                texts = dict(database.execute(query))
            rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
            channels = {n: _channel(t, kind, how, texts.get(kind, "")) for n, t, kind, how in rows}
            tally.counts.update(dict.fromkeys(channels.values(), 0))
            keep = [number for number, channel in channels.items() if wanted(channel)]
            query = (
                f"SELECT topic_id, timestamp, CASE WHEN topic_id IN ({','.join('?' * len(keep))}) "
                "THEN data END FROM messages ORDER BY id"
            )
            for number, time_ns, data in database.execute(query, keep):
                tally.counts[channels[number]] += 1
                if data is not None:
                    yield Message(channels[number], time_ns, data)
    except (sqlite3.DatabaseError, KeyError, UnicodeError) as error:
        tally.problems.append(f"{name} is damaged or cut short ({error})")
