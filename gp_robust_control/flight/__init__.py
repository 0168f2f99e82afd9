"""The quadrotor: estimator, learner, controllers, supervisor and `Autopilot`."""
