"""The AT client against the firmware model: in lockstep over a faulty link, then over UDP."""

import math
import random
import re
from collections import deque

import pytest
from bench_rig import Rig
from hypothesis import given
from hypothesis import strategies as st

from gp_robust_control.errors import InputError
from gp_robust_control.flight.signals import Command, Motors
from gp_robust_control.settings import load_config, updated
from gp_robust_control.vehicles.ardrone.bridge import Ardrone
from gp_robust_control.vehicles.ardrone.client import AtClient
from gp_robust_control.vehicles.ardrone.firmware import ArdroneFirmware, Phase
from gp_robust_control.vehicles.firmware import Sensed

CONFIG = updated(load_config("ardrone"), limits={"tilt": 0.4, "yaw_rate": 2.0, "climb_rate": 1.0})
OFF, ON, KILL = Command(), Command(motors=Motors.ON), Command(motors=Motors.KILL)


class Link:
    def __init__(self, loss=0.0, delay=0.0, seed=0):
        self.client, self.firmware = AtClient(CONFIG), ArdroneFirmware()
        self.t, self.loss, self.delay, self.random = 0.0, loss, delay, random.Random(seed)
        self.downlink, self.sent, self.emergencies = deque(), [], []
        self.mute = False

    def run(self, seconds, command, height=0.0):
        for _ in range(round(seconds / 0.02)):
            self.t += 0.02
            self.sent.append(self.client.datagram(self.t, command))
            if self.random.random() >= self.loss:
                self.firmware.receive(self.t, 0, self.sent[-1])
                self.firmware.receive(self.t, 1, b"\1\0\0\0")
            flown = self.firmware.step(self.t, Sensed(height=height))
            self.emergencies.append(self.firmware.emergency)
            for _, packet in self.firmware.outbox:
                if not self.mute and self.random.random() >= self.loss:
                    self.downlink.append((self.t + self.delay, packet))
            self.firmware.outbox.clear()
            while self.downlink and self.downlink[0][0] <= self.t:
                self.client.receive(self.t, self.downlink.popleft()[1])
        return flown

    def flying(self):
        self.run(15, OFF)
        assert self.fault == ""
        self.run(2, ON, height=1.0)
        assert self.firmware.phase == Phase.FLYING
        return self

    @property
    def fault(self):
        return self.client.health(self.t).fault


# As float32 bits: 0.25 is 1048576000, -0.25 is -1098907648, -0.05 is -1119040307.
@pytest.mark.parametrize(
    ("change", "arguments"),
    [
        ({"roll": 0.1}, "1,1048576000,0,0,0"),
        ({"pitch": 0.1}, "1,0,-1098907648,0,0"),
        ({"yaw_rate": 0.1}, "1,0,0,0,-1119040307"),
        ({"vertical": -0.8}, "1,0,0,-1085485875,0"),
        ({}, "1,0,0,0,0"),
    ],
)
def test_wire_bytes(change, arguments):
    command = ON._replace(**change)
    expected = f"AT*FTRIM=1\rAT*REF=2,290718208\rAT*PCMD=3,{arguments}\r"
    assert AtClient(CONFIG).datagram(0.0, command) == expected.encode()
    link = Link().flying()
    assert link.run(0.1, command, height=1.0) == pytest.approx(command)
    assert link.firmware.phase == Phase.FLYING  # not the on-board hover, even at zero


@pytest.mark.parametrize("seed", range(8))
def test_every_key_arrives_despite_loss_a_stale_ack_and_a_high_sequence(seed):
    link = Link(loss=0.3, delay=0.1, seed=seed)
    link.firmware.receive(0.0, 0, b'AT*CONFIG=90000,"control:control_yaw","6"\r')
    link.run(20, OFF)
    assert link.fault == ""
    assert list(link.firmware.limits.values()) == [0.4, 1000, 2.0, 3000]
    assert (link.firmware.phase, link.firmware.trims) == (Phase.LANDED, 0)


@pytest.mark.parametrize("seed", range(8))
def test_repeated_stops_leave_the_emergency_on(seed):
    link = Link(delay=0.15, seed=seed).flying()
    link.loss = 0.4
    link.run(6, KILL, height=1.0)
    assert link.firmware.emergency
    assert link.emergencies == sorted(link.emergencies)
    assert "emergency" in link.fault


def test_a_stop_without_navdata_toggles_once():
    link = Link().flying()
    link.mute = True
    link.run(2, ON, height=1.0)
    link.run(5, KILL, height=1.0)
    assert link.firmware.emergency
    assert b"".join(link.sent).count(b",290717952\r") == 1


