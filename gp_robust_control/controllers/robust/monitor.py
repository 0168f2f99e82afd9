"""Comparing the flight with the certificate."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from gp_robust_control.controllers.linear.law import LinearController
from gp_robust_control.controllers.linear.plant import cost_weights
from gp_robust_control.flight.estimation.axes import VELOCITY, axes_of
from gp_robust_control.flight.estimation.estimate import Actuated, Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.safety.swings import Swing
from gp_robust_control.flight.signals import GRAVITY
from gp_robust_control.settings import Config

WINDOW = 40
"""Samples in each comparison; one is made every half window."""
EXCESS = 9.0
"""How many times its bound the cost may be while it grows."""
LASTING_EXCESS = 2.5
"""How many times its bound the cost may be on average."""
THRUST_SHIFT = 0.1
"""A relative change of the hover thrust that the certified input gain no longer covers."""
GROSS_EXCESS = 10.0
"""A cost this far over its limit counts twice while it grows, and no more than this on average."""
GROWING_COMPARISONS = 3
"""An instability keeps growing for longer, where a bump has peaked within two comparisons."""
LASTING_COMPARISONS = 32
"""The average is over about 8 s, several gusts long."""
SHIFTED_COMPARISONS, HOVER_SPEED = 12, 0.1
"""The thrust must stay shifted for 3 s, at a climb rate under this (m/s), so that it is no drag."""
FLOOR = 0.2
"""The cost of an input of this many units is always allowed: a certificate from very calm air
must not fail at the first draught."""
ACTIVITY_SHARE, ACTIVITY_FADE = 0.7, 0.85
"""The share of what is asked that may show as cost, and how much of it is left a comparison
later."""
SPILL = np.array([[1, 1, 0, 0], [1, 1, 0, 0], [0.25, 0.25, 1, 0], [0.25, 0.25, 0, 1]])
"""How much of what each column's axis is asked disturbs each row's. Turned markers and the on-board
loop mix x and y, and a hard tilt costs some height and heading."""
LEAST_SWINGS = (0.15, 0.15, 0.12, 0.3)
"""Speeds against the target, m/s and rad/s, from which a swing counts in a quiet hover."""
SWING_BY_PUSH, SWING_BY_DRIVE = 1.0, 0.15
"""How much higher they are for each unit of excitation, and of all that the axis is asked."""


class Monitor:
    """Finds the axes whose certificate no longer describes the flight.

    The bound is about hovering, so an axis's allowance grows with what the reference and the
    excitation ask of that axis. One gust or bump is not enough.
    """

    def __init__(self, config: Config) -> None:
        axes = axes_of(config)
        self._efforts = np.array([cost_weights(axis, config)[2] for axis in axes])
        self._units = np.array([axis.tuning.unit for axis in axes])
        self._thrust_input = config.vehicle.thrust_input
        self._rows: deque[list[float]] = deque(maxlen=WINDOW)
        self._unread = 0
        self._activity = np.zeros(4)
        self._pushed = np.zeros(4)
        self._swings = [Swing() for _ in range(4)]
        self._swung: set[int] = set()
        self._swing_speeds = list(LEAST_SWINGS)
        self._growing = [0.0] * 4
        self._last = [0.0] * 4
        self._usual = [0.0] * 4
        self._shifted = 0

    def inherit(self, errors: Sequence[float]) -> None:
        """Start afresh.

        Making up for the last controller's `errors` is asked of it, like a move.
        """
        self._rows.clear()
        self._unread = 0
        self._activity = np.abs(errors) / (self._efforts * self._units)
        self._growing = [0.0] * 4
        self._swings, self._swung = [Swing() for _ in range(4)], set()

    def note(self, state: Estimate, target: Target, sent: Actuated) -> None:
        """Record one period, and what was `sent` in it."""
        self._rows.append([*target.error, *sent.inputs, *sent.drive, *sent.push])
        self._unread += 1
        speeds = state.turn.dot(state.motion[:, 1] - target.derivatives[:, 1]).tolist()
        for index, swing in enumerate(self._swings):
            if swing.grows(state.time, speeds[index], self._swing_speeds[index]):
                self._swung.add(index)

    def alarms(self, law: LinearController, state: Estimate) -> dict[int, str]:
        """The axes to roll back, and why."""
        alarms = {i: "it had begun to swing" for i in self._swung if law.gains[i].bound is not None}
        self._swung.clear()
        if self._unread < WINDOW // 2:
            return alarms
        self._unread = 0
        errors, inputs, drive, pushes = np.array(self._rows).reshape(-1, 4, 4).transpose(1, 0, 2)
        costs = (errors**2).mean(axis=0) + self._efforts**2 * (inputs - drive).var(axis=0)
        asked = (SPILL * np.sqrt(((drive / self._units) ** 2).mean(axis=0))).max(axis=1)
        self._activity = np.maximum(asked, ACTIVITY_FADE * self._activity)
        shaken = np.sqrt(((pushes / self._units) ** 2).mean(axis=0))
        self._pushed = np.maximum(shaken, ACTIVITY_FADE * self._pushed)
        factors = 1 + SWING_BY_PUSH * self._pushed + SWING_BY_DRIVE * self._activity
        self._swing_speeds = (factors * LEAST_SWINGS).tolist()
        sizes = self._efforts * self._units
        floors = (FLOOR * sizes) ** 2
        allowances = (
            floors
            + (sizes * ACTIVITY_SHARE * (self._activity + np.minimum(self._activity, 1.0))) ** 2
        )

        for index, gain in enumerate(law.gains):
            if gain.bound is None:
                self._growing[index] = self._usual[index] = 0.0
                self._swings[index] = Swing()  # the next gain is not to blame for this one's
                # The next learned gain will have to make up for the baseline's error.
                left = np.abs(errors[:, index]).max() / sizes[index]
                self._activity[index] = max(self._activity[index], left)
                continue
            cost, bound = costs[index], gain.bound
            excess = cost / (EXCESS * bound + allowances[index])
            growing = excess > 1 and cost > self._last[index]
            self._growing[index] = (self._growing[index] + 1 + (excess > GROSS_EXCESS)) * growing
            self._last[index] = cost
            ratio = min(cost / (bound + allowances[index] - 0.9 * floors[index]), GROSS_EXCESS)
            self._usual[index] += (ratio - self._usual[index]) / LASTING_COMPARISONS
            if self._growing[index] > GROWING_COMPARISONS or self._usual[index] > LASTING_EXCESS:
                alarms[index] = (
                    f"the cost was {cost / bound:.0f} times its bound: something pushes the "
                    "vehicle, or it has changed"
                )

        height, shift = law.gains[2], 0.0
        climb = state.average[height.filter, 2, VELOCITY]
        if self._thrust_input and height.bound is not None and abs(climb) < HOVER_SPEED:
            hover = law.dynamics().hover(state.average)[2]
            shift = (GRAVITY + hover) / (GRAVITY + height.plant.model.hover) - 1
        self._shifted = self._shifted + 1 if abs(shift) > THRUST_SHIFT else 0
        if self._shifted > SHIFTED_COMPARISONS:
            alarms[2] = f"hovering takes {shift:+.0%} thrust, as after a payload or a weak battery"
        return alarms
