"""Takes samples on one device: cold on hardware with a fine timer, and otherwise hot."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from typing import Literal, NamedTuple

from farm.measure.batches import BatchTimer, StampedClock, WallClock
from farm.measure.pacer import Pacer
from farm.measure.plain import Layout, arithmetic_program, plain_program, spin_program
from farm.measure.steps import timestamp_step_us, wall_step_us
from farm.measure.timers import SUBMISSION_US, Forecast, PlannedRound, Timer, TimestampTimer
from farm.model.adapter import Capabilities
from farm.model.result import TimerName
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Device, Launch

# Twice the largest GPU cache. It is read, not written: dirty lines would slow the kernel that follows.
EVICTION_BYTES = 256 << 20
# A tenth of the shortest launch. A GPU's own clock has steps of 1 to 100 ns.
_FINE_STEP_US = 0.5
_BRIEF_TURNS = 256
_SMALL_COPY_BYTES = 8 << 20
_SOME_FLOPS = 1 << 28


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
        """The cache mode of `median_us`. A batch cannot leave an eviction out of its span."""
        return "cold" if self.timer == "timestamps" and not self._gpu.software else "hot"

    def sample(self, rounds: Sequence[PlannedRound], *, hot: bool = False) -> list[list[float]]:
        """Each round's microseconds, in the mode of `cache` unless `hot`. Raises BadTimestamps."""
        _, timer, pacer = self._method
        if pacer:
            rounds = [each._replace(prepare=partial(self._on_hardware, each.prepare, pacer, hot)) for each in rounds]
        if self.cache == "hot":
            return timer.sample(rounds)
        split = [self._within_limit(each, hot) for each in rounds]
        times = iter(timer.sample([part for parts in split for part in parts]))
        return [[us for _ in parts for us in next(times)] for parts in split]

    def moving_us(self, nbytes: int) -> float:
        """Roughly, at the speed of a small copy."""
        return nbytes * self._us_per_byte

    def computing_us(self, flops: float) -> float:
        """Roughly, at the speed of plain arithmetic."""
        return flops * self._us_per_flop

    def plain_forecast(self, nbytes: int, flops: int = 0) -> Forecast:
        """For one of the farm's own programs, which moves so many bytes or does so much arithmetic."""
        if self.cache == "hot":
            return Forecast()
        return Forecast(self.computing_us(flops) if flops else self.moving_us(2 * nbytes))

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

    def _within_limit(self, planned: PlannedRound, hot: bool) -> list[PlannedRound]:
        """As several submissions, if one could come near a driver's limit. Launches of unknown speed go one by one."""
        if not planned.forecast:
            return [planned]
        launch_us = planned.forecast.launch_us or SUBMISSION_US
        most = max(1, int(SUBMISSION_US / (launch_us + (launch_us if hot else self.moving_us(self._eviction_bytes)))))
        return [planned._replace(samples=min(most, left)) for left in range(planned.samples, 0, -most)]

    @cached_property
    def _us_per_byte(self) -> float:
        nbytes = min(_SMALL_COPY_BYTES, self._gpu.max_binding_bytes // 2)
        with Loaded(self._device, plain_program("copy", nbytes, Layout(64, 4), self._gpu)) as copy:
            copy.fill("source", None)
            return self._quickest_us(copy) / (2 * nbytes)

    @cached_property
    def _us_per_flop(self) -> float:
        program, flops = arithmetic_program("float32", _SOME_FLOPS, self._gpu)
        with Loaded(self._device, program) as arithmetic:
            return self._quickest_us(arithmetic) / flops

    def _quickest_us(self, loaded: Loaded) -> float:
        """The first launch may include the driver's own compiling."""
        planned = PlannedRound(lambda: Launch(loaded.compute_pass), 1, Forecast())
        return min(min(times) for times in self._method.timer.sample([planned] * 3))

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
    def _eviction_bytes(self) -> int:
        """Less on an adapter that is small or slow, whose caches are small too."""
        gpu = self._gpu
        allowed = gpu.memory_bytes // 8 if gpu.memory_bytes else EVICTION_BYTES
        nbytes = min(EVICTION_BYTES, gpu.max_buffer_bytes - 1024, 2 * gpu.max_binding_bytes, allowed)
        while nbytes > _SMALL_COPY_BYTES and self.moving_us(nbytes) > SUBMISSION_US / 2:
            nbytes //= 2
        return nbytes

    @cached_property
    def _eviction(self) -> Loaded:
        layout = Layout(min(256, self._gpu.max_workgroup_size), 4)
        loaded = Loaded(self._device, plain_program("read", self._eviction_bytes, layout, self._gpu))
        loaded.fill("source", None)
        return loaded
