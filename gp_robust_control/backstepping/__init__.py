"""Backstepping for strict-feedback systems of any order, with event-triggered GP learning.

Equation numbers are those of Jiao, Capone and Hirche, "Backstepping Tracking Control Using
Gaussian Processes with Event-Triggered Online Learning".
"""

from .chain import chain_errors
from .controller import EventTriggeredController, Measure, Step
from .law import CommandFilter, Law, StrictFeedback
from .trigger import Lemma1, Trigger

__all__ = [
    "CommandFilter",
    "EventTriggeredController",
    "Law",
    "Lemma1",
    "Measure",
    "Step",
    "StrictFeedback",
    "Trigger",
    "chain_errors",
]
