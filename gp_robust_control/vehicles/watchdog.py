"""The last gate before a vehicle: it bounds commands, and lands when they stop."""

import math
from collections import deque

import numpy as np

from gp_robust_control.flight.safety.descent import BlindDescent
from gp_robust_control.flight.signals import TYPICAL_DRAG, Command, Motors, Quaternion, Triple
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.rescue import PoseTracker, Rescue

HOLD = 0.1
"""Seconds for which a command stays in force. After that the vehicle hovers."""
WINDOW = 5.0
"""Seconds of flight whose mean command counts as the hover command."""
AIRBORNE = 0.02
"""Metres above the resting height from which the ground no longer carries the vehicle."""


class Watchdog:
    """Feed it what the controller sends, and send the vehicle what it returns.

    It lands on poses if it is shown any, and blind otherwise. Once that has begun, only KILL
    interrupts it: a restarted controller's OFF would drop the vehicle, and a stalled one's ON
    would act on an old state. Afterwards the motors stay off until the controller sends OFF.
    """

    def __init__(self, config: Config, timeout: float = 0.5) -> None:
        """`timeout` is the silence, s, after which it lands."""
        self._config = config
        self._timeout = timeout
        self._track = PoseTracker()
        self._ground = config.room.low[2]
        self._fed_at = -math.inf
        self._flown: deque[tuple[float, ...]] = deque(maxlen=4096)
        self._rest(Command())

    def _rest(self, command: Command) -> None:
        self._latest = command
        self._z: float | None = None
        self._flown.clear()
        self._rescue: Rescue | None = None
        self._blind: tuple[float, BlindDescent] | None = None
        self._taken_over = self._landed = False

    @property
    def fault(self) -> str:
        """Why commands are being ignored; empty while they pass."""
        if self._latest.motors == Motors.KILL:
            return "emergency stop: restart the vehicle and the launch"
        return "commands stopped in flight, so the bridge lands" if self._taken_over else ""

    def see(self, t: float, position: Triple, quaternion: Quaternion) -> None:
        """Note a pose that arrived at `t`, s."""
        if not self._taken_over or self._track.fresh(t):  # a lost track may come back wrong
            self._track.see(t, position, quaternion)

    def feed(self, t: float, command: Command) -> None:
        """Note a command that arrived at `t`, s. One that is not finite counts as silence."""
        if t - self._fed_at > self._timeout:
            self.command(t)
        height = self._track.position[2] if self._track.fresh(t) else None
        if Motors.KILL in (command.motors, self._latest.motors):
            self._rest(Command(motors=Motors.KILL))
        elif command.motors == Motors.OFF and (self._landed or not self._taken_over):
            self._ground = self._ground if height is None else height
            self._rest(Command())
        elif (
            command.motors == Motors.ON
            and all(map(math.isfinite, command[:4]))
            and not self._taken_over
        ):
            self._latest, self._fed_at, self._rescue = self._bounded(command), t, None
            self._z = self._z if height is None else height
            self._remember(t)

    def command(self, t: float) -> Command:
        """What the vehicle should do at `t`, s. Always finite and within `limits`."""
        silence = t - self._fed_at
        if self._latest.motors != Motors.ON or (silence <= HOLD and not self._taken_over):
            return self._latest
        self._taken_over = self._taken_over or silence > self._timeout
        command = Command() if self._landed else self._alone(t)
        self._landed = command.motors == Motors.OFF
        return command if self._landed else self._bounded(command)

    def _alone(self, t: float) -> Command:
        track, room = self._track, self._config.room
        if self._blind is None:
            if self._rescue is None:
                self._rescue = Rescue(t, track, self._hover(), self._config.vehicle.thrust_input)
            if track.fresh(t):
                self._z = track.position[2]
                return self._rescue.command(t, self._ground, sinking=self._taken_over)
            hover = self._rescue.hover
            if self._flown[-1][0] - self._flown[0][0] < 1.0 and self._within(0.25):
                # Barely up: too soon to know the hover thrust, and a short way down.
                hover = hover._replace(vertical=0.88 * hover.vertical)
            if not self._taken_over:
                return hover
            height = (room.high[2] if self._z is None else self._z) - min(self._ground, room.low[2])
            self._blind = t, BlindDescent(self._config, hover, height, self._climb(t))
        began, descent = self._blind
        return descent.command(max(t - began, 0.0))

    def _climb(self, t: float) -> float:
        """The last tracked climb rate, as drag has left it."""
        return self._track.velocity[2] * math.exp(-TYPICAL_DRAG * max(t - self._track.seen_at, 0.0))

    def _within(self, height: float) -> bool:
        return self._z is not None and abs(self._z - self._ground) < height

    def _remember(self, t: float) -> None:
        if self._within(AIRBORNE):
            self._flown.clear()
        roll, pitch, _, vertical, _ = self._latest
        lift = vertical * math.cos(roll) * math.cos(pitch)
        self._flown.append((t, roll, pitch, lift, self._climb(t)))
        while self._flown[0][0] < t - WINDOW:
            self._flown.popleft()

    def _hover(self) -> Command:
        """The mean command, less the thrust that went into climbing."""
        rows = np.array(self._flown)
        _, roll, pitch, lift, climb = rows.mean(axis=0)
        span, *_, gained = rows[-1] - rows[0]
        lift -= TYPICAL_DRAG * climb + gained / max(span, 0.2)
        if not self._config.vehicle.thrust_input:
            lift = 0.0
        elif self._within(AIRBORNE):  # where it should stay
            lift *= 0.8
        return Command(roll, pitch, 0.0, lift, Motors.ON)

    def _bounded(self, command: Command) -> Command:
        limits = self._config.limits
        thrust = self._config.vehicle.thrust_input
        low, high = (0.0, limits.thrust) if thrust else (-limits.climb_rate, limits.climb_rate)
        return Command(
            float(min(max(command.roll, -limits.tilt), limits.tilt)),
            float(min(max(command.pitch, -limits.tilt), limits.tilt)),
            float(min(max(command.yaw_rate, -limits.yaw_rate), limits.yaw_rate)),
            float(min(max(command.vertical, low), high)),
            Motors.ON,
        )
