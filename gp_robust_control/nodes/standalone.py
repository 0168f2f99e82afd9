"""A ROS node for a command that runs outside the graph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gp_robust_control.errors import InputError
from gp_robust_control.nodes.priority import prioritize

if TYPE_CHECKING:
    from rclpy.node import Node


@contextmanager
def standalone_node(name: str, namespace: str = "", *, in_loop: bool = False) -> Iterator[Node]:
    """A node in a context of its own. It leaves signals to the caller.

    `in_loop` is for a node whose messages a vehicle flies on: no subscriber may hold it up.
    """
    try:
        import rclpy
        from rclpy.exceptions import InvalidNamespaceException
        from rclpy.validate_namespace import validate_namespace

        from gp_robust_control.nodes.transport import use_nonblocking_udp
    except ImportError as error:
        raise InputError("ROS 2 is missing: source its setup.bash, or run `make setup`") from error
    try:
        validate_namespace(f"/{namespace.removeprefix('/')}")
    except InvalidNamespaceException as error:
        raise InputError(f"'{namespace}' is no ROS namespace: use letters, digits and _") from error
    if in_loop:
        use_nonblocking_udp()
        prioritize(-10)
    context = rclpy.Context()
    context.init(args=[])
    try:
        node = rclpy.create_node(name, context=context, namespace=namespace)
        yield node
        node.destroy_node()
    finally:
        context.shutdown()
