"""Learning from logs: what `gp-robust learn` does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tqdm import tqdm

from gp_robust_control.controllers.robust.gains import Gains
from gp_robust_control.controllers.robust.learner import RobustLearner
from gp_robust_control.controllers.robust.prediction import prediction_errors
from gp_robust_control.controllers.robust.synthesis import Synthesizer
from gp_robust_control.controllers.saved import Snapshot, plain
from gp_robust_control.flight.signals import AXES, mixed_origin
from gp_robust_control.logs.diagnosis import Diagnosis, diagnose, require_flight, samples_of
from gp_robust_control.logs.flight_log import FlightLog

HORIZON = 0.5
"""s ahead that a validation predicts."""
_BATCH = 4000


@dataclass(frozen=True)
class AxisResult:
    """The verdict on one axis. None stands for what was not estimated."""

    certified: bool
    reason: str
    delay_s: float | None
    bound: float | None
    samples: int
    error_m: float | None = None
    """Mean absolute error of the position `HORIZON` ahead, on the validation log; rad for yaw."""
    coverage: float | None = None
    """The share of those errors inside the model's 95 % interval."""


@dataclass(frozen=True)
class Learned:
    """What some logs taught."""

    axes: dict[str, AxisResult]
    snapshot: Snapshot
    logs: tuple[Diagnosis, ...]
    validation: Diagnosis | None


def learn(logs: Sequence[FlightLog], validation: FlightLog | None = None) -> Learned:
    """Learn from the usable parts of `logs`, with the first one's config, and synthesise."""
    config = logs[0].config
    diagnoses: tuple[Diagnosis, ...] = ()
    for log in logs:
        diagnoses += (diagnose(log, diagnoses),)
    require_flight(diagnoses, "nothing to learn from")
    held_out = diagnose(validation, diagnoses) if validation else None
    if held_out:
        require_flight([held_out], "nothing to validate on that was not learned from")

    learner = RobustLearner(config)
    for diagnosis in diagnoses:
        samples = samples_of(diagnosis, config)
        starts = range(0, len(samples), _BATCH)
        for start in tqdm(starts, "learning", delay=2, leave=False, disable=None):
            learner.learn(samples[start : start + _BATCH])
    axes = results_of(Synthesizer(config).solve(learner.model), diagnoses)
    if held_out:
        errors = prediction_errors(learner.model, samples_of(held_out, config), config, HORIZON)
        for name, error in zip(AXES, errors, strict=True):
            refused = name in held_out.refused or all(name in d.refused for d in diagnoses)
            if error and not refused:
                axes[name] = replace(axes[name], error_m=error.mean, coverage=error.coverage)
    origin = mixed_origin(*(each.log.origin for each in diagnoses if each.stretches))
    snapshot = Snapshot.of(config, origin, learned={"robust": plain(learner.save())})
    return Learned(axes, snapshot, diagnoses, held_out)


def results_of(gains: Gains, diagnoses: Sequence[Diagnosis] = ()) -> dict[str, AxisResult]:
    """Each axis's verdict. Where a log's command was refused, that is the reason to give."""
    results = {}
    for name, axis in zip(AXES, gains.axes, strict=True):
        refusals = [d.refused[name] for d in diagnoses if d.stretches and name in d.refused]
        reason = refusals[0] if refusals and not axis.model.samples else axis.reason
        results[name] = AxisResult(
            certified=axis.certified,
            reason=reason or "certified",
            delay_s=axis.model.delay,
            bound=axis.proof.bound if axis.proof and axis.certified else None,
            samples=axis.model.samples,
        )
    return results
