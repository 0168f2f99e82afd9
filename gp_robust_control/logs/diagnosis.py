"""Which parts of a log can be learned from, and why the others cannot."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_propagation, median_filter
from scipy.spatial.transform import Rotation

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.poses import PoseFault, screen
from gp_robust_control.flight.samples import COLUMNS, Samples
from gp_robust_control.flight.signals import GRAVITY
from gp_robust_control.logs.command_fit import FRAME, NAMES, CommandFit
from gp_robust_control.logs.flight_log import RESTART_GAP, FlightLog, silence
from gp_robust_control.settings import Config

Mask = NDArray[np.bool_]

CLEARANCE = 0.15
"""m above the resting height, below which the ground or its effect acts."""
MAX_TILT = 1.2
"""rad. No command or attitude of a flight that this package could fly is larger."""
MAX_MISMATCH = 0.2
"""rad between the smoothed attitude and its command."""
SHORTEST = 1.0
"""s. A shorter stretch ends before the filter and the input history are of use."""
PATIENCE = 3.0
"""s after which poses that have leapt, and not come back, are believed where they are."""
BESIDE_A_LEAP = 0.04
"""s left out on each side of a pose that jumped or flipped."""
LONGEST_WAIT = 0.15
"""s between poses beyond which there is a gap, however slow the stream."""
FASTEST = 25.0
"""m/s. No flight in a room is faster, so the units are wrong."""
_PARTS = 100
"""The poses are turned into Python's numbers in this many parts, to bound the memory."""
AXIS_OF_COMMAND = ("y", "x", "yaw", "z")


class Cause(IntEnum):
    """Why a row is left out. The first cause found stands."""

    USED = 0
    INVALID_POSES = 1
    GROUND = 2
    REPEATED = 3
    NO_COMMANDS = 4
    ZERO_COMMANDS = 5
    DIVERGED = 6
    INTERPOLATED = 7
    TOO_SHORT = 8


_WORDS = {
    "ground": "on or near the ground",
    "gaps": "in gaps between poses",
    "invalid_poses": "with invalid, frozen or jumping poses",
    "repeated": "repeated",
    "no_commands": "without commands",
    "zero_commands": "with all-zero commands",
    "diverged": "diverged",
    "interpolated": "with interpolated commands",
    "too_short": f"in stretches under {SHORTEST:g} s",
}


class Stretch(NamedTuple):
    """Unbroken flight: (N,) s, (N, 3) m, (N, 4), and (N, 4) with NaN in a refused column."""

    t: Array
    position: Array
    quaternion: Array
    commands: Array


@dataclass(frozen=True)
class Diagnosis:
    """The verdict on one log. Times are in seconds."""

    log: FlightLog
    stretches: tuple[Stretch, ...]
    used: float
    left_out: dict[str, float]
    refused: dict[str, str]
    """By axis, why its command cannot be learned from."""
    notes: tuple[str, ...]
    fingerprints: NDArray[np.uint64]
    """One for each pose, to recognise it in another log."""

    def summary(self) -> str:
        """How much is used and how much is left out, in one line."""
        total = self.used + sum(self.left_out.values())
        parts = [f"{s:.{1 + (s < 0.1)}f} s {_WORDS[cause]}" for cause, s in self.left_out.items()]
        return f"{self.used:.1f} s of {total:.1f} s used" + (
            f"; left out: {', '.join(parts)}" if parts else ""
        )


def diagnose(log: FlightLog, earlier: tuple[Diagnosis, ...] = ()) -> Diagnosis:
    """Label every row. Poses that were already in the `earlier` logs count as repeated."""
    try:
        return _Examination(log).run(earlier)
    except InputError as error:
        raise InputError(f"{log.path}: {error}") from error


def require_flight(diagnoses: Sequence[Diagnosis], problem: str) -> None:
    """Raise `InputError`, with each log's diagnosis, unless one holds usable flight."""
    if not any(diagnosis.stretches for diagnosis in diagnoses):
        causes = (f"{d.log.path}: " + "; ".join([*d.notes, d.summary()]) for d in diagnoses)
        raise InputError(f"{problem}. {'. '.join(causes)}")


