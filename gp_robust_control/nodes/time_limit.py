"""Interrupting a controller that hangs, so that the fallback can take over."""

import signal
from types import FrameType

from gp_robust_control.flight.control.guarded import Overrun


class Alarm:
    """A context in the main thread that raises `Overrun` in its body after `seconds`.

    It ends a sleep, a wait or a loop in Python. Compiled code is interrupted only when it returns;
    until then the bridge's watchdog holds the vehicle, and then lands it.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._armed = False
        signal.signal(signal.SIGALRM, self._ring)

    def __enter__(self) -> None:
        self._armed = True
        signal.setitimer(signal.ITIMER_REAL, self._seconds)

    def __exit__(self, *_: object) -> None:
        self._armed = False
        signal.setitimer(signal.ITIMER_REAL, 0.0)

    def _ring(self, _number: int, _frame: FrameType | None) -> None:
        if self._armed:
            self._armed = False
            raise Overrun
