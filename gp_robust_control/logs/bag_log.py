"""Finding and reading the poses and commands of anybody's bag, in one pass."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import grey_opening

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.logs import topics
from gp_robust_control.logs.bag import Bag
from gp_robust_control.logs.columns import Columns, check_length
from gp_robust_control.logs.mapping import COMMANDS, POSITION, QUATERNION, Mapping, shipped
from gp_robust_control.logs.messages import SIMULATED_FRAME, STAND_IN_FRAME
from gp_robust_control.logs.storage import Channel

_TWISTS = ("Twist", "TwistStamped")
_WISHES = re.compile(r"goal|referen|setpoint|target|desired|cmd|initialpose|tf_static")
_SIMULATED = re.compile(f"{SIMULATED_FRAME}|{STAND_IN_FRAME}|(sim|gazebo)/.*")
_POSE = attrgetter(*(f"position.{a}" for a in "xyz"), *(f"orientation.{a}" for a in "xyzw"))
_TRANSFORM = attrgetter(*(f"translation.{a}" for a in "xyz"), *(f"rotation.{a}" for a in "xyzw"))

# By type: (body, the part with the header, seven numbers) for each body in a message.
_BODIES: dict[str, Callable[[Any], Iterable[tuple[str, Any, tuple[float, ...]]]]] = {
    "Pose": lambda m: [("", m, _POSE(m))],
    "PoseStamped": lambda m: [("", m, _POSE(m.pose))],
    "PoseWithCovarianceStamped": lambda m: [("", m, _POSE(m.pose.pose))],
    "Odometry": lambda m: [("", m, _POSE(m.pose.pose))],
    "TransformStamped": lambda m: [(m.child_frame_id, m, _TRANSFORM(m.transform))],
    "TFMessage": lambda m: [(t.child_frame_id, t, _TRANSFORM(t.transform)) for t in m.transforms],
    "NamedPoseArray": lambda m: [(p.name, m, _POSE(p.pose)) for p in m.poses],
    "RigidBodies": lambda m: [(b.rigid_body_name, m, _POSE(b.pose)) for b in m.rigidbodies],
}
_BODIES["tfMessage"] = _BODIES["TFMessage"]


class _Source(NamedTuple):
    topic: str
    body: str

    def __str__(self) -> str:
        return f"{self.topic} (body {self.body})" if self.body else self.topic


def read_bag(path: Path, mapping: Mapping | None, named: dict[str, str]) -> Columns:
    """Read a bag. `named` overrides the mapping's `pose_topic`, `body` and `command_topic`.

    Without a mapping, the command topic's name picks one of the shipped ones.
    """
    bag = Bag(path)
    pose_topic, body, command_topic = (
        named.get(key) or getattr(mapping, key, None)
        for key in ("pose_topic", "body", "command_topic")
    )

    def mapping_for(channel: Channel) -> tuple[str, Mapping] | None:
        twist = _kind(channel) in _TWISTS
        if "command_topic" in named and not _matches(channel.topic, command_topic):
            return None
        if mapping:
            # A relative name is only a preference: any Twist will do for a mapping of Twists.
            exact = command_topic and _matches(channel.topic, command_topic)
            alike = twist and re.search(r"(linear|angular)\.", mapping.cmd_roll.name)
            fits = exact or (alike and not (command_topic or "").startswith("/"))
            return ("as given", mapping) if fits else None
        name = channel.topic.rpartition("/")[2]
        usable = twist and name in shipped() and shipped()[name].command_topic
        own = name != topics.COMMAND.name or channel.type == topics.COMMAND.type
        return (name, shipped()[name]) if usable and own else None

    def is_pose(channel: Channel) -> bool:
        if pose_topic:
            return _kind(channel) in _BODIES and _matches(channel.topic, pose_topic)
        return _kind(channel) in _BODIES and not _WISHES.search(channel.topic.rpartition("/")[2])

    def is_run(channel: Channel) -> bool:
        return channel.type == topics.RUN.type and _matches(channel.topic, topics.RUN.name)

    poses: dict[_Source, array[float]] = defaultdict(lambda: array("d"))
    commands: dict[str, array[float]] = defaultdict(lambda: array("d"))
    readers: dict[str, tuple[str, Mapping, Callable[[Any], Any]]] = {}
    runs: dict[str, str] = {}
    simulated: set[str] = (
        set()
    )  # topics whose frame says so, in a bag that another program recorded
    for channel, time_ns, message in bag.decoded(
        lambda c: is_pose(c) or is_run(c) or mapping_for(c) is not None
    ):
        topic, kind = channel.topic, _kind(channel)
        if hasattr(message, "header") and _SIMULATED.fullmatch(message.header.frame_id):
            simulated.add(topic)
        if topic not in readers and (chosen := mapping_for(channel)):
            readers[topic] = (*chosen, _command_reader(bag, topic, chosen[1], message))
        if topic in readers:
            commands[topic].extend((time_ns * 1e-9, _stamp(message), *readers[topic][2](message)))
        elif kind in _BODIES:
            for name, stamped, numbers in _BODIES[kind](message):
                if body is None or name.strip("/") == body.strip("/"):
                    rows = poses[_Source(topic, name)]
                    rows.extend((time_ns * 1e-9, _stamp(stamped), *numbers))
                    check_length(len(rows) // 9, path)
        else:
            runs[topic] = message.data

    if not poses:
        where = f" on {pose_topic}" * bool(pose_topic) + f" of the body {body}" * bool(body)
        raise bag.refusal(f"no flight: found no poses{where}")
    names = [name for name in commands if _matches(name, command_topic)] or list(commands)
    if not names:
        where = f"on {command_topic}" if command_topic else "on command, cmd_vel or cmd_vel_legacy"
        raise bag.refusal(f"found no commands {where}; describe them with --mapping")
    if len(names) > 1:
        raise InputError(f"{path}: choose one of {', '.join(names)} with --command-topic")
    (topic,) = names
    title, mapping, _ = readers[topic]
    tables = {source: np.frombuffer(rows).reshape(-1, 9) for source, rows in poses.items()}
    source = _choose(path, tables, topic)
    logged = [name for name in COMMANDS if name in mapping.fields]
    text = runs.get(f"{topic.rpartition('/')[0]}/{topics.RUN.name}", "")
    run = topics.run_from_json(text) if text.startswith('{"config"') else None
    sent = np.frombuffer(commands[topic]).reshape(-1, 2 + len(logged))
    if run and run.source in ("sim", "gazebo"):
        # One clock stamped everything, and the recorder only heard of it later.
        for table in (tables[source], sent):
            table[:, 0] = table[:, 1]
    return Columns(
        mapping,
        _pose_columns(path, tables[source], mapping),
        _columns(sent, logged),
        f"mapping {title}, poses on {source}, commands on {topic}",
        bag.notes,
        "simulated" if simulated & {topic, source.topic} else run.origin if run else "unknown",
        run,
    )


def _kind(channel: Channel) -> str:
    return channel.type.rpartition("/")[2]


def _matches(topic: str, name: str | None) -> bool:
    """An absolute name must be equal; a relative one may stand in any namespace."""
    return name is None or topic == name or topic.endswith(f"/{name}")


def _stamp(message: Any) -> float:
    header = getattr(message, "header", None)
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9) if header else 0.0


def _command_reader(bag: Bag, topic: str, mapping: Mapping, first: Any) -> Callable[[Any], Any]:
    names = [field.name for quantity, field in mapping.fields.items() if quantity in COMMANDS]
    if hasattr(first, "twist"):
        names = [f"twist.{name.removeprefix('twist.')}" for name in names]
    for name in names:
        try:
            float(attrgetter(name)(first))
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"{bag.path}: {topic} has no number in the field '{name}'") from None
    return attrgetter(*names)


def _choose(path: Path, tables: dict[_Source, Array], command_topic: str) -> _Source:
    """The poses of the commanded vehicle. Each preference counts if some source meets it."""
    space = command_topic.rpartition("/")[0]
    vehicle = space.rpartition("/")[2]
    most = max(map(len, tables.values()))
    preferences: list[Callable[[_Source], object]] = [
        lambda s: len(np.unique(tables[s][:, 4])) > 1,
        lambda s: command_topic == f"{space}/command" and s.topic == f"{space}/pose",
        lambda s: vehicle and vehicle in f"{s.topic}/{s.body}".split("/"),
        lambda s: len(tables[s]) > most / 3,
        lambda s: re.search("vicon|mocap|vrpn|optitrack|qualisys|/poses$", s.topic),
        lambda s: s.topic != "/tf",
    ]
    sources = list(tables)
    for preferred in preferences:
        sources = [source for source in sources if preferred(source)] or sources
    paths = [np.nanpercentile(tables[source][:, 2:5], [10, 50, 90], axis=0) for source in sources]
    if not np.allclose(paths, paths[0], atol=0.02):  # else one body, published in several forms
        listed = ", ".join(map(str, sources[:20]))
        raise InputError(f"{path}: choose one of {listed} with --pose-topic or --body")
    return sources[0]


def _pose_columns(path: Path, table: Array, mapping: Mapping) -> dict[str, Array]:
    """For a bag, the mapping's pose fields name the message's own x, y, z, qx, qy, qz and qw."""
    found = _columns(table, [*POSITION, *QUATERNION])
    fields = {name: field for name, field in mapping.fields.items() if name not in COMMANDS}
    if other := [field.name for field in fields.values() if field.name not in found]:
        raise InputError(f"{path}: the mapping is for CSV files: a bag has no column {other[0]}")
    return {name: found[field.name] for name, field in fields.items()}


def _columns(table: Array, names: list[str]) -> dict[str, Array]:
    return {"t": _times(table[:, 0], table[:, 1]), **dict(zip(names, table.T[2:], strict=True))}


def _times(arrival: Array, stamp: Array) -> Array:
    """Times on the recorder's clock, with the stamps' spacing where that is the steadier.

    A controller sees a pose when it arrives, so the mean latency stays in.
    """
    if len(arrival) < 3 or np.mean(np.diff(stamp) > 0) < 0.9:
        return arrival
    # The least latency nearby follows drift and restarts of the other clock, but no jitter.
    moved = stamp + grey_opening(arrival - stamp, size=201, mode="nearest")
    moved += np.median(arrival - moved)
    moved = np.where(abs(moved - arrival) < 0.5, moved, arrival)
    return min(arrival, moved, key=lambda t: abs(np.diff(t, 2)).clip(max=0.05).mean())
