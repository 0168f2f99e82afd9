"""Testing a model from an earlier flight before its gains fly.

It may come from a log that lacks the radio's delay, or from before a change. So the end of the
take-off is excited briefly, on the baseline's gains, and the model predicts each pose of it: as it
is, and with its inputs delayed by a few periods more or fewer.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.flight.estimation.axes import INPUT, SLOW_INPUT, felt
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.signals import PERIOD

DURATION = 1.25
"""s of excitation. Its quick tones show the delay to within a period by then."""
SHIFTS = range(-6, 17)
"""The changes of the delay that are tried, in periods."""
MOST_SHIFT = 1
"""Periods of extra delay that are tolerated: well inside any certified gain's margin. With less
delay than the model's, the gain is safe for three times as many."""
EVIDENCE = 8.0
"""The gain in log likelihood that another delay must bring. Chance gives this once in thousands."""
MOST_MISFIT = 3.0
"""The rms miss of one axis, over the model's own noise, beyond which it is another vehicle."""
_LEAST_MISS = 3e-3
"""m or rad. Poses may be this noisy today, however clean the model's were."""


class Probation:
    """Collects the flight, and then judges."""

    def __init__(self) -> None:
        self._states: list[Estimate] = []

    @property
    def done(self) -> bool:
        """Whether it has seen enough."""
        return len(self._states) * PERIOD >= DURATION

    def note(self, state: Estimate) -> None:
        """Add a period. A gap in the poses starts the test again."""
        self._states = [*self._states, state] if state.fresh else []

    def objections(self, plants: Sequence[Plant | None]) -> dict[int, str]:
        """For each axis whose model does not fit this flight, why. None stands for no model."""
        states = self._states
        z = np.array([state.filters for state in states])
        z[:-1, ..., INPUT] = z[1:, ..., INPUT]  # a period's input is known in the next
        seen = np.array([a.turn @ b.measured for a, b in pairwise(states)])
        misses = {
            index: _misses(
                plant,
                felt(z[:-1, plant.model.filter], index, plant.model.crosstalk),
                seen[:, index],
            )
            for index, plant in enumerate(plants)
            if plant
        }
        if not misses:
            return {}
        own = SHIFTS.index(0)
        scores = (len(seen) - len(SHIFTS)) * np.log(list(misses.values())).sum(axis=0)
        shift = SHIFTS[int(scores.argmin())]
        if scores[own] - scores.min() > EVIDENCE and not -3 * MOST_SHIFT <= shift <= MOST_SHIFT:
            cause = f"the delay is {1e3 * PERIOD * shift:+.0f} ms against the saved model's"
            return dict.fromkeys(misses, cause)
        return {
            index: "the saved model does not fit this flight"
            for index, plant in enumerate(plants)
            if plant
            and misses[index][own] > MOST_MISFIT * max(plant.model.channels[-1].noise, _LEAST_MISS)
        }


def _misses(plant: Plant, z: Array, seen: Array) -> Array:
    """For each of `SHIFTS`, the rms miss of the measurement that the input drives."""
    channel = plant.channels[-1].innovation
    row, rows = plant.next_pose[channel], np.arange(SHIFTS[-1], len(z) + SHIFTS[0])
    left = (seen[:, channel] - z[:, :SLOW_INPUT] @ row[:SLOW_INPUT])[rows]
    driven = z[:, SLOW_INPUT:] @ row[SLOW_INPUT:]
    return np.array([max((left - driven[rows - shift]).std(), 1e-9) for shift in SHIFTS])
