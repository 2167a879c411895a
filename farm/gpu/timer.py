"""Times a loaded program on the GPU's own clock, or failing that on the wall clock."""

import time
from collections.abc import Sequence

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._ffi import lib

from farm.gpu.device import Device
from farm.gpu.loaded import Loaded

MAX_SAMPLES = 64
# A wall-clock sample includes a round trip to the device, which has to be a small part of it.
_WALL_BATCH_S = 0.01
_MAX_WALL_BATCH = 1024


class BadTimestamps(Exception):
    """The adapter's timestamps cannot be trusted."""


class TimestampTimer:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._queries = device.native.create_query_set(type="timestamp", count=2 * MAX_SAMPLES)
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._resolved = device.native.create_buffer(size=16 * MAX_SAMPLES, usage=usage)
        # Timestamps are ticks, and wgpu-py has no public call for their length.
        self._tick_ns = float(lib.wgpuQueueGetTimestampPeriod(device.native.queue._internal))

    def sample(self, loaded: Loaded, count: int, evict: Loaded | None, lead_in: bool) -> list[float]:
        """Microseconds for each of `count` launches, all in one command buffer, `evict` running before each.

        `lead_in` adds an untimed launch at the start. Eviction always has one: the barrier that holds
        a launch back until the eviction ends comes from the launch before it.
        """
        encoder = self._device.native.create_command_encoder()
        if evict or lead_in:
            loaded.record(encoder)
        for n in range(count):
            if evict:
                evict.record(encoder)
            indices = {"beginning_of_pass_write_index": 2 * n, "end_of_pass_write_index": 2 * n + 1}
            loaded.record(encoder, {"query_set": self._queries, **indices})
        encoder.resolve_query_set(self._queries, 0, 2 * count, self._resolved, 0)
        commands = encoder.finish()
        with self._device.turn:
            started = time.perf_counter()
            self._device.native.queue.submit([commands])
            ticks = self._device.read(self._resolved, 16 * count).view(np.uint64).tolist()
        return spans_us(ticks, self._tick_ns, wall_us=(time.perf_counter() - started) * 1e6)


def spans_us(ticks: Sequence[int], tick_ns: float, wall_us: float) -> list[float]:
    """Durations from (begin, end) pairs, without the zero and reversed ones."""
    pairs = list(zip(ticks[::2], ticks[1::2], strict=True))
    spans = [round((end - begin) * tick_ns / 1000, 4) for begin, end in pairs if 0 < begin < end]
    if 2 * len(spans) <= len(pairs):
        raise BadTimestamps("most timestamps are zero or reversed")
    if sum(spans) > 1.1 * wall_us:
        raise BadTimestamps("the timestamps add up to more than the time that passed")
    return spans


class WallTimer:
    def __init__(self, device: Device) -> None:
        self._device = device

    def sample(self, loaded: Loaded, count: int) -> list[float]:
        """Microseconds per launch in each of `count` batches. It errs on the slow side."""
        batch = min(_MAX_WALL_BATCH, max(1, round(_WALL_BATCH_S / self._batch(loaded, 1))))
        return [round(self._batch(loaded, batch) * 1e6 / batch, 4) for _ in range(count)]

    def _batch(self, loaded: Loaded, launches: int) -> float:
        encoder = self._device.native.create_command_encoder()
        for _ in range(launches):
            loaded.record(encoder)
        commands = encoder.finish()
        started = time.perf_counter()
        self._device.native.queue.submit([commands])
        self._device.wait()
        return time.perf_counter() - started
