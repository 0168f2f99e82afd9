"""Settings of the vehicle, its room and its controllers."""

from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from gp_robust_control.settings.kinds import DEFAULT_KIND, kinds, require_kind
from gp_robust_control.settings.section import FROM_LIST, Section, Vector, setting

LEAST_THRUST_LIMIT = 11.0
"""m/s². With less, nothing is left to climb with."""
VehicleKind = Annotated[str, AfterValidator(require_kind)]


class VehicleSettings(Section):
    """Which vehicle this is."""

    name: str = setting(
        DEFAULT_KIND,
        "",
        "Identity. Models and gains made for another name are refused.",
        pattern=r"^[\w.-]{1,64}$",
    )
    kind: VehicleKind = setting(
        DEFAULT_KIND,
        "",
        "One of the two, or [a kind that you add](extending.md#add-a-vehicle). It selects the "
        "bridge, the vertical input and the defaults of other keys.",
    )
    mass: float = setting(0.032, "kg", "Take-off mass, markers included.", ge=0.01, le=5.0)

    @property
    def thrust_input(self) -> bool:
        """Whether `Command.vertical` is thrust over mass. Otherwise it is a climb rate."""
        return kinds()[self.kind].vertical == "thrust"


class RoomSettings(Section):
    """The box that the vehicle must stay in."""

    low: Vector = setting((-2.0, -2.0, 0.0), "m", "The corner with the least x, y and z.")
    high: Vector = setting((2.0, 2.0, 2.5), "m", "The opposite corner.")
    margin: float = setting(
        0.25, "m", "References stay this far from the walls and the ceiling.", ge=0.05, le=2.0
    )

    @model_validator(mode="after")
    def _has_space(self) -> Self:
        for low, high in zip(self.low, self.high, strict=True):
            if not 2 * self.margin < high - low <= 200:
                raise ValueError("each side, high - low, must be between 2 × margin and 200 m")
        return self


class LimitSettings(Section):
    """What the controllers may ask for."""

    tilt: float = setting(0.5, "rad", "Largest commanded roll or pitch.", ge=0.1, le=0.8)
    speed: float = setting(2.0, "m/s", "Largest speed of a reference.", ge=0.2, le=6.0)
    yaw_rate: float = setting(1.7, "rad/s", "Largest commanded yaw rate.", ge=0.7, le=6.0)
    climb_rate: float = setting(1.0, "m/s", "Largest climb rate.", ge=0.2, le=2.0)
    thrust: float = setting(
        16.0, "m/s²", "Largest thrust over mass.", ge=LEAST_THRUST_LIMIT, le=30.0
    )
    takeoff_height: float = setting(1.0, "m", "Take-off ends this far up.", ge=0.3, le=5.0)


class LearningSettings(Section):
    """The learner and the certificate."""

    shadow: bool = setting(False, "", "Compute and check gains, but keep flying the baseline.")
    excitation: float = setting(
        0.7,
        "",
        "Rms of the excitation, where 1 is 0.1 rad of tilt, 1 m/s² of thrust, 0.3 m/s of climb "
        "and 0.45 rad/s of yaw rate.",
        ge=0.3,
        le=1.5,
    )
    relearn: float = setting(
        15.0,
        "s",
        "After a change, explore the axis again for at most this long; 0 never does.",
        ge=0.0,
        le=60.0,
    )
    seed: int = setting(0, "", "Seed of the excitation.", ge=0)


class CostSettings(Section):
    """The quadratic cost (23): each size below costs as much as the others."""

    position: float = setting(0.04, "m", "Position error.", ge=0.02, le=1.0)
    yaw: float = setting(0.1, "rad", "Yaw error.", ge=0.05, le=1.0)
    tilt: float = setting(0.1, "rad", "Commanded tilt.", ge=0.01, le=0.2)
    thrust: float = setting(1.2, "m/s²", "Thrust over mass.", ge=0.1, le=2.5)
    climb_rate: float = setting(0.35, "m/s", "Commanded climb rate.", ge=0.03, le=0.7)
    yaw_rate: float = setting(0.22, "rad/s", "Commanded yaw rate.", ge=0.03, le=0.8)
    damping_time: float = setting(
        0.12, "s", "A velocity costs as much as the error it makes in this time.", ge=0.0, le=1.0
    )
    integral_time: float = setting(
        1.5, "s", "The integrated error counts divided by this.", ge=0.5, le=10.0
    )


Feedback = Annotated[tuple[float, float, float, float, float, float], FROM_LIST]


class BaselineSettings(Section):
    """The fixed controller for take-off and fallback.

    Each row is the input for a unit of position error, velocity, integrated error, tilt, tilt rate
    and unexplained acceleration. `gp-robust campaign --tune` derives the defaults.
    """

    tilt: Feedback = setting((0.165, 0.251, 0.0596, 0.246, 0.0235, 0.0794), "SI", "x and y.")
    thrust: Feedback = setting((5.99, 2.5, 3.67, 0.0, 0.0, 0.17), "SI", "Height, by thrust.")
    climb: Feedback = setting((2.1, 0.517, 1.19, 0.0, 0.0, -0.0277), "SI", "Height, by climb rate.")
    yaw: Feedback = setting((1.78, 0.119, 0.938, 0.0, 0.0, 0.0), "SI", "Yaw.")
    estimator_rate: float = setting(
        0.0,
        "rad/s",
        "How fast the on-board tilt estimate leans toward the accelerometer. That acts like so "
        "much less drag, which the feed-forward allows for. 0 if the vehicle knows its attitude.",
        ge=0.0,
        le=1.0,
    )
