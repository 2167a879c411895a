"""An `ab` job: two kernels take rounds in turn, so that whatever the machine does, it does to both."""

import itertools
import time
from pathlib import Path
from typing import TYPE_CHECKING

from farm.measure.contender import Contender
from farm.measure.evidence import FALSE_ALARM_RATE, Estimate, paired_change, paired_estimate
from farm.measure.sampling import Sampler
from farm.model.adapter import AdapterKind
from farm.model.job import Job, Settings
from farm.model.result import Result

if TYPE_CHECKING:
    from farm.measure.measurer import Measurer

# A GPU's rounds are quick, and a few of them can agree by luck.
_FIRST_LOOK = {"software": 8, "hardware": 24}
_MIN_ROUNDS = 8
_MAX_ROUNDS = 2000
# Looking often and stopping on a lucky look would inflate the error rates. So looks grow further apart, and
# stopping takes more evidence than the verdict will: enough for a hundred cases, with several looks at each.
_LOOK_GROWTH = 1.5
_STOPPING_P_VALUE = FALSE_ALARM_RATE / 500
_STOPPING_CONFIDENCE = 0.99
_PRECISION_CONFIDENCE = 0.999


def measure_ab(contender: type[Contender], measurer: "Measurer", job: Job, save_tensors: Path | None) -> list[Result]:
    with contender(measurer, job, 0) as first, contender(measurer, job, 1, beside=first) as second:
        timings = [timing for each in (first, second) if (timing := each.timing())]
        if len(timings) == 1:
            timings[0].take_rounds(job.settings)
        while len(timings) == 2:
            a, b = (each.sampler(job.settings) for each in timings)
            _interleave(a, b, job.settings, measurer.gpu.kind)
            # Both are asked, because asking is what makes a side start from zeroed state.
            again = [each.must_be_taken_again() for each in timings]
            if not any(again):
                break
        return [first.result(save_tensors), second.result(save_tensors)]


def _interleave(a: Sampler, b: Sampler, settings: Settings, kind: AdapterKind) -> None:
    deadline = time.monotonic() + settings.budget_s
    next_look = _FIRST_LOOK[kind]
    for rounds in itertools.count(2, 2):
        # In these orders neither a steady drift nor going first favours a side.
        Sampler.take_in_order([a, b, b, a] if rounds % 4 else [b, a, a, b])
        if rounds < _MIN_ROUNDS:
            continue
        if rounds >= _MAX_ROUNDS or time.monotonic() > deadline:
            return
        if rounds >= next_look:
            if _is_clear(a.round_us, b.round_us, settings, kind):
                return
            next_look = int(rounds * _LOOK_GROWTH)


def _is_clear(a: list[float], b: list[float], settings: Settings, kind: AdapterKind) -> bool:
    """On a GPU the ratio must be precise too, since people read it as well as the verdict."""
    estimate = paired_estimate(a, b, kind)
    verdict = estimate.verdict(settings.min_effect, estimate.p_value < _STOPPING_P_VALUE, _STOPPING_CONFIDENCE)
    low, high = Estimate(*paired_change(a, b)).interval(_PRECISION_CONFIDENCE)
    return verdict != "unclear" and (kind == "software" or (high - low) / 2 <= settings.precision)