def samples_of(diagnosis: Diagnosis, config: Config) -> Samples:
    """The usable stretches of a log on the learner's grid."""
    origin = diagnosis.log.origin
    parts = [
        Samples.from_log(*stretch, np.ones(len(stretch.t), dtype=bool), config, origin).to_array()
        for stretch in diagnosis.stretches
    ]
    return Samples.from_array(np.vstack([np.empty((0, COLUMNS)), *parts]), origin)


class _Examination:
    """Works on the rows with a fresh, well-formed pose; the others become waits between them."""

    def __init__(self, log: FlightLog) -> None:
        self.log, self.notes = log, list(log.notes)
        self.refused: dict[str, str] = {}
        pose = np.hstack([log.position, log.quaternion])
        rows = chain.from_iterable(part.tolist() for part in np.array_split(pose, _PARTS))
        faults = screen(log.t.tolist(), rows, PATIENCE, min(silence(log.t), LONGEST_WAIT))

        def found(*kinds: PoseFault) -> Mask:
            return np.fromiter((fault in kinds for fault in faults), bool, len(faults))

        self.formed = ~found(PoseFault.NO_POSITION, PoseFault.NO_ORIENTATION)
        if np.count_nonzero(self.formed) < 3:
            unplaced = found(PoseFault.NO_POSITION).mean() > 0.5
            what = "positions" if unplaced else "orientations (zero or NaN quaternions)"
            raise InputError(f"it has no valid {what}")
        self.rows = np.flatnonzero(self.formed & ~found(PoseFault.ZERO, PoseFault.FROZEN))
        self.leapt = found(PoseFault.JUMP, PoseFault.FLIP)[self.rows]
        if len(self.rows) < 3:
            raise InputError("its pose never changes: the vehicle never takes off")
        self.t, self.position, self.quaternion, self.commands = (
            values[self.rows] for values in (log.t, log.position, log.quaternion, log.commands)
        )
        self.leaning = Rotation.from_quat(self.quaternion).apply([0, 0, 1])[:, 2] < np.cos(MAX_TILT)
        self.steps = np.diff(self.t)
        self.broken = self.steps > min(silence(self.t), LONGEST_WAIT)
        self.causes = np.zeros(len(self.t), dtype=np.int8)
        self.logged = np.asarray(np.isfinite(self.commands).any(axis=0))
        mix = np.random.default_rng(0).integers(2**63, size=7, dtype=np.uint64) * 2 + 1
        bits = pose[self.rows].view(np.uint64)
        self.fingerprints = (bits ^ (bits >> np.uint64(32))) @ mix.astype(np.uint64)

    def run(self, earlier: tuple[Diagnosis, ...]) -> Diagnosis:
        commands = self.commands[:, self.logged]
        zero = np.asarray((commands == 0).all(axis=1) & self.logged.any())
        if self.log.config.vehicle.thrust_input:
            zero |= self.commands[:, 3] == 0
        self._check_units()
        self._mark(self._leaps(), Cause.INVALID_POSES)
        self._check_frame(self._usable & ~zero)
        self._mark(self._ground(zero), Cause.GROUND)
        self._mark(self._repeated(earlier), Cause.REPEATED)
        self._mark(np.isnan(commands).any(axis=1) | ~self.logged.any(), Cause.NO_COMMANDS)
        if (zero | ~self._usable).all() and self._usable.any():
            self.notes.append("it flies with all-zero commands: the real ones were not logged")
        self._mark(zero, Cause.ZERO_COMMANDS)
        self._check_commands()
        for run in self._runs(self._usable):
            if self.t[run.stop - 1] - self.t[run.start] < SHORTEST:
                self.causes[run] = Cause.TOO_SHORT
        columns = (self.t, self.position, self.quaternion, self.commands)
        stretches = tuple(Stretch(*(c[run] for c in columns)) for run in self._runs(self._usable))
        used, left_out = self._durations()
        notes = tuple(self.notes)
        return Diagnosis(
            self.log, stretches, used, left_out, self.refused, notes, self.fingerprints
        )

    @property
    def _usable(self) -> Mask:
        return np.asarray(self.causes == Cause.USED)

    def _mark(self, mask: Mask | np.bool_, cause: Cause) -> None:
        self.causes[mask & self._usable] = cause

    def _runs(self, mask: Mask) -> list[slice]:
        """The stretches where `mask` holds without a gap."""
        joined = mask[:-1] & mask[1:] & ~self.broken
        starts = np.flatnonzero(mask & ~np.append(False, joined))
        stops = np.flatnonzero(mask & ~np.append(joined, False)) + 1
        return list(map(slice, starts, stops))

    def _lasting(self, mask: Mask, seconds: float) -> Mask:
        lasting = np.zeros_like(mask)
        for run in self._runs(mask):
            lasting[run] = self.t[run.stop - 1] - self.t[run.start] >= seconds
        return lasting

    def _near(self, mask: Mask, before: float, after: float) -> Mask:
        """`mask`, widened by some seconds."""
        marked = self.t[mask]
        ahead = np.searchsorted(marked, self.t + before, "right")
        return np.asarray(ahead > np.searchsorted(marked, self.t - after))

    def _leaps(self) -> Mask:
        """Jumps and flips, and the poses beside them, where the tracker was already unsure."""
        return self._near(self.leapt, BESIDE_A_LEAP, BESIDE_A_LEAP)

    def _check_units(self) -> None:
        moves = np.diff(self.position, axis=0) / self.steps[:, None]
        speed = np.linalg.norm([median_filter(each, 9) for each in moves.T], axis=0)
        if np.percentile(speed, 90) > FASTEST:
            raise InputError(
                f"it moves at {np.percentile(speed, 90):.0f} m/s: positions look like millimetres "
                "or centimetres, or time is not in seconds; give the unit with --mapping"
            )

    def _check_frame(self, active: Mask) -> None:
        """Refuse poses in another frame, before z is taken for a height. A few minutes tell."""
        rows = slice(first := int(active.argmax()), first + 20_000)
        usable = (active & ~self.leaning & np.append(~self.broken, True))[rows]
        if np.count_nonzero(usable) < np.count_nonzero(active[rows] & self.leaning[rows]) / 10:
            raise InputError(f"the vehicle lies on its side throughout: {FRAME}")
        if np.count_nonzero(usable) > 100:
            t, position, quaternion = self.t[rows], self.position[rows], self.quaternion[rows]
            CommandFit(t, position, quaternion, np.zeros((len(t), 4)), usable, True).check_frame()

    def _ground(self, zero: Mask) -> Mask:
        """Rows near the lowest height, if that is a floor: a log may also start in mid-air."""
        height = median_filter(self.position[:, 2], 5)
        valid = height[self._usable] if self._usable.any() else height
        lowest = valid.min()
        # The stillness of a vehicle without commands shows a floor that is not the room's.
        later = np.searchsorted(self.t, self.t + 0.3).clip(max=len(self.t) - 1)
        still = np.linalg.norm(self.position[later] - self.position, axis=1) < 0.003
        idle = zero | np.isnan(self.commands).all(axis=1)
        resting = self._lasting(still & idle, 0.3)
        floor = self.log.config.room.low[2]
        low = lowest < floor + 2 * CLEARANCE
        visited = min(valid[0], valid[-1]) < lowest + 0.05 or abs(lowest - floor) < CLEARANCE
        if not ((low and visited) or (height[resting] < lowest + 0.05).any()):
            return resting
        ground = resting | (height < lowest + CLEARANCE)
        flown = np.append(self.steps, 0).clip(max=0.1) * (~still & ~idle & self._usable)
        if flown[ground].sum() > max(flown.sum() / 2, 5.0):  # it flew there: the origin is aloft
            return resting | self._lasting(still & ground, 0.3)
        if ground[self._usable].all():
            rise = valid.max() - lowest
            self.notes.append(f"the vehicle never takes off: it rises by {rise:.2f} m at most")
        return np.asarray(ground)

    def _repeated(self, earlier: tuple[Diagnosis, ...]) -> Mask:
        """Stretches of poses that were seen before, bit for bit, whatever their times."""
        seen = np.concatenate([*(d.fingerprints for d in earlier), self.fingerprints])
        again = np.ones(len(seen), dtype=bool)
        again[np.unique(seen, return_index=True)[1]] = False
        return self._lasting(again[-len(self.t) :], 0.1)

    def _check_commands(self) -> None:
        """Refuse whole commands whose sign or unit is wrong, and leave out diverged stretches."""
        usable, tilts = self._usable, self.commands[:, :2]
        # A logger that lost the vehicle may draw a line from its last value to some later one.
        slopes = np.diff(tilts, axis=0) / self.steps[:, None]
        straight = (abs(np.diff(slopes, axis=0)) < 1e-3 * abs(slopes[1:])).all(axis=1)
        drawn = self._near(self._lasting(np.pad(straight, 1), 0.25), 0.02, 0.02)
        wild = usable & ((abs(tilts) > MAX_TILT).any(axis=1) | self.leaning)
        wild = binary_propagation(wild, mask=wild | drawn)
        self._mark_diverged(wild)
        self._mark(drawn, Cause.INTERPOLATED)

        thrust_input = self.log.config.vehicle.thrust_input
        commands = np.nan_to_num(self.commands).clip(-1e6, 1e6)
        usable = np.asarray(self._usable & np.append(~self.broken, True))
        response = CommandFit(
            self.t, self.position, self.quaternion, commands, usable, thrust_input
        )
        mismatch = np.zeros(len(self.t))
        for column, axis in enumerate(AXIS_OF_COMMAND):
            fault = response.fault(column)
            if not self.logged[column]:
                fault = f"the log holds no {NAMES[column]} command"
            elif column == 3 and usable.any():
                fault = _vertical_fault(np.median(commands[usable, 3]), thrust_input) or fault
            if fault:
                self.refused[axis] = fault
                self.commands[:, column] = np.nan
            elif column < 2:
                mismatch = np.maximum(mismatch, response.mismatch(column))
        # A divergence began where the mismatch started to grow.
        self._mark_diverged(binary_propagation(mismatch > MAX_MISMATCH, mask=mismatch > 0.05))

    def _mark_diverged(self, mask: Mask) -> None:
        if mask.any():
            peak = np.degrees(np.nanmax(abs(self.commands[mask, :2])))
            mostly = np.count_nonzero(mask & self._usable) > np.count_nonzero(self._usable) / 2
            self.notes.append(
                f"diverged from {self.t[mask][0]:.1f} s to {self.t[mask][-1]:.1f} s: the attitude "
                f"does not follow the commands, which reach {peak:.0f}°"
                + ("; if they are logged in degrees, say so with --mapping" if mostly else "")
            )
            self._mark(self._near(mask, 0.5, 0.5), Cause.DIVERGED)

    def _durations(self) -> tuple[float, dict[str, float]]:
        """The time used, and the time left out by cause."""
        log = self.log
        before = (np.searchsorted(self.rows, np.arange(len(log.t) - 1), "right") - 1).clip(0)
        causes, steps = self.causes[before], np.diff(log.t)
        missing = steps > min(silence(log.t), LONGEST_WAIT)
        waiting = np.append(self.broken, True)[before] | (np.arange(len(steps)) < self.rows[0])
        causes[waiting & ((causes != Cause.GROUND) | ~self.formed[:-1])] = Cause.INVALID_POSES
        seconds = np.bincount(causes[~missing], steps[~missing], len(Cause))
        totals = {cause.name.lower(): seconds[cause] for cause in Cause}
        totals["gaps"] = steps[missing].sum() - log.restarts * RESTART_GAP
        return float(seconds[0]), {k: float(totals[k]) for k in _WORDS if totals[k] > 0.005}


def _vertical_fault(hover: float, thrust_input: bool) -> str:
    """Whether the median vertical command can be that of this kind of vehicle."""
    if thrust_input and not 0.55 < hover / GRAVITY < 1.8:
        hint = "give its unit and sign with --mapping, or name a --vehicle that takes a climb rate"
        return f"the vertical command hovers at {hover:.3g}, not near 9.81 m/s²: {hint}"
    if not thrust_input and abs(hover) > 1:
        return f"the vertical command hovers at {hover:.3g}, which is no climb rate in m/s"
    return ""
