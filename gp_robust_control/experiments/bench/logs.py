"""What `gp-robust learn` takes, from opening the log to the saved model."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.saved import save_model
from gp_robust_control.experiments.bench.data import Workload
from gp_robust_control.experiments.bench.measure import Row, in_new_process, memory, timed
from gp_robust_control.flight.signals import PERIOD, Command, Motors, Pose
from gp_robust_control.jobs.learn import learn
from gp_robust_control.logs import messages, topics
from gp_robust_control.logs.flight_log import read_log
from gp_robust_control.logs.recording import blank
from gp_robust_control.logs.writer import BagWriter

CAMERA = topics.Topic("camera/image/compressed", "sensor_msgs/msg/CompressedImage")
FRAME_BYTES, FRAME_EVERY = 40_000, 16
"""Five incompressible frames a second: 720 MB an hour, more than the reader may hold."""
HEADER = "t,x,y,z,qx,qy,qz,qw,cmd_roll,cmd_pitch,cmd_yaw_rate,cmd_vertical"


class _Outcome(NamedTuple):
    time: float
    peak: float
    used: float
    certified: int

    @property
    def check(self) -> tuple[str, bool]:
        return f"{self.used:.0f} s used, {self.certified} axes certified", self.certified > 0


def run(workload: Workload) -> Iterator[Row]:
    """Each log is learned in a new process. Its imports are not timed."""
    flight, minutes = workload.simulated[0], workload.minutes
    with TemporaryDirectory() as name:
        folder, rows = Path(name), flight[: round(40.0 / PERIOD)]
        table = np.column_stack([PERIOD * np.arange(len(rows)), rows])
        np.savetxt(csv := folder / "simulated.csv", table, "%.9g", ",", header=HEADER, comments="")
        for path, mapping in [
            (csv, None),
            *((path, workload.mapping) for path in workload.flights),
        ]:
            found = in_new_process(_learn, path, mapping, folder)
            yield Row(
                "learn a log", path.stem, found.time, "", "4 s", found.time < 4.0, *found.check
            )

        outcomes = []
        for share in 0.25, 1.0:
            _write_bag(bag := folder / f"bag-{share:.0%}", flight, share * minutes)
            outcomes.append(in_new_process(_learn, bag, None, folder))
    part, whole = outcomes
    ratio, case = whole.time / part.time, f"{minutes:g} min with a camera"
    result = f"{ratio:.1f} × a quarter of it"
    check = whole.check[0], whole.check[1] and whole.used > 0.9 * 60.0 * minutes
    yield Row("learn a bag", case, whole.time, result, "linear", ratio < 5.0, *check)
    yield Row(
        *("memory to learn it", case, whole.peak, "", "500 MB", whole.peak < 500.0, *check),
        unit="MB",
    )


def _learn(path: Path, mapping: str | None, out: Path) -> _Outcome:
    def work() -> tuple[float, int]:
        learned = learn([read_log(path, mapping=mapping)])
        save_model(out / "model.json", learned.snapshot)
        return learned.logs[0].used, sum(axis.certified for axis in learned.axes.values())

    spent, (used, certified) = timed(work)
    return _Outcome(spent, memory(peak=True), used, certified)


def _write_bag(folder: Path, flight: Array, minutes: float) -> None:
    """The flight over and over, with a pause of a second between the copies."""
    with BagWriter(folder) as bag:
        pose, command, frame = (
            blank(bag.types, t.type) for t in (topics.POSE, topics.COMMAND, CAMERA)
        )
        random = np.random.default_rng(0)
        for index in range(round(60.0 * minutes / PERIOD)):
            copy, place = divmod(index, len(flight) + 80)
            due = []
            if place < len(flight):
                row = flight[place].tolist()
                # Each copy is shifted a little, or it would be left out as a repeat.
                x, y, z = (value + 1e-4 * copy for value in row[:3])
                messages.fill_pose(pose.pose, Pose((x, y, z), row[3:7]))
                messages.fill_command(command.twist, Command(*row[7:])._replace(motors=Motors.ON))
                due += [(topics.POSE, pose), (topics.COMMAND, command)]
            if not index % FRAME_EVERY:
                frame.data = np.frombuffer(random.bytes(FRAME_BYTES), np.uint8)
                due.append((CAMERA, frame))
            now = 10**18 + round(1e9 * PERIOD) * index
            for topic, message in due:
                messages.fill_header(message, now)
                data = bytes(bag.types.serialize_cdr(message, topic.type))
                bag.write_raw(topic.name, topic.type, now, data)
