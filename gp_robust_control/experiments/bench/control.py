"""One control step on the figure eight, after learning."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from gp_robust_control.experiments.bench.data import Workload, airborne
from gp_robust_control.experiments.bench.measure import Row, peer, timed
from gp_robust_control.flight.signals import PERIOD
from gp_robust_control.jobs.mission import EIGHT_DURATION, figure_eight


def run(workload: Workload) -> Iterator[Row]:
    """`Autopilot.step` flies. RotorPy's controller answers the same state and reference in turn.

    Ours is the median, which leaves out the one step in 80 that runs the learner in lockstep.
    """
    parameters = peer("rotorpy.vehicles.crazyflie_params").quad_params
    rival = peer("rotorpy.controllers.quadrotor_control").SE3Control(parameters)
    for controller in ("robust", "backstepping", "baseline", "pid"):
        flight = airborne(controller)
        pilot, vehicle = flight.pilot, flight.vehicle
        pilot.explore(10.0)
        flight.fly(12.0, figure_eight(0.0))
        times, tilts, pose = [], [], flight.pose
        for t in flight.seconds(EIGHT_DURATION):
            reference = figure_eight(t)
            ours, command = timed(pilot.step, vehicle.time, *pose, reference)
            assert pilot.state is not None
            state = dict(zip("xvqw", map(np.array, (*pilot.state, (0.0,) * 3)), strict=True))
            flat = dict(zip(("x", "x_dot", "x_ddot"), reference, strict=False), yaw=0, yaw_dot=0)
            theirs, answer = timed(rival.update, t, state, flat)
            times.append((ours, theirs))
            tilts.append((command[:2], Rotation.from_quat(answer["cmd_q"]).as_euler("xyz")[:2]))
            vehicle.send(command)
            pose = vehicle.advance(PERIOD)
        ours, theirs = np.median(times, axis=0)
        likeness = np.corrcoef(np.swapaxes(tilts, 0, 1).reshape(2, -1))[0, 1]
        check = f"commanded tilts correlate at {likeness:.2f}", likeness > 0.7
        yield Row.speedup("control step", controller, ours, ("SE3Control", theirs), 1, check)
