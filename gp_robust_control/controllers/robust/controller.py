"""The robust H2 controller: it flies checked gains, and rolls back those that stop holding."""

import math
from collections import deque
from typing import Any

from gp_robust_control.controllers.linear.law import LinearController
from gp_robust_control.controllers.robust.engagement import Engagement
from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.monitor import Monitor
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
        self._barred = ""
        self._unaimed = False

    def command(self, state: Estimate, target: Target) -> Command:
        """See `Controller.command`."""
        if self._flown is None:
            self._monitor.inherit(target.error)
        elif self._flown[0].fresh and self._flown[1].directive.flying:
            self._monitor.note(self._flown[1].error, state.sent.inputs, state.sent.drive)
        self._flown = state, target
        return super().command(state, target)

    def reset(self, state: Estimate, hover: Command) -> None:
        """Take charge on the baseline's gains. `tend` then engages the learned ones."""
        self._engagement.disengage()
        self._flown = None
        super().reset(state, hover)

    def receive(self, update: dict[str, Any]) -> None:
        """Queue gains from synthesis. `tend` checks each certificate before it is flown."""
        self._engagement.offer(Gains.parse(update), self._now)
        self._unaimed = True

    def status(self) -> ControllerStatus:
        """What each axis flies, and why."""
        return ControllerStatus(axes=self._engagement.axes(), samples=self._engagement.samples)

    def tend(self, situation: Situation) -> Advice | None:
        """Run the monitor, check one waiting certificate, and engage what has passed."""
        engagement, changes = self._engagement, list(self._engagement.changes)
        self._obey(situation)
        alarms = {}
        if situation.in_charge and self._flown:
            alarms = self._monitor.alarms(self, self._flown[0])
        if (changed := engagement.review()) is not None:
            alarms[changed] = "new samples contradict the model"
        explore, aim = self._relearned(situation), {}
        notes = [self._roll_back(*alarm, situation, explore) for alarm in alarms.items()]
        if situation.flying:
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
