"""The supervisor's state machine: its phases, and every way from one to another."""

from enum import Enum, auto
from typing import NamedTuple

from gp_robust_control.flight.signals import Action, Mode


class _Meaning(NamedTuple):
    mode: Mode
    action: Action
    description: str


class FlightPhase(_Meaning, Enum):
    """Each has the mode that users see, and the action that the vehicle takes."""

    IDLE = "idle", Action.OFF, "ready to take off"
    SPOOLING = "takeoff", Action.HOLD, "the motors run, and it is still on the ground"
    CLIMBING = "takeoff", Action.HOLD, "on its way to the take-off height"
    TRACKING = "flying", Action.TRACK, "following the user"
    HOLDING = "flying", Action.HOLD, "calming down after a hazard"
    LANDING = "landing", Action.LAND, "descending under full control"
    ABORTING = "landing", Action.LAND, "descending on the fallback, after a hazard"
    BRAKING = "landing", Action.LAND, "descending on feedback too gentle to swing"
    LANDING_LEVEL = "landing", Action.LAND, "descending without steering"
    BLIND = "landing", Action.LAND_BLIND, "descending without poses"
    BLIND_LEVEL = "landing", Action.LAND_BLIND, "descending without poses or steering"
    STOPPED = "stopped", Action.OFF, "the motors were cut, and it may be inspected and flown again"
    KILLED = "stopped", Action.OFF, "after an emergency stop, for good"


class Event(Enum):
    """What can end a phase."""

    TAKE_OFF = auto()
    LIFT_OFF = auto()
    ARRIVAL = auto()
    TROUBLE = auto()
    CALM = auto()
    LAND = auto()
    ABORT = auto()
    FALLBACK_SWINGS = auto()
    STEERING_HARMS = auto()
    POSES_LOST = auto()
    POSES_BACK = auto()
    TOUCHDOWN = auto()
    CUT = auto()
    KILL = auto()


_P = FlightPhase
_UP = (_P.SPOOLING, _P.CLIMBING, _P.TRACKING, _P.HOLDING)
_STEERED = (*_UP, _P.LANDING, _P.ABORTING)
UNSTEERED = (_P.SPOOLING, _P.BRAKING, _P.LANDING_LEVEL, _P.BLIND_LEVEL)

TRANSITIONS: dict[Event, dict[FlightPhase, FlightPhase]] = {
    Event.TAKE_OFF: {_P.IDLE: _P.SPOOLING, _P.STOPPED: _P.SPOOLING},
    Event.LIFT_OFF: {_P.SPOOLING: _P.CLIMBING},
    Event.ARRIVAL: {_P.CLIMBING: _P.TRACKING},
    Event.TROUBLE: {_P.TRACKING: _P.HOLDING},
    Event.CALM: {_P.HOLDING: _P.TRACKING},
    Event.LAND: dict.fromkeys(_UP, _P.LANDING),
    Event.ABORT: dict.fromkeys((*_UP, _P.LANDING), _P.ABORTING),
    Event.FALLBACK_SWINGS: dict.fromkeys(_STEERED, _P.BRAKING),
    Event.STEERING_HARMS: {
        **dict.fromkeys((*_STEERED, _P.BRAKING), _P.LANDING_LEVEL),
        _P.BLIND: _P.BLIND_LEVEL,
    },
    Event.POSES_LOST: {
        **dict.fromkeys(_STEERED, _P.BLIND),
        **dict.fromkeys((_P.BRAKING, _P.LANDING_LEVEL), _P.BLIND_LEVEL),
    },
    Event.POSES_BACK: {_P.BLIND: _P.LANDING},
    Event.TOUCHDOWN: dict.fromkeys(
        (_P.LANDING, _P.ABORTING, _P.BRAKING, _P.LANDING_LEVEL), _P.IDLE
    ),
    Event.CUT: {phase: _P.STOPPED for phase in _P if phase.action != Action.OFF},
    Event.KILL: dict.fromkeys(_P, _P.KILLED),
}
"""For each event, the phase that follows each phase. In any other phase it changes nothing."""
