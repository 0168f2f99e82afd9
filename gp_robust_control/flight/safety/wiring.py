"""Telling a wrong sign or frame from wind and hands.

Wind and hands add forces, but leave the vehicle's own responses as they are: it still tilts as it
is told, more tilt still pushes it that way, and it still turns as it is told. So each test here is
of one of those responses, never of where the vehicle goes. Horizontal vectors are complex numbers.
"""

import cmath
import math

from gp_robust_control.flight.estimation.axes import PAST, TILT
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import GRAVITY

SMOOTHING = 0.15
"""s over which tilts are averaged, to leave out the excitation."""
TREND = 0.6
"""s over which a change of tilt is compared with the change of what it does not explain."""
LEAST_TILT = 0.05
"""Below this, trim errors decide a tilt's direction."""
LEAST_CHANGE = 0.018
"""The rms change of tilt below which gusts decide that comparison."""
ESCAPE_DISTANCE, ESCAPE_SPEED = 0.15, 0.25
"""Nothing is wrong unless it is this far (m) from its target, and leaves it this fast (m/s)."""
RESTING_SPEED = 0.1
"""m/s of a target that counts as resting."""
LAG_AT_REST, LAG_IN_MOTION = 1.1, 2.3
"""rad between a tilt and its command. A slow vehicle lags a moving target by over a right angle."""
LAGS = (3, 13, 23)
"""Periods by which a sound vehicle's tilt may follow its command: any one of these will do."""
SLOWEST_LOOP, SLOWEST_MATCH = 0.7, 0.55
"""A tilt within the second (rad) of the latest of those, lagged by the first (s), is only slow."""
PUSH_LAG = 0.15
"""s by which the filter's unexplained push trails the tilt."""
MIRROR_SLOPES, MIRROR_FIT = (-2.8, -1.4), 0.8
"""In a mirrored frame, the unexplained push is −2 times the tilt, with at least this R². Against a
wind or a hand it settles at −1 times the tilt."""
MIRROR_SPEED, MIRROR_GROWTH = 0.5, 1.0
"""It also gets this fast (m/s), and its speed still grows at this rate (1/s). A climb into a fan's
jet looks the same at first, but the tilt catches up."""
YOUNG = 10.0
"""s of flight in which a wrong frame shows."""
LASTING = 0.35
"""s for which a symptom must last: longer than any gust or lag makes it."""
WRONG_TURN = 3.5
"""rad against its command: further than a hand turns it. The position is still held meanwhile."""
_MIRRORED = "accelerates against its tilt"


def leaving_speed(estimate: Estimate, target: Target) -> float:
    """How fast the horizontal distance from the target grows, once it is `ESCAPE_DISTANCE`."""
    (x, u), (y, v) = (estimate.motion[:2, :2] - target.derivatives[:2, :2]).tolist()
    distance = math.hypot(x, y)
    return (x * u + y * v) / distance if distance > ESCAPE_DISTANCE else 0.0


class Wiring:
    """Watches one flight, from the `estimate` at rest before it."""

    def __init__(self, estimate: Estimate) -> None:
        self._askew = complex(*(estimate.turn @ estimate.measured[:, 1])[:2])  # of the markers
        self._lean = self._late_lean = self._unexplained = 0j
        self._commands = [0j] * len(LAGS)
        self._slow_command = 0j
        self._lean_trend = self._unexplained_trend = 0j
        self._moments: tuple[float, ...] = (0.0, 0.0, 0.0)
        self._age = self._turned = self._speed = 0.0
        self._lasted: dict[str, float] = {}

    def symptom(self, estimate: Estimate, target: Target, elapsed: float) -> str:
        """How the vehicle has been moving against its commands, if it has."""
        self._age += elapsed
        _, velocity, acceleration = estimate.motion.T.tolist()
        tilts, *commands = estimate.z[:, [TILT, *(PAST + lag for lag in LAGS)]].T.tolist()
        against = velocity[3] * commands[0][3] < 0 and velocity[3] * target.error[3] > 0
        self._turned = self._turned + abs(velocity[3]) * elapsed if against else 0.0
        if self._turned > WRONG_TURN:
            return "yaws against its command"

        lean = complex(*tilts[:2]) - self._askew * cmath.rect(1.0, estimate.yaw)
        share = elapsed / SMOOTHING
        self._lean += share * (lean - self._lean)
        self._late_lean += elapsed / PUSH_LAG * (self._lean - self._late_lean)
        self._commands = [
            old + share * (complex(*new[:2]) - old)
            for old, new in zip(self._commands, commands, strict=True)
        ]
        self._slow_command += elapsed / SLOWEST_LOOP * (self._commands[-1] - self._slow_command)
        self._unexplained += share * (
            complex(*acceleration[:2]) / GRAVITY - lean - self._unexplained
        )
        speed, before = leaving_speed(estimate, target), self._speed
        self._speed = speed
        racing = speed > max(MIRROR_SPEED, before * (1 + MIRROR_GROWTH * elapsed))
        resting = math.hypot(*target.derivatives[:2, 1].tolist()) < RESTING_SPEED
        symptoms = {
            "tilts in another direction than commanded": self._disobeys(resting),
            _MIRRORED: self._age < YOUNG and self._mirrored(elapsed),
        }
        for what, seen in symptoms.items():
            self._lasted[what] = self._lasted.get(what, 0.0) + elapsed if seen else 0.0
            fast = racing if what == _MIRRORED else speed > ESCAPE_SPEED
            if self._lasted[what] > LASTING and fast:
                return what
        return ""

    def _disobeys(self, resting: bool) -> bool:
        commands = [each for each in self._commands if abs(each) > LEAST_TILT / 2]
        if not commands or min(abs(self._lean), abs(self._commands[0])) < LEAST_TILT:
            return False
        slow = self._slow_command
        if abs(slow) > LEAST_TILT / 2 and abs(cmath.phase(self._lean / slow)) < SLOWEST_MATCH:
            return False
        angle = min(abs(cmath.phase(self._lean / command)) for command in commands)
        return angle > (LAG_AT_REST if resting else LAG_IN_MOTION)

    def _mirrored(self, elapsed: float) -> bool:
        share = elapsed / TREND
        lean, push = self._late_lean - self._lean_trend, self._unexplained - self._unexplained_trend
        self._lean_trend += share * lean
        self._unexplained_trend += share * push
        latest = abs(lean) ** 2, (push * lean.conjugate()).real, abs(push) ** 2
        leans, both, pushes = self._moments = tuple(
            old + 2 * share * (new - old) for old, new in zip(self._moments, latest, strict=True)
        )
        if leans < LEAST_CHANGE**2:
            return False
        steepest, flattest = MIRROR_SLOPES
        return steepest < both / leans < flattest and both * both > MIRROR_FIT * leans * pushes
