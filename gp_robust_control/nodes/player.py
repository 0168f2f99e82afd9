"""The node that plays a recorded flight to the learner. It has no publisher for commands."""

import time

from geometry_msgs.msg import PoseStamped

from gp_robust_control.errors import InputError
from gp_robust_control.flight.samples import BATCH
from gp_robust_control.flight.signals import Pose
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.diagnosis import diagnose, require_flight, samples_of
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.nodes import wire
from gp_robust_control.nodes.base import OK, Diagnosis, GraphNode

MAX_RATE = 10.0
QUIET = 3.0
"""s without a new model or new gains after which a finished replay ends."""


class Player(GraphNode):
    """Publishes a log's poses and samples at `rate` times real time, and then exits."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        if not 0 < self.options.rate <= MAX_RATE:
            raise InputError(f"rate must be above 0 and at most {MAX_RATE:g}")
        self._log = read_log(self.options.bag, self.config, self.options.mapping or None)
        diagnosis = diagnose(self._log)
        require_flight([diagnosis], "nothing to replay")
        self.get_logger().info("; ".join([diagnosis.summary(), *diagnosis.notes]))
        self._samples = samples_of(diagnosis, self.config)
        self._row = self._sample = 0
        self._began: float | None = None
        self._busy_at = 0.0
        self._poses, self._pose = wire.publisher(self, topics.POSE), PoseStamped()
        self._batches = wire.publisher(self, topics.SAMPLES)
        for topic in (topics.MODEL, topics.GAINS):
            self.listen(topic, lambda _: setattr(self, "_busy_at", time.monotonic()), raw=True)

    def diagnose(self) -> Diagnosis:
        summary = "playing" if self._began else "waiting for the learner and synthesis"
        return OK, summary, {"played": f"{self._row / len(self._log.t):.0%}"}

    def work(self) -> float:
        log, now = self._log, time.monotonic()
        if self._began is None:
            if self.count_publishers(topics.GAINS.name) and self._busy_at:
                self._began = now + 0.5
            return 0.1
        if self._row == len(log.t):
            self.stopping |= now - self._busy_at > QUIET
            return 0.1
        wait = self._began + log.t[self._row] / self.options.rate - now
        if wait > 0:
            return min(float(wait), 0.1)
        t, pose = log.t[self._row], Pose(log.position[self._row], log.quaternion[self._row])
        messages.fill_header(self._pose, self.ros_time(), messages.SIMULATED_FRAME)
        messages.fill_pose(self._pose.pose, pose)
        self._poses.publish(self._pose)
        self._row += 1
        self._busy_at = now
        while self._sample < len(self._samples):
            batch = self._samples[self._sample : self._sample + BATCH]
            if batch.t[-1] > t and self._row < len(log.t):
                break
            self._batches.publish(wire.samples_message(batch))
            self._sample += BATCH
        return 0.0
