"""The quadrotor flown by event-triggered GP backstepping."""
