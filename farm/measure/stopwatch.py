"""Takes samples on one device: cold on hardware, hot on a software adapter."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from typing import Literal

from farm.measure.pacer import Pacer
from farm.measure.plain import Layout, plain_program
from farm.measure.timers import PlannedRound, TimestampTimer, WallTimer
from farm.model.adapter import Capabilities
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Device, Launch

# Twice the largest GPU cache. It is read, not written: dirty lines would slow the kernel that follows.
EVICTION_BYTES = 256 << 20


class Stopwatch:
    def __init__(self, device: Device, gpu: Capabilities) -> None:
        self._device = device
        self._gpu = gpu
        self._timestamps = TimestampTimer(device, gpu.software) if gpu.timestamps else None
        self._wall = WallTimer(device)
        self._pacer = Pacer(device, gpu, self._timestamps) if self._timestamps and not gpu.software else None

    @property
    def timer(self) -> Literal["timestamps", "wall"]:
        return "timestamps" if self._timestamps else "wall"

    @property
    def cache(self) -> Literal["cold", "hot"]:
        """The headline's cache mode. The wall clock cannot leave an eviction out of its span."""
        return "cold" if self._timestamps and not self._gpu.software else "hot"

    def sample(self, rounds: Sequence[PlannedRound], *, hot: bool = False) -> list[list[float]]:
        """Each round's microseconds, in the headline's cache mode unless `hot`. Raises BadTimestamps."""
        if self.cache == "cold":
            rounds = [PlannedRound(partial(self._on_hardware, each.prepare, hot), each.samples) for each in rounds]
        return (self._timestamps or self._wall).sample(rounds)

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

    def _on_hardware(self, prepare: Callable[[], Launch], hot: bool) -> Launch:
        launch = prepare()
        timed, program = launch.timed, launch.timed.program
        # Work that shares no buffer may overlap, so whatever must precede the launch binds one that the launch writes.
        written = (view.buffer for step in program.steps for view in step.views if view.writable)
        shared = timed.buffers[next((name for name in written if name in program.outputs), next(iter(program.outputs)))]
        if hot:
            # The check of the launch before has pushed the inputs out of the cache. An untimed launch brings them back.
            before = [timed, *launch.before]
        else:
            eviction = self._device.bind(self._eviction.program, {**self._eviction.buffers, "sink": shared})
            before = [*launch.before, eviction]
        burst = self._pacer.burst_before(shared) if self._pacer else []
        return launch._replace(setup=[*burst, *launch.setup], before=before)

    @cached_property
    def _eviction(self) -> Loaded:
        nbytes = min(EVICTION_BYTES, self._gpu.max_buffer_bytes - 1024)
        loaded = Loaded(self._device, plain_program("read", nbytes, Layout(256, 4), self._gpu))
        loaded.fill("source", None)
        return loaded
