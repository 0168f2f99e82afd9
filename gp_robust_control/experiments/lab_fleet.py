"""The lab fleet: seeded random vehicles with real flaws, and a mishap for each flight."""

import cmath
import math
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from gp_robust_control.experiments import fleet
from gp_robust_control.settings import Config, load_config, updated

RANGES = {
    "delay": (0.0, 0.08),
    "delay_jitter": (0.0, 0.015),
    "delay_drift": (0.0, 0.015),
    "pose_delay": (0.0, 0.025),
    "motor_lag": (0.03, 0.12),
    "thrust_bend": (-0.15, 0.3),
    "tilt_rate_limit": (3.0, 12.0),
    "coupling": (-0.1, 0.1),
    "quadratic_drag": (0.0, 0.15),
    "ground_effect": (0.0, 0.15),
    "command_loss": (0.0, 0.3),
    "command_loss_time": (0.02, 0.08),
    "noise_time": (0.0, 0.02),
    "pose_loss": (0.0, 0.05),
}
"""Drawn uniformly, on top of the clean fleet's. The four delays add up to 135 ms at most."""
MARKER_TURN, MARKER_TILT, MARKER_OFFSET = math.radians(15), math.radians(3), 0.02
POSE_RATES = (0.0, 0.0, 50.0, 60.0, 100.0, 120.0)
STOCK_ESTIMATOR = 0.4
"""rad/s, on three in four of the vehicles that take thrust. The others know their attitude."""

Mishap = Literal[
    "table", "jet", "fan on the start", "load", "push", "lift", "turn", "delay step", "dropout",
    "payload", "lossy poses",
]  # fmt: skip
MISHAPS: tuple[str, ...] = get_args(Mishap)
BLACKOUT = "blackout"
"""Commands and poses are lost together, for good. It ends every flight, so it is not drawn."""
EARLIEST, LATEST = 8.0, 28.0
"""s after the start within which a mishap begins: while exploring, or on the figure eight."""
HOVER_TIMES = (8.0, 12.0)
"""A hand comes only to a vehicle that hovers."""


class LabCase(NamedTuple):
    """One flight. The config holds the mishap, unless that happens `at` a time of the script."""

    config: Config
    mishap: str
    at: float
    size: float
    """From 0 to 1."""


def lab_vehicle(seed: int, index: int) -> Config:
    """Vehicle `index` of the lab fleet `seed`. Even ones take thrust, odd ones a climb rate."""
    clean, random = fleet.vehicle(seed, index), np.random.default_rng([seed, index, 1])
    true: dict[str, Any] = {name: random.uniform(*bounds) for name, bounds in RANGES.items()}
    stock = clean.vehicle.thrust_input and random.random() < 0.75
    turns = np.array([MARKER_TILT, MARKER_TILT, MARKER_TURN]) * random.uniform(-1, 1, 3)
    true |= {
        "estimator_rate": STOCK_ESTIMATOR * stock,
        "marker_rotation": turns.tolist(),
        "marker_offset": (MARKER_OFFSET * random.uniform((-0.5, -0.5, 0), (0.5, 0.5, 1))).tolist(),
        "pose_rate": float(random.choice(POSE_RATES)),
        "pose_repeat": bool(random.random() < 0.5),
    }
    shipped = load_config(clean.vehicle.kind).baseline.model_dump()  # nobody tells it which it is
    return updated(clean, simulator=true, baseline=shipped)


def lab_case(seed: int, index: int, mishap: str | None = None) -> LabCase:
    """That vehicle with a mishap: the given one, or else a random one."""
    random = np.random.default_rng([seed, index, 2])
    drawn, size = str(random.choice(MISHAPS)), random.random()
    at, hand_at = random.uniform(EARLIEST, LATEST), random.uniform(*HOVER_TIMES)
    way = cmath.rect(1.0, random.uniform(-math.pi, math.pi))

    def between(least: float, most: float) -> float:
        return least + size * (most - least)

    def level(length: float) -> tuple[float, float, float]:
        return length * way.real, length * way.imag, 0.0

    keys: dict[str, dict[str, Any]] = {
        # It starts 5 cm from the edge, and lands beside the table or on it.
        "table": {
            "table_height": between(0.4, 0.75),
            "table_low": (-0.6, -0.4),
            "table_high": (0.05, 0.4),
        },
        "jet": {"jet": level(between(1.5, 3.0)), "jet_point": (0.6, 0.0, 1.0)},
        "fan on the start": {
            "jet": level(between(1.5, 3.0)),
            "jet_point": (0.0, 0.0, 0.3),
            "jet_width": 0.6,
        },
        "load": {"load_mass": between(0.05, 0.15), "load_length": random.uniform(0.15, 0.5)},
        "push": {"hand_at": hand_at, "hand_time": 0.2, "hand_push": level(between(0.5, 1.3))},
        "lift": {"hand_at": hand_at, "hand_time": 4.0, "hand_carry": (0.0, 0.0, between(0.2, 0.5))},
        "turn": {"hand_at": hand_at, "hand_time": 2.0, "hand_turn": between(0.5, 1.6)},
        "delay step": {"delay_step": between(0.02, 0.06), "delay_step_at": at},
        "lossy poses": {"pose_loss": between(0.1, 0.2)},
    }
    mishap = mishap or drawn
    config = updated(lab_vehicle(seed, index), simulator=keys.get(mishap, {}))
    return LabCase(config, mishap, at, size)
