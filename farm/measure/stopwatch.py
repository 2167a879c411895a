"""Takes samples on one device: cold on hardware with a fine timer, and otherwise hot."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from typing import Literal, NamedTuple

from farm.measure.batches import BatchTimer, StampedClock, WallClock
from farm.measure.pacer import Pacer
from farm.measure.plain import Layout, plain_program, spin_program
from farm.measure.steps import timestamp_step_us, wall_step_us
from farm.measure.timers import PlannedRound, Timer, TimestampTimer
from farm.model.adapter import Capabilities
from farm.model.result import TimerName
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Device, Launch

# Twice the largest GPU cache. It is read, not written: dirty lines would slow the kernel that follows.
EVICTION_BYTES = 256 << 20
# A tenth of the shortest launch. A GPU's own clock has steps of 1 to 100 ns.
_FINE_STEP_US = 0.5
_BRIEF_TURNS = 256


class _Method(NamedTuple):
    name: TimerName
    timer: Timer
    pacer: Pacer | None = None


class Stopwatch:
    def __init__(self, device: Device, gpu: Capabilities) -> None:
        self._device = device
        self._gpu = gpu
        self._trusts_timestamps = gpu.timestamps

    @property
    def timer(self) -> TimerName:
        return self._method.name

    @property
    def step_us(self) -> float:
        return self._method.timer.step_us

    @property
    def cache(self) -> Literal["cold", "hot"]:
        """The headline's cache mode. A batch cannot leave an eviction out of its span."""
        return "cold" if self.timer == "timestamps" and not self._gpu.software else "hot"

    def sample(self, rounds: Sequence[PlannedRound], *, hot: bool = False) -> list[list[float]]:
        """Each round's microseconds, in the headline's cache mode unless `hot`. Raises BadTimestamps."""
        if pacer := self._method.pacer:
            rounds = [each._replace(prepare=partial(self._on_hardware, each.prepare, pacer, hot)) for each in rounds]
        return self._method.timer.sample(rounds)

    def paced(self) -> AbstractContextManager[None]:
        """Hold a card's clocks up for the length of the block."""
        return pacer.running() if (pacer := self._method.pacer) else nullcontext()

    def await_full_speed(self) -> None:
        if pacer := self._method.pacer:
            pacer.await_full_speed()

    @contextmanager
    def on_wall_clock(self) -> Iterator[None]:
        """For one job only: a passing fault must not change how all later ones are measured."""
        self._trusts_timestamps = False
        try:
            yield
        finally:
            self._trusts_timestamps = self._gpu.timestamps

    @property
    def _method(self) -> _Method:
        return self._by_timestamps if self._trusts_timestamps else self._by_wall_clock

    @cached_property
    def _by_timestamps(self) -> _Method:
        device, software, wall_us = self._device, self._gpu.software, self._by_wall_clock.timer.step_us
        with Loaded(device, spin_program(_BRIEF_TURNS, self._gpu)) as brief:
            step_us = timestamp_step_us(device, brief.compute_pass, wall_us)
        if step_us <= _FINE_STEP_US:
            method = _Method("timestamps", TimestampTimer(device, software, step_us, wall_us))
        else:
            method = _Method("batched", BatchTimer(StampedClock(device, step_us, wall_us, software)))
        return method if software else method._replace(pacer=Pacer(device, self._gpu, method.timer))

    @cached_property
    def _by_wall_clock(self) -> _Method:
        with Loaded(self._device, spin_program(_BRIEF_TURNS, self._gpu)) as brief:
            return _Method("wall", BatchTimer(WallClock(self._device, wall_step_us(self._device, brief.compute_pass))))

    def _on_hardware(self, prepare: Callable[[], Launch], pacer: Pacer, hot: bool) -> Launch:
        launch = prepare()
        timed, program = launch.timed, launch.timed.program
        # Work that shares no buffer may overlap, so whatever must precede the launch binds one that the launch writes.
        written = (view.buffer for step in program.steps for view in step.views if view.writable)
        shared = timed.buffers[next((name for name in written if name in program.outputs), next(iter(program.outputs)))]
        if self.cache == "hot":
            before = launch.before
        elif hot:
            # The check of the launch before has pushed the inputs out of the cache. An untimed launch brings them back.
            before = [timed, *launch.before]
        else:
            eviction = self._device.bind(self._eviction.program, {**self._eviction.buffers, "sink": shared})
            before = [*launch.before, eviction]
        return launch._replace(setup=[*pacer.burst_before(shared), *launch.setup], before=before)

    @cached_property
    def _eviction(self) -> Loaded:
        nbytes = min(EVICTION_BYTES, self._gpu.max_buffer_bytes - 1024)
        loaded = Loaded(self._device, plain_program("read", nbytes, Layout(256, 4), self._gpu))
        loaded.fill("source", None)
        return loaded
