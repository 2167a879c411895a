"""Takes samples on one device: cold on hardware, hot on a software adapter."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Literal

from farm.bench.pacer import Pacer
from farm.bench.plain import Layout, plain_program
from farm.gpu.device import Device
from farm.gpu.loaded import Loaded
from farm.gpu.timer import TimestampTimer, WallTimer
from farm.model.adapter import Capabilities

# Twice the largest GPU cache. It is read, not written: dirty lines would slow the kernel that follows.
EVICTION_BYTES = 256 << 20


class Stopwatch:
    def __init__(self, device: Device, gpu: Capabilities) -> None:
        self._device = device
        self._gpu = gpu
        self._timestamps = TimestampTimer(device) if gpu.timestamps else None
        self._wall = WallTimer(device)
        self._pacer = Pacer(device, gpu, self._timestamps) if self._timestamps and not gpu.software else None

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
        # A launch too long to sample twice in a round gains nothing from a lead-in.
        return self._timestamps.sample(loaded, count, self._eviction if cold else None, lead_in=count > 1)

    def paced(self) -> AbstractContextManager[None]:
        """Hold a card's clocks up for the length of the block."""
        return self._pacer.running() if self._pacer else nullcontext()

    def await_full_speed(self) -> None:
        if self._pacer:
            self._pacer.await_full_speed()

    @contextmanager
    def on_wall_clock(self) -> Iterator[None]:
        """For one job only: a passing fault must not change how all later ones are measured."""
        trusted = self._timestamps, self._pacer
        self._timestamps = self._pacer = None
        try:
            yield
        finally:
            self._timestamps, self._pacer = trusted

    @cached_property
    def _eviction(self) -> Loaded:
        nbytes = min(EVICTION_BYTES, self._gpu.max_buffer_bytes - 1024)
        loaded = Loaded(self._device, plain_program("read", nbytes, Layout(256, 4), self._gpu))
        loaded.fill("source", None)
        return loaded
