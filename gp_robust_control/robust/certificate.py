"""A solution of (22), and a check of it that trusts no solver."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .system import UncertainSystem

_ROUNDING = 4.0 * float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Certificate:
    """The claim that u = K x is stable with E‖z‖² ≤ bound for every ‖δᵢ‖ ≤ alpha (Theorem 1).

    K is (m, n); Q (n, n) bounds the state's covariance; tau holds one multiplier a block.
    Only alpha = 1 covers the whole uncertainty set. Nothing is verified until `check` is called.
    """

    K: Array
    Q: Array
    tau: Array
    alpha: float
    bound: float


@dataclass(frozen=True)
class Verdict:
    """Whether a certificate holds and, if it does not, why."""

    valid: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.valid


def check(system: UncertainSystem, certificate: Certificate) -> Verdict:
    """Test the inequalities of (22) at the certificate's own alpha, whatever the states' units.

    An inequality that holds by less than the rounding error of this test counts as violated.
    """
    with np.errstate(all="ignore"):
        reason = _malformed(system, certificate) or _violated(system, certificate)
    return Verdict(not reason, reason)


def _malformed(system: UncertainSystem, certificate: Certificate) -> str:
    n, m, blocks = system.n, system.m, len(system.blocks)
    for name, shape in (
        ("K", (m, n)),
        ("Q", (n, n)),
        ("tau", (blocks,)),
        ("alpha", ()),
        ("bound", ()),
    ):
        try:
            value = np.asarray(getattr(certificate, name))
        except ValueError:
            return f"{name} is ragged"
        if value.shape != shape:
            return f"{name} has shape {value.shape}, expected {shape}"
        if value.dtype.kind not in "fiu" or not np.isfinite(value).all():
            return f"{name} holds a value that is not a finite number"
    if certificate.alpha < 0.0:
        return "alpha is negative"
    return "" if np.greater(certificate.tau, 0.0).all() else "a multiplier tau is not positive"


def _violated(system: UncertainSystem, certificate: Certificate) -> str:
    n = system.n
    K, Q, tau = (np.asarray(x, float) for x in (certificate.K, certificate.Q, certificate.tau))
    if not (Q.diagonal() > 0.0).all():
        return "Q is not positive definite"
    scale = np.sqrt(Q.diagonal())
    Q = Q / scale / scale[:, None]
    if not np.abs(Q - Q.T).max() <= n * _ROUNDING:
        return "Q is not symmetric"
    if not _smallest_eigenvalue(Q) > n * _ROUNDING:
        return "Q is not positive definite"

    # By a Schur complement on Q, (22) says diag(Q − W, I) − N Q Nᵀ ≻ 0 with N = [A + BK; F].
    G = np.concatenate([np.eye(n), K]) * scale
    F = (certificate.alpha / np.sqrt(system.membership @ tau))[:, None] * system.E
    opened = np.concatenate([np.hstack([system.A, system.B]) / scale[:, None], F])
    N = opened @ G
    noise = np.hstack([system.B_w, system.B_p * np.sqrt(tau)]) / scale[:, None]
    slack = np.eye(len(N))
    slack[:n, :n] = Q - noise @ noise.T
    slack -= N @ Q @ N.T
    rounding = _ROUNDING * (len(N) + np.square(np.abs(opened) @ np.abs(G).sum(axis=1)).sum())
    margin = _smallest_eigenvalue(slack)
    if not margin > rounding:
        return f"the robust stability inequality fails (smallest eigenvalue {margin:.2g})"

    C = np.hstack([system.C_z, system.D_z]) @ G
    trace = np.vdot(C @ Q, C)
    if not certificate.bound >= trace:
        return f"the bound {certificate.bound:.6g} is below the {trace:.6g} that Q proves"
    return ""


def _smallest_eigenvalue(matrix: Array) -> float:
    return float(np.linalg.eigvalsh(matrix)[0]) if np.isfinite(matrix).all() else -np.inf


def certify(
    system: UncertainSystem, K: Array, Q: Array, tau: Array, alpha: float
) -> Certificate | None:
    """A solver's answer with the bound that it proves, or None if it fails `check`."""
    Q = (Q + Q.T) / 2.0
    C = system.C_z + system.D_z @ K
    bound = float(np.vdot(C @ Q, C)) * (1.0 + 1e-7)  # Room for another machine's rounding.
    certificate = Certificate(K, Q, tau, float(alpha), bound)
    return certificate if check(system, certificate) else None
