"""The node between the `command` topic and any vehicle. Simulated ones also send their poses."""

import math
import time
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import PERIOD, Health, Motors
from gp_robust_control.logs import messages, topics
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import ERROR, OK, WARN, Diagnosis, GraphNode
from gp_robust_control.nodes.graph import SHUTDOWN_TIME
from gp_robust_control.vehicles.cameras import NO_POSE
from gp_robust_control.vehicles.gazebo import GazeboVehicle
from gp_robust_control.vehicles.interface import Vehicle
from gp_robust_control.vehicles.simulator import Simulator
from gp_robust_control.vehicles.spec import spec_of
from gp_robust_control.vehicles.watchdog import Watchdog

MAX_AGE = 0.5
"""s. An older command is from a bag or a stalled process, and a real vehicle never gets it."""
HEALTH_PERIOD = 0.1
PATIENCE = 2.0
"""s that a simulation with its own clock waits for the command to each pose, on a busy computer."""
LINGER = 0.5
"""s of motors off before an interrupted bridge exits, so that the vehicle is at rest."""


class Bridge(GraphNode):
    """Passes commands through the watchdog, and sees the vehicle down before it exits."""

    exclusive = "bridge"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._watchdog = Watchdog(self.config)
        self._health = wire.publisher(self, topics.HEALTH)
        self._spun_at = self._reported_at = self._answered_at = -math.inf
        self._unanswered = False
        self._sender = 0.0
        self._obey_until = math.inf
        self.listen(topics.COMMAND, self._on_command)
        if self.real:
            self.subscribe_poses(lambda p, q, _: self._watchdog.see(self._now(), p, q))

        self._world: Simulator | GazeboVehicle | None = None
        if self.options.backend == "sim":
            self._world = Simulator(self.config)
        elif self.options.backend == "gazebo":
            self._world = GazeboVehicle(self.config, gui=self.options.gui)
        elif not self.real:
            raise InputError(f"the backend '{self.options.backend}' has no vehicle")
        self._vehicle: Vehicle = self._world or spec_of(self.config).connect(self.config)
        if self._world:
            self._poses, self._pose = wire.publisher(self, topics.POSE), PoseStamped()
            self._ticks = wire.publisher(self, wire.CLOCK) if self.options.use_sim_time else None
        self._due = time.monotonic()

    def work(self) -> float:
        now = time.monotonic()
        if now < (patience := self._answered_at + PATIENCE) and self._unanswered:
            return patience - now
        if now >= self._due:
            self._send()
            # On the wall clock, a late simulation catches up: a real vehicle does not wait either.
            catch_up = self._world and not self.options.use_sim_time
            self._due = self._due + PERIOD if catch_up else max(self._due + PERIOD, now)
            if self._world:
                self._advance(self._world, late=max(now + PERIOD - self._due, 0.0))
            if now - self._reported_at >= HEALTH_PERIOD:
                self._reported_at = now
                self._health.publish(String(data=topics.health_to_json(self._condition())))
        return self._due - time.monotonic()

    def finished(self) -> bool:
        # If the controller has not landed in half the time allowed, the watchdog does.
        self._obey_until = min(self._obey_until, time.monotonic() + SHUTDOWN_TIME / 2)
        falling = self._world is not None and not self._world.on_ground
        return self._now() - self._spun_at > LINGER and not falling

    def close(self) -> None:
        self._vehicle.close()

    def diagnose(self) -> Diagnosis:
        health = self._condition()
        values = health._asdict()
        if self._world:
            values["touchdown_speed"] = self._world.touchdown_speed
        if health.fault or not health.link:
            return ERROR, health.fault or "no link to the vehicle", values
        return (WARN, "battery low", values) if health.battery_low else (OK, "connected", values)

    def _now(self) -> float:
        return self._world.time if self._world else time.monotonic()

    def _condition(self) -> Health:
        health = self._vehicle.health()
        leaving = "the bridge is shutting down" if self.stopping else ""
        return health._replace(fault=self._watchdog.fault or health.fault or leaving)

    def _on_command(self, message: Any) -> None:
        if message.header.frame_id != self.command_frame:
            raise InputError(f"it is for '{message.header.frame_id}', not '{self.command_frame}'")
        if self.real and abs(time.time() - wire.seconds(message.header.stamp)) > MAX_AGE:
            raise InputError(f"its stamp is over {MAX_AGE} s from this computer's clock")
        if self._unanswered and wire.seconds(message.header.stamp) >= wire.seconds(
            self._pose.header.stamp
        ):
            self._unanswered, self._answered_at = False, time.monotonic()
        command = messages.command_of(message.twist)
        if command.motors != Motors.KILL:
            sender = message.twist.linear.y
            if sender != self._sender and self._now() - self._spun_at < LINGER:
                raise InputError("another controller is flying this vehicle")
            if time.monotonic() > self._obey_until:
                return
            self._sender = sender
        self._watchdog.feed(self._now(), command)
        if self.real:
            self._send()

    def _send(self) -> None:
        command = self._watchdog.command(self._now())
        self._vehicle.send(command)
        if command.motors == Motors.ON:
            self._spun_at = self._now()

    def _advance(self, world: Simulator | GazeboVehicle, late: float) -> None:
        pose = world.advance(PERIOD)
        now = round(world.time * 1e9) if self._ticks else time.time_ns() - round(late * 1e9)
        if self._ticks:
            self._ticks.publish(Clock(clock=Time(sec=now // 10**9, nanosec=now % 10**9)))
        if pose is NO_POSE:
            return
        taken = max(now - round((world.time - world.cameras.stamp) * 1e9), 0)
        messages.fill_pose(self._pose.pose, pose)
        messages.fill_header(self._pose, taken, messages.SIMULATED_FRAME)
        self._unanswered = bool(self._ticks) and not (self.stopping and world.on_ground)
        self._poses.publish(self._pose)
        self._watchdog.see(world.time, *pose)
