"""When each pose was taken, judged from arrival times and stamps that may both be poor."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from gp_robust_control.flight.signals import PERIOD

_LONGEST_BUNCH = 0.08
_TRUST_AFTER = 100
"""Poses with sane stamps in a row before the stamps are used."""


class PoseClock:
    """A time line that never jumps, and evenly spaced pose times on it.

    Cameras run on a steady beat, so a pose is taken to be a whole number of periods after the one
    before, unless the vehicle's motion agrees better with the times as they were given.
    """

    def __init__(self) -> None:
        self.period = PERIOD
        self.repeating = False
        """The caller's time went backwards and has not caught up: this may be a looped bag."""
        self._t = math.nan
        self._latest = -math.inf
        self._offset = 0.0
        self._stamp = self._stamp_offset = math.nan
        self._sane_stamps = 0
        self._raw = self._time = math.nan
        self._gaps: deque[float] = deque(maxlen=128)
        self._poses = 0
        self._bunched = False
        self._position: Sequence[float] = (0.0, 0.0, 0.0)
        self._given_misfit = 0.0

    def now(self, t: float) -> float:
        """The caller's time, with steps of its clock taken out."""
        step = t - self._t
        if step < -0.1 or step > 5.0:
            self._offset += self.period - step
        self._t, self._latest = t, max(self._latest, t)
        self.repeating = t < self._latest - 0.1
        return t + self._offset

    def taken(
        self, now: float, stamp: float | None, position: Sequence[float], velocity: Sequence[float]
    ) -> float:
        """The time of the pose that arrived `now`; `velocity` is the filter's."""
        raw = now if stamp is None else self._from_stamp(now, stamp)
        gap, self._raw = raw - self._raw, raw
        (x, y, z), (a, b, c), (u, v, w) = position, self._position, velocity
        self._position = position
        if math.isnan(gap):
            self._time = raw
            return raw
        self._gaps.append(gap)
        self._poses += 1
        if self._poses < 16 or not self._poses % 16:
            self._judge_rate()
        self._bunched |= gap < 0.4 * self.period

        speed_squared = u * u + v * v + w * w
        travel = (x - a) * u + (y - b) * v + (z - c) * w
        moving = speed_squared > 0.02 and abs(travel) < 0.2 * speed_squared
        beats = max(1, round(gap / self.period))
        if self._bunched and gap < _LONGEST_BUNCH:
            beats = max(1, min(beats, round(travel / speed_squared / self.period))) if moving else 1
        even = beats * self.period
        if moving:
            moved = travel / speed_squared
            self._given_misfit += 0.02 * (
                (gap - moved) ** 2 - (even - moved) ** 2 - self._given_misfit
            )

        time = self._time + even
        if raw - time > 0.1 or (self._given_misfit < 0 and not self._bunched):
            time = max(raw, self._time + self.period / 4)
        elif time - raw > 0.1:  # the caller's clock stands still
            self._offset += time - raw
            self._raw = time
        elif gap > 0:
            time += max((0.02 if self._bunched else 0.1) * (raw - time), -self.period / 4)
        self._time = time
        return time

    def _from_stamp(self, now: float, stamp: float) -> float:
        latency = now - stamp
        if stamp - self._stamp > 0.4 * self.period and abs(latency - self._stamp_offset) < 0.1:
            self._sane_stamps += 1
            self._stamp_offset = min(self._stamp_offset + 2e-5, latency)
        else:
            self._sane_stamps, self._stamp_offset = 0, latency
        self._stamp = stamp
        return stamp + self._stamp_offset if self._sane_stamps > _TRUST_AFTER else now

    def _judge_rate(self) -> None:
        gaps = np.array(self._gaps)
        gaps = gaps[gaps < _LONGEST_BUNCH]
        if not len(gaps) or gaps.mean() < 1e-3:
            self._bunched = bool(len(gaps))
            return
        self._bunched = bool(gaps.min() < 0.4 * gaps.mean())
        if not self._bunched:
            gaps = gaps[gaps < 1.6 * np.sort(gaps)[len(gaps) // 4]]  # leaves out lost poses
        self.period = float(gaps.mean())
