"""A recorded flight through the learner and synthesis again. Nothing here is closed-loop flight."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.documents import unseal
from gp_robust_control.controllers.hosts import LearnerHost
from gp_robust_control.controllers.registry import find
from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.controllers.saved import Snapshot, load_model
from gp_robust_control.errors import InputError
from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.jobs.learn import AxisResult, results_of
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.bag import Bag, is_bag
from gp_robust_control.logs.diagnosis import Diagnosis, diagnose, require_flight, samples_of
from gp_robust_control.logs.flight_log import read_log, recorded_config
from gp_robust_control.settings import Config
from gp_robust_control.version import __version__

_BATCH = 40
"""Rows of another program's log that are learned at once, as the controller hands them over."""

Matrices = tuple[Array | None, ...]
"""The gain of each axis, where it is certified."""


class Update(NamedTuple):
    """One synthesis: its time in the flight, s, and each axis's verdict."""

    t: float
    axes: dict[str, AxisResult]


@dataclass(frozen=True)
class Replayed:
    """What learning would have made of a flight."""

    duration: float
    """s of samples."""
    updates: tuple[Update, ...]
    axes: dict[str, AxisResult]
    """At the end."""
    snapshot: Snapshot
    recorded: int
    """The sets of gains in the bag that have a certified axis."""
    reproduced: int
    """How many of them came again, with the same axes certified and the same sizes."""
    difference: float | None
    """The largest ‖K − K_recorded‖ / ‖K_recorded‖ among those."""
    notes: tuple[str, ...]


@dataclass
class _Recording:
    batches: list[Samples] = field(default_factory=list)
    gains: dict[float, Matrices] = field(default_factory=dict)
    """By the stamp of their model."""
    resumed: bool = False
    run: topics.Run | None = None
    notes: list[str] = field(default_factory=list)


def replay(
    path: Path,
    config: Config | None = None,
    model: Path | None = None,
    mapping: str | None = None,
    **named: str,
) -> Replayed:
    """Replay a log, with its own config unless another is given, starting from a saved `model`.

    One of this package's bags gives the very batches that its learner got.
    """
    own = _read_own(Bag(path)) if is_bag(path) and not (mapping or named) else _Recording()
    diagnoses: list[Diagnosis] = []
    batches: Iterable[Samples] = own.batches
    if own.batches and own.run:
        kind = own.run.config["vehicle"]["kind"]
        config = config or recorded_config(own.run)
        if config.vehicle.kind != kind:
            raise InputError(f"{path}: flown by a {kind}, but the config is for another vehicle")
        if (version := own.run.versions.get("gp_robust_control")) != __version__ and own.gains:
            own.notes.append(f"version {version} flew it, and this one learns other gains")
        if own.resumed and not model:
            own.notes.append("the flight began from a saved model: give it with --model")
    else:
        log = read_log(path, config, mapping, **named)
        config, diagnoses = log.config, [diagnose(log)]
        require_flight(diagnoses, "nothing to replay")
        own.notes = [diagnoses[0].summary(), *diagnoses[0].notes]
        batches = _in_batches(samples_of(diagnoses[0], config))

    host = LearnerHost(config, None, load_model(model, config) if model else None)
    host.add(find("robust"))
    learner = host.learners["robust"]
    synthesizer = Synthesizer(config)
    gains = synthesizer.solve(learner.model)
    updates, differences, rows = [], [], 0
    start = own.batches[0].t[0] if own.batches else 0.0
    for batch in tqdm(batches, "replaying", unit=" batches", delay=2, leave=False, disable=None):
        rows += len(batch)
        if not host.learn(batch):
            continue
        gains = synthesizer.solve(learner.model)
        updates.append(Update(float(batch.t[-1] - start), results_of(gains, diagnoses)))
        if gains.stamp in own.gains:
            differences.append(_difference(_matrices(gains), own.gains[gains.stamp]))
    if host.failures:
        raise InputError(f"{path}: {host.failures['robust']}")
    alike = [difference for difference in differences if difference is not None]
    return Replayed(
        duration=rows * PERIOD,
        updates=tuple(updates),
        axes=results_of(gains, diagnoses),
        snapshot=host.snapshot(),
        recorded=len(own.gains),
        reproduced=len(alike),
        difference=max(alike, default=None),
        notes=tuple(own.notes),
    )


def _in_batches(samples: Samples) -> Iterator[Samples]:
    return (samples[start : start + _BATCH] for start in range(0, len(samples), _BATCH))


def _read_own(bag: Bag) -> _Recording:
    known = {(t.name, t.type): t for t in (topics.SAMPLES, topics.GAINS, topics.RUN)}
    own, seen, spaces, repeated = _Recording(), set(), set(), 0
    for channel, _, message in bag.decoded(lambda c: (c.topic.split("/")[-1], c.type) in known):
        space, _, name = channel.topic.rpartition("/")
        if name == topics.SAMPLES.name:
            spaces.add(space)
            batch = messages.samples_in(message)
            if (mark := hash(message.data.tobytes())) in seen:
                repeated += 1
            elif len(batch):
                seen.add(mark)
                own.batches.append(batch)
        elif name == topics.RUN.name:
            own.run = topics.run_from_json(message.data)
        else:
            gains = Gains.parse(unseal(message.data, "gains", recorded=True)[1])
            if gains.stamp is None:
                own.resumed |= gains.samples > 0
            elif any(axis.certified for axis in gains.axes):
                own.gains[gains.stamp] = _matrices(gains)
    if len(spaces) > 1:
        raise InputError(f"{bag.path}: it holds several vehicles; choose with --command-topic")
    if own.run:  # it speaks for the samples that bear no mark, as version 0.1 wrote them
        origin = own.run.origin
        own.batches = [
            replace(b, origin=origin) if b.origin == "unknown" else b for b in own.batches
        ]
    own.notes = bag.notes + [f"{repeated} repeated batches were left out"] * bool(repeated)
    return own


def _matrices(gains: Gains) -> Matrices:
    return tuple(axis.proof.K if axis.proof and axis.certified else None for axis in gains.axes)


def _difference(replayed: Matrices, recorded: Matrices) -> float | None:
    """The largest relative difference, or None if the two are not even alike in shape."""
    if [getattr(K, "size", 0) for K in replayed] != [getattr(K, "size", 0) for K in recorded]:
        return None
    pairs = (
        (a, b) for a, b in zip(replayed, recorded, strict=True) if a is not None and b is not None
    )
    return max(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in pairs)
