"""Writing a rosbag2 folder with MCAP storage that survives a killed process."""

import os
import threading
from collections import Counter
from pathlib import Path
from typing import Any, Self

from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML

from gp_robust_control.errors import InputError
from gp_robust_control.logs.topics import TOPICS

FLUSH_PERIOD = 0.4
"""s. A reader recovers whole chunks only, so this bounds what a kill loses."""
SPLIT_PERIOD = 300
"""s in each file. A file's index stays in memory until it is closed."""

_NEVER = "{sec: 9223372036, nsec: 854775807}"
_LATCHED_QOS = (
    "- {history: 1, depth: 1, reliability: 1, durability: 1, liveliness: 1, "
    f"deadline: {_NEVER}, lifespan: {_NEVER}, liveliness_lease_duration: {_NEVER}, "
    "avoid_ros_namespace_conventions: false}"
)
_LATCHED = {topic.name for topic in TOPICS if topic.latched}


class BagWriter:
    """A new bag in `folder`, which must be absent or empty. Flushes itself; thread-safe."""

    _first: int
    _last: int
    _count: int

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        if any(self.folder.iterdir()):
            raise InputError(f"{self.folder} is not empty, and a bag is never overwritten")
        self.types = get_typestore(Stores.ROS2_JAZZY)
        self._files: list[tuple[str, int, int, int]] = []  # name, first, last, messages
        self._totals: Counter[tuple[str, str]] = Counter()
        self._open()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._flusher = threading.Thread(target=self._keep_flushing, daemon=True)
        self._flusher.start()

    def write_raw(self, topic: str, type_name: str, time_ns: int, cdr_bytes: bytes) -> None:
        """Add one serialised message of a standard type. A relative topic gets a leading slash."""
        key = (f"/{topic.lstrip('/')}", type_name)
        with self._lock:
            if time_ns - self._first > SPLIT_PERIOD * 10**9:
                self._finish()
                self._open()
            channel = self._channels.get(key) or self._register(*key)
            self._mcap.add_message(channel, time_ns, cdr_bytes, time_ns)
            self._totals[key] += 1
            self._count += 1
            self._first, self._last = min(self._first, time_ns), max(self._last, time_ns)

    def flush(self) -> None:
        """End the chunk in progress and hand it to the operating system."""
        with self._lock:
            if not self._file.closed:
                self._mcap.flush()

    def close(self) -> None:
        """Write the index and `metadata.yaml`. A second call does nothing."""
        if self._closed.is_set():
            return
        self._closed.set()
        self._flusher.join()
        with self._lock:
            self._finish()
        information = {"rosbag2_bagfile_information": self._metadata()}
        YAML().dump(information, self.folder / "metadata.yaml")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> None:
        self._name = f"{self.folder.resolve().name}_{len(self._files)}.mcap"
        self._file = (self.folder / self._name).open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2")
        self._schemas: dict[str, int] = {}
        self._channels: dict[tuple[str, str], int] = {}
        self._first, self._last, self._count = 2**63 - 1, 0, 0

    def _finish(self) -> None:
        with self._file:
            self._mcap.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
        self._files.append((self._name, min(self._first, self._last), self._last, self._count))

    def _keep_flushing(self) -> None:
        while not self._closed.wait(FLUSH_PERIOD):
            self.flush()

    def _register(self, topic: str, type_name: str) -> int:
        if type_name not in self._schemas:
            text, _ = self.types.generate_msgdef(type_name, ros_version=2)
            schema = self._mcap.register_schema(type_name, "ros2msg", text.encode())
            self._schemas[type_name] = schema
        qos = {"offered_qos_profiles": _qos(topic)}
        channel = self._mcap.register_channel(topic, "cdr", self._schemas[type_name], qos)
        self._channels[topic, type_name] = channel
        return channel

    def _metadata(self) -> dict[str, Any]:
        def span(first: int, last: int, count: int) -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first},
                "duration": {"nanoseconds": last - first},
                "message_count": count,
            }

        names, firsts, lasts, counts = zip(*self._files, strict=True)
        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": type_name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": _qos(topic),
                    "type_description_hash": self.types.hash_rihs01(type_name),
                },
                "message_count": count,
            }
            for (topic, type_name), count in self._totals.items()
        ]
        return {
            "version": 8,
            "storage_identifier": "mcap",
            **span(min(firsts), max(lasts), sum(counts)),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": list(names),
            "files": [{"path": name, **span(*extent)} for name, *extent in self._files],
            "custom_data": None,
            "ros_distro": os.environ.get("ROS_DISTRO", ""),
        }


def _qos(topic: str) -> str:
    """What makes `ros2 bag play` latch the topics that were latched."""
    return _LATCHED_QOS if topic.rpartition("/")[2] in _LATCHED else ""
