"""Finding Gazebo, and running it in a process of its own.

Gazebo's libraries clash with those of NumPy's and ROS's wheels, and its server swallows Ctrl-C.
A separate process avoids both, and may use another Python version than ours.
"""

import os
import re
import socket
import subprocess
import sys
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gp_robust_control.errors import InputError
from gp_robust_control.vehicles import gazebo_server
from gp_robust_control.vehicles.gazebo_server import INPUTS, STATE

VARIABLE = "GP_ROBUST_GAZEBO_PYTHON"
PATIENCE = 60.0
"""How long Gazebo may take to start or to answer, s."""


class Installation(NamedTuple):
    """A Python that has Gazebo's bindings, and the environment that it needs."""

    python: Path
    environment: dict[str, str]


def find_gazebo() -> Installation:
    """The Python named by `VARIABLE`, or else `make gazebo`'s, ours or the system's."""
    own = Path(__file__).resolve().parents[2] / ".gazebo/bin/python"
    chosen = os.environ.get(VARIABLE)
    problems = []
    for python in map(Path, [chosen] if chosen else [str(own), sys.executable, "/usr/bin/python3"]):
        found = Installation(python, _environment(python))
        try:
            probe = subprocess.run(
                [python, gazebo_server.__file__], env=found.environment, capture_output=True
            )
        except OSError as error:
            problems.append(f"{python}: {error.strerror}")
            continue
        if probe.returncode == 0:
            return found
        problems.append(f"{python}: {_summary(probe.stderr)}")
    raise InputError(
        "Gazebo's Python bindings were not found. Run `make gazebo-install` in the checkout, or "
        "install python3-gz-sim8 (Harmonic) or python3-gz-sim9 (Ionic), or set "
        f"{VARIABLE} to a Python that has them. Tried {'; '.join(problems)}"
    )


class GazeboProcess:
    """A Gazebo server that takes one physics step whenever it is told to."""

    def __init__(self, world: str, gui: bool) -> None:
        python, environment = find_gazebo()
        if gui and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise InputError("Gazebo's window needs a display, and DISPLAY is not set")
        folder = TemporaryDirectory(prefix="gp-robust-gazebo-")
        path = Path(folder.name, "world.sdf")
        path.write_text(world, encoding="utf-8")
        self._log = path.with_name("log")
        # A partition of its own keeps this world's topics apart from any other's.
        environment = {"GZ_IP": "127.0.0.1", "GZ_PARTITION": path.parent.name, **environment}
        self._link, far = socket.socketpair()
        self._link.settimeout(PATIENCE)
        children: list[subprocess.Popen[bytes]] = []
        self.close = weakref.finalize(self, _end, children, self._link, folder)
        # A group of its own: Ctrl-C asks the vehicle to land, for which physics must go on.
        with far, self._log.open("wb") as log:
            server = [str(python), gazebo_server.__file__, str(path), str(far.fileno())]
            children.append(
                subprocess.Popen(
                    server,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[far.fileno()],
                    process_group=0,
                )
            )
        self.state = self._exchange(b"")
        """The body now, laid out as `STATE`."""
        if gui:
            try:
                children.append(subprocess.Popen(["gz", "sim", "-g"], env=environment))
            except OSError as error:
                raise self.failure("Gazebo's window needs the `gz` command on PATH") from error

    def step(self, *inputs: float) -> None:
        """Apply `INPUTS` for one physics step, and update `state`."""
        self.state = self._exchange(INPUTS.pack(*inputs))

    def failure(self, what: str) -> InputError:
        """End Gazebo, and return an error that says `what` and quotes Gazebo's last words."""
        said = _summary(self._log.read_bytes()) if self.close.alive else ""
        self.close()
        return InputError(f"{what}. Gazebo said: {said}" if said else what)

    def _exchange(self, message: bytes) -> tuple[float, ...]:
        try:
            self._link.sendall(message)
            answer = self._link.recv(STATE.size)
        except OSError:
            answer = b""
        if len(answer) != STATE.size:
            raise self.failure("Gazebo has stopped")
        return STATE.unpack(answer)


def _environment(python: Path) -> dict[str, str]:
    """Ours; but a conda Gazebo must not pick up the libraries of a sourced ROS or of its wheels."""
    prefix = python.absolute().parent.parent
    if not any(prefix.glob("conda-meta/*gz-sim*")):
        return dict(os.environ)
    foreign = re.compile(r"PYTHON(PATH|HOME)|LD_LIBRARY_PATH|GZ_\w+_PATH")
    kept = {name: value for name, value in os.environ.items() if not foreign.fullmatch(name)}
    return kept | {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{kept.get('PATH', '')}",
        "OGRE2_RESOURCE_PATH": str(prefix / "lib/OGRE-Next"),
    }


def _summary(output: bytes) -> str:
    """The end of a program's output, as one line without colours."""
    return " ".join(re.sub(r"\x1b\[[\d;]*m", "", output.decode(errors="replace")).split())[-500:]


def _end(
    children: list[subprocess.Popen[bytes]], link: socket.socket, folder: TemporaryDirectory[str]
) -> None:
    link.close()
    for child in children:
        child.kill()
        child.wait()
    folder.cleanup()
