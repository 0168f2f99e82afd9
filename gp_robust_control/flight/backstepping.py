"""Event-triggered GP backstepping for x, y and height."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, ValidationError, model_validator

from gp_robust_control.arrays import Array
from gp_robust_control.backstepping import Trigger
from gp_robust_control.errors import InputError
from gp_robust_control.flight import backstepping_chain as chain
from gp_robust_control.flight.axes import axes_of
from gp_robust_control.flight.backstepping_air import LEAST_NOISE, Air
from gp_robust_control.flight.backstepping_response import (
    BATCH,
    COLUMNS,
    SMOOTH,
    SPAN,
    WINDOW,
    Identifier,
)
from gp_robust_control.flight.documents import Matrix, Value
from gp_robust_control.flight.estimator import Estimator
from gp_robust_control.flight.signals import GRAVITY, PERIOD, AxisStatus
from gp_robust_control.settings import Config
from gp_robust_control.settings.backstepping import MAX_POINTS

# Columns of the log, three each but for the tilt: in the room's frame, then in the heading frame.
_POSITION, _TILT, _OUTPUT, _INPUT, _CAUSE = 0, 3, 5, 8, 11
_JOB_EVERY = BATCH // 8
_KNOWN = 0.15
"""The doubt below which an axis counts as learned."""

_Sane = Annotated[float, Field(ge=-1e3, le=1e3)]


class _SavedAxis(Value):
    moments: Matrix
    count: float = Field(ge=0, le=1e6)
    noise: float = Field(ge=LEAST_NOISE, le=1e3)
    points: list[tuple[_Sane, _Sane, _Sane]] = Field(max_length=MAX_POINTS)

    @model_validator(mode="after")
    def _square(self) -> Self:
        if self.moments.shape != (COLUMNS, COLUMNS) or np.abs(self.moments).max() > 1e12:
            raise ValueError(f"moments must be {COLUMNS} by {COLUMNS} and of a size that can occur")
        return self


class _Saved(Value):
    format: Literal[1] = 1
    axes: tuple[_SavedAxis, _SavedAxis, _SavedAxis]


class BacksteppingLaw:
    """A `Law`. `control` is one matrix product; `tend` learns, one bounded job at a time."""

    def __init__(self, config: Config) -> None:
        self._settings = config.backstepping
        self._axes = axes_of(config)[:3]
        self._identifiers = [Identifier(axis.kind) for axis in self._axes]
        self._airs = [Air(config, offset) for offset in (1.0, 1.0, 2.0)]
        self.responses = [identifier.response() for identifier in self._identifiers]
        self._chains = [
            chain.design(a.kind, r) for a, r in zip(self._axes, self.responses, strict=True)
        ]
        self._update = np.array([each.update for each in self._chains])
        self._vector = np.zeros((3, chain.SIZE))
        self._turn = np.eye(4)
        self._velocity = [0.0] * 3
        self._inputs = [0.0] * 3
        self._watched = [0.0] * 3
        self._log = np.zeros((8 * SPAN, _CAUSE + 3))
        self._end = self._unbroken = self._waited = self._job = 0
        self.events = 0
        for index in range(3):
            self._refit(index)

    @property
    def samples(self) -> int:
        """The points in the largest GP."""
        return max(len(air.points) for air in self._airs)

    def axes(self) -> Sequence[AxisStatus]:
        """x, y and height. The bound is in metres, and is no certificate."""
        statuses = []
        for index, response in enumerate(self.responses):
            if not self._settings.learn:
                reason = "learning is off: see backstepping.learn"
            elif response.doubt > _KNOWN:
                reason = "flying gently until it has moved more: explore, or fly a trajectory"
            else:
                reason = "backstepping on the learned model"
            trigger, deviation = self._trigger(index, self._velocity[index])
            bound = trigger.bound(deviation)
            statuses.append(AxisStatus(False, reason, bound, response.doubt, PERIOD * response.lag))
        return statuses

    def control(
        self, estimator: Estimator, target: Array, applied: Sequence[float], learn: bool
    ) -> Sequence[float]:
        """See `Law.control`."""
        rows, motion, wanted = [], estimator.motion.tolist(), target.tolist()
        for index, air in enumerate(self._airs):
            (position, velocity, _), (place, *rates) = motion[index], wanted[index]
            moved = velocity
            if index == 2:
                position = moved = estimator.measured.item(2, 0)
            mean, slope, _ = air.at(velocity)
            rows.append(
                [
                    position - place,
                    *rates,
                    velocity,
                    mean,
                    slope * rates[1],
                    slope * rates[2],
                    moved - self._watched[index],
                ]
            )
            self._watched[index] = moved
            self._velocity[index] = velocity
        vector, self._turn = self._vector, estimator.turn
        vector[:, chain.ERROR : chain.INPUT] = estimator.turn[:3, :3] @ rows
        vector[:, chain.INPUT] = applied[:3]
        vector = self._vector = (self._update @ vector[:, :, None])[:, :, 0]
        if learn and self._settings.learn:
            self._note(estimator, applied)
        else:
            self._unbroken = 0
        self._inputs = vector[:, chain.INPUT].tolist()
        return self._inputs

    def tend(self) -> None:
        """Every few periods, look at one axis's response or at the trigger."""
        if self._waited < _JOB_EVERY:
            return
        self._waited, self._job = 0, (self._job + 1) % 8
        if self._job % 4 == 0:
            if self._unbroken >= SPAN:
                self._measure()
        elif self._job < 4:
            self._identify(self._job - 1)

    def dump(self) -> JsonValue:
        """The GPs' points and the responses' statistics."""
        x, y, z = (
            _SavedAxis(
                moments=each.moments, count=each.count, noise=air.noise, points=list(air.points)
            )
            for each, air in zip(self._identifiers, self._airs, strict=True)
        )
        return _Saved(axes=(x, y, z)).model_dump(mode="json")

    def load(self, saved: JsonValue) -> None:
        """Resume from `dump`, or raise `InputError` and keep what was there."""
        try:
            axes = _Saved.model_validate(saved).axes
        except (ValidationError, TypeError) as error:
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"the saved backstepping model is not valid: {cause}") from error
        for index, axis in enumerate(axes):
            identifier, air = self._identifiers[index], self._airs[index]
            identifier.moments, identifier.count, air.noise = axis.moments, axis.count, axis.noise
            air.points.clear()
            air.points.extend(axis.points)
            self._redesign(index)
            self._refit(index)

    def _note(self, estimator: Estimator, applied: Sequence[float]) -> None:
        if self._end == len(self._log):
            self._log[:SPAN], self._end = self._log[-SPAN:], SPAN
        (x, tilt_x), (y, tilt_y), (z, _), _ = estimator.measured.tolist()
        cos, sin = estimator.turn[0, :2].tolist()
        pushes = self._vector[:, chain.TARGET + 1].tolist()
        causes = [
            push / axis.tuning.input_gain + sent - asked
            for push, axis, sent, asked in zip(
                pushes, self._axes, applied, self._inputs, strict=False
            )
        ]
        forward, left = cos * tilt_x + sin * tilt_y, cos * tilt_y - sin * tilt_x
        self._log[self._end] = [x, y, z, tilt_x, tilt_y, forward, left, z, *applied[:3], *causes]
        self._end += 1
        self._unbroken += 1
        self._waited += 1

    def _identify(self, index: int) -> None:
        """Learn the response only from motion with an outside cause, or far above the noise."""
        identifier, unit = self._identifiers[index], self._axes[index].tuning.unit
        log = self._log[self._end - SPAN : self._end]
        inputs, causes = log[:, _INPUT + index], log[:, _CAUSE + index]
        if self._unbroken < SPAN or (np.ptp(causes) < 0.3 * unit and np.ptp(inputs) < 2.5 * unit):
            identifier.interrupt()
            return
        identifier.add(log[:, _OUTPUT + index], inputs)
        self._redesign(index)
        if index == 2:
            self._refit(index)

    def _redesign(self, index: int) -> None:
        old, new = self.responses[index], self._identifiers[index].response()
        if index == 2:
            self._vector[2, chain.MISSED] -= (new.gain - old.gain) * self._vector[
                2, chain.PAST :
            ].mean() - (new.damping - old.damping) * self._velocity[2]
        self.responses[index] = new
        self._chains[index] = chain.design(self._axes[index].kind, new)
        self._update[index] = self._chains[index].update

    def _measure(self) -> None:
        """Take the newest measurement of h, and keep it where the trigger (11) says so."""
        value, rate, acceleration = (
            SMOOTH @ self._log[self._end - WINDOW : self._end, :_OUTPUT]
        ).tolist()
        end = self._end - self.responses[2].lag
        lift = 1 + acceleration[2] / GRAVITY
        drives = [
            lift * value[_TILT],
            lift * value[_TILT + 1],
            float(SMOOTH[0] @ self._log[end - WINDOW : end, _INPUT + 2]),
        ]
        squares = [
            np.square(c.errors @ v).sum() for c, v in zip(self._chains, self._vector, strict=True)
        ]
        squares[:2] = [(squares[0] + squares[1]) / 2] * 2
        for index, air in enumerate(self._airs):
            point = (rate[index], drives[index], acceleration[index])
            air.observe(point)
            trigger, deviation = self._trigger(index, rate[index])
            event = self._settings.max_points and trigger.fires(
                math.sqrt(squares[index]), deviation
            )
            if event:
                air.points.append(point)
                self.events += 1
            if event or air.stale:
                self._refit(index)

    def _trigger(self, index: int, velocity: float) -> tuple[Trigger, float]:
        law, air, settings = self._chains[index], self._airs[index], self._settings
        trigger = Trigger(law.gain, air.noise / law.coupling, settings.beta, settings.eta)
        return trigger, air.at(velocity)[2] / law.coupling

    def _refit(self, index: int) -> None:
        """What the GP takes over, the observer gives up, so that the input does not jump."""
        air, velocity = self._airs[index], self._velocity[index]
        before = air.at(velocity)[0]
        air.refit(*chain.known_part(self._axes[index].kind, self.responses[index]))
        self._vector[:, chain.MISSED] -= self._turn[:3, index] * (air.at(velocity)[0] - before)
