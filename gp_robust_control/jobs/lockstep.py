"""Flying an autopilot and a simulated vehicle in lockstep."""

from collections.abc import Iterator

from gp_robust_control.flight.signals import PERIOD, Command, Reference
from gp_robust_control.jobs.autopilot import Autopilot
from gp_robust_control.jobs.mission import Mission
from gp_robust_control.logs import topics
from gp_robust_control.logs.recording import FlightRecorder
from gp_robust_control.vehicles.cameras import NO_POSE
from gp_robust_control.vehicles.interface import SimulatedVehicle


class Lockstep:
    """One pose, one command, one period."""

    def __init__(self, pilot: Autopilot, vehicle: SimulatedVehicle, period: float = PERIOD) -> None:
        self.pilot, self.vehicle, self.period = pilot, vehicle, period
        self.pose = vehicle.advance(period)

    @property
    def stamp(self) -> float | None:
        """When `pose` was taken."""
        return self.vehicle.cameras.stamp

    def step(self, reference: Reference | None = None) -> Command:
        """Answer the newest pose, and let the vehicle fly until the next."""
        command = self.pilot.step(self.vehicle.time, *self.pose, reference, stamp=self.stamp)
        self.vehicle.send(command)
        self.pose = self.vehicle.advance(self.period)
        return command

    def seconds(self, duration: float) -> Iterator[float]:
        """The time since now, once for each step that fits in `duration`."""
        return (index * self.period for index in range(round(duration / self.period)))

    def fly(self, duration: float, reference: Reference | None = None) -> None:
        """Step for a while."""
        for _ in self.seconds(duration):
            self.step(reference)


def fly_mission(flight: Lockstep, mission: Mission, recorder: FlightRecorder) -> None:
    """Fly `mission`, and record it as the node graph would."""
    pilot, status, count = flight.pilot, flight.pilot.status, 0
    while not (order := mission.poll(t := flight.vehicle.time, status)).done:
        if order.request == "explore":
            pilot.explore(mission.explore_seconds)
        elif order.request:
            getattr(pilot, order.request)()
        recorder.phase(t, order.phase)
        if flight.pose is not NO_POSE:
            recorder.pose(t, flight.pose)
        recorder.command(t, flight.step(order.reference))
        if state := pilot.state:
            recorder.state(t, state)
            recorder.reference(t, pilot.reference)
        if pilot.batch is not None:
            recorder.samples(t, pilot.batch)
        for controller, model, gains in pilot.published:
            if gains and topics.gains_of(controller) == topics.GAINS:
                recorder.model(t, model)
                recorder.gains(t, gains)
        if not count % 8:
            recorder.status(t, status := pilot.status)
        count += 1
