"""The rules that keep the core open to new controllers and vehicles."""

import re
from collections import Counter
from pathlib import Path

import pytest

import gp_robust_control
from gp_robust_control.flight.safety.phases import TRANSITIONS, Event, FlightPhase
from gp_robust_control.flight.signals import Action

PACKAGE = Path(gp_robust_control.__file__).parent
SOURCES = {p.relative_to(PACKAGE).as_posix(): p.read_text() for p in PACKAGE.rglob("*.py")}


def matching(pattern, folder=""):
    return {n for n, text in SOURCES.items() if n.startswith(folder) and re.search(pattern, text)}


def test_the_flight_core_names_no_controller_and_no_vehicle():
    names = r"(?i)\b((?<!gp-)robust|backstepping|baseline|pid|crazyflie|ar\.?drone)\b"
    assert matching(names, "flight/") == set()


@pytest.mark.parametrize("kind", ["crazyflie", "ardrone"])
def test_no_code_decides_by_the_kind_of_vehicle(kind):
    deciding = matching(rf"""[=!]= ["']{kind}["']|config\.{kind}\b|vehicles\.{kind}\b""")
    assert {name for name in deciding if not name.startswith(f"vehicles/{kind}/")} == set()


def test_the_nodes_use_only_rclpys_public_interface():
    assert matching(r"rclpy\.impl|_rclpy|\.handle\b") == set()


def test_one_name_means_one_thing():
    names = Counter(re.findall(r"^class ([A-Z]\w*)", "\n".join(SOURCES.values()), re.M))
    assert [name for name, count in names.items() if count > 1] == []


def reachable(phase, events):
    found, new = set(), {phase}
    while new:
        found |= new
        new = {TRANSITIONS[event].get(each, each) for event in events for each in new} - found
    return found


def test_only_a_take_off_starts_the_motors_and_no_landing_is_taken_back():
    others = set(Event) - {Event.TAKE_OFF}
    assert reachable(FlightPhase.IDLE, Event) == set(FlightPhase)
    assert reachable(FlightPhase.KILLED, Event) == {FlightPhase.KILLED}
    for phase in FlightPhase:
        assert TRANSITIONS[Event.KILL][phase] == FlightPhase.KILLED
        if phase.action == Action.OFF:
            assert {each.action for each in reachable(phase, others)} == {Action.OFF}
        elif phase.mode == "landing":
            assert {each.mode for each in reachable(phase, others)} <= {
                "landing",
                "idle",
                "stopped",
            }
        else:
            assert TRANSITIONS[Event.LAND][phase].mode == "landing"
