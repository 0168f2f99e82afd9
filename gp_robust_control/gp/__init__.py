"""Gaussian-process regression: kernels, posteriors of value and slope, and hyperparameters.

Equation numbers are those of Berkenkamp and Schoellig, "Safe and Robust Learning Control with
Gaussian Processes" (2015). `noise` is a standard deviation everywhere.
"""

from .exact import ExactGP
from .hyperparameters import Fit, fit
from .kernels import Kernel, Linear, SquaredExponential, Sum
from .sparse import SparseGP

__all__ = ["ExactGP", "Fit", "Kernel", "Linear", "SparseGP", "SquaredExponential", "Sum", "fit"]
