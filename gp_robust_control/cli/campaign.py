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
    parser.add_argument(
        "--fleet",
        choices=("lab", "clean"),
        help="lab (the default): flawed vehicles, and a mishap in each flight; clean: linear ones, "
        "on which each gain is judged",
    )
    parser.add_argument(
        "--controller",
        nargs="+",
        default=["robust"],
        metavar="NAME",
        help="as for simulate (default: robust); on the lab fleet, several take turns",
    )
    parser.add_argument("--vehicles", type=options.positive, default=200, help="default: 200")
    parser.add_argument("--seed", type=int, default=0, help="picks the fleet (default: 0)")
    parser.add_argument(
        "--hover",
        type=float,
        metavar="SECONDS",
        help="of plain hover on the clean fleet, which this selects (default: 600)",
    )
    parser.add_argument("--only", type=int, metavar="INDEX", help="fly this one vehicle")
    parser.add_argument(
        "--mishap",
        metavar="NAME",
        help="the same one in every flight; blackout loses commands and poses together",
    )
    parser.add_argument("--jobs", type=options.positive, help="processes (default: one a core)")
    parser.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    parser.add_argument(
        "--tune", action="store_true", help="instead, derive the baseline's and the PID's gains"
    )
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Fly the fleet. Exits with 1 after any flight that broke a rule of safety."""
    hover = 600.0 if args.hover is None else args.hover
    if (
        min(args.seed, args.only or 0) < 0
        or args.vehicles > MOST_VEHICLES
        or not 0 <= hover <= 86_400
    ):
        raise InputError(
            f"--seed and --only must be at least 0, --vehicles at most {MOST_VEHICLES}, "
            "and --hover 0 to 86400"
        )
    if args.tune:
        from gp_robust_control.experiments.tuning import tune_all

        print(json.dumps(tune_all(args.seed, args.vehicles)))
        return 0

    from joblib import parallel_config

    from gp_robust_control.controllers.registry import find
    from gp_robust_control.experiments.campaign import Campaign
    from gp_robust_control.experiments.lab_campaign import LabCampaign
    from gp_robust_control.experiments.lab_fleet import BLACKOUT, MISHAPS

    clean = args.fleet == "clean" or args.hover is not None
    if clean and (args.fleet == "lab" or args.mishap or len(args.controller) > 1):
        raise InputError("the clean fleet, and so --hover, takes one controller and no --mishap")
    if args.mishap not in (None, *MISHAPS, BLACKOUT):
        raise InputError(f"no mishap '{args.mishap}': use {', '.join(MISHAPS)} or {BLACKOUT}")
    for name in args.controller:
        find(name)  # a wrong one is refused before any work
    indices, jobs = range(args.vehicles), args.jobs or -1
    if args.only is not None:
        indices, jobs = range(args.only, args.only + 1), 1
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
        result: Campaign | LabCampaign
        if clean:
            result = Campaign.run(indices, args.seed, args.controller[0], hover, jobs)
        else:
            result = LabCampaign.run(indices, args.seed, args.controller, args.mishap, jobs)
    (path := unused_path(out / "campaign.json")).write_text(result.to_json(), encoding="utf-8")
    print(result.to_json() if args.json else f"{result.summary()}\nEach vehicle: {path}")
    return 0 if result.safe else 1
