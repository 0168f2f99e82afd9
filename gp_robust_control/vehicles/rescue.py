"""A soft landing on motion capture alone, for when the controller is gone."""

import math

import numpy as np

from gp_robust_control.flight.estimation.poses import PoseValidator
from gp_robust_control.flight.safety.descent import SINK_RATE
from gp_robust_control.flight.signals import GRAVITY, Command, Motors, Quaternion, Triple

BLIND_AFTER = 0.25
"""Seconds without a plausible pose after which the track is lost."""
TILT = 0.25
"""The most that the landing leans, rad."""


class PoseTracker:
    """Position, velocity and heading. Poses that are invalid, frozen or jump are left out."""

    def __init__(self) -> None:
        self.seen_at = -math.inf
        self.position = np.zeros(3)
        self.velocity = np.zeros(3)
        self.yaw = 0.0
        self._validator = PoseValidator()

    def fresh(self, t: float) -> bool:
        """Whether the estimate can be flown on."""
        return t - self.seen_at <= BLIND_AFTER

    def see(self, t: float, position: Triple, quaternion: Quaternion) -> None:
        """Take in a pose that arrived at `t`, s."""
        fresh = self.fresh(t)
        if self._validator.check(t, (*position, *quaternion), continuous=fresh):
            return
        if fresh:
            dt = t - self.seen_at
            miss = position - (self.position + dt * self.velocity)
            # A critically damped observer at 20 rad/s. Its gains shrink with dt, so that poses
            # which arrive in a bunch cause no spike.
            pole = math.exp(-20 * dt)
            self.position = position - pole**2 * miss
            self.velocity = self.velocity + (1 - pole) ** 2 / max(dt, 1e-6) * miss
        else:
            self.position, self.velocity = np.array(position), np.zeros(3)
        self.seen_at, self.yaw = t, self._validator.measurement[3]


class Rescue:
    """Holds the place where it starts and sinks. The gains are low enough for any vehicle."""

    def __init__(self, t: float, track: PoseTracker, hover: Command, thrust_input: bool) -> None:
        self.hover = hover
        """The command that holds the vehicle still, refined on the way down."""
        self._track = track
        self._thrust_input = thrust_input
        self._place = track.position[:2].copy()
        self._time = self._moved_at = t

    def command(self, t: float, ground: float, sinking: bool) -> Command:
        """The command at `t`, s. It is OFF once the vehicle rests, at z = `ground` or elsewhere."""
        track, hover = self._track, self.hover
        dt, self._time = min(t - self._time, 0.1), t
        climb = track.velocity[2]
        if abs(climb) > 0.1 or not sinking:
            self._moved_at = t
        if t - self._moved_at > (0.4 if abs(track.position[2] - ground) < 0.03 else 3.0):
            return Command()

        ax, ay = 1.0 * (self._place - track.position[:2]) - 1.8 * track.velocity[:2]
        cos, sin = math.cos(track.yaw), math.sin(track.yaw)
        roll = min(max(hover.roll + (sin * ax - cos * ay) / GRAVITY, -TILT), TILT)
        pitch = min(max(hover.pitch + (cos * ax + sin * ay) / GRAVITY, -TILT), TILT)
        vertical = -SINK_RATE if sinking else 0.0
        if self._thrust_input:
            error = vertical - climb
            self.hover = hover._replace(vertical=hover.vertical + 2.0 * error * dt)
            vertical = (hover.vertical + 3.0 * error) / (math.cos(roll) * math.cos(pitch))
        return Command(roll, pitch, 0.0, vertical, Motors.ON)
