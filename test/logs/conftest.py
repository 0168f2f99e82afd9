"""A simulated flight, and ways to save it as other programs would."""

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from gp_robust_control.flight.signals import Command, Motors, Pose
from gp_robust_control.logs import messages
from gp_robust_control.logs.recording import blank
from gp_robust_control.settings import load_config
from gp_robust_control.vehicles.simulator import Simulator

HEADER = "t,x,y,z,qx,qy,qz,qw,cmd_roll,cmd_pitch,cmd_yaw_rate,cmd_vertical"
EPOCH = 1_700_000_000


def fly(vehicle):
    """(1600, 12) rows at 100 Hz: 1 s at rest, then a PD hover with random commands added."""
    simulator, random = Simulator(load_config(vehicle)), np.random.default_rng(0)
    rows = []
    for step in range(1600):
        pose = simulator.advance(0.01)
        error = np.subtract(simulator.truth.position, (0, 0, 1))
        ax, ay, az = -3 * error - 2.5 * np.array(simulator.truth.velocity)
        if step % 10 == 0:
            dither = random.uniform(-1, 1, 4) * (0.1, 0.1, 0.5, 1)
        climb = np.clip(-error[2] + 0.3 * dither[3], -0.69, 0.69)
        vertical = 10.3 + az + dither[3] if vehicle == "crazyflie" else climb
        tilts = np.clip(np.array([-ay, ax]) / 9.81 + dither[:2], -0.2, 0.2)
        command = Command(*tilts, dither[2], vertical, Motors.ON) if step >= 100 else Command()
        simulator.send(command)
        rows.append([step / 100, *pose.position, *pose.quaternion, *command[:4]])
    return np.array(rows)


@pytest.fixture(scope="session")
def flights():
    return {vehicle: fly(vehicle) for vehicle in ("crazyflie", "ardrone")}


@pytest.fixture
def rows(flights):
    return flights["crazyflie"].copy()


@pytest.fixture
def save_csv(tmp_path):
    def save(rows, name="flight.csv", header=HEADER):
        np.savetxt(tmp_path / name, rows, "%.12g", ",", header=header, comments="")
        return tmp_path / name

    return save


class ForeignBag:
    """Written by `rosbags`, which shares no code with the scanner under test."""

    def __init__(self, path, storage):
        self.path, self.ros1, self.queue = path, storage.startswith("ros1"), []
        self.types = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        if self.ros1:
            self.path = path.with_suffix(".bag")
            self.writer = rosbag1.Writer(self.path)
            self.writer.chunk_threshold = 20_000
            if storage != "ros1":
                self.writer.set_compression(rosbag1.Writer.CompressionFormat[storage[5:].upper()])
        else:
            plugin, _, mode = storage.upper().partition("-")
            self.writer = rosbag2.Writer(
                path, version=8, storage_plugin=rosbag2.StoragePlugin[plugin]
            )
            if mode:
                self.writer.set_compression(
                    rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD
                )

    def define(self, name, text):
        self.types.register(get_types_from_msg(text, name))

    def blank(self, name):
        return blank(self.types, name)

    def add(self, topic, t, message):
        serialize = self.types.serialize_ros1 if self.ros1 else self.types.serialize_cdr
        data = bytes(serialize(message, message.__msgtype__))
        self.queue.append((round(t * 1e9) + EPOCH * 10**9, topic, message.__msgtype__, data))

    def poses(self, rows, topic="/vicon/pose", stamps=None):
        message = self.blank("geometry_msgs/msg/PoseStamped")
        for row, stamp in zip(rows, rows[:, 0] if stamps is None else stamps, strict=True):
            messages.fill_header(message, round(stamp * 1e9))
            messages.fill_pose(message.pose, Pose(row[1:4], row[4:8]))
            self.add(topic, row[0], message)
        return self

    def twists(self, topic, times, values):
        message = self.blank("geometry_msgs/msg/Twist")
        linear = message.linear
        for t, (linear.x, linear.y, linear.z, message.angular.z) in zip(times, values, strict=True):
            self.add(topic, t, message)
        return self

    def legacy(self, rows, topic="/cf1/cmd_vel_legacy", pitch_sign=1):
        roll, pitch, yaw_rate = np.degrees(rows[:, 8:11]).T
        thrust = rows[:, 11] * 0.032 / 0.48 * 65535
        values = np.column_stack([pitch_sign * pitch, roll, thrust, -yaw_rate])
        return self.twists(topic, rows[:, 0], values)

    def save(self, sort=True):
        with self.writer as writer:
            made = {}
            for time, topic, name, data in sorted(self.queue) if sort else self.queue:
                if topic not in made:
                    made[topic] = writer.add_connection(topic, name, typestore=self.types)
                writer.write(made[topic], time, data)
        return self.path


@pytest.fixture
def foreign(tmp_path):
    return lambda storage="mcap", name="other": ForeignBag(tmp_path / name, storage)
