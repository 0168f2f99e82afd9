import os

import pytest

from gp_robust_control.errors import InputError
from gp_robust_control.vehicles.gazebo import GazeboVehicle, find_gazebo


@pytest.fixture(scope="session")
def installation():
    try:
        return find_gazebo()
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def gazebo(installation):
    """Makes vehicles in real Gazebo, and closes them after the test."""
    vehicles = []

    def make(config):
        vehicles.append(GazeboVehicle(config))
        return vehicles[-1]

    yield make
    for vehicle in vehicles:
        vehicle.close()
