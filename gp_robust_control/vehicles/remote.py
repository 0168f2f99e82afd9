"""What the links to real vehicles share."""

import threading
import time
from abc import ABC, abstractmethod

from gp_robust_control.flight.signals import Command, Health, Motors
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.watchdog import Watchdog

REPEAT = 0.02
"""Seconds after which the last command is sent again."""
SILENCE = 1.0
"""Seconds without telemetry after which the link counts as lost."""


class Remote(ABC):
    """A `Vehicle` whose link runs on a thread of its own, so that no call waits for the radio.

    That thread repeats the last command, so it needs a watchdog against a caller that hangs.
    Its timeout is long, to let a caller that only stalled land with poses.
    """

    def __init__(self, config: Config) -> None:
        self._watchdog = Watchdog(config, timeout=2.0)
        self._lock = threading.Lock()
        self._changed = threading.Event()
        self._closed = threading.Event()
        self._asked = Command()
        self._cleared = False
        self._driven_at = -float("inf")
        self._thread = threading.Thread(target=self._run, name=config.vehicle.kind, daemon=True)

    @property
    @abstractmethod
    def tilt(self) -> tuple[float, float] | None:
        """Roll and pitch as the vehicle itself measures them, rad."""

    @abstractmethod
    def close(self) -> None:
        """Leave the vehicle safe and release the link. This one may wait."""

    @abstractmethod
    def _health(self) -> Health:
        """What telemetry says."""

    @abstractmethod
    def _run(self) -> None:
        """Serve the link until `_closed` is set."""

    def send(self, command: Command) -> None:
        """Apply `command` until the next one.

        ON counts only after an OFF that found the vehicle well. Otherwise a vehicle that is
        switched on later would start at whatever thrust the controller had wound up to.
        """
        previous, self._asked = self._asked, command
        if command.motors == Motors.OFF:
            health = self._health()
            self._cleared = health.link and not health.fault
        elif command.motors == Motors.ON and not self._cleared:
            command = Command()
        with self._lock:
            self._watchdog.feed(time.monotonic(), command)
        if self._asked != previous:
            self._changed.set()

    def health(self) -> Health:
        """The link, the battery and any fault, as last heard."""
        health = self._health()
        refused = self._asked.motors == Motors.ON and not self._cleared
        late = "the vehicle was not ready at take-off: land, then take off again" if refused else ""
        return health._replace(fault=self._watchdog.fault or health.fault or late)

    def _next(self) -> Command:
        """Wait until a command is due, and return it."""
        self._changed.wait(REPEAT)
        self._changed.clear()
        return self._current()

    def _current(self) -> Command:
        with self._lock:
            now = time.monotonic()
            command = self._watchdog.command(now)
            if command.motors == Motors.ON:
                self._driven_at = now
        return command

    def _finish(self, linger: float) -> None:
        """End the thread, once the motors have been off for `linger` seconds."""
        time.sleep(5 * REPEAT)  # lets a last stop go out
        while self._current().motors == Motors.ON or time.monotonic() < self._driven_at + linger:
            time.sleep(REPEAT)
        self._closed.set()
        self._thread.join(3.0)
