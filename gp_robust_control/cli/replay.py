"""`gp-robust replay`."""

import argparse
import csv
import json
import time
from dataclasses import asdict
from pathlib import Path

from gp_robust_control.cli import learn, options
from gp_robust_control.outputs import unused_path

CAVEAT = "Replay of a recording, not closed-loop flight: other gains would have flown differently."


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("bag", type=Path, metavar="BAG", help="a bag, or any other log")
    parser.add_argument("--model", type=Path, metavar="JSON", help="a saved model to start from")
    learn.add_source(parser)
    options.add_config(parser)
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Replay, save the model and the course of learning, and compare with the recorded gains."""
    from gp_robust_control.jobs.replay import replay

    start = time.perf_counter()
    config = learn.given_config(args)
    result = replay(args.bag, config, args.model, args.mapping, **learn.named_of(args))
    speed = result.duration / (time.perf_counter() - start)
    model = learn.save(args, "replay", result.snapshot)
    updates = unused_path(model.with_name(f"{model.stem}-updates.csv"))
    with updates.open("w", newline="", encoding="utf-8") as file:
        keys = ("certified", "delay_s", "bound", "samples", "reason")
        writer = csv.writer(file)
        writer.writerow(["t", "axis", *keys])
        for t, axes in result.updates:
            writer.writerows(
                [f"{t:.3f}", n, *(getattr(a, k) for k in keys)] for n, a in axes.items()
            )
    if args.json:
        summary = {
            "closed_loop": False,
            "axes": {name: asdict(axis) for name, axis in result.axes.items()},
            "duration_s": result.duration,
            "times_real_time": speed,
            "recorded_gains": result.recorded,
            "reproduced_gains": result.reproduced,
            "largest_gain_difference": result.difference,
            "notes": result.notes,
            "model": str(model),
            "updates": str(updates),
        }
        print(json.dumps(summary, indent=2))
        return 0
    print(CAVEAT, *(f"  {note}" for note in result.notes), sep="\n")
    print(f"{result.duration:.1f} s in {len(result.updates)} updates, at {speed:.0f} × real time")
    print(learn.table(result.axes))
    if result.recorded:
        within = (
            "" if result.difference is None else f", differing by {result.difference:.2%} at most"
        )
        print(f"{result.reproduced} of {result.recorded} recorded sets of gains came again{within}")
    print(f"Model: {model}\nUpdates: {updates}")
    return 0
