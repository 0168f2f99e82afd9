"""The lab fleet's campaign, and its verdicts."""

import json
import shlex
from dataclasses import replace

import pytest

from gp_robust_control.cli import main
from gp_robust_control.experiments.lab_campaign import LabCampaign
from gp_robust_control.experiments.lab_fleet import BLACKOUT, MISHAPS, lab_case
from gp_robust_control.experiments.lab_trial import LabFlight, LabOutcome


@pytest.mark.parametrize(("index", "mishap"), list(enumerate(MISHAPS)))
def test_a_flight_survives_each_mishap(index, mishap):
    controller = ("robust", "backstepping")[index // 2 % 2]
    outcome = LabFlight(lab_case(5, index, mishap), controller).run()
    assert (outcome.failures, outcome.ended_early) == ([], "")
    assert outcome.touchdown > 0


@pytest.mark.parametrize("index", range(4))
def test_a_blackout_ends_softly(index):
    outcome = LabFlight(lab_case(5, index, BLACKOUT), "baseline").run()
    assert (outcome.failures, outcome.ended_early) == ([], BLACKOUT)


def test_the_lab_fleet_is_the_default_and_a_failure_prints_what_repeats_it(tmp_path, capsys):
    def flown(*words):
        assert main([*words, "--jobs", "1", "--out", str(tmp_path), "--json"]) == 0
        return json.loads(capsys.readouterr().out)["outcomes"][-1]

    outcome = flown("campaign", "--vehicles", "2", "--seed", "5", "--controller", "baseline")
    campaign = LabCampaign(5, (replace(LabOutcome(**outcome), touchdown=2.0),))
    assert not campaign.safe
    (line,) = [each for each in campaign.summary().splitlines() if each.startswith("FAILED")]
    cause, command = line.split(": ")
    assert "touched down at 2.0 m/s" in cause
    assert flown(*shlex.split(command)[1:]) == outcome


@pytest.mark.parametrize(
    "broken", [{"touchdown": 1.6}, {"floor_contact": True}, {"left_room": True}, {"swing": 2.5}]
)
def test_each_rule_of_safety_fails_a_flight(broken):
    assert not LabOutcome(0, "robust", "jet").failures
    assert len(LabOutcome(0, "robust", "jet", **broken).failures) == 1
