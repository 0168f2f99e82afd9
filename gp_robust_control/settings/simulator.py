"""The true vehicle of a simulation. No controller reads these."""

from gp_robust_control.settings.section import Section, Vector, setting


class SimulatorSettings(Section):
    """The simulated vehicle, its air and its motion capture."""

    seed: int = setting(0, "", "Seed of gusts and pose noise.", ge=0)
    start: Vector = setting((0.0, 0.0, 0.02), "m", "Where the vehicle rests on the ground.")
    heading: float = setting(0.0, "rad", "Yaw at the start.", ge=-6.3, le=6.3)
    mass_ratio: float = setting(1.05, "", "True mass over `vehicle.mass`.", ge=0.5, le=1.6)
    max_thrust: float = setting(19.0, "m/s²", "Full thrust over `vehicle.mass`.", ge=11.0, le=40.0)
    delay: float = setting(0.05, "s", "From sending a command to its arrival.", ge=0.0, le=0.5)
    motor_lag: float = setting(0.03, "s", "Time constant of each motor.", ge=0.01, le=0.15)
    attitude_frequency: float = setting(
        16.0, "rad/s", "Natural frequency of the on-board attitude loop.", ge=3.0, le=40.0
    )
    attitude_damping: float = setting(0.8, "", "Its damping ratio.", ge=0.2, le=2.0)
    attitude_gain: float = setting(0.8, "", "Steady tilt over commanded tilt.", ge=0.3, le=2.0)
    lag_compensation: float = setting(
        1.0,
        "",
        "1: the attitude loop allows for its motors' lag. 0: a plain PD loop, which may ring.",
        ge=0.0,
        le=1.0,
    )
    yaw_lag: float = setting(0.1, "s", "Time constant of the yaw-rate loop.", ge=0.04, le=0.5)
    climb_lag: float = setting(0.35, "s", "Time constant of the climb-rate loop.", ge=0.1, le=1.0)
    trim: Vector = setting(
        (0.015, -0.01, 0.02), "rad, rad, rad/s", "Error added to roll, pitch and yaw rate on board."
    )
    drag: float = setting(0.4, "1/s", "Deceleration over air speed.", ge=0.0, le=3.0)
    wind: Vector = setting((0.3, -0.2, 0.0), "m/s", "Mean wind.")
    gust: float = setting(0.2, "m/s", "Standard deviation of gusts on each axis.", ge=0.0, le=3.0)
    gust_time: float = setting(2.0, "s", "Correlation time of gusts.", ge=0.1, le=30.0)
    position_noise: float = setting(3e-4, "m", "Standard deviation of poses.", ge=0.0, le=0.02)
    angle_noise: float = setting(2.5e-3, "rad", "Standard deviation of poses.", ge=0.0, le=0.05)
