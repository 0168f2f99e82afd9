"""Starting and stopping the node graph without `ros2 launch`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Self

from gp_robust_control.nodes.graph import SHUTDOWN_TIME, NodeSpec


def isolate() -> None:
    """Keep this process and its children on localhost, in a ROS domain that is likely unused."""
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["GZ_IP"] = "127.0.0.1"
    # On Linux, domains 215 to 232 have ports above the ephemeral range, and are seldom chosen.
    os.environ["ROS_DOMAIN_ID"] = str(215 + os.getpid() % 17)


class Runner:
    """The processes of a graph. Leaving the `with` block is like Ctrl-C on a launch."""

    def __init__(self, nodes: Iterable[NodeSpec] = (), output: IO[str] | None = None) -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._output = output
        for node in nodes:
            self.start(node)

    def start(self, node: NodeSpec, prefix: Iterable[str] = ()) -> None:
        """Start one more node, behind the command `prefix` if there is one."""
        command = [*prefix, sys.executable, "-m", "gp_robust_control.nodes", node.name]
        # Each graph has its own clock, so that several simulations can run at once.
        names = ["-r", f"__ns:=/{node.namespace.lstrip('/')}", "-r", "/clock:=clock"]
        self.processes[node.name] = subprocess.Popen(
            [*command, "--ros-args", *names, *node.ros_arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )

    def stop(self) -> None:
        """Interrupt every node and wait: the vehicle lands, and the files are closed."""
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + SHUTDOWN_TIME
        for process in self.processes.values():
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(KeyboardInterrupt):
                    time.sleep(0.02)
            process.kill()
            process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
