"""The graph's description, its trajectories, and how a single node starts."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ros_harness import Flight, goal
from scipy.interpolate import BPoly

from gp_robust_control import Reference, __version__
from gp_robust_control.errors import InputError
from gp_robust_control.jobs.demo import trajectory_message
from gp_robust_control.jobs.mission import EIGHT_DURATION, figure_eight
from gp_robust_control.logs import topics
from gp_robust_control.nodes.base import SLOW_DISCOVERY_TIME
from gp_robust_control.nodes.display import MARKERS, PATH
from gp_robust_control.nodes.graph import BAD_INPUT, Options, describe
from gp_robust_control.nodes.guidance import trajectory_of
from gp_robust_control.nodes.trajectory import PiecewiseTrajectory, goal_of
from gp_robust_control.settings import SHIPPED

ROOT = Path(__file__).parents[2]


def names(**options):
    return {node.name for node in describe(Options(**options))}


def test_two_computers_run_the_whole_graph_between_them():
    assert names(role="learning") == {"learner", "synthesis"}
    assert names(role="flight") == names() - {"learner", "synthesis"}


def test_a_replay_has_neither_a_controller_nor_a_bridge():
    assert names(backend="replay", record=False) == {
        "bag_player",
        "learner",
        "synthesis",
        "display",
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backend": "hardware"}, "config:="),
        ({"namespace": "cf-1"}, "namespace"),
        ({"namespace": "1cf"}, "namespace"),
        ({"backend": "replay", "controller": "backstepping"}, "replay"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        names(**options)


def test_an_earlier_model_is_never_overwritten(tmp_path):
    (tmp_path / "model.json").touch()
    with pytest.raises(InputError, match="earlier run"):
        names(out=str(tmp_path), record=False)


def test_what_ros2_launch_imports_needs_only_the_standard_library():
    code = "import gp_robust_control.nodes.graph"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT, check=True)


def test_the_manifest_names_every_ros_package_that_is_imported():
    manifest = ElementTree.parse(ROOT / "package.xml")
    assert manifest.findtext("version") == __version__
    source = "\n".join(path.read_text() for path in (ROOT / "gp_robust_control").glob("*/*.py"))
    pattern = r"^ *from (\w+_(?:msgs|srvs|interfaces)|rclpy|launch\w*|ament\w+)\b"
    imported = set(re.findall(pattern, source, re.MULTILINE))
    assert len(imported) > 10
    assert imported <= {element.text for element in manifest.findall("exec_depend")}


def test_rviz_uses_the_topics_of_the_graph():
    used = re.findall(r"Topic: \{Value: (\w+)", (SHIPPED / "flight.rviz").read_text())
    assert set(used) == {MARKERS.name, PATH.name, topics.GOAL_POSE.name}


@given(st.integers(0, 2**32 - 1), st.integers(2, 8))
def test_a_course_is_scipys_hermite_interpolant(seed, count):
    rng = np.random.default_rng(seed)
    knots, duration = rng.normal(size=(count, 3, 3)), (count - 1) / 20
    message = trajectory_message(lambda t: Reference(*knots[round(t * 20)]), duration)
    course = PiecewiseTrajectory.from_array(trajectory_of(message, 0.0, 100.0).to_array())
    expected = BPoly.from_derivatives(np.arange(count) / 20, knots)
    t = rng.uniform(0, duration)
    for order in range(4):
        error = course.at(100 + t)[order] - expected(t, order)
        assert np.abs(error).max() < 1e-4 * 20**order
    assert course.at(99.9) is None
    end = course.at(101 + duration)
    assert np.allclose(end.position, knots[-1, 0])
    assert not end.velocity.any()
    assert end.yaw is None


@pytest.mark.parametrize("dropped", [(), ("accelerations",), ("velocities", "accelerations")])
def test_missing_derivatives_are_filled_in(dropped):
    message = trajectory_message(figure_eight, EIGHT_DURATION)
    for point in message.points:
        for field in dropped:
            setattr(point, field, [])
    course = trajectory_of(message, 0.0, 0.0)
    for t in np.linspace(0, EIGHT_DURATION, 97):
        for order, limit in enumerate((1e-4, 2e-3, 0.05)):
            assert np.abs(course.at(t)[order] - figure_eight(t)[order]).max() < limit


def test_a_streamed_point_runs_on_briefly_and_the_heading_takes_the_short_way():
    message = trajectory_message(lambda t: Reference((0, 0, 1), (1, 0, 0)), 0.0)
    course = trajectory_of(message, 0.0, 5.0)
    assert course.at(5.1).position == pytest.approx([0.1, 0, 1])
    assert not course.at(6.0).velocity.any()

    message = trajectory_message(lambda t: Reference((0, 0, 1)), 0.05)
    for point, yaw in zip(message.points, (3.0, -3.0), strict=True):
        turn = point.transforms[0].rotation
        turn.z, turn.w = math.sin(yaw / 2), math.cos(yaw / 2)
    assert trajectory_of(message, 0.0, 0.0).at(0.025).yaw == pytest.approx(math.pi)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: m.points.clear(), "at least one point"),
        (lambda m: m.points[1].transforms.clear(), "one transform"),
        (lambda m: m.points.reverse(), "must rise"),
        (lambda m: m.points[1].velocities.clear(), "every point or for none"),
        (lambda m: setattr(m.points[1].transforms[0].translation, "x", math.nan), "not finite"),
        (lambda m: setattr(m.points[1].transforms[0].rotation, "w", 1.0), "unit quaternions"),
        (lambda m: setattr(m.header, "frame_id", "base_link"), "base_link"),
    ],
)
def test_bad_trajectories_are_refused(spoil, cause):
    message = trajectory_message(figure_eight, 0.2)
    spoil(message)
    with pytest.raises(InputError, match=cause):
        trajectory_of(message, 0.0, 0.0)


def test_a_goal_from_rviz_keeps_the_height():
    assert goal_of(goal(1, 2, 0), 1.3) == Reference((1, 2, 1.3), yaw=0.0)
    assert goal_of(goal(1, 2, 0.5), 1.3).position == (1, 2, 0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "limits.tlit:=0.3"], "did you mean 'tilt'"),
        (["-p", "modle:=x"], "modle"),
        (["-p", "vehicle:=ardrone", "-p", "config:=crazyflie"], "not a ardrone"),
        (["-p", "backend:=hardware", "-p", "use_sim_time:=true"], "use_sim_time"),
        (["--params-file", str(SHIPPED / "ardrone.yaml"), "-p", "model:=absent"], "absent"),
    ],
)
def test_a_node_refuses_bad_parameters_in_one_line(arguments, cause):
    command = [sys.executable, "-m", "gp_robust_control.nodes", "controller", "--ros-args"]
    apart = ["-r", f"__ns:=/refusals_{os.getpid()}"]
    done = subprocess.run(
        [*command, *apart, *arguments], capture_output=True, text=True, timeout=90
    )
    assert done.returncode == BAD_INPUT
    (line,) = done.stderr.splitlines()
    assert cause in line


@pytest.mark.realtime
def test_a_node_stays_on_loopback_and_a_second_controller_is_refused(tmp_path):
    without = ("vehicle_bridge", "guidance", "display", "recorder", "learner", "synthesis")
    with Flight(tmp_path, without) as flight:
        flight.last(topics.STATUS)
        flight.sleep(SLOW_DISCOVERY_TIME)
        process = Path(f"/proc/{flight.processes['controller'].pid}")
        sockets = {os.readlink(link) for link in (process / "fd").iterdir()}
        rows = [row.split() for row in (process / "net/udp").read_text().splitlines()[1:]]
        assert {row[1][:8] for row in rows if f"socket:[{row[9]}]" in sockets} == {"0100007F"}
        assert "/dev/shm/fast" not in (process / "maps").read_text()

        with Flight(tmp_path, without, namespace=flight.namespace) as second:
            second.wait(lambda: "has a controller already" in second.log, 60, "the refusal")
        assert flight.processes["controller"].poll() is None
