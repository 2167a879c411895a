"""A `tune` job: race the candidates, then measure the winner afresh."""

import math
import statistics
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from farm.measure.attempt import Attempt
from farm.measure.search import further_candidates
from farm.measure.timers import BadTimestamps
from farm.model.errors import explanation
from farm.model.job import Candidate, Job
from farm.model.result import Result, Status, Trial, standing
from farm.ops.lowering import build_program
from farm.ops.plan import Unsupported
from farm.runtimes.runtime import DeviceLost

if TYPE_CHECKING:
    from farm.measure.measurer import Measurer

_GLANCE_SAMPLES = 3
_RACE_ROUNDS = 4
# A candidate this much slower than the best at a glance is not sampled further.
_CLEARLY_SLOWER = 1.3


def tune(measurer: "Measurer", job: Job) -> Result:
    """The winner's result, with the candidates' fates in `trials`."""
    trials: list[Trial] = []
    by_program: dict[str, Trial] = {}
    # The winner's pipelines are cached by the time that it is measured afresh.
    compile_ms: dict[str | None, float | None] = {}
    candidates = []
    for candidate in chain(job.candidates, further_candidates(job, trials)):
        candidates.append(candidate)
        try:
            checks = measurer.checks(job, candidate)
            program = build_program(checks.source, checks.problem, measurer.gpu, candidate.tunables, candidate.variant)
            # A variant ignores the tunables of the others, so many candidates are the same program.
            if program.hash not in by_program:
                best_us = min((trial.median_us for trial in trials if trial.median_us), default=math.inf)
                by_program[program.hash], compile_ms[program.hash] = _try(measurer, _with_only(job, candidate), best_us)
        except (DeviceLost, BadTimestamps):
            raise
        except Exception as error:
            status: Status = "skipped" if isinstance(error, Unsupported) else "error"
            reason = str(error) if isinstance(error, Unsupported) else explanation(error)
            trials.append(
                Trial(variant=candidate.variant or "", tunables=candidate.tunables, status=status, reason=reason)
            )
        else:
            own = {"variant": program.variant, "tunables": candidate.tunables}
            trials.append(by_program[program.hash].model_copy(update=own))

    def merit(index: int) -> tuple[bool, int, float]:
        trial = trials[index]
        return trial.status != "ok", standing(trial.status, bool(trial.median_us)), trial.median_us or math.inf

    # The samples that picked the winner flatter it, so none of them is reported.
    while True:
        best = min(range(len(trials)), key=merit)
        with Attempt(measurer, _with_only(job, candidates[best])) as attempt:
            attempt.take_rounds()
            result = attempt.result()
        if result.status == "ok" or trials[best].status != "ok":
            listed = len(job.candidates)
            kept = [*trials[:listed], *_telling(trials[listed:])]
            found = {"trials": kept, "search": job.search, "compile_ms": compile_ms.get(result.kernel_hash)}
            return result.model_copy(update=found)
        # More launches have shown a fault that the race did not, so the next best gets its turn.
        fault = {"status": result.status, "reason": result.reason, "median_us": None}
        trials[best] = trials[best].model_copy(update=fault)


def _with_only(job: Job, candidate: Candidate) -> Job:
    return job.model_copy(update={"candidates": (candidate,)})


def _telling(trials: Sequence[Trial]) -> list[Trial]:
    """Most of what a search tries is refused or repeats a program, and would only swell the result."""
    first = {(each.variant, each.median_us, each.reason): each for each in reversed(trials) if each.status != "skipped"}
    return list(reversed(first.values()))


def _try(measurer: "Measurer", job: Job, best_us: float) -> tuple[Trial, float | None]:
    """With its `compile_ms`."""
    times: list[float] = []
    dropped = False
    with Attempt(measurer, job) as attempt:
        while timing := attempt.timing():
            subject = timing.subject
            _, times = measurer.stopwatch.sample([subject.round(0, 1), subject.round(0, _GLANCE_SAMPLES)])
            if dropped := min(times) > _CLEARLY_SLOWER * best_us:
                break
            race = [subject.round(turn + 1, _GLANCE_SAMPLES) for turn in range(_RACE_ROUNDS)]
            times += [us for own in measurer.stopwatch.sample(race) for us in own]
            if not subject.owed_to_state(statistics.median(times)):
                break
        result = attempt.result()
    trial = Trial(
        variant=result.variant or "",
        tunables=result.tunables,
        status=result.status,
        reason=result.reason,
        median_us=statistics.median(times) if times and result.status == "ok" else None,
        dropped_early=dropped,
    )
    return trial, result.compile_ms
