"""The simulated node graph, started for a benchmark."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gp_robust_control.experiments.bench.measure import peer
from gp_robust_control.nodes.graph import Options, describe
from gp_robust_control.nodes.runner import Runner, isolate


@contextmanager
def started(*, echo: bool = False) -> Iterator[tuple[Runner, Any]]:
    """The processes and a `Client`, whose waits fail if one ends. `echo` replaces the bridge."""
    peer("rclpy")
    from gp_robust_control.nodes.client import Client

    isolate()
    namespace = f"bench_{os.getpid()}"
    with TemporaryDirectory() as out, (log := Path(out, "nodes.log")).open("w") as output:
        # On simulated time the vehicle waits for a busy computer, as in the demo.
        nodes = describe(Options(out=out, namespace=namespace, use_sim_time=not echo))
        with Runner(
            (n for n in nodes if not (echo and n.name == "vehicle_bridge")), output
        ) as runner:
            if echo:
                command = [sys.executable, "-m", f"{__package__}.echo", f"{namespace}/echo"]
                runner.processes["echo"] = subprocess.Popen(command, stdout=output, stderr=output)

            def check() -> None:
                if ended := [name for name, p in runner.processes.items() if p.poll() is not None]:
                    last = "".join(log.read_text().splitlines()[-1:])
                    raise ChildProcessError(f"the {ended[0]} node ended: {last}")

            with closing(Client("bench", namespace, check)) as client:
                yield runner, client
