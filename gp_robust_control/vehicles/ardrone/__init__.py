"""The Parrot AR.Drone 2.0: the bridge, and a model of its firmware for rehearsal."""