def test_a_stop_does_not_clear_an_emergency_that_is_already_on():
    link = Link().flying()
    link.firmware.emergency = True
    link.run(0.2, ON)
    link.run(2, KILL)
    assert link.firmware.emergency


def test_the_firmware_toggles_so_a_careless_second_stop_would_clear_it():
    firmware = ArdroneFirmware()
    firmware.receive(0.0, 0, b"AT*REF=1,290717952\rAT*REF=2,290717696\rAT*REF=2,290717952\r")
    assert firmware.emergency
    firmware.receive(0.0, 0, b"AT*REF=3,290717952\r")
    assert not firmware.emergency


def test_take_off_ignores_sticks_and_flag_zero_hovers():
    link = Link()
    link.run(5, OFF)
    assert link.run(2, ON._replace(roll=0.3), height=0.3) == ON._replace(vertical=0.6)
    link.firmware.receive(link.t, 0, b"AT*PCMD=1,0,1048576000,0,0,0\r")
    assert link.firmware.step(link.t, Sensed(height=1.0)) == ON
    assert link.firmware.phase == Phase.HOVERING


def test_the_watchdog_bit_is_answered():
    link = Link().flying()
    link.loss = 1.0
    link.run(0.2, ON, height=1.0)
    link.loss, link.sent = 0.0, []
    link.run(2, ON, height=1.0)
    assert b"AT*COMWDG=" in b"".join(link.sent[:10])
    assert b"AT*COMWDG=" not in b"".join(link.sent[20:])
    assert link.fault == ""


def test_a_new_battery_is_configured_again_and_not_launched():
    link = Link().flying()
    link.firmware.battery = 0.1
    link.run(0.2, ON, height=1.0)
    assert link.client.health(link.t).battery_low
    link.firmware.battery = 0.01
    link.run(1, ON)
    link.firmware = ArdroneFirmware()
    link.run(5, ON)
    assert link.firmware.phase == Phase.LANDED
    assert link.firmware.limits["control:euler_angle_max"] == 0.4
    assert "by itself" in link.fault
    link.flying()


words = st.sampled_from([b"1", b"0", b"5", b'"', b'"a"', b"\xff", b"2143289344", b"9" * 12, b"x"])
lines = st.builds(
    lambda name, arguments: b"AT*" + name + b"=" + b",".join([b"1", *arguments]) + b"\r",
    st.sampled_from([b"REF", b"PCMD", b"CONFIG", b"CTRL", b"COMWDG"]),
    st.lists(words, max_size=6),
)


@given(st.lists(lines | st.binary(max_size=40), min_size=10, max_size=40))
def test_no_datagram_kills_the_stand_in(datagrams):
    firmware = ArdroneFirmware()
    firmware.phase = Phase.FLYING
    for datagram in datagrams:
        firmware.receive(0.0, 0, datagram)
        assert all(map(math.isfinite, firmware.step(0.0, Sensed(height=1.0))))


@pytest.mark.realtime
def test_over_udp_wild_commands_are_bounded_and_a_second_stop_changes_nothing():
    with Rig(CONFIG, ArdroneFirmware()) as rig:
        rig.ready().send_until(ON, lambda: rig.firmware.phase == Phase.TAKING_OFF)
        rig.send_for(Command(math.nan, 0.0, 0.0, 0.0, Motors.ON), 0.05)
        full = b",1,1065353216,-1082130432,1065353216,-1082130432\r"
        rig.send_until(Command(9, 9, 9, 9, Motors.ON), lambda: rig.packets[-1][1].endswith(full))
        for command in (KILL, ON, KILL, OFF, KILL):
            rig.send_for(command, 0.3)
            assert rig.firmware.emergency
    sticks = re.findall(rb"PCMD=\d+(,[^\r]+\r)", b"".join(packet for _, packet in rig.packets))
    assert set(sticks) == {full, b",1,0,0,0,0\r"}


@pytest.mark.realtime
def test_closing_in_flight_lands():
    with Rig(CONFIG, ArdroneFirmware()) as rig:
        rig.ready().send_until(ON, lambda: rig.simulator.truth.position[2] > 0.1)
        rig.vehicle.close()
        rig.send_until(OFF, lambda: rig.simulator.on_ground)
        assert 0 < rig.simulator.touchdown_speed < 1.5


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "ardrone.address is not set"),
        ({"ardrone": {"address": "127.0.0.256"}}, "ardrone.address"),
        ({"ardrone": {"address": "127.0.0.1"}, "limits": {"tilt": 0.6}}, "allows 0.52"),
    ],
)
def test_an_unusable_config_is_refused_before_any_link_opens(changes, cause):
    with pytest.raises(InputError, match=cause):
        Ardrone(updated(CONFIG, **changes))
