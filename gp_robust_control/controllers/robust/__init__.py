"""Robust H2 control on a learned model: the controller, its learner, synthesis and monitor."""
