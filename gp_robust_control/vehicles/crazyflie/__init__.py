"""The Bitcraze Crazyflie: the bridge on cflib, and a model of its firmware for rehearsal."""
