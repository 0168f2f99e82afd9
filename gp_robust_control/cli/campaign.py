"""`gp-robust campaign`."""

import argparse
import json
from contextlib import ExitStack
from importlib.util import find_spec

from gp_robust_control.cli import options
from gp_robust_control.errors import InputError
from gp_robust_control.outputs import unused_path

MOST_VEHICLES = 100_000


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    options.add_controller(parser)
    parser.add_argument("--vehicles", type=options.positive, default=200, help="default: 200")
    parser.add_argument("--seed", type=int, default=0, help="picks the fleet (default: 0)")
    parser.add_argument(
        "--hover", type=float, default=600, metavar="SECONDS", help="of plain hover (default: 600)"
    )
    parser.add_argument("--jobs", type=options.positive, help="processes (default: one a core)")
    parser.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    parser.add_argument(
        "--tune", action="store_true", help="instead, derive the baseline's and the PID's gains"
    )
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Fly the fleet. Exits with 1 after any crash, exit from the room or unstable gain."""
    if args.seed < 0 or args.vehicles > MOST_VEHICLES or not 0 <= args.hover <= 86_400:
        raise InputError(
            f"--seed must not be negative, --vehicles at most {MOST_VEHICLES}, --hover 0 to 86400"
        )
    if args.tune:
        from gp_robust_control.experiments.tuning import tune_all

        print(json.dumps(tune_all(args.seed, args.vehicles)))
        return 0

    from joblib import parallel_config

    from gp_robust_control.controllers.registry import find
    from gp_robust_control.experiments.campaign import Campaign

    find(args.controller)  # a wrong name is refused before any work
    with ExitStack() as stack:
        if args.dask:
            if find_spec("distributed") is None:
                raise InputError("--dask needs Dask: install this package's dask extra")
            from distributed import Client

            try:
                stack.enter_context(Client(args.dask, timeout=10))
            except ValueError as error:
                raise InputError(f"--dask {args.dask}: {error}") from error
            stack.enter_context(parallel_config(backend="dask"))
        out = options.out_of(args, "campaign")
        result = Campaign.run(
            args.vehicles, args.seed, args.controller, args.hover, args.jobs or -1
        )
    (path := unused_path(out / "campaign.json")).write_text(result.to_json(), encoding="utf-8")
    print(result.to_json() if args.json else f"{result.summary()}\nEach vehicle: {path}")
    return 0 if result.safe else 1
