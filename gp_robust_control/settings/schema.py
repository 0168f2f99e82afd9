"""The whole config."""

from pydantic import Field, JsonValue

from gp_robust_control.settings.backstepping import BacksteppingSettings
from gp_robust_control.settings.flight import (
    BaselineSettings,
    CostSettings,
    LearningSettings,
    LimitSettings,
    RoomSettings,
    VehicleSettings,
)
from gp_robust_control.settings.inputs import GamepadSettings, PoseSettings
from gp_robust_control.settings.pid import PidSettings
from gp_robust_control.settings.section import Section
from gp_robust_control.settings.simulator import SimulatorSettings


class Config(Section, extra="allow"):
    """Every setting of one vehicle. Make one with `load_config` or `updated`.

    Besides these sections, each kind of vehicle adds one of its own name, with its link's settings.
    """

    vehicle: VehicleSettings = VehicleSettings()
    room: RoomSettings = RoomSettings()
    limits: LimitSettings = LimitSettings()
    pose: PoseSettings = PoseSettings()
    learning: LearningSettings = LearningSettings()
    cost: CostSettings = CostSettings()
    baseline: BaselineSettings = BaselineSettings()
    pid: PidSettings = PidSettings()
    backstepping: BacksteppingSettings = BacksteppingSettings()
    gamepad: GamepadSettings = GamepadSettings()
    simulator: SimulatorSettings = SimulatorSettings()
    custom: dict[str, JsonValue] = Field(default_factory=dict)
    """Any keys, for a controller of the user's own."""
