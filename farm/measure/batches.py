"""Times launches in batches, on a clock that is too coarse for one launch.

A batch holds the poison and the check of each launch too. Their time is measured in dry batches, which have no launch,
and taken off.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from farm.measure.timers import SUBMISSION_US, BadTimestamps, Forecast, PlannedRound
from farm.runtimes.runtime import Command, Device, Launch, Repeat

# The launches of a batch must take so many of the clock's steps. Batches aim higher, so that few are done twice.
STEPS_IN_SPAN = 100
_HEADROOM = 1.3
_SHORTEST_SPAN_US = 5000
# It ends the search where noise hides the launches.
_LARGEST_BATCH = 25_000
# A job takes some seventy batches, which have to fit in its timeout.
_LONGEST_WALL_SPAN_US = 1_000_000
# A long batch is an average already, so a round gets only as many as fit in this.
_ROUND_US = 40_000


class Spans(NamedTuple):
    """Microseconds, as the clock gave them."""

    batches: list[float]
    dry: list[float]


class Clock(Protocol):
    step_us: float
    longest_span_us: float

    def spans(self, launch: Launch, size: int, count: int, launch_us: float) -> Spans:
        """`count` batches of `size` launches, each of which takes about `launch_us` with its untimed commands."""


class BatchTimer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.step_us = clock.step_us

    def sample(self, rounds: Sequence[PlannedRound]) -> list[list[float]]:
        """Microseconds per launch, from one batch for each sample. It errs on the slow side."""
        return [self._round(each.prepare(), each.samples, each.forecast or Forecast()) for each in rounds]

    def _round(self, launch: Launch, samples: int, forecast: Forecast) -> list[float]:
        step_us = self.step_us
        needed_us = max(_SHORTEST_SPAN_US, STEPS_IN_SPAN * step_us)
        while True:
            size = forecast.batch_size
            count = min(samples, math.ceil(_ROUND_US / (size * forecast.launch_us))) if size > 1 else 1
            batches, dry = self._clock.spans(launch, size, count, forecast.launch_us)
            # The quickest, so that a disturbance there cannot flatter the launches.
            dry_us = min(dry, default=0.0)
            left_us = min(batches) - dry_us
            forecast.launch_us = (max(0.0, min(batches)) + step_us) / size
            largest = max(1, min(_LARGEST_BATCH, int(self._clock.longest_span_us / forecast.launch_us)))
            # A short batch says little about a launch. A long one with too little left was probably disturbed.
            growth = min(16.0 if min(batches) < needed_us else 4.0, _HEADROOM * needed_us / max(left_us, step_us))
            if not needed_us < left_us < 2 * needed_us:
                forecast.batch_size = min(largest, math.ceil(size * growth))
            if left_us > needed_us or forecast.batch_size <= 1.1 * size:
                break
        if min(batches) <= 0:
            raise BadTimestamps("the clock stands still, or runs backwards")
        # Each of the two readings may be out by a step. If nothing is left, only the whole is sure to be no less.
        error_us = step_us * (2 if dry else 1)
        spans_us = [total - dry_us if left_us > 0 else total for total in batches]
        forecast.step_share = max(forecast.step_share, step_us / max(left_us, step_us))
        return [round((span_us + error_us) / size, 4) for span_us in spans_us]


class StampedClock:
    """A batch is one submission, with timestamps on its first and its last launch."""

    longest_span_us: float = SUBMISSION_US

    def __init__(self, device: Device, step_us: float, wall_step_us: float, software: bool) -> None:
        self._device = device
        self.step_us = step_us
        self._wall_step_us = wall_step_us
        self._software = software
        self._latest_tick = 0

    def spans(self, launch: Launch, size: int, count: int, launch_us: float) -> Spans:
        stamped = min(size, 2)
        batch = launch._replace(setup=(), teardown=(), between=[Repeat(_one(launch), size - stamped)])
        launches = [batch] * count
        if has_dry := size > 1 and bool(launch.dry_after):
            [check] = launch.dry_after
            dry = Launch(check, before=launch.before, between=[Repeat([*launch.before, check], size - stamped)])
            launches = [dry, *launches, dry._replace(teardown=_one(launch))]
        launches[0] = launches[0]._replace(setup=launch.setup)
        launches[-1] = launches[-1]._replace(teardown=[*launches[-1].teardown, *launch.teardown])
        stamps_us = self._stamps_us(launches, stamped)
        if not has_dry:
            return Spans([own[-1] - own[0] for own in stamps_us], [])
        # From the end of the first check, a dry batch has as many checks and as much poison as lie between launches.
        first, *batches, last = stamps_us
        return Spans([own[-1] - own[0] for own in batches], [own[-1] - own[1] for own in (first, last)])

    def _stamps_us(self, launches: Sequence[Launch], stamped: int) -> list[list[float]]:
        ticks, tick_ns, wall_us = self._device.time_launches(
            launches, [stamped] * len(launches), overlap=not self._software
        )
        since, self._latest_tick = self._latest_tick, max(ticks)
        jitter = self.step_us * 1000 / tick_ns
        if not all(tick and tick >= earlier - jitter for earlier, tick in zip([since, *ticks], ticks, strict=False)):
            raise BadTimestamps("a timestamp is zero, reversed or stale")
        stamps_us = [(tick - ticks[0]) * tick_ns / 1000 for tick in ticks]
        if stamps_us[-1] > 1.1 * wall_us + self.step_us + self._wall_step_us:
            raise BadTimestamps("the timestamps add up to more than the time that passed")
        return [stamps_us[start : start + 2 * stamped] for start in range(0, len(ticks), 2 * stamped)]


class WallClock:
    """A long batch is several submissions, queued together."""

    longest_span_us: float = _LONGEST_WALL_SPAN_US

    def __init__(self, device: Device, step_us: float) -> None:
        self._device = device
        self.step_us = step_us

    def spans(self, launch: Launch, size: int, count: int, launch_us: float) -> Spans:
        if size == 1:
            once: list[Sequence[Command]] = [
                [*launch.setup, *launch.before],
                [launch.timed],
                [*launch.after, *launch.teardown],
            ]
            return Spans([self._device.time_submissions(once)[1] * 1e6], [])
        parts = math.ceil(size * launch_us / SUBMISSION_US)
        batch = Repeat(_one(launch), size, parts)
        dry = [Repeat([*launch.before, *launch.dry_after], size, parts)] if launch.dry_after else []
        timed: list[Sequence[Command]] = [[each] for each in (*dry, *[batch] * count, *dry)]
        _, *seconds, _ = self._device.time_submissions([launch.setup, *timed, [*_one(launch), *launch.teardown]])
        spans_us = [each * 1e6 for each in seconds]
        return Spans(spans_us[1:-1], [spans_us[0], spans_us[-1]]) if dry else Spans(spans_us, [])


def _one(launch: Launch) -> list[Command]:
    """One also follows the last dry batch, so that the buffers hold what a launch leaves, and not poison."""
    return [*launch.before, launch.timed, *launch.after]
