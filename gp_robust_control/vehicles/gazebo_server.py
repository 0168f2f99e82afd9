"""The process that holds Gazebo. `GazeboVehicle` runs this file under a Python with the bindings.

That Python need not have this package or NumPy, so only the standard library is imported here.
Before each physics step the server writes the body's state to a socket and waits for the inputs.

    python gazebo_server.py                 exit 0 if the bindings import
    python gazebo_server.py WORLD.sdf FD    serve on the socket FD until it is closed
"""

import os
import socket
import struct
import sys
from importlib import import_module
from typing import Any

STATE = struct.Struct("13d")
"""Position, velocity, quaternion (x, y, z, w) and body rates."""
INPUTS = struct.Struct("7d")
"""The four rotor joints' speeds (rad/s), and a force on the body in the world's frame (N)."""

# Harmonic, Ionic, and the releases whose modules carry no version.
RELEASES = (("8", "7", "5"), ("9", "8", "6"), ("", "", ""))


def bindings() -> tuple[Any, Any]:
    """Gazebo's `sim` and `math` modules."""
    problems = []
    for sim, math, common in RELEASES:
        try:
            import_module(f"gz.common{common}")
            vectors = import_module(f"gz.math{math}")
            return import_module(f"gz.sim{sim}"), vectors
        except ImportError as error:
            problems.append(str(error))
    sys.exit("; ".join(dict.fromkeys(problems)))


def serve(world: str, link: socket.socket) -> None:
    """Step `world` in lockstep with the other end of `link`."""
    sim, math = bindings()
    parts: list[Any] = []

    def exchange(_info: Any, ecm: Any) -> None:
        if not parts:
            model = sim.Model(sim.World(sim.world_entity(ecm)).model_by_name(ecm, "quadrotor"))
            parts.append(sim.Link(model.link_by_name(ecm, "body")))
            parts.extend(sim.Joint(model.joint_by_name(ecm, f"rotor{i}_joint")) for i in range(4))
            parts[0].enable_velocity_checks(ecm, True)
        body, *joints = parts
        pose = body.world_pose(ecm)
        p, q, v = pose.pos(), pose.rot(), body.world_linear_velocity(ecm)
        w = q.rotate_vector_reverse(body.world_angular_velocity(ecm))
        state = (p.x(), p.y(), p.z(), v.x(), v.y(), v.z(), q.x(), q.y(), q.z(), q.w())
        try:
            link.sendall(STATE.pack(*state, w.x(), w.y(), w.z()))
            *speeds, x, y, z = INPUTS.unpack(link.recv(INPUTS.size, socket.MSG_WAITALL))
        except (OSError, struct.error):
            os._exit(0)  # The vehicle has gone, and the bindings cannot stop a running server.
        for joint, speed in zip(joints, speeds, strict=True):
            joint.set_velocity(ecm, [speed])
        body.add_world_force(ecm, math.Vector3d(x, y, z))

    fixture = sim.TestFixture(world)
    fixture.on_pre_update(exchange)
    fixture.finalize()
    fixture.server().run(True, 0, False)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        bindings()
    else:
        serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
