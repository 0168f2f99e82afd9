"""What the controller hands the learner."""

from collections import deque
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.estimate import Actuated
from gp_robust_control.flight.estimation.sensing import Tick
from gp_robust_control.flight.geometry import tilt_of, yaw_and_tilt
from gp_robust_control.flight.signals import GRAVITY, PERIOD, Origin
from gp_robust_control.settings import Config

COLUMNS = 20
BATCH = 80
"""Samples sent to a learner at once: a second's worth."""
QUICK_BATCH = BATCH // 8
"""The same while the flight waits for a certificate, which then comes sooner."""
LONGEST_LOG_GAP = 0.1
"""s between the poses of a log that are still interpolated."""


@dataclass(frozen=True, eq=False)
class Samples:
    """N rows of flight, one a period."""

    t: Array
    """(N,) s."""
    measured: Array
    """(N, 6): x, y, z, unwrapped yaw, and the tilt along the room's x and y."""
    inputs: Array
    """(N, 4), sent after each measurement: tilt forward and left, vertical, yaw rate.

    A vertical thrust is given as its upward part less gravity.
    """
    drive: Array
    """(N, 4): the part of the inputs that may have an outside cause."""
    changes: Array
    """(N, 4): how often the controller has seen each axis change. Older data is stale."""
    valid: NDArray[np.bool_]
    """(N,): in the air, and measured."""
    origin: Origin

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice) -> Self:
        return self.from_array(np.column_stack([c[rows] for c in self._columns()]), self.origin)

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.t, self.measured, self.inputs, self.drive, self.changes, self.valid

    def to_array(self) -> Array:
        """(N, COLUMNS)."""
        return np.column_stack(self._columns())

    @classmethod
    def from_array(cls, array: Array, origin: Origin) -> Self:
        """The inverse of `to_array`. A row that holds NaN or an absurd value is invalid."""
        if array.ndim != 2 or array.shape[1] != COLUMNS:
            raise InputError(f"samples have shape {array.shape}, expected (N, {COLUMNS})")
        sane = np.isfinite(array[:, 0]) & (np.abs(array[:, 1:]) < 1e6).all(axis=1)
        t, measured, inputs, drive, changes, valid = np.split(
            np.where(sane[:, None], array, 0.0), [1, 7, 11, 15, 19], axis=1
        )
        return cls(t[:, 0], measured, inputs, drive, changes, valid[:, 0] > 0.5, origin)

    @classmethod
    def from_log(
        cls,
        t: Array,
        position: Array,
        quaternion: Array,
        commands: Array,
        valid: NDArray[np.bool_],
        config: Config,
        origin: Origin,
    ) -> Self:
        """Resample a log with rising times t (N,), at any rate.

        commands (N, 4) holds roll, pitch, yaw rate and vertical, each in force from its own time
        on; a column of NaN was not logged. The log does not say what caused a command, so all of
        it counts as drive, and the learner takes off what the state explains.
        """
        logged = np.asarray(~np.isnan(commands[valid]).all(axis=0))
        commands = np.where(logged, commands, 0.0)
        kept = np.flatnonzero(
            valid & np.isfinite(np.hstack([position, quaternion, commands])).all(1)
        )
        breaks = (np.diff(kept) > 4) | (np.diff(t[kept]) > LONGEST_LOG_GAP)
        stretches = [np.empty((0, COLUMNS))]
        for rows in np.split(kept, np.flatnonzero(breaks) + 1):
            if len(rows) < 2:
                continue
            angles = np.array([yaw_and_tilt(*row) for row in quaternion[rows].tolist()])
            angles[:, 0] = np.unwrap(angles[:, 0])
            tilts = np.array([tilt_of(*row) for row in commands[rows, :2].tolist()])
            vertical = commands[rows, 3]
            if config.vehicle.thrust_input and logged[3]:
                vertical = vertical / np.sqrt(1 + (angles[:, 1:] ** 2).sum(axis=1)) - GRAVITY
            inputs = np.column_stack([tilts, vertical, commands[rows, 2]])

            since = t[rows] - t[rows[0]]
            edges = np.arange(int(since[-1] / PERIOD + 1e-6) + 1, dtype=np.float64) * PERIOD
            measured = _interpolated(edges[:-1], since, np.hstack([position[rows], angles]))
            area = np.cumsum(inputs[:-1] * np.diff(since)[:, None], axis=0)
            mean = (
                np.diff(_interpolated(edges, since, np.vstack([np.zeros(4), area])), axis=0)
                / PERIOD
            )
            ones = np.ones(len(mean))
            times = edges[:-1] + t[rows[0]]
            stretches.append(np.column_stack([times, measured, mean, mean, 0 * mean, ones]))
        return cls.from_array(np.vstack(stretches), origin)


class SampleBuffer:
    """Collects the rows of a flight until a batch is due."""

    def __init__(self, origin: Origin) -> None:
        self.changes: tuple[int, ...] = (0, 0, 0, 0)
        """What new rows get as `Samples.changes`."""
        self._origin = origin
        self._rows: deque[list[float]] = deque(maxlen=10 * BATCH)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, tick: Tick, sent: Actuated, *, usable: bool) -> None:
        """Note one period."""
        valid = usable and tick.measurement is not None
        measured = tick.measurement or [0.0] * 6
        self._rows.append([tick.time, *measured, *sent.inputs, *sent.drive, *self.changes, valid])

    def take(self) -> Samples:
        """All rows so far, which are then forgotten."""
        samples = Samples.from_array(np.array(self._rows), self._origin)
        self._rows.clear()
        return samples


def _interpolated(at: Array, t: Array, columns: Array) -> Array:
    return np.column_stack([np.interp(at, t, column) for column in columns.T])
