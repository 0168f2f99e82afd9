"""A ROS node for a command that runs outside the graph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gp_robust_control.errors import InputError

if TYPE_CHECKING:
    from rclpy.node import Node


@contextmanager
def standalone_node(name: str, namespace: str = "") -> Iterator[Node]:
    """A node in a context of its own. It leaves signals to the caller."""
    try:
        import rclpy
        from rclpy.exceptions import InvalidNamespaceException
    except ImportError as error:
        raise InputError("ROS 2 is missing: source its setup.bash, or run `make setup`") from error
    context = rclpy.Context()
    context.init(args=[])
    try:
        node = rclpy.create_node(name, context=context, namespace=namespace)
        yield node
        node.destroy_node()
    except InvalidNamespaceException as error:
        raise InputError(f"'{namespace}' is no ROS namespace: use letters, digits and _") from error
    finally:
        context.shutdown()
