"""Fly a real vehicle. It connects only to the address in config:=, and waits for `takeoff`."""

from gp_robust_control.nodes.launching import launch_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return launch_description("hardware")
