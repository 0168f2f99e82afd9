"""Deciding which published gains may fly."""

import math
from collections import deque
from contextlib import suppress
from dataclasses import replace

from gp_robust_control.controllers.linear.law import Gain, LinearController
from gp_robust_control.controllers.linear.plant import Plant
from gp_robust_control.controllers.robust.axis_learner import EXPLORE, EXPLORE_MORE
from gp_robust_control.controllers.robust.gains import AxisGains, Gains
from gp_robust_control.errors import InputError
from gp_robust_control.flight.reference.planner import LEASH
from gp_robust_control.flight.signals import AxisStatus
from gp_robust_control.robust import check, cost
from gp_robust_control.settings import Config

SLACK = 1.03
"""A gain from more data may be this much dearer than the learned one in use: both are estimates."""
FIRST_SLACK = 1.3
"""And than the baseline, because hovering does not show what the learned feed-forward gains."""
NEGLIGIBLE = 0.1
"""A cost under that of this share of `cost.position` or `cost.yaw` is no reason to refuse a
gain."""
LEAST_INTEGRAL = 0.25
"""Of the baseline's integral gain. With less, a wind holds the vehicle decimetres off its place,
however small the cost that the user's weights give."""
NEW_LOAD = 2.0
"""m/s² of a learned gain's thrust that the baseline keeps at a rollback: it may be carrying a
payload that has only just come on."""
_REFUSED = "certificate refused"
_NO_MODEL = "no model yet" + EXPLORE


class Engagement:
    """Checks each certificate against the controller's own filter and cost, then switches."""

    def __init__(self, config: Config, law: LinearController) -> None:
        self._config, self._law = config, law
        self.frozen = ""
        """Why no new gain is taken; empty if they are."""
        self.changes = [0] * 4
        """Counts the changes of the vehicle. A model from before the last one is stale."""
        self.samples = 0
        self.newest: list[AxisGains | None] = [None] * 4
        self._stamp = -math.inf
        self._waiting: deque[int] = deque()
        self._approved: list[Gain | None] = [None] * 4
        self._notes = [AxisStatus(reason=_NO_MODEL)] * 4

    def plants(self) -> list[Plant | None]:
        """The newest model of each axis that has data."""
        plants: list[Plant | None] = [None] * 4
        for index, (gain, axis) in enumerate(zip(self._law.baseline, self.newest, strict=True)):
            with suppress(InputError):  # of another layout, and so refused anyway
                if axis and axis.model.samples:
                    plants[index] = Plant(gain.plant.axis, axis.model, self._config)
        return plants

    def axes(self, waiting: str) -> tuple[AxisStatus, ...]:
        """What each axis flies, given why approved gains are `waiting`."""
        statuses = []
        for gain, approved, note in zip(self._law.gains, self._approved, self._notes, strict=True):
            if gain.bound is not None:
                # What a newer model lacks is no doubt about the certificate in use.
                reason = note.reason if note.reason.startswith(_REFUSED) else ""
                note = replace(note, certified=True, bound=gain.bound, reason=reason)
            elif approved is not None:
                shadow = "shadow mode: certified but not flown; unset learning.shadow to fly it"
                reason = shadow if self._config.learning.shadow else waiting
                note = replace(note, reason=reason, bound=approved.bound)
            statuses.append(note)
        return tuple(statuses)

    def offer(self, gains: Gains, now: float) -> None:
        """Queue the axes of `gains` that are new for checking.

        Raises `InputError` if it is stale.
        """
        stamp = -math.inf if gains.stamp is None else gains.stamp
        if stamp < self._stamp:
            raise InputError("older than the gains in use; is one synthesis too many?")
        if stamp <= now + 1.0:  # a later stamp is from the clock of an earlier controller
            self._stamp = stamp
        self.samples = gains.samples
        for index, axis in enumerate(gains.axes):
            if axis != self.newest[index]:
                self.newest[index] = axis
                if index not in self._waiting:
                    self._waiting.append(index)

    def thaw(self) -> None:
        """Take new gains again, starting with the newest."""
        if self.frozen:
            self.frozen = ""
            self._waiting = deque(i for i, axis in enumerate(self.newest) if axis is not None)

    def review(self) -> int | None:
        """Check one waiting axis. Returns it if the learner has found that it changed."""
        if not self._waiting or (axis := self.newest[index := self._waiting.popleft()]) is None:
            return None
        changed = axis.model.changes > self.changes[index] and self._approved[index] is not None
        if not changed:
            self.changes[index] = max(self.changes[index], axis.model.changes)
        if axis.model.changes == self.changes[index]:
            reason = self._refusal(index, axis)
            self._notes[index] = AxisStatus(False, reason, None, axis.uncertainty, axis.model.delay)
        return index if changed else None

    def engage(self) -> None:
        """Fly what has been approved."""
        for index, gain in enumerate(self._approved):
            if gain and gain is not self._law.gains[index] and not self._config.learning.shadow:
                self._law.switch(index, gain)

    def disengage(self) -> None:
        """Fly the baseline, and keep the approved gains for later."""
        for index, gain in enumerate(self._law.baseline):
            if self._law.gains[index] is not gain:
                self._law.switch(index, gain)

    def roll_back(self, index: int, reason: str, *, changed: bool = False) -> None:
        """Return one axis to the baseline. If it `changed`, what was learned is stale."""
        learned = self._law.gains[index]
        self._law.switch(index, self._law.baseline[index])
        if learned.bound is not None and learned.plant.axis.kind == "tilt":
            self._law.retrim(index)  # a stiff gain's integrator would carry the soft baseline away
        elif learned.bound is not None and learned.plant.axis.kind == "thrust":
            self._law.keep_lifting(NEW_LOAD)
        self._approved[index] = None
        self.changes[index] += changed
        self._notes[index] = AxisStatus(reason=reason)

    def _refusal(self, index: int, axis: AxisGains) -> str:
        if axis.proof is None or not axis.certified:
            return axis.reason or "not certified" + EXPLORE_MORE
        if self.frozen:
            return self.frozen
        if axis.proof.bound > LEASH[index] ** 2:  # the loop is not linear that far out
            return "the model is still too unsure for a useful bound" + EXPLORE_MORE
        in_use = self._approved[index] or self._law.baseline[index]
        try:
            plant = Plant(in_use.plant.axis, axis.model, self._config)
            system = plant.system(axis.proof.exposure)
            verdict = check(system, axis.proof.certificate())
            if not verdict.valid:
                raise InputError(verdict.reason)
            gain = Gain(plant, axis.proof.K, axis.proof.bound)
        except ValueError as error:
            return f"{_REFUSED} ({error}): give every node the same version and config"
        if abs(gain.integral) < LEAST_INTEGRAL * abs(self._law.baseline[index].integral):
            return "too soft to hold its place in a wind: lower cost.position and cost.yaw"
        rival = plant.flown_by(in_use.plant, in_use.K)
        limit = cost(*rival) * (FIRST_SLACK if in_use.bound is None else SLACK)
        if in_use.bound is None:
            weights = self._config.cost
            limit += (NEGLIGIBLE * (weights.yaw if index == 3 else weights.position)) ** 2
        if cost(system, gain.K) > limit:
            return (
                "the model is still too unsure for a gain that beats the one in use" + EXPLORE_MORE
            )
        self._approved[index] = gain
        return ""
