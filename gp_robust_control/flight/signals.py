"""The values that cross the controller's boundary. Everything is SI and REP-103."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Literal, NamedTuple, get_args

from numpy.typing import ArrayLike

GRAVITY = 9.81
PERIOD = 1 / 80
AXES = ("x", "y", "z", "yaw")
ORDERS = 6
"""A target is a position and its first five derivatives."""
TYPICAL_DRAG = 0.4
"""Deceleration over air speed of a small quadrotor, 1/s."""

Mode = Literal["idle", "takeoff", "flying", "landing", "stopped"]
Origin = Literal["real", "unknown", "simulated"]
"""Where data came from. Another program's log does not say. Nothing simulated flies on hardware."""
Triple = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
Place = tuple[float, float, float, float]
"""x, y, z (m) and an unwrapped yaw (rad)."""
Inputs = tuple[float, ...]
"""One for each of `AXES`: the tilt forward and to the left, the vertical input, and the yaw rate.

A tilt is a slope, or acceleration over g. A vertical thrust counts by its upward part less gravity.
"""
NO_INPUTS: Inputs = (0.0, 0.0, 0.0, 0.0)


def mixed_origin(*origins: Origin | None) -> Origin:
    """The origin of data that is pooled from these: the least trusted. None stands for no data."""
    return max(filter(None, origins), key=get_args(Origin).index, default="unknown")


class Motors(IntEnum):
    """What a command asks of the motors."""

    KILL = -1
    """Emergency stop, at once and for good."""
    OFF = 0
    """On the ground, or about to touch it."""
    ON = 1


class Command(NamedTuple):
    """ZYX roll and pitch (rad), yaw rate (rad/s), and thrust over mass (m/s²) or climb (m/s)."""

    roll: float = 0.0
    pitch: float = 0.0
    yaw_rate: float = 0.0
    vertical: float = 0.0
    motors: Motors = Motors.OFF


class Pose(NamedTuple):
    """Position (m) and orientation (x, y, z, w) in the room's frame."""

    position: Triple
    quaternion: Quaternion


class State(NamedTuple):
    """The filter's estimate; the velocity is in the room's frame."""

    position: Triple
    velocity: Triple
    quaternion: Quaternion


class Reference(NamedTuple):
    """Where to be now, with derivatives for the feed-forward. `yaw=None` keeps the heading."""

    position: ArrayLike
    velocity: ArrayLike = 0
    acceleration: ArrayLike = 0
    jerk: ArrayLike = 0
    yaw: float | None = None
    yaw_rate: float = 0.0


class Stick(NamedTuple):
    """Gamepad deflections in [-1, 1], in the vehicle's heading frame; `turn` is to the left."""

    forward: float = 0.0
    left: float = 0.0
    up: float = 0.0
    turn: float = 0.0


class Health(NamedTuple):
    """What a bridge knows of its vehicle. `fault` is empty, or says why it cannot fly."""

    link: bool = True
    battery: float | None = None
    """Charge from 0 to 1, where known."""
    battery_low: bool = False
    fault: str = ""


class Reply(NamedTuple):
    """The answer to a request. A refusal says what to do next."""

    accepted: bool
    message: str


@dataclass(frozen=True)
class AxisStatus:
    """What one axis flies, and why."""

    certified: bool = False
    reason: str = ""
    bound: float | None = None
    """The certified bound on the mean cost, or else the controller's own bound on its error."""
    uncertainty: float | None = None
    """The model's relative uncertainty."""
    delay: float | None = None
    """Dead time of the response, s: the link, the motors and the onset of the on-board loop."""


@dataclass(frozen=True)
class Status:
    """A summary of the flight. `axes` follows `AXES`."""

    mode: Mode
    certified: bool
    samples: int
    axes: tuple[AxisStatus, ...]
    reason: str = ""
    """The supervisor's last action or refusal."""
    exploring: bool = False
    events: int = 0
    """The learning events so far, of a controller that learns by events."""
    controller: str = ""
    """The name of the controller that gives the commands now."""


class Action(Enum):
    """What the supervisor has the vehicle do."""

    TRACK = auto()
    """Follow the user's reference."""
    HOLD = auto()
    """Go to the directive's place and stay there."""
    LAND = auto()
    """Follow the directive's place, which sinks."""
    LAND_BLIND = auto()
    """Come down without poses."""
    OFF = auto()


class BlindStart(NamedTuple):
    """How a descent without poses began: when (s), how far up (m), and climbing how fast (m/s)."""

    time: float
    height: float
    climb: float
    hover: float | None = None
    """The vertical input that carries the weight, if the flight so far does not show it."""


class TrueVertical(NamedTuple):
    """For poses in a wrong frame: where the vehicle took off, and the direction that it rose in."""

    start: Triple
    up: Triple

    def straightened(self, position: Sequence[float]) -> Triple:
        """The place straight above the start that is as high as `position` truly is."""
        rise = sum((p - s) * u for p, s, u in zip(position, self.start, self.up, strict=False))
        return self.start[0], self.start[1], self.start[2] + rise


class Directive(NamedTuple):
    """The supervisor's decision for one period."""

    action: Action
    place: Place = (0.0, 0.0, 0.0, 0.0)
    """Where to be, unless the action is TRACK."""
    sink_rate: float = 0.0
    """How fast `place` comes down, m/s."""
    taking_off: bool = False
    airborne: bool = True
    steer: bool = True
    """False on the ground, and where steering does harm: then only the height is controlled."""
    brake: bool = False
    """Whether, in place of any controller, it stops and sinks so gently that it cannot swing."""
    most_tilt: float = math.inf
    """A limit below the config's."""
    most_vertical: float = math.inf
    """The same for the vertical input."""
    clear: bool = False
    """Whether it is far enough above every known surface for its flight to be learned from."""
    held: bool = False
    """Whether something holds it up, against which it must not steer."""
    touched: bool = False
    """Whether something may hold it, or did just now. No controller is to blame for this flight."""
    alarm: str = ""
    """For one period: why the controller in charge must give way to the fallback at once."""
    blind: BlindStart | None = None
    true_vertical: TrueVertical | None = None

    @property
    def flying(self) -> bool:
        """Whether the take-off is over and no landing has begun."""
        return self.action in (Action.TRACK, Action.HOLD) and not self.taking_off
