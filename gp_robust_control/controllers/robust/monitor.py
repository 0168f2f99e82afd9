"""Comparing the flight with the certificate."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from gp_robust_control.controllers.linear.law import LinearController
from gp_robust_control.controllers.linear.plant import cost_weights
from gp_robust_control.flight.estimation.axes import VELOCITY, axes_of
from gp_robust_control.flight.estimation.estimate import Estimate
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


class Monitor:
    """Finds the axes whose certificate no longer describes the flight.

    The bound is about hovering, so the allowance grows with what the reference and the excitation
    ask of any axis. One gust or bump is not enough.
    """

    def __init__(self, config: Config) -> None:
        axes = axes_of(config)
        self._efforts = np.array([cost_weights(axis, config)[2] for axis in axes])
        self._units = np.array([axis.tuning.unit for axis in axes])
        self._thrust_input = config.vehicle.thrust_input
        self._rows: deque[list[float]] = deque(maxlen=WINDOW)
        self._unread = 0
        self._activity = 0.0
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
        self._activity = float(np.max(np.abs(errors) / (self._efforts * self._units)))

    def note(
        self, errors: Sequence[float], inputs: Sequence[float], drive: Sequence[float]
    ) -> None:
        """Record one step: position errors, inputs, and the inputs' outside part."""
        self._rows.append([*errors, *inputs, *drive])
        self._unread += 1

    def alarms(self, law: LinearController, state: Estimate) -> dict[int, str]:
        """The axes to roll back, and why."""
        if self._unread < WINDOW // 2:
            return {}
        self._unread = 0
        errors, inputs, drive = np.array(self._rows).reshape(-1, 3, 4).transpose(1, 0, 2)
        costs = (errors**2).mean(axis=0) + self._efforts**2 * (inputs - drive).var(axis=0)
        asked = math.sqrt(((drive / self._units) ** 2).mean(axis=0).max())
        self._activity = max(asked, ACTIVITY_FADE * self._activity)
        sizes = self._efforts * self._units
        floors = (FLOOR * sizes) ** 2
        allowances = (
            floors + (sizes * ACTIVITY_SHARE * (self._activity + min(self._activity, 1.0))) ** 2
        )

        alarms = {}
        for index, gain in enumerate(law.gains):
            if gain.bound is None:
                self._growing[index] = self._usual[index] = 0.0
                continue
            cost, bound = costs[index], gain.bound
            excess = cost / (EXCESS * bound + allowances[index])
            growing = excess > 1 and cost > self._last[index]
            self._growing[index] = (self._growing[index] + 1 + (excess > GROSS_EXCESS)) * growing
            self._last[index] = cost
            ratio = min(cost / (bound + allowances[index] - 0.9 * floors[index]), GROSS_EXCESS)
            self._usual[index] += (ratio - self._usual[index]) / LASTING_COMPARISONS
            if self._growing[index] > GROWING_COMPARISONS or self._usual[index] > LASTING_EXCESS:
                alarms[index] = f"the cost was {cost / bound:.0f} times its bound"

        height, shift = law.gains[2], 0.0
        climb = state.average[height.filter, 2, VELOCITY]
        if self._thrust_input and height.bound is not None and abs(climb) < HOVER_SPEED:
            hover = law.dynamics().hover(state.average)[2]
            shift = (GRAVITY + hover) / (GRAVITY + height.plant.model.hover) - 1
        self._shifted = self._shifted + 1 if abs(shift) > THRUST_SHIFT else 0
        if self._shifted > SHIFTED_COMPARISONS:
            alarms[2] = f"hovering takes {shift:+.0%} thrust, as after a payload or a weak battery"
        return alarms
