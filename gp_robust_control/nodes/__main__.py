"""The entry point of every node: `python -m gp_robust_control.nodes NAME`, or NAME as a script."""

import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from gp_robust_control.errors import InputError
from gp_robust_control.nodes.graph import BAD_INPUT
from gp_robust_control.nodes.priority import prioritize

# Module, class and niceness. What is in the control loop comes first where the user may ask so.
NODES = {
    "controller": ("controller", "ControllerNode", -10),
    "backstepping": ("controller", "ControllerNode", -10),
    "vehicle_bridge": ("bridge", "Bridge", -10),
    "bag_player": ("player", "Player", 0),
    "guidance": ("guidance", "GuidanceNode", 0),
    "recorder": ("recorder", "Recorder", 0),
    "display": ("display", "Display", 10),
    "learner": ("learner", "LearnerNode", 10),
    "synthesis": ("synthesis", "SynthesisNode", 10),
}


def main(name: str | None = None) -> int:
    """Run one node until it has finished after a signal, and return the exit code."""
    name = name or Path(sys.argv[0]).name
    module, node_class, niceness = NODES[name]
    # Signals only ask. A repeated Ctrl-C or a closed terminal must not cut a landing short.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from gp_robust_control.nodes.transport import use_nonblocking_udp

    build = getattr(import_module(f"gp_robust_control.nodes.{module}"), node_class)
    # After the imports, which a low priority would drag out, and before ROS starts its threads.
    prioritize(niceness, real_time=module == "controller")
    use_nonblocking_udp()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        build(name).run(lambda: bool(signals))
    except (InputError, OSError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return BAD_INPUT
    finally:
        rclpy.shutdown()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Python resets it before its last clean-up
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
