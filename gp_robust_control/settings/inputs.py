"""Settings of the motion-capture and gamepad inputs."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from gp_robust_control.settings.section import Section, Vector, setting

PoseType = Literal[
    "PoseStamped",
    "TransformStamped",
    "Odometry",
    "NamedPoseArray",
    "NamedPoseArrayV2",
    "RigidBodies",
]
# OptiTrack names its bodies by number, which YAML reads as an integer.
BodyName = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
ZERO = (0.0, 0.0, 0.0)


class PoseSettings(Section):
    """Where poses come from, and how their frame relates to the room's."""

    topic: str = setting(
        "pose", "", "The motion-capture topic.", pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$"
    )
    type: PoseType = setting(
        "PoseStamped",
        "",
        "Its message. NamedPoseArray and NamedPoseArrayV2 are motion_capture_tracking's; "
        "RigidBodies is mocap4r2's.",
    )
    body: BodyName = setting("", "", "The vehicle's name in a message that holds many bodies.")
    up: Literal["z", "y"] = setting("z", "", "The source's axis that points up.")
    scale: float = setting(1.0, "m", "The source's unit of length.", ge=1e-4, le=10.0)
    rotation: float = setting(
        0.0, "rad", "Direction of the source's x axis in the room, about z.", ge=-6.3, le=6.3
    )
    origin: Vector = setting(ZERO, "m", "Where the source's origin is in the room.")
    marker_offset: Vector = setting(
        ZERO, "m", "The tracked point, from the centre of mass: forward, left, up."
    )
    marker_rotation: Vector = setting(
        ZERO, "rad", "Roll, pitch and yaw reported for a level vehicle that faces the room's x."
    )

    most_latency: float = setting(
        0.1,
        "s",
        "Poses that are older than this by their stamps refuse a take-off. Raise it only if the "
        "stamps are from a clock that is behind this computer's.",
        ge=0.01,
        le=5.0,
    )

    @property
    def named(self) -> bool:
        """Whether one message holds many bodies."""
        return self.type in ("NamedPoseArray", "NamedPoseArrayV2", "RigidBodies")

    @model_validator(mode="after")
    def _names_its_body(self) -> Self:
        if self.named and not self.body:
            raise ValueError(f"a {self.type} holds many bodies: name the vehicle in pose.body")
        return self


def _index(default: int, description: str) -> Any:
    return setting(default, "", description, ge=0, le=63)


class GamepadSettings(Section):
    """Manual flight. The defaults fit `ros2 run joy game_controller_node`."""

    enabled: bool = setting(False, "", "Obey the `joy` topic.")
    forward_axis: int = _index(3, "Right stick, up.")
    left_axis: int = _index(2, "Right stick, left.")
    up_axis: int = _index(1, "Left stick, up.")
    turn_axis: int = _index(0, "Left stick, left.")
    deadman_button: int = _index(9, "Left shoulder. Sticks and take-off work while it is held.")
    takeoff_button: int = _index(3, "Y or triangle.")
    land_button: int = _index(2, "X or square.")
    stop_button: int = _index(1, "B or circle. Cuts the motors at any height.")
    timeout: float = setting(0.3, "s", "Silence that releases the sticks.", ge=0.1, le=2.0)

    @property
    def axes(self) -> tuple[int, int, int, int]:
        """Axis numbers in the order of `Stick`."""
        return self.forward_axis, self.left_axis, self.up_axis, self.turn_axis

    @property
    def buttons(self) -> tuple[int, int, int, int]:
        """Button numbers: dead-man, take-off, land, stop."""
        return self.deadman_button, self.takeoff_button, self.land_button, self.stop_button

    @model_validator(mode="after")
    def _is_distinct(self) -> Self:
        if len(set(self.axes)) < 4 or len(set(self.buttons)) < 4:
            raise ValueError("give each axis and each button its own number")
        return self
