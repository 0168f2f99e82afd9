"""From what is asked for to a target that the vehicle can fly."""
