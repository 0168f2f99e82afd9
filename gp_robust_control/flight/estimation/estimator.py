"""The estimation stage: a tick in, an `Estimate` out, through gaps in the poses too."""

import math

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.axes import TILT, TILT_RATE
from gp_robust_control.flight.estimation.dynamics import Dynamics
from gp_robust_control.flight.estimation.estimate import Actuated, Estimate
from gp_robust_control.flight.estimation.filter_bank import FilterBank
from gp_robust_control.flight.estimation.poses import COAST
from gp_robust_control.flight.estimation.sensing import Tick
from gp_robust_control.flight.signals import PERIOD, TrueVertical
from gp_robust_control.settings import Config

LONGEST_COAST = 6 * COAST
"""s for which a model carries the estimate. Beyond that it would only run away."""
LONGEST_REJOIN = 2 * COAST
"""After a longer gap than this, s, the filter starts again instead of being corrected."""
THRUST_LEAD = 0.08
"""Thrust is raised for the tilt expected this much later, when it arrives, s."""
MOST_THRUST_FACTOR = 1.5
"""That of a tilt of 48°, beyond any limit. More thrust would only speed up an upset."""
_AVERAGE_EVERY = 4
_AVERAGE_SHARE = 1 - math.exp(-_AVERAGE_EVERY * PERIOD / 0.8)
"""The average is two lags of 0.8 s in series, updated every few periods."""


def _frozen(array: Array) -> Array:
    array.setflags(write=False)
    return array


class Estimator:
    """Runs the filters. `estimate` is the newest result, and None until the first valid pose."""

    def __init__(self, config: Config) -> None:
        self.estimate: Estimate | None = None
        self._bank = FilterBank(config)
        self._thrust_input = config.vehicle.thrust_input
        self._sent = Actuated()
        self._vertical: TrueVertical | None = None
        self._missed, self._unbroken = math.inf, 0
        self._ticks = 0
        self._half_averaged = self._average = np.zeros_like(self._bank.bank)

    def step(self, tick: Tick, dynamics: Dynamics | None) -> Estimate | None:
        """Move on one period. `dynamics` bridges a gap; it is None while the motors are off."""
        bank, gap = self._bank, self._missed * PERIOD
        if dynamics is None:
            self._vertical = None
        if tick.measurement is None:
            self._missed, self._unbroken = self._missed + 1, 0
            if self.estimate is None:
                return None
            if dynamics and gap + PERIOD < LONGEST_COAST:
                bank.coast(dynamics.next_pose(bank.turn @ bank.bank, self._average))
            return self._publish(tick)
        measurement = self._righted(tick.measurement)
        if not gap:
            bank.update(measurement)
        elif dynamics and gap < LONGEST_REJOIN:
            bank.rejoin(measurement, dynamics.next_pose(bank.turn @ bank.bank, self._average), gap)
        else:
            bank.reset(measurement)
        self._missed, self._unbroken = 0, self._unbroken + 1
        return self._publish(tick)

    def apply(self, sent: Actuated) -> None:
        """Note what acts on the vehicle until the next tick."""
        self._sent = sent
        self._bank.apply(sent.inputs)

    def restart(self) -> None:
        """Start a flight, at rest and with no past inputs."""
        self._bank.reset(self._measurement())
        self._sent, self._ticks = Actuated(), 0

    def straighten(self, estimate: Estimate, vertical: TrueVertical) -> Estimate:
        """From now on, measure only the height, along `vertical`: the poses' frame is wrong."""
        if vertical is self._vertical:
            return estimate
        self._vertical = vertical
        climb = np.array([0.0, 0.0, estimate.velocity @ vertical.up, 0.0])
        measurement = self._righted(self._measurement())
        self._bank.reset(measurement, climb)
        return self._publish(Tick(estimate.time, measurement, estimate.poses))

    def _measurement(self) -> list[float]:
        position, tilt = self._bank.measured.T.tolist()
        return [*position, *tilt[:2]]

    def _righted(self, measurement: list[float]) -> list[float]:
        if self._vertical is None:
            return measurement
        return [*self._vertical.straightened(measurement), *measurement[3:]]

    def _publish(self, tick: Tick) -> Estimate:
        bank = self._bank
        filters = _frozen(bank.turn @ bank.bank)
        if not self._ticks:
            self._half_averaged = self._average = filters
        elif not self._ticks % _AVERAGE_EVERY:
            half = self._half_averaged + _AVERAGE_SHARE * (filters - self._half_averaged)
            average = self._average + _AVERAGE_SHARE * (half - self._average)
            self._half_averaged, self._average = half, _frozen(average)
        self._ticks += 1
        z, measured, innovation, motion = bank.main_copy()
        factor = None
        if self._thrust_input:
            (a, a_rate), (b, b_rate) = z[:2, TILT : TILT_RATE + 1].tolist()
            coming = math.hypot(1.0, a + THRUST_LEAD * a_rate, b + THRUST_LEAD * b_rate)
            factor = min(coming, MOST_THRUST_FACTOR)
        self.estimate = Estimate(
            time=tick.time,
            fresh=tick.measurement is not None,
            unbroken=self._unbroken * PERIOD,
            poses=tick.health,
            measured=measured,
            motion=motion,
            innovation=innovation,
            z=z,
            turn=_frozen(bank.turn.copy()),
            filters=filters,
            average=self._average,
            thrust_factor=factor,
            sent=self._sent,
        )
        return self.estimate
