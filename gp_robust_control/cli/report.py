"""`gp-robust report`."""

import argparse
from pathlib import Path

from gp_robust_control.cli import learn, options


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("bags", nargs="+", type=Path, metavar="BAG", help="a bag, or any other log")
    learn.add_source(parser)
    options.add_out(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Write the report and print its table."""
    from gp_robust_control.report import write_report

    out = options.out_of(args, "report")
    report = write_report(args.bags, out, args.mapping, **learn.named_of(args))
    print(report.to_json() if args.json else f"{report.summary()}\nReport: {report.path}")
    return 0
