"""Times launches one by one, on the GPU's own clock."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from farm.runtimes.runtime import Device, Launch

# Drivers reset a GPU after 2 s of one submission. Rounds and batches are planned to take no more than this.
SUBMISSION_US = 500_000
# Placing, poisoning and checking move no more than three times the bytes that the launch itself does.
_WITH_UNTIMED = 4


class BadTimestamps(Exception):
    """The adapter's timestamps cannot be trusted."""


@dataclass
class Forecast:
    """How long a launch is expected to take, which sizes its submissions. Each round corrects it."""

    # With the untimed commands around it. It errs on the slow side, and is 0 while unknown.
    launch_us: float = 0.0
    batch_size: int = 1
    # The clock's step over what the launches of a batch took, at its worst.
    step_share: float = 0.0


class PlannedRound(NamedTuple):
    """Samples of one launch, which is prepared only when its turn comes."""

    prepare: Callable[[], Launch]
    samples: int
    forecast: Forecast | None = None


class Timer(Protocol):
    step_us: float

    def sample(self, rounds: Sequence[PlannedRound]) -> list[list[float]]:
        """Each round's microseconds per launch: at least one figure, and no more than it asks for."""


class TimestampTimer:
    def __init__(self, device: Device, software: bool, step_us: float = 0.0, wall_step_us: float = 0.0) -> None:
        self.step_us = step_us
        self._wall_step_us = wall_step_us
        self._device = device
        self._software = software
        self._latest_tick = 0

    def sample(self, rounds: Sequence[PlannedRound]) -> list[list[float]]:
        """Microseconds for each launch of each round. A round is one submission."""
        counts = [each.samples for each in rounds]
        # A GPU runs one round while the next is prepared. A software adapter needs the processor itself.
        ticks, tick_ns, wall_us = self._device.time_launches(
            (each.prepare() for each in rounds), counts, overlap=not self._software
        )
        # Not the greatest tick ever: a clock that restarts, as after a suspend, must cost one job only.
        since, self._latest_tick = self._latest_tick, max(ticks)
        times: list[list[float]] = []
        for start, stop in pairwise(accumulate(counts, initial=0)):
            own = ticks[2 * start : 2 * stop]
            times.append(spans_us(own, tick_ns, wall_us + self._wall_step_us - sum(map(sum, times)), since))
            since = max(own)
        for each, own_us in zip(rounds, times, strict=True):
            if each.forecast:
                each.forecast.launch_us = _WITH_UNTIMED * statistics.median_high(own_us)
        return times


def spans_us(ticks: Sequence[int], tick_ns: float, wall_us: float, since: int) -> list[float]:
    """Durations from (begin, end) pairs. One that is zero, reversed, or begins before the last one ended is dropped."""
    spans = []
    for begin, end in zip(ticks[::2], ticks[1::2], strict=True):
        if max(1, since) <= begin < end:
            spans.append(round((end - begin) * tick_ns / 1000, 4))
            since = end
    if 4 * len(spans) <= len(ticks):
        raise BadTimestamps("most timestamps are zero, reversed or stale")
    if sum(spans) > 1.1 * wall_us:
        raise BadTimestamps("the timestamps add up to more than the time that passed")
    return spans
