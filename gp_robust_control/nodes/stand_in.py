"""Motion capture for a stand-in vehicle."""

import time
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from gp_robust_control.logs.messages import STAND_IN_FRAME
from gp_robust_control.vehicles.cameras import NO_POSE
from gp_robust_control.vehicles.stand_in import StandIn


def serve(node: Node, stand_in: StandIn, interrupted: Callable[[], bool]) -> None:
    """Run `stand_in` in real time and publish its poses, until `interrupted()`."""
    topic = stand_in.config.pose.topic
    publisher = node.create_publisher(PoseStamped, topic, qos_profile_sensor_data)
    message = PoseStamped()
    message.header.frame_id = STAND_IN_FRAME
    stamp, p, q = message.header.stamp, message.pose.position, message.pose.orientation
    while not interrupted():
        if (pose := stand_in.step()) is NO_POSE:
            continue
        (p.x, p.y, p.z), (q.x, q.y, q.z, q.w) = pose
        # Stamped when it was taken, as a camera would, however late this process ran.
        late = time.monotonic() - stand_in.due + stand_in.simulator.time
        late -= stand_in.simulator.cameras.stamp
        stamp.sec, stamp.nanosec = divmod(time.time_ns() - int(1e9 * late), 10**9)
        publisher.publish(message)
