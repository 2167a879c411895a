"""Times launches on the GPU's own clock, or failing that on the wall clock."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from farm.runtimes.runtime import Device, Launch

# The most that the round trip to the device may add to a wall-clock sample.
_ROUND_TRIP_SHARE = 0.02
_ROUND_TRIPS = 5
_SHORTEST_BATCH_S = 0.005
# Enough for launches of 2 µs and a round trip of 1 ms. It ends the search where noise hides the launches.
_LARGEST_BATCH = 25_000


class BadTimestamps(Exception):
    """The adapter's timestamps cannot be trusted."""


class PlannedRound(NamedTuple):
    """Samples of one launch, which is prepared only when its turn comes."""

    prepare: Callable[[], Launch]
    samples: int


class TimestampTimer:
    def __init__(self, device: Device, software: bool) -> None:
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
            times.append(spans_us(own, tick_ns, wall_us - sum(map(sum, times)), since))
            since = max(own)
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


class WallTimer:
    """A batch holds the untimed commands between its launches too, so their time is measured apart and taken off."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def sample(self, rounds: Sequence[PlannedRound]) -> list[list[float]]:
        """Microseconds per launch, from one batch for each sample. It errs on the slow side."""
        return [self._round(each.prepare(), each.samples) for each in rounds]

    def _round(self, launch: Launch, count: int) -> list[float]:
        _, *round_trips_s = self._device.time_submissions([launch.setup, *[()] * _ROUND_TRIPS])
        wanted_s = max(_SHORTEST_BATCH_S, min(round_trips_s) / _ROUND_TRIP_SHARE)
        size = 1
        while (total_s := min(times := self._batches(launch, size, 1))) < wanted_s and size < _LARGEST_BATCH:
            # A short batch is mostly round trip, which says little about a launch.
            size = min(_LARGEST_BATCH, math.ceil(size * min(16.0, 1.25 * wanted_s / total_s)))
        if count > 1:
            times = self._batches(launch, size, count)
        self._device.time_submissions([launch.teardown])
        return [round(seconds * 1e6 / size, 4) for seconds in times]

    def _batches(self, launch: Launch, size: int, count: int) -> list[float]:
        batch = [launch.timed, *[*launch.after, *launch.before, launch.timed] * (size - 1)]
        idle = [*launch.dry_after, *launch.before] * (size - 1)
        submissions = [launch.before, batch, launch.after] * count
        seconds = self._device.time_submissions([*submissions, *[idle] * (max(3, count) if idle else 0)])
        # The quickest of several, so that a disturbance here cannot flatter the launches.
        idle_s = min(seconds[len(submissions) :], default=0.0)
        return [total - idle_s if total > idle_s else total for total in seconds[1 : len(submissions) : 3]]
