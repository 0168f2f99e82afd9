"""`gp-robust check`: test motion capture and the link, with the motors off."""

import argparse
import json
import sys
from contextlib import closing

from gp_robust_control.cli import options
from gp_robust_control.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    options.add_config(parser)
    parser.add_argument("--namespace", default="", help="the vehicle's ROS namespace")
    parser.add_argument(
        "--hands-off",
        action="store_true",
        help="ask for nothing by hand, and so leave the up axis, units and signs untested",
    )
    parser.add_argument(
        "--wait",
        type=options.positive,
        default=20,
        metavar="SECONDS",
        help="the longest wait for the link (default: 20)",
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Print each finding. The exit code is 1 if any test failed."""
    from gp_robust_control.nodes.standalone import standalone_node

    config = options.config_of(args)
    findings = []
    with standalone_node("check", args.namespace) as node:
        from gp_robust_control.nodes.preflight import preflight

        print("Leave the vehicle still on the floor. The motors stay off.", file=sys.stderr)
        with closing(preflight(node, config, None if args.hands_off else _ask, args.wait)) as tests:
            for finding in tests:
                findings.append(finding)
                line = f"{'ok' if finding.passed else 'FAIL':4}  {finding.name:14}  {finding.text}"
                print(line, file=sys.stderr if args.json else sys.stdout, flush=True)

    failed = [finding.name for finding in findings if not finding.passed]
    failed.sort(key=lambda name: name not in ("units", "up"))  # these make other tests fail too
    if args.json:
        result = {"passed": not failed, "signs_tested": any(f.name == "yaw" for f in findings)}
        print(json.dumps(result | {"findings": [finding._asdict() for finding in findings]}))
    elif failed:
        print(f"Do not fly. Failed: {', '.join(failed)}. Fix '{failed[0]}', then check again.")
    elif args.hands_off:
        print("Passed, but the up axis, units and signs were not tested.")
    else:
        print("Ready to fly.")
    return 1 if failed else 0


def _ask(request: str) -> None:
    print(f"{request}, then press Enter.", file=sys.stderr, flush=True)
    if not sys.stdin.readline():
        raise InputError("nobody is there to press Enter: run it in a terminal, or use --hands-off")
