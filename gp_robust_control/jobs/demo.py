"""The mission, flown through the node graph's public topics and services."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, Quaternion, Transform, Twist, Vector3
from std_msgs.msg import String
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint

from gp_robust_control.flight.signals import Pose, Reference
from gp_robust_control.jobs.mission import EIGHT_DURATION, Mission, Order, figure_eight
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.topics import Topic
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.client import PATIENCE, Client
from gp_robust_control.nodes.controller import EXPLORE_TIME

KEEP_HEADING = (0.0, 0.0, 0.0, 0.0)


def trajectory_message(path: Callable[[float], Reference], duration: float) -> Any:
    """`path` at 20 points a second, with derivatives. It starts on arrival."""

    def vector(values: Any) -> Vector3:
        x, y, z = np.broadcast_to(values, 3).astype(float).tolist()
        return Vector3(x=x, y=y, z=z)

    message = MultiDOFJointTrajectory()
    for t in np.linspace(0.0, duration, round(20 * duration) + 1).tolist():
        position, velocity, acceleration, *_ = path(t)
        message.points.append(
            MultiDOFJointTrajectoryPoint(
                transforms=[Transform(translation=vector(position), rotation=Quaternion(w=0.0))],
                velocities=[Twist(linear=vector(velocity))],
                accelerations=[Twist(linear=vector(acceleration))],
                time_from_start=Duration(sec=int(t), nanosec=int(t % 1 * 1e9)),
            )
        )
    return message


def fly_mission(
    client: Client, nodes: set[str], announce: Callable[[str], None], *, learns: bool
) -> str:
    """Fly once all `nodes` report. Returns why the flight ended early, or an empty text."""
    newest: dict[Topic, Any] = {}
    silent = set(nodes)

    def heard(message: Any) -> None:
        silent.difference_update(status.name.rpartition("/")[2] for status in message.status)

    def poll() -> Order:
        t = wire.seconds(newest[topics.REFERENCE].header.stamp)
        return mission.poll(t, topics.status_from_json(newest[topics.STATUS].data))

    wire.subscribe(client.node, wire.DIAGNOSTICS, heard, depth=20)
    for topic in (topics.STATUS, topics.REFERENCE):
        wire.subscribe(client.node, topic, partial(newest.__setitem__, topic))
    eight = trajectory_message(figure_eight, EIGHT_DURATION)
    client.wait(lambda: len(newest) == 2 and not silent, PATIENCE, "the nodes to start")
    client.advertise(topics.PHASE, topics.GOAL_POSE, topics.TRAJECTORY)

    mission, phase, place = Mission(EXPLORE_TIME, learns=learns), "", None
    while not (order := poll()).done:
        if order.phase != phase:
            phase = order.phase
            announce(phase)
            client.publish(topics.PHASE, String(data=phase))
            if phase.endswith("eight"):
                client.publish(topics.TRAJECTORY, eight)
        if order.request:
            client.request(order.request)
        if order.reference and not phase.endswith("eight") and order.reference.position != place:
            goal, place = PoseStamped(), order.reference.position
            messages.fill_pose(goal.pose, Pose(tuple(np.asarray(place)), KEEP_HEADING))
            client.publish(topics.GOAL_POSE, goal)
        client.sleep(0.02)
    return mission.failure
