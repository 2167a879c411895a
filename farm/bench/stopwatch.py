"""Takes samples on one device: cold on hardware, hot on a software adapter."""

import time
from functools import cached_property
from typing import Literal

from farm.bench.plain import Layout, plain_program
from farm.gpu.device import Device
from farm.gpu.loaded import Loaded
from farm.gpu.timer import TimestampTimer, WallTimer
from farm.model.adapter import Capabilities

# Twice the largest GPU cache. It is read, not written: dirty lines would slow the kernel that follows.
EVICTION_BYTES = 256 << 20
# An idle card needs a moment of work to reach its full clocks.
_WAKE_S = 0.1
_IDLE_S = 2.0


class Stopwatch:
    def __init__(self, device: Device, gpu: Capabilities) -> None:
        self._device = device
        self._gpu = gpu
        self._timestamps = TimestampTimer(device) if gpu.timestamps else None
        self._wall = WallTimer(device)
        self._last_used = -_IDLE_S

    @property
    def timer(self) -> Literal["timestamps", "wall"]:
        return "timestamps" if self._timestamps else "wall"

    @property
    def cache(self) -> Literal["cold", "hot"]:
        """The headline's cache mode. The wall clock cannot leave an eviction out of its span."""
        return "cold" if self._timestamps and not self._gpu.software else "hot"

    def sample(self, loaded: Loaded, count: int, *, hot: bool = False) -> list[float]:
        """Microseconds for `count` launches, in the headline's cache mode unless `hot`. Raises BadTimestamps."""
        if not self._timestamps:
            return self._wall.sample(loaded, count)
        cold = self.cache == "cold" and not hot
        if cold:
            self._wake()
        # A launch too long to sample twice in a round gains nothing from a lead-in.
        samples = self._timestamps.sample(loaded, count, self._eviction if cold else None, lead_in=count > 1)
        self._last_used = time.monotonic()
        return samples

    def distrust_timestamps(self) -> None:
        self._timestamps = None

    @cached_property
    def _eviction(self) -> Loaded:
        nbytes = min(EVICTION_BYTES, self._gpu.max_buffer_bytes - 1024)
        loaded = Loaded(self._device, plain_program("read", nbytes, Layout(256, 4), self._gpu))
        loaded.fill("source", None)
        return loaded

    def _wake(self) -> None:
        started = time.monotonic()
        while started - self._last_used >= _IDLE_S and time.monotonic() - started < _WAKE_S:
            self._wall.sample(self._eviction, 1)
