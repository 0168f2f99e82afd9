"""The topics of the node graph, which every bag holds too, and their JSON values."""

import json
import platform
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Health, Origin, Status
from gp_robust_control.settings import Config
from gp_robust_control.settings.loader import own_sections
from gp_robust_control.version import __version__

Source = Literal["sim", "gazebo", "stand-in", "hardware", "replay"]
Value = TypeVar("Value")


class Topic(NamedTuple):
    """A relative name, a message type, and whether late subscribers get the last message."""

    name: str
    type: str
    latched: bool = False


POSE = Topic("pose", "geometry_msgs/msg/PoseStamped")
GOAL_POSE = Topic("goal_pose", "geometry_msgs/msg/PoseStamped")
TRAJECTORY = Topic("trajectory", "trajectory_msgs/msg/MultiDOFJointTrajectory")
JOY = Topic("joy", "sensor_msgs/msg/Joy")
STATE = Topic("state", "nav_msgs/msg/Odometry")
COMMAND = Topic("command", "geometry_msgs/msg/TwistStamped")
REFERENCE = Topic("reference", "geometry_msgs/msg/PoseStamped")
SAMPLES = Topic("samples", "std_msgs/msg/Float64MultiArray")
MODEL = Topic("model", "std_msgs/msg/String", latched=True)
GAINS = Topic("gains", "std_msgs/msg/String", latched=True)
STATUS = Topic("status", "std_msgs/msg/String", latched=True)
HEALTH = Topic("health", "std_msgs/msg/String")
PHASE = Topic("phase", "std_msgs/msg/String", latched=True)
RUN = Topic("run", "std_msgs/msg/String", latched=True)

TOPICS = (
    *(POSE, GOAL_POSE, TRAJECTORY, JOY, STATE, COMMAND, REFERENCE),
    *(SAMPLES, MODEL, GAINS, STATUS, HEALTH, PHASE, RUN),
)


def model_of(controller: str) -> Topic:
    """Where a controller's learner publishes. The default controller's topic has the plain name."""
    return MODEL if controller == "robust" else MODEL._replace(name=f"model/{controller}")


def gains_of(controller: str) -> Topic:
    """The same for its synthesis."""
    return GAINS if controller == "robust" else GAINS._replace(name=f"gains/{controller}")


@dataclass(frozen=True)
class Run:
    """What was flown, and with what: the value of the `run` topic.

    `config` is plain data, so that a bag outlives a change of the schema.
    """

    config: dict[str, Any]
    controller: str
    """As the user named it. It is only ever shown."""
    source: Source
    seed: int
    versions: dict[str, str]
    format: Literal[1] = 1

    @property
    def origin(self) -> Origin:
        """Of the flight's data. A replay's is that of the log that it played."""
        if self.source == "replay":
            return "unknown"
        return "real" if self.source == "hardware" else "simulated"

    @classmethod
    def of(cls, config: Config, controller: str, source: Source) -> "Run":
        """Describe a run that starts now, with the installed versions."""
        versions = {"gp_robust_control": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in ("numpy", "scipy", "cvxpy", "clarabel")}
        values = own_sections(config)
        return cls(values, controller, source, config.learning.seed, versions)


_RUN, _STATUS, _HEALTH = TypeAdapter(Run), TypeAdapter(Status), TypeAdapter(Health)


def run_to_json(run: Run) -> str:
    """The text of a `run` message."""
    return to_json(run).decode()


def run_from_json(text: str) -> Run:
    """Parse a `run` message, or raise `InputError`."""
    return _parse(_RUN, text, RUN)


def status_to_json(status: Status) -> str:
    """The text of a `status` message. A bound that is not finite becomes null."""
    return to_json(status, inf_nan_mode="null", fallback=lambda scalar: scalar.item()).decode()


def status_from_json(text: str) -> Status:
    """Parse a `status` message, or raise `InputError`."""
    return _parse(_STATUS, text, STATUS)


def health_to_json(health: Health) -> str:
    """The text of a `health` message."""
    return json.dumps(health._asdict())


def health_from_json(text: str) -> Health:
    """Parse a `health` message, or raise `InputError`."""
    return _parse(_HEALTH, text, HEALTH)


def _parse(adapter: TypeAdapter[Value], text: str, topic: Topic) -> Value:
    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise InputError(f"malformed '{topic.name}' message: {where} {problem['msg']}") from error
