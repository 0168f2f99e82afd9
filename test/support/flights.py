"""Lockstep flights for the tests of the core."""

from functools import cache

import numpy as np

from gp_robust_control import Reference, load_config
from gp_robust_control.controllers.robust.model import Model
from gp_robust_control.experiments.trial import Flight
from gp_robust_control.settings import updated

KINDS = ("crazyflie", "ardrone")
CONTROLLERS = ("robust", "backstepping", "pid", "baseline")


@cache
def learned(kind):
    """A saved model of the shipped vehicle, from 12 s of exploring."""
    flight = Flight(load_config(kind), "robust")
    flight.pilot.explore(12.0)
    flight.fly(12.5)
    assert flight.pilot.status.certified
    return flight.pilot.snapshot()


def model_in(snapshot):
    """The robust learner's model in a saved one."""
    return Model.parse(snapshot.learned["robust"]["model"])


def hovering(kind="crazyflie", controller="robust", at=(0.0, 0.0, 1.0), **sections):
    """A vehicle that has settled at `at`; the robust controller flies certified gains."""
    config = updated(load_config(kind), **sections)
    flight = Flight(config, controller, learned(kind) if controller == "robust" else None)
    flight.fly(6.0, Reference(at))
    return flight


def feed(flight, seconds, corrupt=None, reference=None):
    """Fly on `corrupt(pose)`, check each command, and return the true positions."""
    limits, places = flight.config.limits, []
    for _ in flight.seconds(seconds):
        if corrupt:
            flight.pose = corrupt(flight.pose)
        command = flight.step(reference)
        assert max(abs(command.roll), abs(command.pitch)) <= limits.tilt + 1e-9
        assert abs(command.yaw_rate) <= limits.yaw_rate
        if flight.config.vehicle.thrust_input:
            assert 0 <= command.vertical <= limits.thrust
        else:
            assert abs(command.vertical) <= limits.climb_rate
        places.append(flight.simulator.truth.position)
    return np.array(places)


def assert_landed(flight):
    assert flight.pilot.status.mode in ("idle", "stopped")
    assert flight.simulator.on_ground
    assert flight.simulator.touchdown_speed < 1.5
