"""Gazebo behind the bridge of the real node graph, on Gazebo's clock."""

import pytest
from flights import model_in
from ros_harness import Flight, assert_landed_and_saved, fly_until_certified

from gp_robust_control.logs import topics
from gp_robust_control.nodes import wire


@pytest.mark.gazebo
@pytest.mark.realtime
def test_the_graph_certifies_in_gazebo_and_lands_on_ctrl_c(installation, tmp_path):
    with Flight(tmp_path, backend="gazebo", use_sim_time=True) as flight:
        fly_until_certified(flight)
        assert 0 < wire.seconds(flight.last(topics.COMMAND).header.stamp) < 1000
    assert model_in(assert_landed_and_saved(flight, "crazyflie")).samples > 0
