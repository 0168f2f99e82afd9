"""A recorded flight as the report needs it: where it was, where it should be, and its status."""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Status
from gp_robust_control.logs import topics
from gp_robust_control.logs.bag import Bag, is_bag
from gp_robust_control.logs.diagnosis import diagnose
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.logs.topics import Run, Topic

_SERIES = (topics.STATE, topics.REFERENCE, topics.COMMAND)
_TEXTS = (topics.STATUS, topics.PHASE, topics.RUN)


@dataclass(frozen=True)
class Track:
    """N rows of one flight. NaN stands where there was no reference or no command."""

    path: Path
    t: Array
    """(N,) s from the start."""
    position: Array
    """(N, 3) m."""
    reference: Array
    """(N, 3) m."""
    tilt: Array
    """(N, 2) rad: the roll and pitch commands."""
    flying: np.ndarray
    """(N,) bool: between take-off and landing."""
    statuses: tuple[tuple[float, Status], ...] = ()
    phases: tuple[tuple[float, str], ...] = ()
    run: Run | None = None
    notes: tuple[str, ...] = ()


def held(t: Array, times: Array | list[float], values: np.ndarray, missing: object) -> np.ndarray:
    """The last of `values` at each time in `t`, and `missing` before the first."""
    first = np.full((1, *values.shape[1:]), missing)
    return np.concatenate([first, values])[np.searchsorted(times, t + 1e-3, "right")]


def read_track(path: str | Path, mapping: str | Path | None = None, **named: str) -> Track:
    """Read one of this package's bags; any other log gives a track without a reference."""
    path = Path(path)
    track = _own(Bag(path)) if is_bag(path) and not (mapping or named) else None
    if track:
        return track
    diagnosis = diagnose(log := read_log(path, None, mapping, **named))
    flying = np.zeros(len(log.t), dtype=bool)
    for stretch in diagnosis.stretches:
        flying[np.searchsorted(log.t, stretch.t)] = True
    notes = ("The log holds no reference, so it has no errors", diagnosis.summary())
    reference, tilt = np.full_like(log.position, np.nan), log.commands[:, :2]
    return Track(
        path, log.t, log.position, reference, tilt, flying, (), (), log.run, notes + diagnosis.notes
    )


def _own(bag: Bag) -> Track | None:
    known = {(topic.name, topic.type): topic for topic in _SERIES + _TEXTS}
    series: dict[Topic, array[float]] = defaultdict(lambda: array("d"))
    texts: dict[Topic, list[tuple[float, str]]] = defaultdict(list)
    spaces = set()
    for channel, time_ns, m in bag.decoded(lambda c: (c.topic.split("/")[-1], c.type) in known):
        space, _, name = channel.topic.rpartition("/")
        topic = known[name, channel.type]
        if topic in _TEXTS:
            texts[topic].append((time_ns * 1e-9, m.data))
            continue
        spaces.add(space)
        v = m.twist.angular if topic is topics.COMMAND else getattr(m.pose, "pose", m.pose).position
        stamp = m.header.stamp.sec + m.header.stamp.nanosec * 1e-9
        series[topic].extend((stamp, v.x, v.y, v.z, time_ns * 1e-9))
    if topics.STATE not in series or topics.STATUS not in texts:
        return None
    if len(spaces) > 1:
        raise InputError(f"{bag.path}: it holds several vehicles: {', '.join(sorted(spaces))}")
    tables = {topic: np.frombuffer(series[topic]).reshape(-1, 5) for topic in _SERIES}
    state, reference, command = (_rising(tables[topic]) for topic in _SERIES)
    notes = bag.notes
    stamps = tables[topics.STATE][:, 0]
    if dropped := np.count_nonzero(stamps < np.maximum.accumulate(stamps)):
        notes.append(f"{dropped} states were left out because time went backwards")
    # The controller stamped all three; texts have only the recorder's time, which lags a little.
    t = state[:, 0] - state[0, 0]
    start = state[0, 0] + np.median(state[:, 4] - state[:, 0])
    words = {topic: sorted((at - start, text) for at, text in texts[topic]) for topic in _TEXTS}
    statuses = tuple((at, topics.status_from_json(text)) for at, text in words[topics.STATUS])
    flying = np.array([status.mode == "flying" for _, status in statuses])
    return Track(
        bag.path,
        t,
        state[:, 1:4],
        held(state[:, 0], reference[:, 0], reference[:, 1:4], np.nan),
        held(state[:, 0], command[:, 0], command[:, 1:3], np.nan),
        held(t, [at for at, _ in statuses], flying, False),
        statuses,
        tuple(words[topics.PHASE]),
        topics.run_from_json(words[topics.RUN][0][1]) if words[topics.RUN] else None,
        tuple(notes),
    )


def _rising(table: Array) -> Array:
    return table[np.diff(np.maximum.accumulate(table[:, 0]), prepend=-np.inf) > 0]
