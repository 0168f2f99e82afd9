"""The judgements of `gp-robust check`. Nothing here needs ROS."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gp_robust_control.arrays import Array
from gp_robust_control.flight.estimation.poses import PoseFault, screen
from gp_robust_control.flight.safety.takeoff import late_poses
from gp_robust_control.flight.signals import Health, Triple
from gp_robust_control.settings import Config

MIN_RATE = 45.0
"""Hz: a 50 Hz stream passes."""
MAX_JITTER = 0.02
"""s, at the 95th percentile."""
MAX_GAP = 0.1
MAX_NOISE = 0.005
"""m, standard deviation at rest."""
LEVEL = 0.1
"""rad"""
MIN_BATTERY = 0.4
CARRY = 0.5
"""How far the vehicle is carried by hand, m."""
UNITS = {0.001: "millimetres", 0.01: "centimetres", 1.0: "metres"}


class Finding(NamedTuple):
    """One test. The text of a failure ends with its fix."""

    name: str
    passed: bool
    text: str


class Recording(NamedTuple):
    """Poses in the room's frame: arrival times (N,) from 0, s; (N, 3), m; (N, 4)."""

    duration: float
    times: Array
    positions: Array
    quaternions: Array

    def faults(self) -> list[PoseFault]:
        """Of each pose by itself: in a hand, the vehicle may move in any way."""
        return screen(self.times.tolist(), np.hstack([self.positions, self.quaternions]).tolist())

    def valid(self) -> "Recording":
        """Only the poses that a vehicle could have."""
        keep = np.array(
            [fault in (PoseFault.NONE, PoseFault.FROZEN) for fault in self.faults()], bool
        )
        return Recording(self.duration, *(values[keep] for values in self[1:]))


class Held(NamedTuple):
    """Where the vehicle was held: its position, its ZYX angles, and its own roll and pitch."""

    position: Array
    angles: Array
    onboard: tuple[float, float] | None


class Move(NamedTuple):
    """Something to do by hand. `axis` counts forward, left, up, roll, pitch, yaw."""

    name: str
    request: str
    axis: int


MOVES = (
    Move("up", f"Hold it level, {CARRY} m straight above its place", 2),
    Move("forward", f"Stand it {CARRY} m ahead of its place, facing the same way", 0),
    Move("left", f"Stand it {CARRY} m to the left of its place, facing the same way", 1),
    Move("roll", "Tilt its right side down by about 30°", 3),
    Move("pitch", "Tilt its nose down by about 30°", 4),
    Move("yaw", "Stand it level, turned about 90° to the left of how it first stood", 5),
)


def _verdict(name: str, passed: object, seen: str, fix: str) -> Finding:
    return Finding(name, bool(passed), seen if passed else f"{seen}: {fix}")


def judge_silence(config: Config, topic: str, published: dict[str, list[str]]) -> Finding:
    """Why no pose came. `published` gives the types of each topic that has a publisher."""
    pose = config.pose
    types = [name.rpartition("/")[2] for name in published.get(topic, [])]
    if not types:
        known = ("PoseStamped", "TransformStamped", "Odometry", "NamedPoseArray", "RigidBodies")
        others = [t for t, names in published.items() if any(k in names[0] for k in known)]
        fix = "start the motion-capture driver, with the same ROS_DOMAIN_ID"
        fix = f"set pose.topic to one of {', '.join(sorted(others)[:8])}" if others else fix
    elif pose.type not in types:
        fix = f"it carries {types[0]}, not {pose.type}; correct pose.type"
    elif pose.named:
        fix = f"it has no body '{pose.body}'; correct pose.body, or uncover the markers"
    else:
        fix = "its publisher is silent; enable the body and streaming in the motion-capture program"
    return Finding("poses", False, f"nothing on {topic}: {fix}")


