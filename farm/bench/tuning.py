"""A `tune` job: race the candidates, then measure the winner afresh."""

import math
import statistics

from farm.bench.attempt import Attempt
from farm.bench.rig import Rig
from farm.model.job import Job
from farm.model.result import FAILED, Result, Trial
from farm.ops.lowering import build_program
from farm.ops.plan import Unsupported

_GLANCE_SAMPLES = 3
_RACE_ROUNDS = 3
# A candidate this much slower than the best at a glance is not sampled further.
_CLEARLY_SLOWER = 1.3


def tune(rig: Rig, job: Job) -> Result:
    """The winner's result, with every candidate's fate in `trials`."""
    trials: dict[int, Trial] = {}
    by_program: dict[str, Trial] = {}
    best_us = math.inf
    for index, candidate in enumerate(job.candidates):
        try:
            checks = rig.checks(job, candidate)
            program = build_program(checks.source, checks.problem, rig.gpu, candidate.tunables, candidate.variant)
        except Unsupported as reason:
            named = candidate.variant or ""
            trials[index] = Trial(variant=named, tunables=candidate.tunables, status="skipped", reason=str(reason))
            continue
        # A variant ignores the tunables of the others, so many candidates are the same program.
        if program.hash not in by_program:
            by_program[program.hash] = _try(rig, job, index, best_us)
        trial = by_program[program.hash]
        trials[index] = trial.model_copy(update={"variant": program.variant, "tunables": candidate.tunables})
        best_us = min(best_us, trial.median_us or math.inf)

    def standing(index: int) -> tuple[bool, bool, float]:
        trial = trials[index]
        return trial.status != "ok", trial.status not in FAILED, trial.median_us or math.inf

    # The samples that picked the winner flatter it, so none of them is reported.
    with Attempt(rig, job, min(trials, key=standing)) as attempt:
        if sampler := attempt.sampler():
            sampler.take_rounds(job.settings)
        return attempt.result().model_copy(update={"trials": list(trials.values())})


def _try(rig: Rig, job: Job, index: int, best_us: float) -> Trial:
    times: list[float] = []
    dropped = False
    with Attempt(rig, job, index) as attempt:
        if not attempt.failed and attempt.loaded.program.steps:
            rig.stopwatch.await_full_speed()
            times = rig.stopwatch.sample(attempt.loaded, _GLANCE_SAMPLES)
            dropped = min(times) > _CLEARLY_SLOWER * best_us
            for _ in range(0 if dropped else _RACE_ROUNDS):
                times += rig.stopwatch.sample(attempt.loaded, _GLANCE_SAMPLES)
        result = attempt.result()
    return Trial(
        variant=result.variant or "",
        tunables=result.tunables,
        status=result.status,
        reason=result.reason,
        median_us=statistics.median(times) if times and result.status == "ok" else None,
        dropped_early=dropped,
    )
