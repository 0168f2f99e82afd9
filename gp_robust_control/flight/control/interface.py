"""What a controller is. Only `command` is required; docs/extending.md describes the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.estimate import Estimate
from gp_robust_control.flight.reference.excitation import LONGEST_EXPLORING, TONES
from gp_robust_control.flight.reference.target import Target
from gp_robust_control.flight.signals import AxisStatus, Command


class Controller(Protocol):
    """Flies between take-off and landing, under the supervisor and the limits."""

    def command(self, state: Estimate, target: Target) -> Command:
        """Called at 80 Hz while it is in charge. The command's `motors` is ignored."""


HOOKS = {
    # Before its first command each time that it takes charge. `hover` is the command that would
    # hold the vehicle still, to start integrators from.
    "reset": ("state", "hover"),
    # Each period in the air in which another controller is in charge.
    "observe": ("state", "target"),
    # As it hands over: its own idea of that `hover`.
    "hover": ("state",),
    # After each command has been sent, for work that can wait. It may return `Advice`.
    "tend": ("situation",),
    # What its learner has found. It raises `InputError` to refuse that.
    "receive": ("update",),
    # Returns a `ControllerStatus`.
    "status": (),
    # Returns its `Dynamics` of the vehicle, the same object for as long as they are the same.
    "dynamics": (),
    # Returns plain data to keep in the saved model, which `restore` gets back.
    "save": (),
    "restore": ("saved",),
}
"""The optional methods, and their arguments. A method may leave out its last arguments."""


@dataclass(frozen=True, kw_only=True)
class ControllerStatus:
    """A controller's part of `Status`."""

    axes: tuple[AxisStatus, ...] = (AxisStatus(reason="this controller has no certificate"),) * 4
    samples: int = 0
    events: int = 0


class Situation(NamedTuple):
    """What `tend` is told."""

    time: float
    """s, on the clock of `Estimate.time`."""
    in_charge: bool
    flying: bool
    """Whether it is in charge, and neither taking off nor landing."""
    frozen: str
    """Why it must take up nothing new; empty if it may."""
    barred: str
    """Why the fallback has replaced it until the user says otherwise; empty if it has not."""
    exploring: tuple[float, ...]
    """The seconds of excitation that are left on each axis."""


@dataclass(frozen=True, kw_only=True)
class Advice:
    """What `tend` may ask for. Axes are given by their index in `AXES`."""

    for_learner: Any = None
    """A dict of plain data, which its learner's `receive` gets."""
    explore: Mapping[int, float] = field(default_factory=dict)
    """The seconds of excitation that an axis should have left."""
    aim: Mapping[int, Array] = field(default_factory=dict)
    """How much an axis needs each of the excitation's `TONES`."""
    changes: tuple[int, ...] | None = None
    """How often each axis has changed so far. Learners get this with the samples."""
    note: str = ""
    """For the status and the log."""
    give_up: str = ""
    """Why the fallback should replace it."""

    def __post_init__(self) -> None:
        """Checked here, so that a mistake is raised inside the controller that makes it."""
        counts = (0,) * 4 if self.changes is None else self.changes
        if not {*self.explore, *self.aim} <= {0, 1, 2, 3} or len(list(map(int, counts))) != 4:
            raise ValueError("there are four axes, numbered 0 to 3")
        if not all(0 <= seconds <= LONGEST_EXPLORING for seconds in self.explore.values()):
            raise ValueError(f"an axis can explore for 0 to {LONGEST_EXPLORING:g} s")
        if not all(need.shape == TONES.shape for need in self.aim.values()):
            raise ValueError("an aim has one number for each of the excitation's tones")
