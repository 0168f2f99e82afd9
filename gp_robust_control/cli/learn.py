"""`gp-robust learn`, and the options and output that `replay` and `report` share with it."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gp_robust_control.cli import options
from gp_robust_control.errors import InputError
from gp_robust_control.outputs import MODEL_FILE, unused_path

if TYPE_CHECKING:
    from gp_robust_control.controllers.saved import Snapshot
    from gp_robust_control.jobs.learn import AxisResult
    from gp_robust_control.logs.diagnosis import Diagnosis
    from gp_robust_control.settings import Config


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="a bag or a CSV file")
    parser.add_argument("--validate", type=Path, metavar="LOG", help="another flight to predict")
    add_source(parser)
    options.add_config(parser)
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Learn, save the model, and print each axis's verdict."""
    from gp_robust_control.jobs.learn import learn
    from gp_robust_control.logs.flight_log import read_log

    first = read_log(args.logs[0], given_config(args), args.mapping, **named_of(args))
    rest = [*args.logs[1:], *filter(None, [args.validate])]
    logs = [first, *(read_log(path, first.config, args.mapping, **named_of(args)) for path in rest)]
    names = {log.run.config["vehicle"]["name"] for log in logs if log.run}
    if len(names) > 1 and not given_config(args):
        raise InputError(f"the logs are of different vehicles: {', '.join(sorted(names))}")
    validation = logs.pop() if args.validate else None
    learned = learn(logs, validation)
    path = save(args, "learn", learned.snapshot)
    if args.json:
        result = {
            "axes": {name: asdict(axis) for name, axis in learned.axes.items()},
            "model": str(path),
            "logs": [_about(diagnosis) for diagnosis in learned.logs],
            "validation": learned.validation and _about(learned.validation),
        }
        print(json.dumps(result, indent=2))
        return 0
    for diagnosis in filter(None, [*learned.logs, learned.validation]):
        role = "Validated on" if diagnosis is learned.validation else "Read"
        print(f"{role} {diagnosis.log.path} ({diagnosis.log.read_with})")
        shown = {axis.reason for axis in learned.axes.values()}
        refusals = [why for why in diagnosis.refused.values() if why not in shown]
        print(*(f"  {s}" for s in [diagnosis.summary(), *diagnosis.notes, *refusals]), sep="\n")
    print(table(learned.axes))
    print(f"Model of the {first.config.vehicle.kind} '{first.config.vehicle.name}': {path}")
    return 0


def add_source(parser: argparse.ArgumentParser) -> None:
    """The options that say how to read a log; the last three come back from `named_of`."""
    parser.add_argument(
        "--mapping",
        metavar="NAME|YAML",
        help="columns, units and signs (default: the shipped mapping that fits the log)",
    )
    parser.add_argument("--pose-topic", metavar="TOPIC", help="default: found by type")
    parser.add_argument("--body", metavar="NAME", help="one body or frame of the pose topic")
    parser.add_argument("--command-topic", metavar="TOPIC", help="default: the mapping's")


def named_of(args: argparse.Namespace) -> dict[str, str]:
    """The topics and the body that were named."""
    return {k: v for k in ("pose_topic", "body", "command_topic") if (v := getattr(args, k))}


def given_config(args: argparse.Namespace) -> Config | None:
    """The config that was named; None leaves the choice to the log."""
    return options.config_of(args) if args.config or args.vehicle else None


def save(args: argparse.Namespace, name: str, snapshot: Snapshot) -> Path:
    """Save a model in `--out`, beside any that is there: that one may have cost a flight."""
    from gp_robust_control.controllers.saved import save_model

    path = unused_path(options.out_of(args, name) / MODEL_FILE)
    save_model(path, snapshot)
    return path


def table(axes: dict[str, AxisResult]) -> str:
    """One line an axis."""
    validated = any(axis.error_m is not None for axis in axes.values())
    lines = [f"axis   delay{'   error in 0.5 s   coverage' * validated}   verdict"]
    for name, axis in axes.items():
        line = f"{name:4}{'-' if axis.delay_s is None else f'{1e3 * axis.delay_s:.0f} ms':>8}"
        if axis.error_m is not None and axis.coverage is not None:
            error = f"{1e3 * axis.error_m:.1f} {'mrad' if name == 'yaw' else 'mm'}"
            line += f"{error:>17}{100 * axis.coverage:9.0f} %"
        elif validated:
            line += f"{'-':>17}{'-':>11}"
        lines.append(
            f"{line}   {'certified' if axis.certified else f'not certified: {axis.reason}'}"
        )
    return "\n".join(lines)


def _about(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        "path": str(diagnosis.log.path),
        "read_with": diagnosis.log.read_with,
        "used_s": diagnosis.used,
        "left_out_s": diagnosis.left_out,
        "refused": diagnosis.refused,
        "notes": diagnosis.notes,
    }
