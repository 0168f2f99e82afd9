"""Comparing the flight with the certificate."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from gp_robust_control.controllers.linear.law import LinearLaw
from gp_robust_control.controllers.linear.plant import cost_weights
from gp_robust_control.flight.estimation.axes import VELOCITY, axes_of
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

    def note(
        self, errors: Sequence[float], inputs: Sequence[float], drive: Sequence[float]
    ) -> None:
        """Record one step: position errors, inputs, and the inputs' outside part."""
        self._rows.append([*errors, *inputs, *drive])
        self._unread += 1

    def alarms(self, law: LinearLaw) -> dict[int, str]:
        """The axes to roll back, and why."""
        if self._unread < WINDOW // 2:
            return {}
        self._unread = 0
        errors, inputs, drive = np.array(self._rows).reshape(-1, 3, 4).transpose(1, 0, 2)
        costs = (errors**2).mean(axis=0) + self._efforts**2 * (inputs - drive).var(axis=0)
        asked = math.sqrt(((drive / self._units) ** 2).mean(axis=0).max())
        self._activity = max(asked, 0.85 * self._activity)
        sizes = self._efforts * self._units
        floors = (0.2 * sizes) ** 2
        allowances = floors + (sizes * (0.7 * self._activity + 0.7 * min(self._activity, 1.0))) ** 2

        alarms = {}
        for index, gain in enumerate(law.gains):
            if gain.bound is None:
                self._growing[index] = self._usual[index] = 0.0
                continue
            cost, bound = costs[index], gain.bound
            # An instability keeps growing, where a bump has peaked within two comparisons.
            excess = cost / (EXCESS * bound + allowances[index])
            growing = excess > 1 and cost > self._last[index]
            self._growing[index] = (self._growing[index] + 1 + (excess > 10)) * growing
            self._last[index] = cost
            ratio = min(cost / (bound + allowances[index] - 0.9 * floors[index]), 10.0)
            self._usual[index] += (ratio - self._usual[index]) / 32  # over about 8 s
            if self._growing[index] > 3 or self._usual[index] > LASTING_EXCESS:
                alarms[index] = f"the cost was {cost / bound:.0f} times its bound"

        height, shift = law.gains[2], 0.0
        if self._thrust_input and height.bound is not None and abs(law.average(2)[VELOCITY]) < 0.1:
            shift = (GRAVITY + law.hover()[2]) / (GRAVITY + height.plant.model.hover) - 1
        self._shifted = self._shifted + 1 if abs(shift) > THRUST_SHIFT else 0
        if self._shifted > 12:
            alarms[2] = f"hovering takes {shift:+.0%} thrust, as after a payload or a weak battery"
        return alarms
