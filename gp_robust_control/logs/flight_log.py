"""One flight as arrays in SI on one rising clock, from a bag or a CSV file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Origin
from gp_robust_control.logs.bag import is_bag
from gp_robust_control.logs.bag_log import read_bag
from gp_robust_control.logs.columns import Columns
from gp_robust_control.logs.csv_log import read_csv
from gp_robust_control.logs.mapping import (
    ANGLES,
    COMMANDS,
    POSITION,
    QUATERNION,
    Mapping,
    load_mapping,
)
from gp_robust_control.logs.topics import Run
from gp_robust_control.settings import Config, load_config
from gp_robust_control.settings.kinds import DEFAULT_KIND
from gp_robust_control.settings.loader import parse_config

MIN_RATE = 25
"""Hz. Slower poses cannot show an attitude loop."""
ENOUGH_RATE = 95
"""Hz. Much faster poses are thinned towards this, as the learner works at 80 Hz."""
MAX_HOLD = 0.5
"""s. No command is held for longer, as no vehicle's watchdog would."""
RESTART_GAP = 1.0
"""s. What is put between two runs of a clock that went backwards."""


@dataclass(frozen=True)
class FlightLog:
    """N poses, and the command in force from each to the next. NaN stands for what is missing."""

    path: Path
    config: Config
    t: Array
    """(N,) s from the first pose, strictly rising."""
    position: Array
    """(N, 3) m."""
    quaternion: Array
    """(N, 4) x, y, z, w, as logged."""
    commands: Array
    """(N, 4) roll, pitch, yaw rate, vertical."""
    restarts: int
    """How often time went backwards."""
    read_with: str
    origin: Origin
    notes: tuple[str, ...]
    run: Run | None


