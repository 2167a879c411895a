"""An `ab` job: two kernels take rounds in turn, so that whatever the machine does, it does to both."""

import itertools
import time
from pathlib import Path

from farm.bench.attempt import Attempt
from farm.bench.evidence import FALSE_ALARM_RATE, paired_estimate
from farm.bench.rig import Rig
from farm.bench.sampling import Sampler
from farm.model.job import Job, Settings
from farm.model.result import Result

_FIRST_LOOK = 8
_MAX_ROUNDS = 2000
# Looking often and stopping on a lucky look would inflate the error rates. So looks grow further apart, and
# stopping takes more evidence than the verdict will: enough for a hundred cases, with several looks at each.
_LOOK_GROWTH = 1.5
_STOPPING_P_VALUE = FALSE_ALARM_RATE / 500
_STOPPING_CONFIDENCE = 0.99


def measure_ab(rig: Rig, job: Job, save_tensors: Path | None) -> list[Result]:
    with Attempt(rig, job, 0) as first, Attempt(rig, job, 1) as second:
        a, b = first.sampler(), second.sampler()
        if a and b:
            _interleave(a, b, job.settings, rig.gpu.software)
        elif alone := a or b:
            alone.take_rounds(job.settings)
        return [first.result(save_tensors), second.result(save_tensors)]


def _interleave(a: Sampler, b: Sampler, settings: Settings, software: bool) -> None:
    deadline = time.monotonic() + settings.budget_s
    next_look = _FIRST_LOOK
    for rounds in itertools.count(2, 2):
        # In this order a steady drift favours neither side.
        for sampler in (a, b, b, a):
            sampler.take_round()
        if rounds < _FIRST_LOOK:
            continue
        if rounds >= _MAX_ROUNDS or time.monotonic() > deadline:
            return
        if rounds >= next_look:
            estimate = paired_estimate(a.round_us, b.round_us, software)
            significant = estimate.p_value < _STOPPING_P_VALUE
            if estimate.verdict(settings.min_effect, significant, _STOPPING_CONFIDENCE) != "unclear":
                return
            next_look = int(rounds * _LOOK_GROWTH)
