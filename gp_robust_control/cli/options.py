"""Options that several subcommands share."""

from __future__ import annotations

import argparse
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from gp_robust_control.errors import InputError

if TYPE_CHECKING:
    from gp_robust_control.settings import Config


def add_config(parser: argparse.ArgumentParser) -> None:
    """`--vehicle` and `--config`; read them with `config_of`."""
    parser.add_argument(
        "--vehicle",
        metavar="KIND",
        help="crazyflie (the default), ardrone, or a kind that you added",
    )
    parser.add_argument("--config", metavar="YAML", help="a config file instead of a shipped one")


def config_of(args: argparse.Namespace) -> Config:
    """The config that `--vehicle` and `--config` name."""
    from gp_robust_control.settings import load_config

    config = load_config(source) if (source := args.config or args.vehicle) else load_config()
    if args.vehicle not in (None, config.vehicle.kind):
        raise InputError(
            f"{args.config} is for a {config.vehicle.kind}, not --vehicle {args.vehicle}"
        )
    return config


def add_controller(parser: argparse.ArgumentParser) -> None:
    """`--controller`."""
    parser.add_argument(
        "--controller",
        default="robust",
        metavar="NAME",
        help="robust (the default), backstepping, pid, baseline, module:Class, or an entry point",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    """`--json`."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_out(parser: argparse.ArgumentParser) -> None:
    """`--out`; read it with `out_of`."""
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write (default: a new folder in runs/)"
    )


def out_of(args: argparse.Namespace, name: str) -> Path:
    """Create and return the output folder."""
    out: Path = args.out or Path("runs") / f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]
    out.mkdir(parents=True, exist_ok=True)
    return out


def positive(text: str) -> int:
    """An argparse type: a whole number of at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of at least 1")
    return int(text)
