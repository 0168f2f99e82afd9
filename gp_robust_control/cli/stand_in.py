"""`gp-robust stand-in`: a simulated vehicle on loopback that speaks the real one's protocol."""

import argparse
import json
import os
import shlex
import signal
from contextlib import closing

from gp_robust_control.cli import options
from gp_robust_control.errors import InputError
from gp_robust_control.outputs import unused_path

CONFIG_FILE = "stand-in.yaml"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    options.add_config(parser)
    parser.add_argument(
        "--protocol",
        type=int,
        choices=(7, 12),
        help="Crazyflie protocol: 7 is firmware 2023.11; 12, the default, is 2026.04",
    )
    parser.add_argument("--brushless", action="store_true", help="a Crazyflie that must be armed")
    parser.add_argument("--port", type=int, default=0, help="UDP port (default: a free one)")
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Serve until Ctrl-C, then say how hard the vehicle touched down."""
    from ruamel.yaml import YAML

    from gp_robust_control.nodes.standalone import standalone_node
    from gp_robust_control.vehicles.spec import spec_of
    from gp_robust_control.vehicles.stand_in import StandIn

    config = options.config_of(args)
    if not 0 <= args.port <= 65535:
        raise InputError(f"--port must be between 0 and 65535, got {args.port}")
    given = {name: value for name in ("protocol", "brushless") if (value := getattr(args, name))}
    stand_in = StandIn(config, spec_of(config).firmware(config, **given), args.port)

    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    with closing(stand_in), standalone_node("stand_in", in_loop=True) as node:
        from gp_robust_control.nodes.stand_in import serve

        path = unused_path(options.out_of(args, "stand-in") / CONFIG_FILE).absolute()
        YAML().dump({"/**": {"ros__parameters": stand_in.config.model_dump(mode="json")}}, path)
        quoted = shlex.quote(str(path))
        started = (
            f"A simulated {config.vehicle.kind} is listening on loopback. In another terminal:\n"
            f"  gp-robust check --config {quoted} --hands-off\n"
            f"  ros2 launch gp_robust_control hardware.launch.py config:={quoted}"
        )
        print(json.dumps({"config": str(path)}) if args.json else started, flush=True)
        serve(node, stand_in, lambda: bool(signals))

    speed, down = stand_in.simulator.touchdown_speed, stand_in.simulator.on_ground
    ended = f"Hardest touchdown: {speed:.2f} m/s. It is {'on the ground' if down else 'airborne'}."
    print(json.dumps({"touchdown_speed": speed, "on_ground": down}) if args.json else ended)
    return 0
