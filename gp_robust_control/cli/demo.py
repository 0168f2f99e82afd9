"""`gp-robust demo`."""

import argparse
import os
import sys
from contextlib import closing
from importlib.util import find_spec

from gp_robust_control.cli import options
from gp_robust_control.cli.simulate import conclude
from gp_robust_control.errors import InputError
from gp_robust_control.outputs import MODEL_FILE, unused_path


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    options.add_config(parser)
    options.add_controller(parser)
    parser.add_argument("--backend", choices=("sim", "gazebo"), default="sim", help="default: sim")
    parser.add_argument("--gui", action="store_true", help="open Gazebo's window")
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Fly the mission through real nodes, and report. Exits with 1 if it was cut short."""
    from gp_robust_control.controllers.registry import find
    from gp_robust_control.nodes import graph
    from gp_robust_control.nodes.runner import Runner, isolate

    kind = options.config_of(args).vehicle.kind
    learns = find(args.controller).learner is not None
    if args.gui and args.backend != "gazebo":
        raise InputError("--gui is for --backend gazebo")
    if find_spec("rclpy") is None:
        raise InputError("ROS 2 is missing: source it, run `make demo`, or use gp-robust simulate")
    if args.backend == "gazebo":
        from gp_robust_control.vehicles.gazebo import find_gazebo

        find_gazebo()
    out = options.out_of(args, "demo")
    launch = graph.Options(
        args.backend,
        kind,
        args.controller,
        config=args.config or "",
        # Two demos that draw the same domain still keep apart.
        namespace=f"demo_{os.getpid()}",
        out=str(out),
        gui=args.gui,
        # It keeps real time, but on a busy computer the simulation waits instead of crashing.
        use_sim_time=True,
    )
    nodes = [node for node in graph.describe(launch) if node.name != "display"]
    isolate()
    with (
        (log := unused_path(out / "nodes.log")).open("w") as output,
        Runner(nodes, output) as runner,
    ):
        from gp_robust_control.jobs.demo import fly_mission
        from gp_robust_control.nodes.client import Client

        def check() -> None:
            for name, process in runner.processes.items():
                if process.poll() is not None:
                    last = "".join(log.read_text().splitlines()[-1:])
                    raise ChildProcessError(f"the {name} node ended: {last} (see {log})")

        def announce(phase: str) -> None:
            print(f"flying in real time: {phase}", file=sys.stderr)

        with closing(Client("mission", launch.namespace, check)) as client:
            try:
                failure = fly_mission(client, set(runner.processes), announce, learns=learns)
            except KeyboardInterrupt:
                print(f"landing; the bag and the model will be in {out}", file=sys.stderr)
                raise

    return conclude(out, out / MODEL_FILE, failure, as_json=args.json)
