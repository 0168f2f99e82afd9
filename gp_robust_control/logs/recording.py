"""Recording a flight without ROS, on the same topics as the node graph."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from gp_robust_control.flight.samples import Samples
from gp_robust_control.flight.signals import Command, Pose, Reference, State, Status
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.topics import Run, Source, Topic
from gp_robust_control.logs.writer import BagWriter
from gp_robust_control.settings import Config


class FlightRecorder:
    """Writes one flight to a new bag in `folder`. Every `t` is in seconds, and not negative."""

    def __init__(self, folder: str | Path, config: Config, controller: str, source: Source) -> None:
        self._run: str | None = topics.run_to_json(Run.of(config, controller, source))
        self._bag = BagWriter(folder)
        self._blank = {t.type: blank(self._bag.types, t.type) for t in topics.TOPICS}
        self._phase = ""

    def pose(self, t: float, pose: Pose) -> None:
        """What motion capture measured."""
        messages.fill_pose(self._blank[topics.POSE.type].pose, pose)
        self._write(topics.POSE, t)

    def state(self, t: float, state: State) -> None:
        """The filter's estimate."""
        messages.fill_state(self._blank[topics.STATE.type], state)
        self._write(topics.STATE, t)

    def command(self, t: float, command: Command) -> None:
        """What was sent to the vehicle."""
        messages.fill_command(self._blank[topics.COMMAND.type].twist, command)
        self._write(topics.COMMAND, t)

    def reference(self, t: float, reference: Reference) -> None:
        """What the user asked for."""
        messages.fill_reference(self._blank[topics.REFERENCE.type].pose, reference)
        self._write(topics.REFERENCE, t)

    def samples(self, t: float, samples: Samples) -> None:
        """One batch for the learners."""
        message, array = self._blank[topics.SAMPLES.type], samples.to_array()
        dimension = self._bag.types.types["std_msgs/msg/MultiArrayDimension"]
        message.layout.dim = messages.dimensions_of(array, dimension, samples.origin)
        message.data = np.ascontiguousarray(array, dtype=float).ravel()
        self._write(topics.SAMPLES, t)

    def status(self, t: float, status: Status) -> None:
        """The controller's summary."""
        self._text(topics.STATUS, t, topics.status_to_json(status))

    def phase(self, t: float, phase: str) -> None:
        """The mission's phase. Only changes are written."""
        if phase != self._phase:
            self._phase = phase
            self._text(topics.PHASE, t, phase)

    def model(self, t: float, json: str) -> None:
        """What a learner published."""
        self._text(topics.MODEL, t, json)

    def gains(self, t: float, json: str) -> None:
        """What a synthesis published."""
        self._text(topics.GAINS, t, json)

    def close(self) -> None:
        """Finish the bag."""
        self._bag.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _text(self, topic: Topic, t: float, text: str) -> None:
        self._write(topic, t, self._bag.types.types[topic.type](data=text))

    def _write(self, topic: Topic, t: float, message: Any = None) -> None:
        if self._run is not None:
            # Sent with the first message, so that it bears the flight's own clock.
            run, self._run = self._run, None
            self._text(topics.RUN, t, run)
        message = message or self._blank[topic.type]
        time_ns = round(t * 1e9)
        if hasattr(message, "header"):
            messages.fill_header(message, time_ns)
        data = self._bag.types.serialize_cdr(message, topic.type)
        self._bag.write_raw(topic.name, topic.type, time_ns, bytes(data))


def blank(types: Typestore, type_name: str) -> Any:
    """A `rosbags` message of zeros, as rclpy's constructors make one."""

    def zero(kind: Nodetype, detail: Any) -> Any:
        if kind == Nodetype.NAME:
            return blank(types, detail)
        if kind == Nodetype.BASE:
            return "" if detail[0] == "string" else 0
        return np.zeros(detail[1]) if kind == Nodetype.ARRAY else []

    _, fields = types.fielddefs[type_name]
    return types.types[type_name](**{name: zero(*field) for name, field in fields})
