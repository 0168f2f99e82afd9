"""`gp-robust reproduce`."""

import argparse

from gp_robust_control.cli import options
from gp_robust_control.errors import InputError
from gp_robust_control.outputs import unused_folder

_FILES = ("result.json", "table.md", "tables.txt", "figure?.png", "eta.png")


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "paper",
        choices=("robust-h2", "backstepping"),
        help="robust-h2: 1 m steps of a simulated AR.Drone; backstepping: a simulated manipulator",
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--starts", type=options.positive, help="backstepping only (default: 100)")
    parser.add_argument(
        "--jobs", type=options.positive, help="processes, backstepping only (default: 1)"
    )
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Run the experiment, write its figures, and print its table."""
    from gp_robust_control.experiments import manipulator, robust_h2

    given = {name: vars(args)[name] for name in ("starts", "jobs") if vars(args)[name]}
    if given and args.paper != "backstepping":
        raise InputError(f"--{min(given)} is for backstepping only")
    if args.seed < 0:
        raise InputError(f"--seed must be at least 0, not {args.seed}")
    out = unused_folder(options.out_of(args, args.paper), _FILES, args.paper)
    experiment = manipulator if args.paper == "backstepping" else robust_h2
    result = experiment.run(out, seed=args.seed, **given)
    print(result.to_json() if args.json else f"{result.summary()}\n\nFigures: {out}")
    return 0
