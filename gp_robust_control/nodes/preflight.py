"""The course of `gp-robust check`. It never commands the vehicle, so the motors stay off."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from gp_robust_control.errors import InputError
from gp_robust_control.flight.estimation.sensing import latency_of
from gp_robust_control.flight.signals import Quaternion, Triple
from gp_robust_control.logs import topics
from gp_robust_control.logs.messages import SIMULATED_FRAME
from gp_robust_control.nodes import preflight_findings as judge
from gp_robust_control.nodes.pose_input import subscribe_poses
from gp_robust_control.nodes.preflight_findings import Finding, Recording
from gp_robust_control.settings import Config
from gp_robust_control.vehicles.spec import spec_of

DISCOVERY = 3.0
"""Seconds to wait for the first pose."""
AT_REST = 3.0
IN_HAND = 0.4


class _Listener:
    def __init__(self, node: Node, config: Config) -> None:
        self._rows: list[tuple[float, ...]] = []
        self._clock = node.get_clock()
        self.latency = 0.0
        """How old the poses of the last recording were on arrival, by their stamps, s."""
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        poses = subscribe_poses(node, config, self._receive, ignore_frame=SIMULATED_FRAME)
        self.topic = poses.topic_name

    def _receive(self, position: Triple, quaternion: Quaternion, stamp: float) -> None:
        arrival = 1e-9 * self._clock.now().nanoseconds
        self._rows.append((time.monotonic(), *position, *quaternion, arrival, stamp))

    def record(self, duration: float, most: int | None = None) -> Recording:
        """The poses of the next `duration` seconds, or the first `most` of them."""
        self._executor.spin_once(0.0)  # a pose that has waited is old
        self._rows.clear()
        start = time.monotonic()
        while (left := start + duration - time.monotonic()) > 0 and len(self._rows) != most:
            self._executor.spin_once(left)
        rows = np.array(self._rows).reshape(-1, 10)
        self.latency = latency_of(rows[:, 8].tolist(), rows[:, 9].tolist())
        return Recording(time.monotonic() - start, rows[:, 0] - start, rows[:, 1:4], rows[:, 4:8])


def preflight(
    node: Node, config: Config, ask: Callable[[str], None] | None, patience: float
) -> Generator[Finding, None, None]:
    """Run each test in turn.

    `ask(request)` returns once the user has done that; None leaves those tests out. `patience` is
    the longest wait for the link, s.
    """
    listener = _Listener(node, config)
    heard = len(listener.record(DISCOVERY, most=1).times)
    recording = listener.record(AT_REST if heard else 0.0)
    rest = judge.held(recording, None)
    if len(recording.times):
        yield from judge.judge_stream(recording)
        yield judge.judge_age(config, listener.latency)
    else:
        published = {
            name: types
            for name, types in node.get_topic_names_and_types()
            if node.count_publishers(name)
        }
        yield judge.judge_silence(config, listener.topic, published)
    if rest is not None:
        yield from judge.judge_rest(config, recording, rest)

    # An idle link tells the motors to stay off, which would drop a vehicle that is being flown.
    if node.count_publishers(node.resolve_topic_name(topics.COMMAND.name)):
        yield Finding("link", False, "a controller is running: land, and end its launch first")
        return
    try:
        vehicle = spec_of(config).connect(config)
    except InputError as error:
        yield Finding("link", False, str(error))
        yield from _by_hand(config, listener, rest, ask, lambda: None)
        return
    with closing(vehicle):
        deadline = time.monotonic() + patience
        while vehicle.health().fault and time.monotonic() < deadline:
            time.sleep(0.05)
        yield from judge.judge_vehicle(vehicle.health())
        yield from _by_hand(config, listener, rest, ask, lambda: getattr(vehicle, "tilt", None))


def _by_hand(
    config: Config,
    listener: _Listener,
    rest: judge.Held | None,
    ask: Callable[[str], None] | None,
    onboard: Callable[[], tuple[float, float] | None],
) -> Iterator[Finding]:
    if rest is not None and ask is not None:
        for move in judge.MOVES:
            ask(move.request)
            now = judge.held(listener.record(IN_HAND), onboard())
            yield from judge.judge_move(config, move, rest, now)
