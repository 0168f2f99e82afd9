"""The values that cross the controller's boundary. Everything is SI and REP-103."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike

GRAVITY = 9.81
PERIOD = 1 / 80
AXES = ("x", "y", "z", "yaw")

Mode = Literal["idle", "takeoff", "flying", "landing", "stopped"]
ControllerName = Literal["robust", "backstepping", "baseline"]
Origin = Literal["real", "unknown", "simulated"]
"""Where data came from. Another program's log does not say. Nothing simulated flies on hardware."""
Triple = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]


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
    """The certified bound on the mean cost; for backstepping, the error bound."""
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
    """Backstepping's learning events so far."""
