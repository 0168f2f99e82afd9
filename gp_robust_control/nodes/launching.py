"""The graph as a launch description. Like `graph`, this runs under the system's Python."""

from functools import partial
from typing import Any

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from gp_robust_control.nodes.graph import BAD_INPUT, SHUTDOWN_TIME, Backend, Options, describe
from launch import LaunchContext, LaunchDescription

PACKAGE = "gp_robust_control"
SWITCH = ["true", "false"]

# Name: default (None: required), description, choices.
ARGUMENTS: dict[str, tuple[str | None, str, list[str] | None]] = {
    "vehicle": ("", "The kind of vehicle. Default: the config's, as with gp-robust.", None),
    "controller": (
        "robust",
        "robust, backstepping, pid, baseline, module:Class or an entry point's name. "
        "More after commas can be switched to in flight.",
        None,
    ),
    "config": ("", "A config file, instead of the shipped one.", None),
    "namespace": ("", "The ROS namespace. Each vehicle needs its own.", None),
    "model": ("", "A saved model to resume from. It is only read.", None),
    "record": ("true", "Record a bag.", SWITCH),
    "out": ("", "The folder for the bag and the model. Default: a new one in runs/.", None),
    "role": (
        "all",
        "What this computer runs: learning is the learner and synthesis, flight is the rest.",
        ["all", "flight", "learning"],
    ),
    "rviz": ("false", "Open RViz.", SWITCH),
}
SIMULATED = {"use_sim_time": ("false", "Publish /clock, and run every node on it.", SWITCH)}
OWN_ARGUMENTS: dict[str, dict[str, Any]] = {
    "hardware": {"config": (None, "Your vehicle's config file, with its address.", None)},
    "sim": SIMULATED,
    "gazebo": SIMULATED | {"gui": ("false", "Open Gazebo's window.", SWITCH)},
    "replay": {
        "bag": (None, "The bag or CSV log to replay.", None),
        "mapping": ("", "The mapping of a log from another project.", None),
        "rate": ("1.0", "How many times faster than real time.", None),
    },
}


def launch_description(backend: Backend) -> LaunchDescription:
    """What `<backend>.launch.py` launches."""
    arguments = ARGUMENTS | OWN_ARGUMENTS[backend]
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, (default, text, choices) in arguments.items()
    ]
    return LaunchDescription(
        [*declared, OpaqueFunction(function=_nodes, args=[backend, arguments])]
    )


def _nodes(context: LaunchContext, backend: Backend, arguments: dict[str, Any]) -> list[Node]:
    values: dict[str, Any] = {}
    for name, (_, _, choices) in arguments.items():
        text = context.launch_configurations[name]
        values[name] = text == "true" if choices == SWITCH else text
    rviz = values.pop("rviz")
    options = Options(backend, rate=float(values.pop("rate", 1.0)), **values)
    nodes = [
        Node(
            package=PACKAGE,
            executable=node.name,
            exec_name=node.name,
            namespace=node.namespace or None,
            ros_arguments=list(node.ros_arguments),
            output="screen",
            # The default of 5 s and 5 s more would kill the controller in the middle of a landing.
            sigterm_timeout=str(SHUTDOWN_TIME),
            on_exit=partial(_exited, node.required),
        )
        for node in describe(options)
    ]
    if rviz:
        layout = get_package_share_path(PACKAGE) / "config" / "flight.rviz"
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=options.namespace or None,
                arguments=["-d", str(layout)],
                parameters=[{"use_sim_time": options.use_sim_time}],
            )
        )
    return nodes


def _exited(required: bool, event: Any, context: LaunchContext) -> list[Shutdown]:
    fatal = required or event.returncode == BAD_INPUT
    return (
        [Shutdown(reason=f"{event.process_name} ended")]
        if fatal and not context.is_shutdown
        else []
    )
