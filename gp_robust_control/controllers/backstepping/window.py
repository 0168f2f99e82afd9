"""The last second of flight, as backstepping learns from it."""

from collections.abc import Sequence

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.backstepping.response import SMOOTH, SPAN, WINDOW
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.signals import GRAVITY, Triple

# Three columns each (but two tilts): in the room's frame, and from _OUTPUT in the heading frame.
_POSITION, _WANTED, _TILT, _OUTPUT, _INPUT, _CAUSE, _WIDTH = 0, 3, 6, 8, 11, 14, 17
_ON_TARGET = 0.1
"""A velocity this close to the target's (m/s) is recorded as the target's. The difference is the
gusts' own doing, and would be learned as a negative drag."""


class SampleWindow:
    """Raw poses and inputs. The filter's estimates would bring its lag into what is learned."""

    def __init__(self) -> None:
        self._rows = np.zeros((8 * SPAN, _WIDTH))
        self._start = self._end = 0

    @property
    def ready(self) -> bool:
        """Whether it holds SPAN samples without a gap, as `motion` and `points` need."""
        return self._end - self._start >= SPAN

    def clear(self) -> None:
        """Mark a gap."""
        self._start = self._end

    def add(self, state: Estimate, target: Array, causes: Sequence[float]) -> None:
        """Note one period. `causes` is the part of each input that does not come from feedback."""
        if self._end == len(self._rows):
            self._rows[:SPAN] = self._rows[-SPAN:]
            self._start, self._end = max(self._start - self._end + SPAN, 0), SPAN
        (x, tilt_x), (y, tilt_y), (z, _), _ = state.measured.tolist()
        cos, sin = state.turn[0, :2].tolist()
        room = x, y, z, *target[:3, 1].tolist(), tilt_x, tilt_y
        outputs = cos * tilt_x + sin * tilt_y, cos * tilt_y - sin * tilt_x, z
        self._rows[self._end] = [*room, *outputs, *state.sent.inputs[:3], *causes]
        self._end += 1

    def motion(self, axis: int, unit: float) -> tuple[Array, Array] | None:
        """The last SPAN outputs and inputs of an axis whose typical input is `unit`.

        None unless the motion has an outside cause or is far above the noise: in a plain hover a
        fit finds the inverse of the controller, not the vehicle.
        """
        rows = self._rows[self._end - SPAN : self._end]
        inputs, causes = rows[:, _INPUT + axis], rows[:, _CAUSE + axis]
        if np.ptp(causes) < 0.3 * unit and np.ptp(inputs) < 1.5 * unit:
            return None
        return rows[:, _OUTPUT + axis], inputs

    def points(self, lag: int) -> list[Triple]:
        """The newest (v, drive, v′) along the room's x, y and z. `lag` is the vertical input's."""
        rows = self._rows[self._end - WINDOW - lag : self._end]
        value, rate, acceleration = (SMOOTH @ rows[lag:]).tolist()
        lift = 1 + acceleration[_POSITION + 2] / GRAVITY
        vertical = float(SMOOTH[0] @ rows[:WINDOW, _INPUT + 2])
        points = []
        for axis, drive in enumerate((lift * value[_TILT], lift * value[_TILT + 1], vertical)):
            velocity, wanted = rate[_POSITION + axis], value[_WANTED + axis]
            if abs(velocity - wanted) < _ON_TARGET:
                velocity = wanted
            points.append((velocity, drive, acceleration[_POSITION + axis]))
        return points
