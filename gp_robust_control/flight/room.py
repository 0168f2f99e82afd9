"""The box that the vehicle must stay in."""

from collections.abc import Sequence

from gp_robust_control.settings import Config


class Room:
    """`low` and `high` are its corners. Targets stay between `inner_low` and `inner_high`."""

    def __init__(self, config: Config) -> None:
        self.low, self.high, self.margin = config.room.low, config.room.high, config.room.margin
        self.floor = self.low[2]
        self.inner_low = [low + self.margin for low in self.low]
        self.inner_high = [high - self.margin for high in self.high]

    def clearance(self, position: Sequence[float]) -> float:
        """The distance to the nearest wall or the ceiling, m; negative outside."""
        (x, y, z), low, high = position[:3], self.low, self.high
        return min(x - low[0], high[0] - x, y - low[1], high[1] - y, high[2] - z)
