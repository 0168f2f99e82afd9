"""Recognising a swing that does not die out: the mark of a loop that has become unstable."""

from collections import deque

LONGEST_HALF_CYCLE = 2.5
"""s. Slower changes are the wind's or the reference's."""
HYSTERESIS = 0.3
"""Of the threshold: how far past zero a half cycle must get to count as begun."""
GROWTH = 1.15
"""Over a whole cycle. Less than this may be the chance of gusts."""
RUNAWAY = 1.5
"""Over a half cycle. A swing that grows so twice running cannot wait for more evidence."""
SUSTAINED, SUSTAINED_SHARE = 5, 0.8
"""A swing at its limits has this many half cycles, the last with this share of the first's size."""


class Swing:
    """Follows the half cycles of one signal that should stay near zero.

    A `wary` one also reports a `RUNAWAY` whose first half cycle was under the threshold.
    `sustained` is the count of half cycles, at least 3, from which keeping their size is enough.
    """

    def __init__(self, *, wary: bool = False, sustained: int = SUSTAINED) -> None:
        self._wary = wary
        self._before = self._last = 0.0  # the sizes of the last two, however small
        self._peaks = deque[float](maxlen=sustained - 1)  # of the finished ones, if large
        self._peak, self._began = 0.0, 0.0

    def grows(self, time: float, value: float, threshold: float) -> bool:
        """Take the next value. True if peaks over `threshold` keep growing, or keep their size."""
        if value * self._peak < 0 and abs(value) > HYSTERESIS * threshold:
            if abs(self._peak) > threshold and time - self._began < LONGEST_HALF_CYCLE:
                self._peaks.append(abs(self._peak))
            else:
                self._peaks.clear()
            quick = time - self._began < LONGEST_HALF_CYCLE
            self._before, self._last = self._last, abs(self._peak) * quick
            self._peak, self._began = value, time
        elif abs(value) > abs(self._peak):
            self._peak = value
        else:
            return False
        peaks, now = self._peaks, abs(self._peak)
        if time - self._began > LONGEST_HALF_CYCLE:
            return False
        if self._wary and peaks and 0 < RUNAWAY * self._before < self._last < now / RUNAWAY:
            peaks.clear()
            return True
        if len(peaks) < 2:
            return False
        growing = peaks[-2] < peaks[-1] < now and now > GROWTH * peaks[-2]
        sustained = len(peaks) == peaks.maxlen and now > max(SUSTAINED_SHARE * peaks[0], threshold)
        if growing or sustained:
            peaks.clear()
        return growing or sustained
