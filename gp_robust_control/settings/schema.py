"""The whole config."""

from gp_robust_control.settings.backstepping import BacksteppingSettings
from gp_robust_control.settings.flight import (
    BaselineSettings,
    CostSettings,
    LearningSettings,
    LimitSettings,
    RoomSettings,
    VehicleSettings,
)
from gp_robust_control.settings.hardware import ArdroneSettings, CrazyflieSettings
from gp_robust_control.settings.inputs import GamepadSettings, PoseSettings
from gp_robust_control.settings.section import Section
from gp_robust_control.settings.simulator import SimulatorSettings


class Config(Section):
    """Every setting of one vehicle."""

    vehicle: VehicleSettings = VehicleSettings()
    room: RoomSettings = RoomSettings()
    limits: LimitSettings = LimitSettings()
    pose: PoseSettings = PoseSettings()
    learning: LearningSettings = LearningSettings()
    cost: CostSettings = CostSettings()
    baseline: BaselineSettings = BaselineSettings()
    backstepping: BacksteppingSettings = BacksteppingSettings()
    gamepad: GamepadSettings = GamepadSettings()
    crazyflie: CrazyflieSettings = CrazyflieSettings()
    ardrone: ArdroneSettings = ArdroneSettings()
    simulator: SimulatorSettings = SimulatorSettings()
