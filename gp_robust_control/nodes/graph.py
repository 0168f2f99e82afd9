"""The node graph as plain data. The launch files, the demo and the tests all start it from here.

`ros2 launch` runs under the system's Python, so this module imports the standard library only.
"""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from os.path import expanduser
from pathlib import Path
from typing import Literal, NamedTuple

from gp_robust_control.errors import InputError
from gp_robust_control.outputs import BAG_FOLDER, MODEL_FILE

Backend = Literal["sim", "gazebo", "hardware", "replay"]
Role = Literal["all", "flight", "learning"]

WITHOUT_SYNTHESIS = {"backstepping", "baseline", "pid"}
"""Any other controller may have one. Only the nodes can import it to find out."""
BAD_INPUT = 2
"""The exit code of a node that cannot start. It ends the whole graph."""
SHUTDOWN_TIME = 60.0
"""s. What a node gets, after Ctrl-C, to see the vehicle down and close its files."""


@dataclass(frozen=True)
class Options:
    """The launch arguments. Each reaches every node as a ROS parameter."""

    backend: Backend = "sim"
    vehicle: str = ""
    controller: str = "robust"
    """Names between commas. The first flies, and the others can be switched to."""
    config: str = ""
    namespace: str = ""
    model: str = ""
    record: bool = True
    out: str = ""
    role: Role = "all"
    bag: str = ""
    mapping: str = ""
    rate: float = 1.0
    gui: bool = False
    use_sim_time: bool = False


class NodeSpec(NamedTuple):
    """One process, named after its executable. The graph shuts down when a `required` one ends."""

    name: str
    namespace: str
    ros_arguments: tuple[str, ...]
    required: bool


def run_folder(options: Options) -> Path:
    """Where the bag and the model go: `out`, or a new folder in runs/."""
    label = "-".join(filter(None, [options.backend, *options.namespace.split("/")]))
    fresh = f"runs/{label}-{datetime.now():%Y%m%d-%H%M%S-%f}"
    return Path(options.out or fresh).expanduser().absolute()


def describe(options: Options) -> list[NodeSpec]:
    """The processes that this computer runs for `options`."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", options.namespace, re.ASCII):
        raise InputError(
            f"namespace '{options.namespace}' must start with a letter and hold only A-Z, 0-9, _"
        )
    if options.backend == "hardware" and not options.config:
        raise InputError("give config:=FILE, with the address of your vehicle")

    if options.backend == "replay" and options.controller != "robust":
        raise InputError("a replay runs the learner of the robust controller, and no controller")

    controllers = [name.strip() for name in options.controller.split(",")]
    required = {}
    if options.role != "learning":
        if options.backend == "replay":
            required["bag_player"] = True
        else:
            law = "backstepping" if controllers[0] == "backstepping" else "controller"
            required |= {law: True, "vehicle_bridge": True, "guidance": False}
        required["display"] = False
        if options.record:
            required["recorder"] = False
    if options.role != "flight":
        required["learner"] = False
        if set(controllers) - WITHOUT_SYNTHESIS:
            required["synthesis"] = False

    out = run_folder(options)
    for writer, name in (("recorder", BAG_FOLDER), ("learner", MODEL_FILE)):
        if writer in required and (out / name).exists():
            raise InputError(f"{out / name} is from an earlier run; choose another output folder")

    # A shell leaves the ~ of config:=~/file alone.
    paths = {key: expanduser(vars(options)[key]) for key in ("config", "model", "bag", "mapping")}
    parameters = vars(options) | paths | {"out": str(out)}
    namespace = parameters.pop("namespace")
    nodes = []
    for name, needed in required.items():
        # These never read the time, so /clock would only keep them busy.
        own = {"use_sim_time": False} if name in ("learner", "synthesis") else {}
        arguments = []
        for key, value in (parameters | own).items():
            if value != "":
                arguments += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        nodes.append(NodeSpec(name, namespace, tuple(arguments), needed))
    return nodes