def judge_stream(recording: Recording) -> list[Finding]:
    """Rate, jitter, gaps and validity of at least one pose from a vehicle at rest."""
    duration, times, positions, quaternions = recording
    intervals = np.diff(times, prepend=0.0, append=duration)
    rate, gap = len(times) / duration, intervals.max()
    jitter = np.percentile(abs(intervals - np.median(intervals)), 95)
    network = "use a cable, not Wi-Fi, to the motion-capture computer, and close busy programs"
    valid = recording.valid()
    lost = len(times) - len(valid.times)
    repeated = recording.faults().count(PoseFault.FROZEN)
    if np.isfinite(positions).all() and np.isnan(quaternions).all():
        seen, fix = "no orientation (NaN)", "track a rigid body of four markers, not a single one"
    elif lost:
        seen = f"{lost} of {len(times)} poses are zero, NaN or have no unit quaternion"
        fix = "uncover the markers, and move the vehicle to where more cameras see it"
    elif repeated > 0.5 * len(times) or (len(times) > 1 and not np.ptp(positions, axis=0).any()):
        seen = "the pose is frozen"
        fix = "the body is not tracked; uncover its markers and enable it"
    else:
        seen, fix = f"{len(times)} of {len(times)}", ""
    return [
        _verdict("rate", rate >= MIN_RATE, f"{rate:.0f} Hz", "stream at 50 to 240 Hz"),
        _verdict("jitter", jitter <= MAX_JITTER, f"{1000 * jitter:.1f} ms", network),
        _verdict(
            "gaps", gap <= MAX_GAP, f"longest {1000 * gap:.0f} ms", f"{network}, or add cameras"
        ),
        _verdict("valid poses", not fix, seen, fix),
    ]


def judge_age(config: Config, latency: float) -> Finding:
    """Whether poses that are this old by their stamps (s; 0 if those do not say) may be flown."""
    if latency > config.pose.most_latency:
        return Finding("age", False, late_poses(latency))
    return Finding("age", True, f"{1000 * latency:.0f} ms" if latency else "the stamps do not say")


def held(recording: Recording, onboard: tuple[float, float] | None) -> Held | None:
    """The mean pose of a recording, or None if it has no valid one."""
    _, times, positions, quaternions = recording.valid()
    if not len(times):
        return None
    angles = Rotation.from_quat(quaternions).mean().as_euler("xyz")
    return Held(np.median(positions, axis=0), angles, onboard)


def judge_rest(config: Config, recording: Recording, rest: Held) -> list[Finding]:
    """Noise, place and orientation of a vehicle that stands on the floor."""
    _, _, positions, quaternions = recording.valid()
    noise = positions.std(axis=0).max()
    wobble = (
        Rotation.from_quat(quaternions) * Rotation.from_euler("xyz", rest.angles).inv()
    ).magnitude()
    low, high = np.array(config.room.low), np.array(config.room.high)
    inside = np.all((low - (0, 0, 0.05) <= rest.position) & (rest.position <= high))
    top = rest.position[2] + config.limits.takeoff_height
    roll, pitch, _ = rest.angles
    units = "if the source is not in metres, set pose.scale"
    return [
        _verdict(
            "noise",
            noise <= MAX_NOISE,
            f"{1000 * noise:.1f} mm",
            f"leave the vehicle still and recalibrate the cameras; {units}",
        ),
        _verdict(
            "orientation",
            wobble.max() <= LEVEL,
            f"steady within {wobble.max():.3f} rad",
            "it flips or wanders; space the markers widely and asymmetrically",
        ),
        _verdict(
            "level",
            max(abs(roll), abs(pitch)) <= LEVEL,
            f"roll {roll:+.2f} rad, pitch {pitch:+.2f} rad",
            "if y points up, set pose.up; else stand it level and define the rigid body again, or "
            "set pose.marker_rotation",
        ),
        _verdict(
            "room",
            inside and top <= high[2] - config.room.margin,
            f"at {_listed(rest.position)} m",
            "that or the take-off height is outside the room; correct room.low, room.high or "
            f"pose.origin; {units}; if y points up, set pose.up",
        ),
    ]