def read_log(
    path: str | Path,
    config: Config | None = None,
    mapping: Mapping | str | Path | None = None,
    **named: str,
) -> FlightLog:
    """Read a bag or CSV log. `named` may hold a bag's `pose_topic`, `body` and `command_topic`.

    The default config is the one in the bag, else the shipped one of the mapping's vehicle.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if isinstance(mapping, str | Path):
        mapping = load_mapping(mapping)
    columns = read_bag(path, mapping, named) if is_bag(path) else read_csv(path, mapping)
    kind = columns.run.config["vehicle"]["kind"] if columns.run else columns.mapping.vehicle
    if config is None:
        config = recorded_config(columns.run) if columns.run else load_config(kind or DEFAULT_KIND)
    elif kind not in (None, config.vehicle.kind):
        raise InputError(
            f"{path}: a log of a {kind} ({columns.read_with}), but the config is for a "
            f"{config.vehicle.kind}"
        )
    try:
        return _assemble(path, columns, config)
    except InputError as error:
        raise InputError(". ".join([f"{path}: {error}", *columns.notes])) from error


def recorded_config(run: Run) -> Config:
    """The config that a bag was flown with."""
    return parse_config(run.config, "the bag's config (give another with --config)")


def silence(t: Array) -> float:
    """The longest wait, s, for the next of these messages that is not a gap."""
    return float(np.clip(3 * np.median(np.diff(t)), 0.06, MAX_HOLD)) if len(t) > 1 else 0.06


def _assemble(path: Path, columns: Columns, config: Config) -> FlightLog:
    poses, commands = (
        {name: columns.mapping.convert(name, values, config) for name, values in stream.items()}
        for stream in (columns.poses, columns.commands)
    )
    if len(poses["t"]) < 3:
        raise InputError(f"it holds only {len(poses['t'])} poses")
    if "roll" in poses:
        angles = np.column_stack([poses[name] for name in ANGLES])
        quaternion = Rotation.from_euler("xyz", np.nan_to_num(angles, posinf=0, neginf=0)).as_quat()
        quaternion[~np.isfinite(angles).all(axis=1)] = np.nan
    else:
        quaternion = np.column_stack([poses[name] for name in QUATERNION])
    position = np.column_stack([poses[name] for name in POSITION])
    absent = np.full(len(commands["t"]), np.nan)
    sent = np.column_stack([commands.get(name, absent) for name in COMMANDS])

    pose_runs, command_runs = _runs(poses["t"]), _runs(commands["t"])
    times, held, end = [], [], -RESTART_GAP
    for number, rows in enumerate(pose_runs):
        t = _unbunched(poses["t"][rows])
        every = max(int(len(t) / max(t[-1] - t[0], 1.0) / ENOUGH_RATE), 1)
        t, pose_runs[number] = t[::every], rows[::every]
        # Commands of a clock that restarted less often than the poses' serve no later run.
        own = command_runs[number] if number < len(command_runs) else np.arange(0)
        held.append(_held(t, commands["t"][own], sent[own]))
        times.append(t - t[0] + end + RESTART_GAP)
        end = times[-1][-1]
    t, order = np.concatenate(times), np.concatenate(pose_runs)
    rising = np.diff(t, prepend=-1) > 0
    t, order = t[rising], order[rising]
    if len(t) < 3:
        raise InputError("its time does not advance")
    if (step := np.median(np.diff(t))) > 1.02 / MIN_RATE:
        raise InputError(
            f"poses come every {step:.3g} s, and at least {MIN_RATE} Hz are needed; "
            "if time is not in seconds, give its unit with --mapping"
        )
    notes, restarts = list(columns.notes), len(pose_runs) - 1
    if restarts:
        notes.append(f"time goes backwards {restarts} time(s); the history is reset there")
    return FlightLog(
        *(path, config, t, position[order], quaternion[order], np.concatenate(held)[rising]),
        *(restarts, columns.read_with, columns.origin, tuple(notes), columns.run),
    )


def _runs(t: Array) -> list[np.ndarray]:
    """The rows of each run of the clock, in order of time. Rows merely out of order are sorted."""
    steps = np.diff(t)
    shuffled = np.count_nonzero(steps < 0) > len(t) / 4
    starts = np.flatnonzero((steps < -MAX_HOLD) & (not shuffled)) + 1
    return [
        rows[np.argsort(t[rows], kind="stable")] for rows in np.split(np.arange(len(t)), starts)
    ]


def _unbunched(t: Array, span: int = 20) -> Array:
    """Spread poses that were timed as they arrived in bursts, by a moving mean between gaps."""
    steps = np.diff(t)
    usual = steps[steps < 0.1]
    if len(usual) < 2 * span or np.mean(usual < usual.mean() / 5) < 0.25:
        return t
    runs = np.split(t - t[0], np.flatnonzero(steps >= 0.1) + 1)
    padded = (np.pad(run, span, "reflect", reflect_type="odd") for run in runs)
    window = np.hanning(2 * span + 1) / span
    return np.asarray(t[0] + np.concatenate([np.convolve(run, window, "valid") for run in padded]))


def _held(t: Array, sent_at: Array, sent: Array) -> Array:
    """The mean command from each pose to the next; NaN where none was in force."""
    logged = np.isfinite(sent).any(axis=0)
    whole = np.isfinite(sent[:, logged]).all(axis=1)
    sent_at, sent = sent_at[whole], sent[whole]
    if len(sent) == 0 or len(t) < 2:
        return np.full((len(t), len(COMMANDS)), np.nan)
    sent_at, t = sent_at - t[0], t - t[0]
    until = t + np.diff(t, append=np.inf).clip(1e-5, silence(t))
    first = np.searchsorted(sent_at, t + 1e-6) - 1
    last = np.searchsorted(sent_at, until - 1e-6) - 1
    held = sent[first]
    # Where the command changes between two poses, its mean keeps the timing, and so the delay.
    changes = np.flatnonzero((last > first) & (first >= 0))
    area = np.cumsum(sent.clip(-1e6, 1e6) * np.diff(sent_at, append=sent_at[-1])[:, None], axis=0)
    a, b = first[changes], last[changes]
    head, tail = sent_at[a + 1] - t[changes], until[changes] - sent_at[b]
    total = sent[a] * head[:, None] + (area[b - 1] - area[a]) + sent[b] * tail[:, None]
    held[changes] = total / (until - t)[changes, None]
    held[(first < 0) | (t - sent_at[first] > silence(sent_at))] = np.nan
    return held
