"""Why exploring would not certify an axis, so that the status advises it only when it helps."""

from collections.abc import Sequence

from gp_robust_control.controllers.linear.law import Gain
from gp_robust_control.controllers.robust.axis_learner import EXPLORE, EXPLORE_MORE, INFORMATIVE
from gp_robust_control.controllers.robust.learner import SPINNING
from gp_robust_control.flight.estimation.axes import axes_of
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.settings import Config

MEMORY = 2.0
"""s over which the flight is averaged."""
MOST_MISSING = 0.12
"""The share of periods without a pose at which little is left to learn from: the filter needs
several times as long to settle after each gap."""
LONGEST_NEED = 30.0
"""s of exploring. Any vehicle of the lab fleet is certified in well under this."""

_TOO_LOW = "too close to the floor, or to what it took off from, to learn: fly higher"
_GAPS = "the poses have too many gaps to learn from: run gp-robust check"
_SPINNING = "it turns too fast to learn x and y: hold the heading"
_HELD_BACK = (
    "exploring is held back near a wall, at a large tilt or far off the target: hover clear"
)
_NO_USE = f"; {LONGEST_NEED:g} s of exploring have not helped: check the link, markers and rotors"


class Obstacles:
    """Watches the flight that an uncertified axis would learn from."""

    def __init__(self, config: Config) -> None:
        self._least = [(INFORMATIVE * axis.tuning.unit) ** 2 for axis in axes_of(config)]
        self._low = False
        self._missing = self._spin = 0.0
        self._pushes = [0.0] * 4  # mean squares
        self._exploring, self._in_vain = [0.0] * 4, [0.0] * 4  # s so far

    def note(
        self, state: Estimate, target: Target, exploring: Sequence[float], gains: Sequence[Gain]
    ) -> None:
        """One period, in which each axis has so many seconds of `exploring` left."""
        share, directive = PERIOD / MEMORY, target.directive
        self._low = directive.flying and not directive.clear
        self._missing += share * ((not state.fresh) - self._missing)
        self._spin += share * (abs(state.motion.item(3, 1)) - self._spin)
        for index, push in enumerate(target.push):
            if gains[index].bound is not None:
                self._exploring[index] = self._in_vain[index] = 0.0
                continue
            self._pushes[index] += share * (push * push - self._pushes[index])
            explores = exploring[index] > 0 and target.learning
            self._exploring[index] = (self._exploring[index] + PERIOD) * (exploring[index] > 0)
            useful = explores and not self._cause(index)
            self._in_vain[index] += PERIOD * useful

    def explained(self, index: int, reason: str) -> str:
        """`reason`, unless it advises exploring and something else is in the way."""
        if not reason.endswith((EXPLORE, EXPLORE_MORE)):
            return reason
        if self._in_vain[index] > LONGEST_NEED:
            return self._cause(index) or reason.rpartition(": ")[0] + _NO_USE
        return self._cause(index) or reason

    def _cause(self, index: int) -> str:
        if self._low:
            return _TOO_LOW
        if self._missing > MOST_MISSING:
            return _GAPS
        if index < 2 and self._spin > SPINNING:
            return _SPINNING
        faint = self._exploring[index] > MEMORY and self._pushes[index] < self._least[index]
        return _HELD_BACK if faint else ""
