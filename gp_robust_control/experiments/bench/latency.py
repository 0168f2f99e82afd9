"""Pose in to command out over ROS, while the graph learns."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.experiments.bench.data import Workload
from gp_robust_control.experiments.bench.graph import started
from gp_robust_control.experiments.bench.measure import Row, peer
from gp_robust_control.flight.signals import PERIOD, Command, Pose, Status
from gp_robust_control.logs import messages, topics
from gp_robust_control.settings import load_config
from gp_robust_control.vehicles.simulator import Simulator


class _Probe:
    """Sends poses into one namespace, and times the first command that follows each."""

    def __init__(self, client: Any, prefix: str) -> None:
        from gp_robust_control.nodes import wire

        pose, command = (t._replace(name=prefix + t.name) for t in (topics.POSE, topics.COMMAND))
        self._client, self._message = client, wire.message_type(pose)()
        self.publisher = client.node.create_publisher(
            type(self._message), pose.name, peer("rclpy.qos").qos_profile_sensor_data
        )
        wire.subscribe(client.node, command, self._hear, depth=10)
        self._sent = self._answered = 0
        self.command = Command()

    def ask(self, pose: Pose, stamp: float) -> float:
        """Seconds from publishing the pose to the middleware's stamp on the node's command."""
        messages.fill_pose(self._message.pose, pose)
        messages.fill_header(self._message, round(1e9 * stamp))
        self._sent, self._answered = time.time_ns(), 0
        self.publisher.publish(self._message)
        time.sleep(PERIOD / 8)  # Leaves the cores to the node.
        deadline = time.monotonic() + 0.1
        self._client.wait(lambda: self._answered or time.monotonic() > deadline, 1.0)
        return 1e-9 * (self._answered - self._sent) if self._answered else np.nan

    def _hear(self, message: Any, info: dict[str, int]) -> None:
        if not self._answered and info["source_timestamp"] > self._sent:
            self._answered = info["source_timestamp"]
        self.command = messages.command_of(message.twist)


def run(workload: Workload) -> Iterator[Row]:
    """Take the bridge's place in the graph, and send each pose to an echo node as well."""
    with started(echo=True) as (_, client):
        times, status = _fly(client, max(round(20 * workload.minutes), 400))  # 15 s by default
    lost = int(np.isnan(times).sum())
    check = (
        f"{lost} unanswered; {status.mode}, learned from {status.samples} samples",
        lost < 0.01 * times.size and status.samples > 0,
    )
    for name, share, limit in ("median", 50, 2.5), ("99th percentile", 99, 2.5):
        ours, theirs = np.nanpercentile(times, share, axis=0)
        yield Row(
            *("pose to command", name, ours, f"{ours / theirs:.2f} × as long"),
            *(f"{limit:g} ×", ours <= limit * theirs, *check, "rclpy echo", theirs),
        )


def _fly(client: Any, poses: int) -> tuple[Array, Status]:
    from gp_robust_control.nodes import wire

    vehicle, statuses = Simulator(load_config("crazyflie")), []
    ours, echo = _Probe(client, ""), _Probe(client, "echo/")
    wire.subscribe(client.node, topics.STATUS, lambda message: statuses.append(message.data))
    ready = (echo.publisher.get_subscription_count, lambda: client.node.count_publishers("gains"))
    client.wait(lambda: statuses and all(each() for each in ready), 60.0, "the nodes to start")
    client.sleep(1.0)
    for _ in range(40):  # a take-off is refused without poses
        ours.ask(vehicle.advance(PERIOD), time.time())
        time.sleep(PERIOD / 2)
    client.request("takeoff")
    # The answers are not awaited: the vehicle flies on meanwhile.
    trigger = peer("std_srvs.srv").Trigger
    explore, land = (client.node.create_client(trigger, name) for name in ("explore", "land"))
    times, start, climb, descent = [], time.time(), 320, 320
    for index in range(climb + poses + descent):
        if index == climb + poses:
            status = topics.status_from_json(statuses[-1])
            land.call_async(trigger.Request())
        elif index in (climb, climb + poses // 2):
            explore.call_async(trigger.Request())
        vehicle.send(ours.command)
        pose = vehicle.advance(PERIOD)
        for half, probe in enumerate((ours, echo)):
            due = start + (index + half / 2) * PERIOD
            time.sleep(max(due - time.time(), 0.0))
            times.append(probe.ask(pose, due))
    return np.reshape(times, (-1, 2))[climb : climb + poses], status
