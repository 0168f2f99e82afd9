"""`gp-robust bench`."""

import argparse
from pathlib import Path

from gp_robust_control.cli import options
from gp_robust_control.errors import InputError
from gp_robust_control.experiments.bench import BENCHMARKS, DEFAULT

SIZES = range(800, 100_001)
MAX_MINUTES = 240


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "benchmarks:\n" + "\n".join(f"  {k:17}{v}" for k, v in BENCHMARKS.items())
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help="default: all but nodes")
    parser.add_argument(
        "--flights", nargs="+", type=Path, default=[], metavar="LOG", help="real flights to add"
    )
    parser.add_argument("--mapping", metavar="NAME|YAML", help="for the flights, as in `learn`")
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=options.positive,
        default=[800, 3000, 30_000],
        metavar="N",
        help="samples of simulated flight (default: 800 3000 30000)",
    )
    parser.add_argument(
        "--minutes", type=options.positive, default=60, help="of the long flights (default: 60)"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Print the table. The exit code is 1 if an answer failed its check, whatever the speed."""
    if unknown := [name for name in args.names if name not in BENCHMARKS]:
        raise InputError(f"no benchmark '{unknown[0]}': choose from {', '.join(BENCHMARKS)}")
    if any(size not in SIZES for size in args.sizes):
        raise InputError(f"--sizes must be between {SIZES[0]} and {SIZES[-1]}")
    if args.minutes > MAX_MINUTES:
        raise InputError(f"--minutes must be at most {MAX_MINUTES}")
    from gp_robust_control.experiments.bench import suite
    from gp_robust_control.experiments.bench.data import Workload

    sizes = tuple(sorted(set(args.sizes)))
    workload = Workload(sizes, args.minutes, tuple(args.flights), args.mapping)
    _ = workload.real  # A bad log is refused before any long work.
    report = suite.run(list(dict.fromkeys(args.names or DEFAULT)), workload)
    if report.skipped and not report.rows:
        raise InputError("; ".join(report.skipped.values()))
    print(report.to_json() if args.json else report.summary())
    return int(not all(row.valid for row in report.rows))
