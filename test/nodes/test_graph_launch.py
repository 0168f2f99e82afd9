"""Each launch file under the real `ros2 launch`, from a colcon build."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from flights import model_in
from ros_harness import Flight, assert_landed_and_saved, recorded, stand_in

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Motors
from gp_robust_control.logs import topics
from gp_robust_control.nodes.__main__ import NODES
from gp_robust_control.vehicles.gazebo import find_gazebo

pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """Makes the command line of `ros2 launch`."""
    pytest.importorskip("launch_ros", reason="needs launch_ros, which comes with a real ROS 2")
    assert shutil.which("ros2")
    workspace = tmp_path_factory.mktemp("workspace")
    build = [sys.executable, "-m", "colcon", "build", "--paths", Path(__file__).parents[2]]
    subprocess.run(build, cwd=workspace, check=True)
    script = f'. {workspace}/install/local_setup.bash; exec ros2 launch gp_robust_control "$@"'
    return lambda *words: ["bash", "-c", script, "-", *words]


@contextmanager
def launched(launch, folder, backend, **options):
    """A `Flight` whose nodes come from a launch file. Exiting is Ctrl-C in its terminal."""
    with Flight(folder, without=NODES, backend=backend, **options) as flight:
        options |= {"namespace": flight.namespace, "out": flight.out}
        command = launch(
            f"{backend}.launch.py",
            *(f"{k}:={str(v).lower() if v is True else v}" for k, v in options.items()),
        )
        with (flight.out / "nodes.log").open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            yield flight, process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
            assert process.wait(90) == 0
        assert flight.log.count("process has finished cleanly") == len(flight.nodes)
        assert "escalating" not in flight.log


def interrupt_in_flight(launch, folder, backend, **options):
    with launched(launch, folder, backend, **options) as (flight, _):
        flight.wait(lambda: set(flight.nodes) <= set(flight.diagnostics), 60, "every node")
        flight.ready()
        assert {command.motors for command in flight.commands} == {Motors.OFF}
        flight.call("takeoff")
        flight.call("explore")
        flight.wait(lambda: flight.status.samples > 200, 60, "learning")
    assert (
        model_in(assert_landed_and_saved(flight, options.get("config", "crazyflie"))).samples > 200
    )
    return flight


def test_sim_and_then_replay(launch, tmp_path):
    bag = interrupt_in_flight(launch, tmp_path, "sim").out / "bag"
    with launched(launch, tmp_path, "replay", bag=bag, rate=4.0) as (replay, process):
        replay.wait(lambda: process.poll() is not None, 90, "the end of the bag")
    assert len(recorded(replay, topics.GAINS)) > 1
    assert not replay.seen[topics.COMMAND]


def test_gazebo(launch, tmp_path):
    try:
        find_gazebo()
    except InputError as error:
        pytest.skip(str(error))
    interrupt_in_flight(launch, tmp_path, "gazebo", use_sim_time=True)


def test_hardware(launch, tmp_path):
    with stand_in(tmp_path) as config:
        interrupt_in_flight(launch, tmp_path, "hardware", config=config)


@pytest.mark.parametrize(("words", "cause"), [((), "config"), (("config:=crazyflie",), "uri")])
def test_hardware_has_no_default_that_connects(launch, tmp_path, words, cause):
    command = launch("hardware.launch.py", *words)
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)
    assert cause in done.stdout + done.stderr
