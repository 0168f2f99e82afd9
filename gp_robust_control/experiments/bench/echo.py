"""The peer of the latency benchmark: the least that an rclpy node can do with a pose."""

import sys
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.executors import ExternalShutdownException
from rclpy.qos import QoSProfile, ReliabilityPolicy

from gp_robust_control.nodes.__main__ import NODES
from gp_robust_control.nodes.priority import prioritize

if __name__ == "__main__":
    prioritize(NODES["controller"][2], real_time=True)
    rclpy.init()
    node, command = rclpy.create_node("echo", namespace=sys.argv[1]), TwistStamped()
    publisher = node.create_publisher(TwistStamped, "command", 10)
    newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    node.create_subscription(PoseStamped, "pose", lambda _: publisher.publish(command), newest)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
