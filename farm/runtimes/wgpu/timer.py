"""Times launches on the GPU's own clock, or failing that on the wall clock."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._ffi import lib

from farm.runtimes.wgpu.device import Device
from farm.runtimes.wgpu.loaded import Loaded

# Adds commands to an encoder.
Commands = Callable[[Any], None]

# Queries are used in rotation, so a stale one is far older than the stamps of the latest submission.
_QUERIES = 1024
# The most that the round trip to the device may add to a wall-clock sample.
_ROUND_TRIP_SHARE = 0.02
_SHORTEST_BATCH_S = 0.005
# Enough for launches of 2 µs and a round trip of 1 ms. It ends the search where noise hides the launches.
_LARGEST_BATCH = 25_000


class BadTimestamps(Exception):
    """The adapter's timestamps cannot be trusted."""


class Launch(NamedTuple):
    """A program to time, and the commands around each launch of it, which are not to be timed."""

    loaded: Loaded
    before: Sequence[Commands] = ()
    after: Sequence[Commands] = ()
    # Stands in for `after` where there was no launch. It must not take longer.
    dry_after: Sequence[Commands] = ()
    # Once before all the launches of a round, and once after them.
    setup: Sequence[Commands] = ()
    teardown: Sequence[Commands] = ()


class Round(NamedTuple):
    """Samples of one launch, which is prepared only when its turn comes."""

    prepare: Callable[[], Launch]
    samples: int


class TimestampTimer:
    def __init__(self, device: Device, software: bool) -> None:
        self._device = device
        self._software = software
        self._queries = device.native.create_query_set(type="timestamp", count=_QUERIES)
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._resolved = device.native.create_buffer(size=8 * _QUERIES, usage=usage)
        # Timestamps are ticks, and wgpu-py has no public call for their length.
        self._tick_ns = float(lib.wgpuQueueGetTimestampPeriod(device.native.queue._internal))
        self._next_query = 0
        self._latest_tick = 0

    def sample(self, rounds: Sequence[Round]) -> list[list[float]]:
        """Microseconds for each launch of each round. A round is one submission."""
        sizes = [2 * each.samples for each in rounds]
        first = self._next_query if self._next_query + sum(sizes) <= _QUERIES else 0
        edges = list(accumulate(sizes, initial=first))
        self._next_query = edges[-1]
        with self._device.turn:
            self._device.wait()
            started = time.perf_counter()
            for each, (start, stop) in zip(rounds, pairwise(edges), strict=True):
                self._submit(each.prepare(), range(start, stop, 2))
                # A GPU runs one round while the next is prepared. A software adapter needs the processor itself.
                if self._software:
                    self._device.wait()
            # Metal often gives stale stamps if they are resolved before their work has ended.
            self._device.wait()
            wall_us = (time.perf_counter() - started) * 1e6
            with self._device.commands() as encoder:
                encoder.resolve_query_set(self._queries, first, sum(sizes), self._resolved, 0)
            ticks = self._device.read(self._resolved, 8 * sum(sizes)).view(np.uint64).tolist()
        # Not the greatest tick ever: a clock that restarts, as after a suspend, must cost one job only.
        since, self._latest_tick = self._latest_tick, max(ticks)
        times: list[list[float]] = []
        for start, stop in pairwise(edges):
            own = ticks[start - first : stop - first]
            times.append(spans_us(own, self._tick_ns, wall_us - sum(map(sum, times)), since))
            since = max(own)
        return times

    def _submit(self, launch: Launch, queries: range) -> None:
        with self._device.commands() as encoder:
            _record(encoder, launch.setup)
            for query in queries:
                _record(encoder, launch.before)
                launch.loaded.record(encoder, (self._queries, query))
                _record(encoder, launch.after)
            _record(encoder, launch.teardown)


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

    def sample(self, rounds: Sequence[Round]) -> list[list[float]]:
        """Microseconds per launch, from one batch for each sample. It errs on the slow side."""
        return [self._round(each.prepare(), each.samples) for each in rounds]

    def _round(self, launch: Launch, count: int) -> list[float]:
        self._timed(launch.setup)
        round_trip_s = self._round_trip_s()
        wanted_s = max(_SHORTEST_BATCH_S, round_trip_s / _ROUND_TRIP_SHARE)
        size = 1
        while (total_s := min(times := self._batches(launch, size, 1))) < wanted_s and size < _LARGEST_BATCH:
            # A short batch is mostly round trip, which says little about a launch.
            size = min(_LARGEST_BATCH, math.ceil(size * min(16.0, 1.25 * wanted_s / total_s)))
        if count > 1:
            times = self._batches(launch, size, count)
        self._timed(launch.teardown)
        return [round(seconds * 1e6 / size, 4) for seconds in times]

    def _round_trip_s(self) -> float:
        return min(self._timed([]) for _ in range(5))

    def _batches(self, launch: Launch, size: int, count: int) -> list[float]:
        between = [*launch.after, *launch.before, launch.loaded.record] * (size - 1)
        idle = [*launch.dry_after, *launch.before] * (size - 1)
        times = []
        for _ in range(count):
            self._timed(launch.before)
            times.append(self._timed([launch.loaded.record, *between]))
            self._timed(launch.after)
        # The quickest of several, so that a disturbance here cannot flatter the launches.
        idle_s = min(self._timed(idle) for _ in range(max(3, count))) if idle else 0.0
        return [total - idle_s if total > idle_s else total for total in times]

    def _timed(self, commands: Iterable[Commands]) -> float:
        encoder = self._device.native.create_command_encoder()
        _record(encoder, commands)
        command_buffer = encoder.finish()
        started = time.perf_counter()
        self._device.native.queue.submit([command_buffer])
        self._device.wait()
        return time.perf_counter() - started


def _record(encoder: Any, commands: Iterable[Commands]) -> None:
    for record in commands:
        record(encoder)
