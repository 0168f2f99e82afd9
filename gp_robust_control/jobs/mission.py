"""The demo's flight plan: the same steps and figure eight before and after learning."""

import math
from collections.abc import Generator
from typing import Literal, NamedTuple

import numpy as np

from gp_robust_control.flight.signals import Reference, Status

Request = Literal["takeoff", "explore", "land", "freeze", "rollback"]
CENTRE = (0.0, 0.0, 1.0)
EIGHT_SPEED = 1.5
"""The top speed of the figure eight, m/s."""
EIGHT_RAMP = 2.0
"""Seconds in which it gathers and sheds that speed."""
EIGHT_RATE = EIGHT_SPEED / math.sqrt(2)
EIGHT_DURATION = 3 * math.pi / EIGHT_RATE + EIGHT_RAMP
"""One and a half laps, from rest to rest at the centre."""
STEP_DURATION = 3.5
_PROGRESS = np.polynomial.Polynomial([0, 0, 0, 0, 0, 7, -14, 10, -2.5])  # smooth up to the snap
_PROGRESS_RATES = np.array([np.pad(_PROGRESS.deriv(k).coef, (0, k)) for k in range(4)])


def figure_eight(t: float, centre: tuple[float, float, float] = CENTRE) -> Reference:
    """A level 2 m × 1 m lemniscate, `t` seconds after its start."""
    t = min(max(t, 0.0), EIGHT_DURATION)
    edge = min(t, EIGHT_DURATION - t)
    s, ds, dds, ddds = t - EIGHT_RAMP / 2, 1.0, 0.0, 0.0
    if edge < EIGHT_RAMP:
        rates = _PROGRESS_RATES @ (edge / EIGHT_RAMP) ** np.arange(9)
        s, ds, dds, ddds = (rates * EIGHT_RAMP ** (1.0 - np.arange(4))).tolist()
        if edge < t:
            s, dds = EIGHT_DURATION - EIGHT_RAMP - s, -dds
    rows = []
    for size, w in ((1.0, EIGHT_RATE), (0.5, 2 * EIGHT_RATE)):
        sin, cos = size * math.sin(w * s), size * w * math.cos(w * s)
        jerk = cos * (ddds - w * w * ds**3) - 3 * w * w * sin * ds * dds
        rows.append((sin, cos * ds, cos * dds - w * w * sin * ds * ds, jerk))
    position, velocity, acceleration, jerks = np.array([*rows, (0.0,) * 4]).T
    return Reference(position + centre, velocity, acceleration, jerks)


class Order(NamedTuple):
    """What to do now. Each request is given once."""

    reference: Reference | None
    request: Request | None
    phase: str
    done: bool = False


class Mission:
    """Take off, fly steps and an eight, explore, fly the same again, and land.

    If the controller `learns`, the baseline flies until the exploring; otherwise the controller
    flies both halves. Poll it as often as poses come. "explore" asks for `explore_seconds`.
    """

    def __init__(self, explore_seconds: float = 12.0, *, learns: bool = True) -> None:
        self._learns = learns
        self.explore_seconds = explore_seconds
        self.failure = ""
        """Why the flight ended early; empty if it did not."""
        self._plan = self._orders()
        self._t = 0.0
        self._status: Status | None = None

    def poll(self, t: float, status: Status) -> Order:
        """The order for the time `t`."""
        self._t, self._status = t, status
        return next(self._plan, Order(None, None, "land", True))

    def _orders(self) -> Generator[Order, None, None]:
        yield Order(None, "rollback" if self._learns else "freeze", "takeoff")
        yield Order(None, "takeoff", "takeoff")
        began = self._t
        while self._mode() != "flying" and self._t < began + (5 if self._mode() == "idle" else 25):
            yield Order(None, None, "takeoff")
        for order in self._flight():
            if self._mode() != "flying":
                self.failure = (self._status and self._status.reason) or "the flight was ended"
                break
            yield order
        yield Order(None, "land", "land")
        while self._mode() not in ("idle", "stopped"):
            yield Order(None, None, "land")
        for _ in self._for(0.5):
            yield Order(None, None, "land")

    def _flight(self) -> Generator[Order, None, None]:
        centre = Reference(CENTRE)
        yield from (Order(centre, None, "takeoff") for _ in self._for(2.0))
        yield from self._trial("before")
        yield Order(centre, "explore", "explore")
        yield from (Order(centre, None, "explore") for _ in self._for(self.explore_seconds + 1.5))
        yield from self._trial("after")

    def _trial(self, name: str) -> Generator[Order, None, None]:
        for place in ((CENTRE[0] + 1, *CENTRE[1:]), CENTRE):
            step = Order(Reference(place), None, f"{name}/steps")
            yield from (step for _ in self._for(STEP_DURATION))
        for elapsed in self._for(EIGHT_DURATION):
            yield Order(figure_eight(elapsed), None, f"{name}/eight")

    def _for(self, seconds: float) -> Generator[float, None, None]:
        began = self._t
        while self._t - began < seconds:
            yield self._t - began

    def _mode(self) -> str:
        return self._status.mode if self._status else "idle"
