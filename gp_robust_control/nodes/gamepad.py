"""Manual flight from `sensor_msgs/Joy`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Joy

from gp_robust_control.flight.signals import Reply, Stick
from gp_robust_control.settings import Config

if TYPE_CHECKING:
    from gp_robust_control.flight.pilot import Pilot


class Gamepad:
    """Passes sticks and button presses to `pilot`, if `gamepad.enabled` is set.

    `takeoff` is the node's own, so that the button passes the same guard as the service.
    """

    def __init__(
        self, node: Node, config: Config, pilot: Pilot, takeoff: Callable[[], Reply]
    ) -> None:
        self._settings = config.gamepad
        self._pilot, self._takeoff = pilot, takeoff
        self._log = node.get_logger()
        self._steered_at: float | None = None
        # A take-off button that is down in the first message was not pressed for this flight.
        self._down = {self._settings.takeoff_button}
        if self._settings.enabled:
            node.create_subscription(Joy, "joy", self._receive, qos_profile_sensor_data)
            node.create_timer(self._settings.timeout / 3, self._expire)

    def _receive(self, joy: Joy) -> None:
        settings = self._settings
        down = {index for index, value in enumerate(joy.buttons) if value}
        pressed, self._down = down - self._down, down
        fits = max(settings.axes) < len(joy.axes) and max(settings.buttons) < len(joy.buttons)
        if not fits:
            self._log.warning(
                f"joy has only {len(joy.axes)} axes and {len(joy.buttons)} buttons: "
                "run game_controller_node, or change the numbers under 'gamepad'",
                throttle_duration_sec=5.0,
            )
        held = fits and settings.deadman_button in down
        if settings.stop_button in pressed:
            self._log.info(f"gamepad stop: {self._pilot.stop().message}")
        elif settings.land_button in pressed:
            self._log.info(f"gamepad land: {self._pilot.land().message}")
        elif settings.takeoff_button in pressed and held:
            self._log.info(f"gamepad take-off: {self._takeoff().message}")
        if held and all(math.isfinite(joy.axes[index]) for index in settings.axes):
            self._steered_at = time.monotonic()
            self._pilot.manual(Stick(*(min(max(joy.axes[i], -1.0), 1.0) for i in settings.axes)))
        else:
            self._release()

    def _expire(self) -> None:
        if self._steered_at and time.monotonic() - self._steered_at > self._settings.timeout:
            self._log.warning("the gamepad fell silent: holding position")
            self._release()

    def _release(self) -> None:
        if self._steered_at is not None:
            self._steered_at = None
            self._pilot.manual(None)
