"""What every node of the graph shares: options, config, diagnostics, and the main loop."""

import gc
import logging
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from gp_robust_control.controllers.saved import Snapshot, load_model
from gp_robust_control.errors import InputError
from gp_robust_control.flight.safety.supervisor import LOG
from gp_robust_control.flight.signals import Origin, Quaternion, Reply, Triple
from gp_robust_control.logs import messages
from gp_robust_control.logs.topics import Topic
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.graph import Options
from gp_robust_control.nodes.pose_input import subscribe_poses
from gp_robust_control.settings import Config, load_config, updated
from gp_robust_control.settings.inputs import PoseSettings
from gp_robust_control.settings.kinds import DEFAULT_KIND
from gp_robust_control.settings.loader import validate
from gp_robust_control.settings.section import Section
from gp_robust_control.vehicles.spec import spec_of

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Diagnosis = tuple[bytes, str, dict[str, Any]]
"""A level, a summary and named values."""

DISCOVERY_TIME = 1.5
"""s. How long a new node listens for another graph before it joins in."""
SLOW_DISCOVERY_TIME = 3.5
"""s for which it then still counts as the newcomer, in case discovery lost a packet."""


class _RosLog(logging.Handler):
    """Puts the core's log on /rosout."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._log.warning(self.format(record))


class _Parameters(Section, strict=False):
    options: Options


class GraphNode(Node):
    """A node with the graph's options and config.

    Real and simulated graphs never share a namespace: each node announces its kind on a hidden
    topic, the newcomer refuses to start, and if they meet later the simulated one leaves.
    """

    exclusive = ""
    """A job that only one node in a namespace may have."""

    def __init__(self, name: str) -> None:
        super().__init__(
            name,
            automatically_declare_parameters_from_overrides=True,
            start_parameter_services=False,
        )
        self.options, self.config = self._read_parameters()
        self.real = self.options.backend == "hardware"
        self.origin: Origin = "unknown" if self.options.backend == "replay" else "simulated"
        """Of the data that this graph makes."""
        if self.real:
            self.origin = spec_of(self.config).origin(self.config)
        self.command_frame = f"{self.options.backend}/{self.config.vehicle.name}"
        """A bridge obeys only the commands that bear its own."""
        self.stopping = False
        self._diagnostics = wire.publisher(self, wire.DIAGNOSTICS)
        self._said = ""
        LOG.addHandler(_RosLog(self))
        self._posed_ns = 0

        time.sleep(DISCOVERY_TIME)
        if conflict := self.conflict():
            raise InputError(conflict)
        if self.exclusive:
            self._refuse_twin(own=0)
            self.create_publisher(Empty, f"_{self.exclusive}", 1)
        self.create_publisher(Empty, "_hardware" if self.real else "_simulated", 1)

    def diagnose(self) -> Diagnosis:
        """What /diagnostics says of this node, once a second."""
        return OK, "running", {}

    def work(self) -> float:
        """Do what is due between callbacks. Returns the longest wait until the next call, s."""
        return 0.25

    def finished(self) -> bool:
        """Whether the node may exit now. Asked once `stopping` is set."""
        return True

    def close(self) -> None:
        """Release what the node holds. Runs after an error too."""

    def run(self, interrupted: Callable[[], bool]) -> None:
        """Serve callbacks until `interrupted()` and `finished()`."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        # Keeps the imports' objects out of later collections, which would stall a control step.
        gc.freeze()
        due, new_until = 0.0, time.monotonic() + SLOW_DISCOVERY_TIME
        try:
            while not (self.stopping and self.finished()):
                executor.spin_once(max(self.work(), 0.0))
                self.stopping = self.stopping or interrupted()
                if time.monotonic() >= due:
                    due = time.monotonic() + 1.0
                    self._publish_diagnosis()
                    if not self.real and (conflict := self.conflict()):
                        raise InputError(conflict)
                    if self.exclusive and time.monotonic() < new_until:
                        self._refuse_twin(own=1)
        finally:
            self.close()
            self.destroy_node()

    def conflict(self) -> str:
        """Why this graph must not fly here, or an empty text."""
        other, marker = ("simulation", "_simulated") if self.real else ("real vehicle", "_hardware")
        if not self.count_publishers(marker):
            return ""
        return (
            f"the nodes of a {other} are running in the namespace {self.get_namespace()}; "
            "stop them, or choose another namespace"
        )

    def subscribe_poses(
        self, callback: Callable[[Triple, Quaternion, float], None], depth: int = 1
    ) -> Any:
        """Receive motion capture in the room's frame. A real vehicle takes no simulated pose."""
        foreign = messages.SIMULATED_FRAME if self.real else None

        def timed(position: Triple, quaternion: Quaternion, stamp: float) -> None:
            self._posed_ns = round(stamp * 1e9)  # a pose may overtake the /clock of its own step
            callback(position, quaternion, stamp)

        receive = timed if self.options.use_sim_time else callback
        return subscribe_poses(self, self.config, receive, depth=depth, ignore_frame=foreign)

    def ros_time(self) -> int:
        """The time for stamps, ns."""
        if self.options.use_sim_time:
            return int(max(self.get_clock().now().nanoseconds, self._posed_ns))
        return time.time_ns()

    def steady_time(self) -> float:
        """The time for control, s. It does not jump when the computer's clock is set."""
        return self.ros_time() * 1e-9 if self.options.use_sim_time else time.monotonic()

    def listen(self, topic: Topic, callback: Callable[[Any], None], **options: Any) -> None:
        """Subscribe. If the callback raises `InputError`, that is logged and the node goes on."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except InputError as error:
                self.refused(topic, str(error))

        wire.subscribe(self, topic, guarded, **options)

    def refused(self, topic: Topic, why: str) -> None:
        """Log a refusal, unless it repeats the last one."""
        if (text := f"refused {topic.name}: {why}") != self._said:
            self._said = text
            self.get_logger().warning(text)

    def serve(self, name: str, action: Callable[[], Reply]) -> None:
        """Offer `action` as a Trigger service."""

        def respond(_: Any, response: Any) -> Any:
            reply = action()
            response.success, response.message = bool(reply.accepted), reply.message
            self.get_logger().info(f"{name}: {reply.message}")
            return response

        self.create_service(Trigger, name, respond)

    def _refuse_twin(self, own: int) -> None:
        if self.count_publishers(f"_{self.exclusive}") > own:
            raise InputError(
                f"the namespace {self.get_namespace()} has a {self.exclusive} already, "
                "or had one that was killed in the last 20 s; give each vehicle its own"
            )

    def _publish_diagnosis(self) -> None:
        level, summary, values = self.diagnose()
        status = DiagnosticStatus(
            level=level,
            name=self.get_fully_qualified_name(),
            message=summary,
            hardware_id=self.config.vehicle.name,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def saved_model(self) -> Snapshot | None:
        """The model that `model:=` names, if it may fly this vehicle."""
        path = self.options.model
        return load_model(path, self.config, hardware=self.origin == "real") if path else None

    def _read_parameters(self) -> tuple[Options, Config]:
        """Plain names are options. Dotted ones, as from `--params-file`, change the config."""
        plain: dict[str, Any] = {}
        sections: dict[str, dict[str, Any]] = {}
        for name, parameter in self.get_parameters_by_prefix("").items():
            section, dot, key = name.partition(".")
            if dot:
                sections.setdefault(section, {})[key] = parameter.value
            elif name != "start_type_description_service":
                plain[name] = parameter.value
        options = validate(_Parameters, {"options": plain}, "parameters").options
        if options.use_sim_time and options.backend == "hardware":
            raise InputError("a real vehicle cannot fly on use_sim_time")
        kind = options.vehicle or sections.get("vehicle", {}).get("kind")
        if options.backend == "replay" and not (options.config or kind):
            from gp_robust_control.logs.flight_log import read_log

            config = read_log(options.bag, mapping=options.mapping or None).config
        else:
            config = load_config(options.config or kind or DEFAULT_KIND)
        if kind not in (None, config.vehicle.kind):
            raise InputError(f"{options.config} is for a {config.vehicle.kind}, not a {kind}")
        config = updated(config, **sections)
        if options.backend == "hardware":
            config = spec_of(config).on_hardware(config)
        else:
            # A simulation or a replay never publishes on the topic of the real motion capture.
            config = config.model_copy(update={"pose": PoseSettings()})
        return options, config
