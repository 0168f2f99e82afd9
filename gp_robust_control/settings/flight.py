"""Settings of the vehicle, its room and its controllers."""

from typing import Literal, Self

from pydantic import model_validator

from gp_robust_control.settings.section import Section, Vector, setting


class VehicleSettings(Section):
    """Which vehicle this is."""

    name: str = setting(
        "crazyflie",
        "",
        "Identity. Models and gains made for another name are refused.",
        pattern=r"^[\w.-]{1,64}$",
    )
    kind: Literal["crazyflie", "ardrone"] = setting(
        "crazyflie", "", "Selects the bridge, the vertical input and the defaults of other keys."
    )
    mass: float = setting(0.032, "kg", "Take-off mass, markers included.", ge=0.01, le=5.0)

    @property
    def thrust_input(self) -> bool:
        """Whether `Command.vertical` is thrust over mass. Otherwise it is a climb rate."""
        return self.kind == "crazyflie"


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
    thrust: float = setting(16.0, "m/s²", "Largest thrust over mass.", ge=11.0, le=30.0)
    takeoff_height: float = setting(1.0, "m", "Take-off ends this far up.", ge=0.3, le=5.0)


class LearningSettings(Section):
    """The learner and the certificate."""

    shadow: bool = setting(False, "", "Compute and check gains, but keep flying the baseline.")
    seed: int = setting(0, "", "Seed of the excitation.", ge=0)