def judge_move(config: Config, move: Move, rest: Held, now: Held | None) -> list[Finding]:
    """Whether motion capture saw `move` as it was asked for."""
    if now is None:
        return [Finding(move.name, False, "no valid pose: hold it without covering the markers")]
    if move.axis >= 3:
        return _judge_turn(move, rest, now)
    shift = now.position - rest.position
    distance = float(np.linalg.norm(shift))
    findings = [_judge_units(config, distance)] if move.name == "up" else []
    along = Rotation.from_euler("z", -rest.angles[2]).apply(shift)
    if move.name == "up" and np.argmax(abs(shift)) == 1:
        fix = f"set pose.up: {'y' if config.pose.up == 'z' else 'z'}"
    elif move.name == "up":
        fix = "make z or y point up in the motion-capture program, and set pose.up to match"
    else:
        yaw = math.remainder(move.axis * math.pi / 2 - math.atan2(along[1], along[0]), math.tau)
        fix = (
            f"if forward and left are off alike, add {yaw:+.2f} to the yaw of "
            "pose.marker_rotation; if not, an axis is mirrored, so make the source right-handed"
        )
    straight = along[move.axis] > 0.9 * distance > 0
    seen = f"moved {_listed(along)} m forward, left, up"
    if distance < 0.1 * CARRY and move.name != "up":
        straight, fix = (
            False,
            "it hardly moved; check pose.scale, and that this body is the vehicle",
        )
    return [*findings, _verdict(move.name, straight, seen, fix)]


def _judge_units(config: Config, distance: float) -> Finding:
    fix = "check that this body is the vehicle, and lift it as far as asked"
    for scale, name in UNITS.items():
        if 0.5 <= distance / config.pose.scale * scale / CARRY <= 2:
            fix = f"the source is in {name}; set pose.scale: {scale}"
    return _verdict("units", 0.5 <= distance / CARRY <= 2, f"{CARRY} m read as {distance:.3g}", fix)


def _judge_turn(move: Move, rest: Held, now: Held) -> list[Finding]:
    change = np.array([math.remainder(angle, math.tau) for angle in now.angles - rest.angles])
    axis = move.axis - 3
    # A hand also turns the vehicle while it tilts it, so only the other tilt counts against it.
    other = abs(change[:2]).max() if move.name == "yaw" else abs(change[1 - axis])
    if max(abs(change[axis]), other) < 0.2:
        fix = "it hardly turned; check that this body is the vehicle, and turn it further"
    elif other > 0.6 * abs(change[axis]):
        fix = "it turned about another axis; correct pose.up, or the yaw of pose.marker_rotation"
    else:
        fix = (
            "the sign is wrong; the body faces backwards (pose.marker_rotation), or the source is "
            "left-handed or sends inverse quaternions"
        )
    passed = change[axis] >= max(0.2, other / 0.6)
    findings = [_verdict(move.name, passed, f"turned {_listed(change)} rad", fix)]
    if move.name != "yaw" and now.onboard is not None:
        findings.append(
            _verdict(
                f"{move.name} on board",
                abs(now.angles[:2] - now.onboard).max() <= 2 * LEVEL,
                f"the vehicle feels {_listed(now.onboard)} rad, tracked {_listed(now.angles[:2])}",
                "the body is another vehicle's, or its x axis is not the nose; correct pose.topic, "
                "pose.body or pose.marker_rotation",
            )
        )
    return findings


def judge_vehicle(health: Health) -> list[Finding]:
    """The link, any fault, and the battery."""
    findings = [Finding("link", health.link and not health.fault, health.fault or "ready")]
    if health.link and health.battery is not None:
        charged = health.battery >= MIN_BATTERY and not health.battery_low
        findings.append(_verdict("battery", charged, f"{health.battery:.0%}", "fit a charged one"))
    return findings


def _listed(values: Array | Triple | tuple[float, float]) -> str:
    return f"({', '.join(f'{value:+.2f}' for value in values)})"
