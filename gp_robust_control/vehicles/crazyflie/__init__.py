"""The Bitcraze Crazyflie: the bridge on cflib, and a model of its firmware for rehearsal."""

from gp_robust_control.vehicles.crazyflie.bridge import Crazyflie

__all__ = ["Crazyflie"]
