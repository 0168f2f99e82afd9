"""Each message is serialised to CDR and read back, then decoded."""

import math
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from gp_robust_control.errors import InputError
from gp_robust_control.nodes.pose_input import PoseReader, subscribe_poses
from gp_robust_control.settings import load_config, updated
from gp_robust_control.settings.inputs import PoseSettings

TRACKING, MOCAP4R2 = "motion_capture_tracking_interfaces/msg/", "mocap4r2_msgs/msg/"
STORE = get_typestore(Stores.ROS2_JAZZY)
for name, fields in {
    TRACKING + "NamedPose": "string name, geometry_msgs/Pose pose",
    TRACKING + "NamedPoseArray": "std_msgs/Header header, NamedPose[] poses",
    MOCAP4R2 + "Marker": "int8 id_type, int32 marker_index, string marker_name, "
    "geometry_msgs/Point translation",
    MOCAP4R2 + "RigidBody": "string rigid_body_name, Marker[] markers, geometry_msgs/Pose pose",
    MOCAP4R2 + "RigidBodies": "std_msgs/Header header, uint32 frame_number, "
    "RigidBody[] rigidbodies",
}.items():
    STORE.register(get_types_from_msg(fields.replace(", ", "\n"), name))

POSITION, QUATERNION = (1.0, -2.0, 0.5), (0.1, 0.3, -0.3, 0.9)
SKEWED = PoseSettings(
    up="y",
    scale=0.001,
    rotation=1.0,
    origin=(1.0, 2.0, 3.0),
    marker_offset=(0.1, 0.0, 0.03),
    marker_rotation=(0.1, 0.2, 2.0),
)


def make(name, *fields):
    return STORE.types[name if "/" in name else f"geometry_msgs/msg/{name}"](*fields)


def pose(position, quaternion):
    return make("Pose", make("Point", *position), make("Quaternion", *quaternion))


def received(name, *fields):
    header = make("std_msgs/msg/Header", make("builtin_interfaces/msg/Time", 3, 0), "world")
    message = make(name, header, *fields)
    kind = message.__msgtype__
    return STORE.deserialize_cdr(STORE.serialize_cdr(message, kind), kind)


def read(settings, position, quaternion):
    return PoseReader(settings).read(received("PoseStamped", pose(position, quaternion)))


@pytest.mark.parametrize("kind", ["NamedPoseArray", "RigidBodies"])
def test_the_named_body_is_picked_and_a_missing_one_gives_no_pose(kind):
    bodies = {"wand": pose((9, 9, 9), (0, 0, 0, 1)), "7": pose(POSITION, QUATERNION)}
    if kind == "RigidBodies":
        markers = [make(MOCAP4R2 + "Marker", 0, 1, "front", make("Point", 5, 5, 5))]
        listed = [make(MOCAP4R2 + "RigidBody", n, markers, p) for n, p in bodies.items()]
        message = received(MOCAP4R2 + kind, 12, listed)
    else:
        message = received(
            TRACKING + kind, [make(TRACKING + "NamedPose", *b) for b in bodies.items()]
        )
    assert PoseReader(PoseSettings(type=kind, body=7)).read(message) == (POSITION, QUATERNION)
    reader = PoseReader(PoseSettings(type=kind, body="cf1"))
    assert (reader.read(message), reader.others) == (None, ("wand", "7"))


def test_a_y_up_source_in_millimetres():
    left_turn = Rotation.from_euler("y", 0.5).as_quat()
    position, quaternion = read(PoseSettings(up="y", scale=0.001), (100, 1000, 200), left_turn)
    assert position == pytest.approx((0.1, -0.2, 1.0))
    assert Rotation.from_quat(quaternion).as_rotvec() == pytest.approx((0, 0, 0.5))


triples = st.tuples(*[st.floats(-3, 3)] * 3)


@given(triples, triples)
def test_the_vehicle_is_recovered_from_what_a_skewed_source_would_report(centre, rotvec):
    body = Rotation.from_rotvec(rotvec)
    turn, y_up = (
        Rotation.from_euler("z", -1.0),
        Rotation.from_matrix([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
    )
    tracked = np.array(centre) + body.apply(SKEWED.marker_offset) - SKEWED.origin
    markers = turn * body * Rotation.from_euler("xyz", SKEWED.marker_rotation)
    reported = 1000 * (y_up * turn).apply(tracked), (y_up * markers * y_up.inv()).as_quat()
    position, quaternion = read(SKEWED, *reported)
    assert position == pytest.approx(centre, abs=1e-9)
    assert (Rotation.from_quat(quaternion) * body.inv()).magnitude() < 1e-9


def test_invalid_poses_still_look_invalid():
    assert read(SKEWED, (0, 0, 0), (0, 0, 0, 0)) == ((0, 0, 0), (0, 0, 0, 0))
    assert read(SKEWED, (0, 0, 0), (0, 0, 0, 1)).position == (0, 0, 0)
    assert math.hypot(*read(SKEWED, POSITION, (0, 0, 0, 0.3)).quaternion) == pytest.approx(0.3)
    position, quaternion = read(SKEWED, POSITION, (math.nan,) * 4)
    assert np.isfinite(position).all() and np.isnan(quaternion).all()
    assert not np.isfinite(read(SKEWED, (math.inf, 0, 1), QUATERNION).position).all()


def test_a_message_of_many_bodies_needs_a_name():
    with pytest.raises(InputError, match=r"pose\.body"):
        updated(load_config("crazyflie"), pose={"type": "RigidBodies"})


@pytest.fixture
def node():
    pytest.importorskip("ros_harness")
    from gp_robust_control.nodes.standalone import standalone_node

    with standalone_node("test", "pose_input") as node:
        yield node


@pytest.mark.realtime
@pytest.mark.parametrize("reliable", [False, True])
@pytest.mark.parametrize("kind", ["PoseStamped", "TransformStamped", "Odometry"])
def test_standard_messages_arrive_from_either_kind_of_publisher(node, kind, reliable):
    from geometry_msgs.msg import PoseStamped, TransformStamped
    from nav_msgs.msg import Odometry
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import qos_profile_sensor_data

    if kind == "TransformStamped":
        message = TransformStamped()
        p, q = message.transform.translation, message.transform.rotation
    else:
        message = PoseStamped() if kind == "PoseStamped" else Odometry()
        inner = getattr(message.pose, "pose", message.pose)
        p, q = inner.position, inner.orientation
    (p.x, p.y, p.z), (q.x, q.y, q.z, q.w) = POSITION, QUATERNION
    message.header.stamp.sec, message.header.stamp.nanosec = 3, 500_000_000
    config = updated(load_config("crazyflie"), pose={"topic": "mocap/cf", "type": kind})
    seen = []
    subscribe_poses(node, config, lambda *pose: seen.append(pose))
    qos = 10 if reliable else qos_profile_sensor_data
    publisher = node.create_publisher(type(message), "mocap/cf", qos)
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    deadline = time.monotonic() + 10
    while not seen and time.monotonic() < deadline:
        publisher.publish(message)
        executor.spin_once(0.05)
    assert seen[0] == (POSITION, QUATERNION, 3.5)


@pytest.mark.realtime
def test_a_missing_message_package_is_named(node, monkeypatch):
    monkeypatch.setitem(sys.modules, "mocap4r2_msgs.msg", None)
    config = updated(load_config("crazyflie"), pose={"type": "RigidBodies", "body": "1"})
    with pytest.raises(InputError, match="mocap4r2_msgs"):
        subscribe_poses(node, config, print)
