"""Robust H2 state feedback for a learned linear model, for any number of states and inputs.

Equation numbers are those of Berkenkamp and Schoellig, "Safe and Robust Learning Control with
Gaussian Processes", ECC 2015.
"""

from .certificate import Certificate, Verdict, check
from .dynamics import LearnedDynamics
from .lmi import synthesize_lmi
from .nominal import cost, covariance, lqr
from .synthesis import synthesize
from .system import Block, UncertainSystem, box_blocks, ellipsoid_block

__all__ = [
    "Block",
    "Certificate",
    "LearnedDynamics",
    "UncertainSystem",
    "Verdict",
    "box_blocks",
    "check",
    "cost",
    "covariance",
    "ellipsoid_block",
    "lqr",
    "synthesize",
    "synthesize_lmi",
]
