"""When each pose was taken, judged from arrival times and stamps that may both be poor."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from gp_robust_control.flight.signals import PERIOD

LONGEST_BUNCH = 0.08
"""s for which a network may hold poses back, to deliver them together."""
BUNCHED = 0.4
"""Poses closer than this share of their period have arrived in a bunch."""
TRUST_AFTER = 100
"""Poses with sane stamps in a row before the stamps are used."""
SLIP = 0.1
"""s by which two clocks may disagree before one of them counts as having stepped or stopped."""
LONGEST_STEP = 5.0
"""s. After a longer step of the caller's time, its clock was set: no flight survives such a gap."""
LEAST_SPEED = 0.14
"""m/s from which the way flown between two poses shows the time between them."""
EVIDENCE_SHARE, CLEAR_EVIDENCE = 0.02, 1e-6
"""How much of a misfit each pose replaces, and the misfit (s²) that is more than noise."""
_RECENT = 128
"""Gaps that the rate is judged by."""


class PoseClock:
    """A time line that never jumps or stops, and evenly spaced pose times on it.

    Cameras run on a steady beat, so a pose is taken to be a whole number of periods after the one
    before, unless the vehicle's motion agrees better with the times as they were given.
    """

    def __init__(self) -> None:
        self.period = PERIOD
        self.stopped = False
        """Whether the caller's time stands still, so that the poses are counted instead."""
        self.bunched = False
        """Whether the caller's times are too uneven to say when anything happened."""
        self._t = math.nan
        self._offset = 0.0
        self._unmoved = 0
        self._stamp = self._stamp_offset = math.nan
        self._sane_stamps = 0
        self._raw = self._time = math.nan
        self._gaps: deque[float] = deque(maxlen=_RECENT)
        self._mean_gap = PERIOD
        self._poses = 0
        self._position: Sequence[float] = (0.0, 0.0, 0.0)
        self._given_misfit = self._resampled_evidence = 0.0

    def now(self, t: float, *, posed: bool) -> float:
        """The caller's time, with the steps and stops of its clock taken out."""
        step, self._t = t - self._t, t
        if step < -SLIP or step > (SLIP if self.stopped else LONGEST_STEP):
            self._offset += self.period - step
        if step:
            self._unmoved, self.stopped = 0, False
        elif posed:
            self._unmoved += 1
            if self.stopped:
                self._offset += self.period
            elif self._unmoved * self.period > SLIP:
                self._begin_counting()
        return t + self._offset

    def taken(
        self, now: float, stamp: float | None, position: Sequence[float], velocity: Sequence[float]
    ) -> float:
        """The time of the pose that arrived `now`; `velocity` is the filter's."""
        raw = now if stamp is None else self._from_stamp(now, stamp)
        gap, self._raw = raw - self._raw, raw
        moved = self._time_flown(position, velocity)
        if math.isnan(gap):
            self._time = raw
            return raw
        self._gaps.append(gap)
        self._poses += 1
        if (self._poses < 16 or not self._poses % 16) and not self._unmoved:
            self._judge_rate()
        self.bunched |= gap < BUNCHED * self.period

        resampled = self._resampled_evidence > CLEAR_EVIDENCE
        beats = max(1, round((raw - self._time if resampled else gap) / self.period))
        if self.bunched and gap < LONGEST_BUNCH:
            beats = 1 if moved is None else max(1, min(beats, round(moved / self.period)))
        even = beats * self.period
        if moved is not None:
            given = (gap - moved) ** 2
            self._given_misfit += EVIDENCE_SHARE * (
                given - (even - moved) ** 2 - self._given_misfit
            )
            if gap < 1.7 * self._mean_gap:
                evidence = given - (self._mean_gap - moved) ** 2
                self._resampled_evidence += EVIDENCE_SHARE * (evidence - self._resampled_evidence)

        time = self._time + even
        if raw - time > SLIP or (self._given_misfit < 0 and not (self.bunched or resampled)):
            time = max(raw, self._time + self.period / 4)
        elif gap > 0:
            pull = 0.02 if self.bunched else 0.05 if resampled else 0.1
            time += max(pull * (raw - time), -self.period / 4)
        self._time = time
        return time

    def _begin_counting(self) -> None:
        self.stopped = True
        self._offset += self._unmoved * self.period
        self._raw = self._time
        for _ in range(min(self._unmoved - 1, len(self._gaps))):
            self._gaps.pop()

    def _time_flown(self, position: Sequence[float], velocity: Sequence[float]) -> float | None:
        """The time since the last pose, as the way flown shows it; None if it does not."""
        (x, y, z), (a, b, c), (u, v, w) = position, self._position, velocity
        self._position = position
        if (speed_squared := u * u + v * v + w * w) < LEAST_SPEED**2:
            return None
        moved = ((x - a) * u + (y - b) * v + (z - c) * w) / speed_squared
        return moved if abs(moved) < 2 * SLIP else None

    def _from_stamp(self, now: float, stamp: float) -> float:
        latency = now - stamp
        if stamp - self._stamp > BUNCHED * self.period and abs(latency - self._stamp_offset) < SLIP:
            self._sane_stamps += 1
            self._stamp_offset = min(self._stamp_offset + 2e-5, latency)  # allows for drift
        else:
            self._sane_stamps, self._stamp_offset = 0, latency
        self._stamp = stamp
        return stamp + self._stamp_offset if self._sane_stamps > TRUST_AFTER else now

    def _judge_rate(self) -> None:
        """Long gaps are lost poses, unless a loop of another rate has resampled the stream."""
        gaps = np.array(self._gaps)
        gaps = gaps[gaps < LONGEST_BUNCH]
        if not len(gaps) or gaps.mean() < 1e-3:
            self.bunched = bool(len(gaps))
            return
        self.bunched = bool(gaps.min() < BUNCHED * gaps.mean())
        if self.bunched:
            self.period = self._mean_gap = float(gaps.mean())
            return
        self._mean_gap = float(gaps[gaps < 2.5 * gaps.min()].mean())
        single = gaps[gaps < 1.6 * np.sort(gaps)[len(gaps) // 4]]
        resampled = self._resampled_evidence > CLEAR_EVIDENCE
        self.period = self._mean_gap if resampled else float(single.mean())
