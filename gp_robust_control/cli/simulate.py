"""`gp-robust simulate`."""

import argparse
import sys
from pathlib import Path

from gp_robust_control.cli import options
from gp_robust_control.outputs import BAG_FOLDER, MODEL_FILE, unused_path


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    options.add_config(parser)
    options.add_controller(parser)
    parser.add_argument("--model", type=Path, metavar="JSON", help="a saved model to resume from")
    parser.add_argument("--seed", type=int, help="of gusts, noise and excitation (default: config)")
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Fly the demo's mission in lockstep, and report. Exits with 1 if it was cut short."""
    from gp_robust_control.jobs.autopilot import Autopilot
    from gp_robust_control.jobs.lockstep import Lockstep, fly_mission
    from gp_robust_control.jobs.mission import Mission
    from gp_robust_control.logs.recording import FlightRecorder
    from gp_robust_control.settings import updated
    from gp_robust_control.vehicles.simulator import Simulator

    config = options.config_of(args)
    if args.seed is not None:
        config = updated(config, simulator={"seed": args.seed}, learning={"seed": args.seed})
    pilot = Autopilot(config, args.controller, args.model)
    out, mission = options.out_of(args, "simulate"), Mission(learns=bool(pilot.learners))
    with FlightRecorder(out / BAG_FOLDER, config, args.controller, "sim") as recorder:
        fly_mission(Lockstep(pilot, Simulator(config)), mission, recorder)
    pilot.save(model := unused_path(out / MODEL_FILE))
    return conclude(out, model, mission.failure, as_json=args.json)


def conclude(out: Path, model: Path, failure: str, *, as_json: bool) -> int:
    """Write and print the report of the mission recorded in `out`. Returns the exit code."""
    from gp_robust_control.report import write_report

    report = write_report([out / BAG_FOLDER], out)
    files = f"Model: {model}\nReport: {report.path}"
    print(report.to_json() if as_json else f"{report.summary()}\n{files}")
    if failure:
        print(f"gp-robust: the flight ended early: {failure}", file=sys.stderr)
    return 1 if failure else 0
