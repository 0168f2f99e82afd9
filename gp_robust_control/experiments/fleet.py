"""The clean fleet: seeded random vehicles that are linear, and have a true attitude on board."""

import itertools
import math

import numpy as np

from gp_robust_control.settings import Config, load_config, updated

RANGES = {
    "delay": (0.0, 0.11),
    "attitude_frequency": (6.0, 25.0),
    "attitude_damping": (0.4, 1.2),
    "attitude_gain": (0.6, 1.4),
    "drag": (0.0, 1.0),
    "mass_ratio": (0.8, 1.2),
    "yaw_lag": (0.06, 0.2),
    "climb_lag": (0.2, 0.6),
    "position_noise": (1e-4, 8e-4),
    "angle_noise": (math.radians(0.05), math.radians(0.35)),
    "gust": (0.1, 0.3),
    "gust_time": (1.0, 3.0),
    "heading": (-math.pi, math.pi),
}
"""Each is drawn uniformly, as are a wind of up to 1 m/s and trim errors of up to 0.03."""


def vehicle(seed: int, index: int) -> Config:
    """Vehicle `index` of the fleet `seed`. Even ones take thrust, odd ones a climb rate."""
    random = np.random.default_rng([seed, index])
    true = {name: random.uniform(*bounds) for name, bounds in RANGES.items()}
    speed, bearing = random.uniform(0.0, 1.0), random.uniform(-math.pi, math.pi)
    return updated(
        load_config(("crazyflie", "ardrone")[index % 2]),
        simulator={
            **true,
            "estimator_rate": 0.0,
            "wind": (speed * math.cos(bearing), speed * math.sin(bearing), 0.0),
            "trim": random.uniform(-0.03, 0.03, 3).tolist(),
            "seed": int(random.integers(2**31)),
        },
        baseline={"estimator_rate": 0.0},
        learning={"seed": int(random.integers(2**31))},
    )


def corners(config: Config, *names: str, extra_delay: float = 0.0) -> list[Config]:
    """`config` at every combination of the ends of the named ranges, and of the delay."""
    ends = {name: RANGES[name] for name in names} | {
        "delay": (0.0, RANGES["delay"][1] + extra_delay)
    }
    return [
        updated(config, simulator=dict(zip(ends, values, strict=True)))
        for values in itertools.product(*ends.values())
    ]
