"""The robust H2 controller: it flies checked gains, and rolls back those that stop holding."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

from gp_robust_control.controllers.linear.law import LinearController
from gp_robust_control.controllers.robust.engagement import Engagement
from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.monitor import Monitor
from gp_robust_control.controllers.robust.obstacles import Obstacles
from gp_robust_control.controllers.robust.probation import Probation
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.flight.control.interface import Advice, ControllerStatus, Situation
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.excitation import TONES
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import AXES, Command
from gp_robust_control.settings import Config

MOST_ROLLBACKS, ROLLBACK_SPAN = 6, 60.0
"""This many rollbacks within this many s mean that relearning does not help."""
AFTER_RELEARNING = 2.0
"""s for which an axis goes on exploring once it is certified again, to improve on its first
gain."""
_PROBE = 0.1
"""s of excitation that are asked for at a time while a saved model is tested."""
_HOPELESS = "rolled back again and again: inspect the vehicle, then call explore"


class RobustController(LinearController):
    """Each axis flies the baseline's gain until a learned one has passed its check."""

    learner = RobustLearner
    synthesis = Synthesizer

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._engagement, self._monitor = Engagement(config, self), Monitor(config)
        self._relearning_time = config.learning.relearn
        self._relearning: dict[int, float] = {}  # the exploring time that each such axis has left
        self._rollbacks = deque([-math.inf] * MOST_ROLLBACKS, maxlen=MOST_ROLLBACKS)
        self._flown: tuple[Estimate, Target] | None = None
        self._now = -math.inf
        self._obstacles = Obstacles(config)
        self._barred = ""
        self._unaimed = False
        self._probation: Probation | None = None

    def command(self, state: Estimate, target: Target) -> Command:
        """See `Controller.command`."""
        directive = target.directive
        if self._flown is None or directive.held:
            self._monitor.inherit(target.error)
        elif self._flown[0].fresh and self._flown[1].directive.flying and not directive.touched:
            self._monitor.note(*self._flown, state.sent)
        if self._probation and target.learning:
            self._probation.note(state)
        self._flown = state, target
        return super().command(state, target)

    def reset(self, state: Estimate, hover: Command) -> None:
        """Take charge on the baseline's gains. `tend` then engages the learned ones."""
        self._engagement.disengage()
        self._flown = None
        super().reset(state, hover)

    def receive(self, update: dict[str, Any]) -> None:
        """Queue gains from synthesis. `tend` checks each certificate before it is flown."""
        gains, first = Gains.parse(update), not self._engagement.samples
        self._engagement.offer(gains, self._now)
        if first and gains.samples and gains.stamp is None:
            self._probation = Probation()
        self._unaimed = True

    def status(self) -> ControllerStatus:
        """What each axis flies, and why."""
        waiting = "the saved model is tested after take-off" if self._probation else "ready to fly"
        axes = tuple(
            replace(axis, reason=self._obstacles.explained(index, axis.reason))
            if axis.reason
            else axis
            for index, axis in enumerate(self._engagement.axes(waiting))
        )
        return ControllerStatus(axes=axes, samples=self._engagement.samples)

    def tend(self, situation: Situation) -> Advice | None:
        """Run the monitor, check one waiting certificate, and engage what has passed."""
        engagement, changes = self._engagement, list(self._engagement.changes)
        self._obey(situation)
        alarms = {}
        if situation.in_charge and self._flown:
            alarms = self._monitor.alarms(self, self._flown[0])
            self._obstacles.note(*self._flown, situation.exploring, self.gains)
        if (changed := engagement.review()) is not None:
            alarms[changed] = "new samples contradict the model"
        explore, aim = self._relearned(situation), {}
        if self._probation and situation.flying and not situation.frozen:
            alarms |= self._test(self._probation, situation, explore)
        notes = [self._roll_back(*alarm, situation, explore) for alarm in alarms.items()]
        if situation.flying:
            if not self._probation:
                engagement.engage()
            if self._unaimed and any(situation.exploring):
                self._unaimed = False
                needs = [axis.need if axis else None for axis in engagement.newest]
                aim = {i: n for i, n in enumerate(needs) if n is not None and len(n) == len(TONES)}
        if not (notes or explore or aim or changes != engagement.changes):
            return None
        hopeless = notes and situation.time - self._rollbacks[0] < ROLLBACK_SPAN
        return Advice(
            explore=explore,
            aim=aim,
            changes=tuple(engagement.changes),
            note=notes[-1] if notes else "",
            give_up=_HOPELESS if hopeless else "",
        )

    def _test(
        self, probation: Probation, situation: Situation, explore: dict[int, float]
    ) -> dict[int, str]:
        """Keep all axes excited until the saved model has been judged. Returns those that fail."""
        if not probation.done:
            explore |= {
                i: _PROBE for i, left in enumerate(situation.exploring) if left < _PROBE / 2
            }
            return {}
        self._probation = None
        explore |= {i: 0.0 for i, left in enumerate(situation.exploring) if left <= _PROBE}
        return probation.objections(self._engagement.plants())

    def _obey(self, situation: Situation) -> None:
        engagement, self._now = self._engagement, situation.time
        if situation.barred and not self._barred:
            for index in range(4):
                engagement.roll_back(index, situation.barred)
        self._barred = situation.barred
        if situation.frozen:
            engagement.frozen = situation.frozen
        else:
            engagement.thaw()
        if not situation.in_charge:
            engagement.disengage()

    def _roll_back(
        self, index: int, cause: str, situation: Situation, explore: dict[int, float]
    ) -> str:
        """Return an axis to the baseline's gain, and have it explore if it may.

        Says what it did.
        """
        self._rollbacks.append(situation.time)
        automatic = self._relearning_time and situation.flying and not situation.frozen
        reason = f"rolled back: {cause}; " + ("relearning" if automatic else "explore to relearn")
        self._engagement.roll_back(index, reason, changed=True)
        if automatic and situation.exploring[index] < self._relearning_time:
            explore[index] = self._relearning[index] = self._relearning_time
        return f"{AXES[index]} {reason}"

    def _relearned(self, situation: Situation) -> dict[int, float]:
        """Cut short the exploring that it began itself, on the axes that are certified again."""
        shortened = {}
        for index, left in list(self._relearning.items()):
            now_left = situation.exploring[index]
            if now_left > left:  # the user has asked for more
                del self._relearning[index]
            elif self.gains[index].bound is not None:
                del self._relearning[index]
                shortened[index] = min(now_left, AFTER_RELEARNING)
            else:
                self._relearning[index] = now_left
        return shortened
