"""The true vehicle of a simulation. No controller reads these."""

from typing import Annotated

from gp_robust_control.settings.section import FROM_LIST, Section, Vector, setting

Point = Annotated[tuple[float, float], FROM_LIST]
ZERO = (0.0, 0.0, 0.0)


class SimulatorSettings(Section):
    """The simulated vehicle, its radio, its room and its motion capture.

    Times count from the start.
    """

    seed: int = setting(0, "", "Seed of gusts and pose noise.", ge=0)
    start: Vector = setting(
        (0.0, 0.0, 0.02),
        "m",
        "Where the vehicle rests on the floor. Over the table, it starts on that.",
    )
    heading: float = setting(0.0, "rad", "Yaw at the start.", ge=-6.3, le=6.3)
    mass_ratio: float = setting(1.05, "", "True mass over `vehicle.mass`.", ge=0.5, le=1.6)
    max_thrust: float = setting(19.0, "m/s²", "Full thrust over `vehicle.mass`.", ge=11.0, le=40.0)
    delay: float = setting(0.05, "s", "From sending a command to its arrival.", ge=0.0, le=0.5)
    motor_lag: float = setting(0.03, "s", "Time constant of each motor.", ge=0.01, le=0.15)
    attitude_frequency: float = setting(
        16.0, "rad/s", "Natural frequency of the on-board attitude loop.", ge=1.5, le=40.0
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

    # On board
    estimator_rate: float = setting(
        0.0,
        "rad/s",
        "How fast the on-board attitude estimate leans toward the accelerometer, as a Crazyflie's "
        "does without a position source. 0: it knows its true attitude.",
        ge=0.0,
        le=2.0,
    )
    thrust_bend: float = setting(
        0.0, "", "Thrust goes as the command to the power of 1 plus this.", ge=-0.4, le=0.6
    )
    tilt_rate_limit: float = setting(
        30.0, "rad/s", "The fastest roll or pitch that the attitude loop asks for.", ge=0.5, le=30.0
    )
    coupling: float = setting(
        0.0, "", "Share of the roll command that pitches, and the reverse.", ge=-0.4, le=0.4
    )

    # The radio
    delay_jitter: float = setting(
        0.0, "s", "Each command comes up to this much later still.", ge=0.0, le=0.1
    )
    delay_drift: float = setting(
        0.0, "s", "The delay rises by this much and falls back, every 40 s.", ge=0.0, le=0.2
    )
    delay_step: float = setting(0.0, "s", "The delay grows by this for good.", ge=0.0, le=0.5)
    delay_step_at: float = setting(0.0, "s", "When it does.", ge=0.0)
    command_loss: float = setting(0.0, "1/s", "Bursts of lost commands.", ge=0.0, le=10.0)
    command_loss_time: float = setting(0.05, "s", "How long one lasts.", ge=0.0, le=2.0)

    # Motion capture
    marker_rotation: Vector = setting(
        ZERO, "rad", "Roll, pitch and yaw of the markers against the body."
    )
    marker_offset: Vector = setting(
        ZERO, "m", "The tracked point, from the centre of mass: forward, left, up."
    )
    pose_delay: float = setting(0.0, "s", "Age of a pose on arrival.", ge=0.0, le=1.0)
    pose_rate: float = setting(
        0.0, "Hz", "Of the cameras. 0: a new pose at every step.", ge=0.0, le=1000.0
    )
    pose_repeat: bool = setting(False, "", "Without a new pose, give the last again, not none.")
    pose_loss: float = setting(0.0, "", "Share of the poses that are missing.", ge=0.0, le=0.9)
    noise_time: float = setting(
        0.0, "s", "Correlation time of the pose noise. 0: white.", ge=0.0, le=1.0
    )

    # The room
    quadratic_drag: float = setting(
        0.0, "1/m", "Deceleration over air speed squared.", ge=0.0, le=1.0
    )
    ground_effect: float = setting(
        0.0, "", "Share of extra thrust just above a surface.", ge=0.0, le=0.3
    )
    jet: Vector = setting(ZERO, "m/s", "A fan's air speed on the axis of its jet.")
    jet_point: Vector = setting((0.0, 0.0, 1.0), "m", "A point on that axis.")
    jet_width: float = setting(
        0.35, "m", "Distance from it at which the speed is down to 1/e.", ge=0.05, le=10.0
    )
    jet_turbulence: float = setting(
        0.1, "", "Standard deviation of the jet, over its speed.", ge=0.0, le=1.0
    )
    table_height: float = setting(0.0, "m", "Of a table's top. 0: no table.", ge=0.0, le=2.0)
    table_low: Point = setting((-0.4, -0.4), "m", "Its corner with the least x and y.")
    table_high: Point = setting((0.4, 0.4), "m", "The opposite corner.")
    load_mass: float = setting(
        0.0,
        "",
        "Of a load on a string, over the vehicle's. It is part of `mass_ratio`.",
        ge=0.0,
        le=0.3,
    )
    load_length: float = setting(0.3, "m", "Of that string.", ge=0.05, le=2.0)
    hand_at: float = setting(0.0, "s", "When a hand touches the vehicle.", ge=0.0)
    hand_time: float = setting(0.0, "s", "For how long. 0: no hand.", ge=0.0, le=60.0)
    hand_push: Vector = setting(ZERO, "m/s", "The velocity that it adds over that time.")
    hand_carry: Vector = setting(ZERO, "m", "Or how far it carries the vehicle, to hold it there.")
    hand_turn: float = setting(
        0.0, "rad", "How far it turns the vehicle, to hold it so. Not in Gazebo.", ge=-3.2, le=3.2
    )
