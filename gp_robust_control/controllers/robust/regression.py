"""From samples to the rows that the GPs learn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.filter_bank import FilterBank
from gp_robust_control.flight.samples import COLUMNS, Samples
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

WARM_UP = 64
"""Samples that the filter needs to forget how it started."""
LONGEST_BRIDGE = 12
"""Missing poses that may be interpolated to keep the filter running."""
RECOVERY = 3
"""Samples left out afterwards for each of them."""

TILT_DITHER = 2e-3
"""White noise added to the measured tilt before learning, rad.

Some combinations of the filter's states move only with noise. With very clean poses the data
would say nothing about their slopes, and no gain could be certified.
"""
_DRAWS = np.random.RandomState(0).standard_normal((4099, 2))  # a stream that NumPy keeps fixed
_SLOTS = np.array([[131071], [131063]])
"""Two hash tables hold the last half hour's poses. Few poses are pushed out of both."""
_MIXER = np.sqrt([2.0, 3.0, 5.0, 7.0, 11.0, 13.0])


@dataclass(frozen=True, eq=False)
class Rows:
    """N consecutive steps of all axes, in the heading frame."""

    steps: Array
    """(N, filters, 4, WIDTH + 3): state and input, then the innovations of the next pose."""
    drive: Array
    """(N, 4)"""
    usable: NDArray[np.bool_]
    """(N,): the filter had settled, and the poses were measured and not seen before."""


class Refilter:
    """Runs the controller's filter again over a stream of samples, across batches."""

    def __init__(self, config: Config) -> None:
        self._estimator = FilterBank(config)
        self._held = np.empty((0, COLUMNS))  # the last valid row, and any invalid ones after it
        self._running = False
        self._unsettled = 0
        self._seen = np.zeros(_SLOTS.sum(), np.int64)

    def rows(self, samples: Samples) -> Iterator[Rows]:
        """The unbroken stretches in `samples`. A gap, or time that jumps, restarts the filter."""
        resumes = len(self._held) > 0
        joined = Samples.from_array(np.vstack([self._held, samples.to_array()]), samples.origin)
        valid = np.flatnonzero(joined.valid)
        if not len(valid):
            return
        steps = np.diff(valid)
        breaks = steps > LONGEST_BRIDGE + 1
        breaks |= np.abs(np.diff(joined.t[valid]) - steps * PERIOD) > PERIOD / 2
        for known in np.split(valid, np.flatnonzero(breaks) + 1):
            self._running &= resumes
            resumes = False
            if len(known) > 1:
                yield self._stretch(joined[known[0] : known[-1] + 1])
        self._held = joined[valid[-1] : valid[-1] + LONGEST_BRIDGE + 2].to_array()

    def _stretch(self, samples: Samples) -> Rows:
        measured, valid = samples.measured, samples.valid
        for column in measured.T if not valid.all() else ():
            column[:] = np.interp(samples.t, samples.t[valid], column[valid])
        marks = (measured[1:] * _MIXER).sum(axis=1).view(np.int64)
        slots = marks % _SLOTS + [[0], _SLOTS[0]]
        fresh = (self._seen[slots] != marks).all(axis=0)
        fresh[np.setdiff1d(np.arange(len(marks)), np.unique(marks, return_index=True)[1])] = False
        self._seen[slots] = marks
        measured[:, 4:] += (
            TILT_DITHER * _DRAWS[np.rint(samples.t / PERIOD).astype(np.int64) % len(_DRAWS)]
        )
        if not self._running:
            self._running, self._unsettled = True, WARM_UP
            self._estimator.reset(measured[0], (measured[1, :4] - measured[0, :4]) / PERIOD)
            self._estimator.apply(samples.inputs[0])
        steps = self._estimator.run(measured[1:], samples.inputs[1:])
        settled = np.ones(len(steps), bool)
        if self._unsettled or not valid.all():
            for row, known in enumerate(valid[1:].tolist()):
                settled[row] = known and not self._unsettled
                self._unsettled = (
                    max(self._unsettled - 1, 0)
                    if known
                    else min(self._unsettled + RECOVERY, WARM_UP)
                )
        return Rows(steps, samples.drive[:-1], settled & fresh)
