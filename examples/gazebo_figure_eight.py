"""Fly the demo's mission in Gazebo, and draw its figure eights beside a tuned PID's.

Needs `make gazebo-install`. Usage: python examples/gazebo_figure_eight.py [PICTURE.png]
"""

import sys
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from gp_robust_control import Autopilot, Reference, load_config
from gp_robust_control.arrays import Array
from gp_robust_control.flight.signals import PERIOD, Status
from gp_robust_control.jobs.lockstep import Lockstep
from gp_robust_control.jobs.mission import (
    CENTRE,
    EIGHT_DURATION,
    EIGHT_RAMP,
    EIGHT_RATE,
    Mission,
    figure_eight,
)
from gp_robust_control.vehicles.gazebo import GazeboVehicle

VEHICLES = {"crazyflie": "Crazyflie", "ardrone": "AR.Drone 2.0"}
COLOURS = {"before learning": "#E69F00", "tuned PID": "#CC79A7", "after learning": "#0072B2"}
LAP = EIGHT_RAMP / 2 + 2 * np.pi / EIGHT_RATE


class Eight(NamedTuple):
    """(N, 3) true and wanted positions, m."""

    flown: Array
    wanted: Array

    @property
    def errors(self) -> Array:
        """(N,), mm."""
        return 1000 * np.linalg.norm(self.flown - self.wanted, axis=1)

    @property
    def rms(self) -> float:
        """In mm."""
        return float(np.sqrt(np.mean(self.errors**2)))


class Result(NamedTuple):
    """One mission: the eights before and after exploring, and how it went."""

    before: Eight
    after: Eight
    certified_after: float | None
    """Seconds of exploring until every axis was certified."""
    status: Status
    on_ground: bool
    touchdown_speed: float


def fly(kind: str, controller: str) -> Result:
    """One mission in lockstep, with the shipped config."""
    config = load_config(kind)
    pilot = Autopilot(config, controller)
    mission, rows, certified_after = Mission(), defaultdict(list), None
    with closing(GazeboVehicle(config)) as vehicle:
        flight = Lockstep(pilot, vehicle)
        while not (order := mission.poll(vehicle.time, status := pilot.status)).done:
            if order.request == "explore":
                pilot.explore(mission.explore_seconds)
            elif order.request:
                getattr(pilot, order.request)()
            if order.reference:
                rows[order.phase].append((vehicle.truth.position, order.reference.position))
            if status.certified and certified_after is None:
                certified_after = len(rows["explore"]) * PERIOD
            flight.step(order.reference)
    if trouble := mission.failure or status.reason:
        sys.exit(f"{kind}, {controller}: {trouble}")
    before, after = (
        Eight(*np.array(rows[f"{stage}/eight"]).swapaxes(0, 1)) for stage in ("before", "after")
    )
    return Result(
        before, after, certified_after, status, vehicle.on_ground, vehicle.touchdown_speed
    )


def fly_pid(kind: str) -> Eight:
    """The PID's eight, from a settled hover: steps and excitation would leave it ringing."""
    config = load_config(kind)
    pilot, rows = Autopilot(config, "pid"), []
    with closing(GazeboVehicle(config)) as vehicle:
        flight = Lockstep(pilot, vehicle)
        pilot.takeoff()
        flight.fly(15.0, Reference(CENTRE))
        for reference in map(figure_eight, flight.seconds(EIGHT_DURATION)):
            rows.append((vehicle.truth.position, reference.position))
            flight.step(reference)
    if pilot.status.reason:
        sys.exit(f"{kind}, PID: {pilot.status.reason}")
    return Eight(*np.array(rows).swapaxes(0, 1))


def draw(eights: dict[str, dict[str, Eight]], path: str) -> None:
    """A row for each vehicle: the paths from above, and their errors."""
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    figure.suptitle("A figure eight at up to 1.5 m/s in wind, simulated in Gazebo", weight="bold")
    grid = figure.subplots(2, 2, sharex="col", sharey="col", width_ratios=(1, 1.15))
    for (above, errors), (kind, flights) in zip(grid, eights.items(), strict=True):
        for name, eight in flights.items():
            style = {"color": COLOURS[name], "linewidth": 2.2 if name == "after learning" else 1.4}
            above.plot(*eight.flown[:, :2].T, **style)
            t = PERIOD * np.arange(len(eight.errors))
            errors.plot(t, eight.errors, label=f"{name}\n{eight.rms:.0f} mm RMS", **style)
        dashed = {"color": "black", "linewidth": 0.8, "dashes": (3, 4)}
        above.plot(*eight.wanted[: round(LAP / PERIOD), :2].T, **dashed)
        errors.plot([], [], label="reference", **dashed)
        above.set(aspect="equal", ylabel="y (m)")
        above.set_title(VEHICLES[kind], loc="left", weight="bold")
        errors.set(ylabel="position error (mm)", xlim=(0, t[-1]))
        errors.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, labelspacing=1)
        errors.grid(axis="y", color="0.9")
        for axes in (above, errors):
            axes.spines[["top", "right"]].set_visible(False)
    above.set_xlabel("x (m)")
    errors.set(xlabel="time (s)", ylim=(0, None))
    figure.savefig(path, dpi=125)
    Image.open(path).convert("RGB").quantize(96, Image.Quantize.MAXCOVERAGE).save(path)


def main() -> None:
    """Print a line for each vehicle, and draw the picture if a path is given."""
    eights = {}
    for kind, name in VEHICLES.items():
        robust, pid, other = fly(kind, "robust"), fly_pid(kind), fly(kind, "backstepping")
        eights[kind] = dict(zip(COLOURS, (robust.before, pid, robust.after), strict=True))
        errors = ", ".join(f"{label} {eight.rms:.1f}" for label, eight in eights[kind].items())
        print(f"{name}, RMS error in mm: {errors}, backstepping {other.after.rms:.1f}")
        print(f"  after learning / tuned PID: {robust.after.rms / pid.rms:.2f}")
        if robust.certified_after is not None:
            print(f"  certified after {robust.certified_after:.1f} s of exploring")
    if len(sys.argv) > 1:
        draw(eights, sys.argv[1])


if __name__ == "__main__":
    main()
