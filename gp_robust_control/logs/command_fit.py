"""How the measured motion follows each logged command: signs, units, and where it does not."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import GRAVITY

NAMES = ("roll", "pitch", "yaw rate", "vertical")
FRAME = "poses must be right-handed with z up, and quaternions in the order x, y, z, w"
SMOOTHING = 0.3
"""s. Motion capture is differentiated twice here, so everything is averaged over this long."""
LONGEST_LAG = 0.4

_LEAST_SPREAD = (0.005, 0.005, 0.1, 0.1)
"""A command with a lower standard deviation than this says nothing of its sign."""


class LagFit(NamedTuple):
    """motion ≈ gain × command, `lag` rows earlier, + a constant."""

    correlation: float
    gain: float
    lag: int


class CommandFit:
    """Smoothed commands and motion over the rows of a log that are `usable`."""

    def __init__(
        self,
        t: Array,
        position: Array,
        quaternion: Array,
        commands: Array,
        usable: np.ndarray,
        thrust_input: bool,
    ) -> None:
        step = float(np.median(np.diff(t)))
        self._width = width = 2 * min(round(SMOOTHING / step / 2), len(t)) + 1
        self._lags = np.unique(np.linspace(0, min(LONGEST_LAG / step, len(t) / 2), 17).astype(int))
        self._usable = usable

        def rate(values: Array) -> Array:
            ahead, behind = np.roll(values, -1, axis=0), np.roll(values, 1, axis=0)
            return (
                self._smooth(ahead - behind) / self._smooth(np.roll(t, -1) - np.roll(t, 1))[:, None]
            )

        self._rotation = Rotation.from_quat(quaternion)
        angles = self._rotation.as_euler("xyz")
        with np.errstate(divide="ignore", invalid="ignore"):
            velocity = rate(position)
            self._acceleration = rate(np.nan_to_num(velocity))
            turn = rate(np.unwrap(angles[:, 2:], axis=0))
        vertical = self._acceleration if thrust_input else velocity
        self._motion = np.column_stack([self._smooth(angles[:, :2]), turn, vertical[:, 2]])
        self._commands = self._smooth(np.where(usable[:, None], commands, 0.0))
        # Only rows whose whole window is usable take part in a fit.
        reach = 2 * (width + int(self._lags[-1])) + 1
        self._rows = np.flatnonzero(
            uniform_filter1d(usable * 1.0, reach, mode="constant") > 1 - 1e-9
        )

    def check_frame(self) -> None:
        """Refuse poses whose tilt does not explain their acceleration, as a quadrotor's must."""
        if len(self._rows) < 10 * self._width:
            return
        agreement = np.zeros((3, 3))
        for up, along in permutations(range(3), 2):
            tilt = self._rotation.apply(np.eye(3)[up])[:, along]
            a = self._acceleration[self._rows, along]
            b = GRAVITY * self._smooth(self._smooth(tilt))[self._rows]
            if min(a.std(), b.std()) > 0.1:
                agreement[up, along] = np.corrcoef(a, b)[0, 1]
        *others, level = agreement.sum(axis=1) / 2
        if max(others) > max(0.7, level + 0.2):
            raise InputError(f"it flies as if {'xy'[np.argmax(others)]} were up: {FRAME}")
        if agreement[2].min() < -0.6:
            raise InputError(f"it accelerates against its tilt: {FRAME}")

    def fault(self, column: int) -> str:
        """Why this command cannot be learned from, or nothing."""
        if len(self._rows) < 3 * self._width:
            return ""
        name, spread = NAMES[column], self._commands[self._rows, column].std()
        own = self._fit(column, column)
        if column < 2 and (other := self._fit(column, 1 - column)):
            swapped = abs(other.correlation) > max(0.8, 1.3 * abs(own.correlation))
            if swapped and spread > 0.02:
                return f"the {name} command moves {NAMES[1 - column]}: the two look swapped"
        if own.correlation < -0.6 and spread > _LEAST_SPREAD[column]:
            return (
                f"the sign of the {name} command looks inverted (correlation "
                f"{own.correlation:.2f} with the motion); correct it with --mapping"
            )
        if own.correlation > 0.6 and not 0.15 < own.gain < 5:
            return (
                f"the motion is {own.gain:.3g} times the {name} command, so its unit looks "
                "wrong; correct it with --mapping"
            )
        return ""

    def mismatch(self, column: int) -> Array:
        """(N,) rad between roll (0) or pitch (1) and what its command asks for; 0 if unknown."""
        rows, error = self._rows, np.zeros(len(self._usable))
        if len(rows) < 3 * self._width:
            return error
        command = np.roll(self._commands[:, column], self._fit(column, column).lag)[rows]
        motion = self._motion[rows, column]
        # The line is fitted where the two agree best, so that a bad stretch cannot bend it.
        apart = abs(motion - command - np.median(motion - command))
        close = apart <= np.percentile(apart, 70)
        design = np.column_stack([command, np.ones(len(rows))])
        gain, _ = np.linalg.lstsq(design[close], motion[close], rcond=None)[0]
        residual = motion - np.clip(gain, 0.5, 1.5) * command
        error[rows] = abs(residual - np.median(residual))
        return error

    def _fit(self, command: int, motion: int) -> LagFit:
        """The fit at the lag where the two are most alike, with either sign."""
        y = self._motion[self._rows, motion]
        y = y - y.mean()
        fits = [LagFit(0.0, 0.0, 0)]
        for lag in self._lags:
            u = self._commands[self._rows - lag, command]
            u = u - u.mean()
            if u.std() > 1e-9 and y.std() > 1e-9:
                fits.append(LagFit(u @ y / np.sqrt((u @ u) * (y @ y)), u @ y / (u @ u), int(lag)))
        return max(fits, key=lambda fit: abs(fit.correlation))

    def _smooth(self, values: Array) -> Array:
        return np.asarray(uniform_filter1d(values, self._width, axis=0, mode="nearest"))
