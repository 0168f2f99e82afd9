"""The `gp-robust` command.

Each subcommand is a module here with `configure(parser)` and `run(args) -> int`. It imports
anything heavy inside `run`, so that `--help` answers at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gp_robust_control.errors import InputError
from gp_robust_control.version import __version__

COMMANDS = {
    "demo": "fly the ROS 2 node graph against a simulator, in real time",
    "simulate": "fly the same mission in lockstep, without ROS",
    "learn": "learn a model and certified gains from bags or CSV logs",
    "replay": "run a recorded flight through the learner and synthesis again",
    "report": "compare recorded flights as HTML, PDF and CSV",
    "check": "test motion capture and the link, with the motors off",
    "stand-in": "serve a simulated Crazyflie or AR.Drone on loopback, for rehearsal",
    "campaign": "fly a fleet of random simulated vehicles",
    "reproduce": "repeat the experiment of one of the two papers",
    "bench": "time this package against its peers",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    # The matrices are small: BLAS threads only take cores from the control loop.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    parser = _Parser(prog="gp-robust", description="Certified learning control for quadrotors.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"{__name__}.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        return int(args.run(args))
    except (InputError, OSError) as error:
        print(f"gp-robust {words[0]}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
