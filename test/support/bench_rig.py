"""A stand-in vehicle served on a thread, for tests of the real bridges."""

import threading
import time

from gp_robust_control.flight.signals import PERIOD, Command
from gp_robust_control.vehicles.spec import spec_of
from gp_robust_control.vehicles.stand_in import StandIn


def wait_for(condition, seconds=10.0, meanwhile=lambda: None):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        meanwhile()
        time.sleep(PERIOD)


class Served:
    """`packets` lists (time, bytes) for the command port. While `deaf`, they are all lost."""

    def __init__(self, config, firmware, port=0):
        self.firmware = firmware
        self.packets = []
        self.deaf = False
        self._receive, firmware.receive = firmware.receive, self._tap
        self.stand_in = StandIn(config, firmware, port)
        self.config, self.simulator = self.stand_in.config, self.stand_in.simulator
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _tap(self, t, socket, packet):
        if not self.deaf:
            if socket == 0:
                self.packets.append((time.monotonic(), packet))
            self._receive(t, socket, packet)

    def _serve(self):
        while not self._done.is_set():
            self.stand_in.step()

    def close(self):
        self._done.set()
        self._thread.join()
        self.stand_in.close()


class Rig(Served):
    """With a bridge that has connected, and has been cleared for take-off."""

    def __init__(self, config, firmware):
        super().__init__(config, firmware)
        self.vehicle = spec_of(self.config).connect(self.config)

    def ready(self):
        self.send_until(Command(), lambda: not self.vehicle.health().fault)
        self.vehicle.send(Command())
        return self

    def send_until(self, command, condition, seconds=10.0):
        wait_for(condition, seconds, lambda: self.vehicle.send(command))

    def send_for(self, command, seconds):
        end = time.monotonic() + seconds
        self.send_until(command, lambda: time.monotonic() > end, seconds + 10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.vehicle.send(Command())
        self.vehicle._finish(linger=0.0)  # `close`, without waiting out the zeros
        self.close()
