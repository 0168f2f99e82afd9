"""The learning controller of the robust H2 paper's Section VII, as that section describes it.

x = (x, y, their rates, roll, pitch, their rates), u = (roll, pitch). Each state has a GP with the
squared-exponential kernel on (x, u, and two past inputs), over the prior model f(x, u) = x.
"""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import PERIOD, Command, Motors, Pose
from gp_robust_control.gp import ExactGP, SquaredExponential, fit
from gp_robust_control.robust import Block, LearnedDynamics, synthesize

MEASURED, INPUTS, STATES = 8, 2, 12
FITTED = 800
"""The hyperparameters come from this many first samples."""
SIZES = np.array([1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 20.0, 20.0, 0.3, 0.3])
"""The paper gives no weights. Each of these sizes of (x, u) costs as much as the others, so that
a 1 m step asks for about 0.3 rad."""


def coordinates(pose: Pose) -> Array:
    """x, y, roll and pitch."""
    return np.r_[pose.position[:2], Rotation.from_quat(pose.quaternion).as_euler("xyz")[:2]]


def states(poses: Array, commands: Array) -> Array:
    """(N − 2, 12), from the third row on, for `coordinates` (N, 4) and commands (N, 2).

    Rates are differences of the poses, which is all that motion capture measures.
    """
    now, rates = poses[2:], np.diff(poses, axis=0)[1:] / PERIOD
    return np.hstack(
        [now[:, :2], rates[:, :2], now[:, 2:], rates[:, 2:], commands[1:-1], commands[:-2]]
    )


def _known(x: Array, u: Array) -> Array:
    return np.concatenate([x[:MEASURED], u, x[MEASURED:-INPUTS]])


@dataclass(frozen=True, eq=False)
class Design:
    """u = K (x − x_s) + u_s for hover at the origin, and the largest α of the line search."""

    K: Array
    x_s: Array
    u_s: Array
    alpha: float


class PaperLearner:
    """The eight GPs on one recorded flight."""

    def __init__(self, poses: Array, commands: Array) -> None:
        x = states(poses, commands)
        self._X, self._Y = np.hstack([x, commands[2:]])[:-1], np.diff(x[:, :MEASURED], axis=0)
        X, Y = self._X[:FITTED], self._Y[:FITTED]
        kernels = (SquaredExponential(y.std(), 5.0 * X.std(axis=0)) for y in Y.T)
        fits = (fit(kernel, 0.3 * y.std(), X, y) for kernel, y in zip(kernels, Y.T, strict=True))
        self._gps = [ExactGP(found.kernel, found.noise) for found in fits]

    def design(self, samples: int) -> Design | None:
        """Learn up to this many samples. None if even the mean model cannot be stabilised."""
        rows = slice(len(self._gps[0]), samples)
        for gp, y in zip(self._gps, self._Y.T, strict=True):
            gp.add(self._X[rows], y[rows])
        dynamics = LearnedDynamics(_known, self._gps, np.eye(STATES, MEASURED))
        x_s, u_s = np.zeros(STATES), np.zeros(INPUTS)
        with suppress(InputError):  # (12) is optional, and a poor model may have no equilibrium.
            x_s, u_s = dynamics.operating_point(x_s, u_s, np.diag([100.0] * 2 + [1.0] * 10))
        CD = block_diag(np.eye(MEASURED, STATES), np.eye(INPUTS)) / SIZES[:, None]
        system = dynamics.linearize(x_s, u_s, CD[:, :STATES], CD[:, STATES:], "box")
        if (found := synthesize(system)) is None:
            return None
        alpha = found.alpha
        if alpha < 1.0:
            # The bound is infinite at the limit itself, so design a little inside it.
            blocks = tuple(Block(block.b, 0.9 * alpha * block.E) for block in system.blocks)
            found = synthesize(replace(system, blocks=blocks)) or found
        return Design(found.K, x_s, u_s, alpha)


class PaperController:
    """Flies a design from a hover. Proportional loops hold the height and the yaw."""

    def __init__(self, design: Design, pose: Pose, command: Command, tilt: float) -> None:
        self._design, self._height, self._tilt = design, pose.position[2], tilt
        self._poses = deque([coordinates(pose)] * 3, 3)
        self._commands = deque([np.array(command[:INPUTS])] * 3, 3)

    def step(self, pose: Pose) -> Command:
        """The command for the next pose, within the tilt limit."""
        self._poses.append(coordinates(pose))
        self._commands.append(np.zeros(INPUTS))
        design, x = self._design, states(np.array(self._poses), np.array(self._commands))[0]
        u = self._commands[-1] = (design.K @ (x - design.x_s) + design.u_s).clip(
            -self._tilt, self._tilt
        )
        yaw = Rotation.from_quat(pose.quaternion).as_euler("xyz")[2]
        return Command(u[0], u[1], -2.0 * yaw, 1.5 * (self._height - pose.position[2]), Motors.ON)
