"""The Parrot AR.Drone 2.0: the bridge, and a model of its firmware for rehearsal."""

from gp_robust_control.vehicles.ardrone.bridge import Ardrone

__all__ = ["Ardrone"]
