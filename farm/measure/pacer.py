"""Keeps a card at its full clocks while a job runs.

Drivers lower the clocks of a card that is mostly idle, as it is while the processor verifies an output.
An H200 falls from 1980 to 345 MHz within three seconds, and every time then nearly triples.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from farm.measure.plain import spin_program
from farm.measure.timers import Forecast, PlannedRound, Timer
from farm.model.adapter import Capabilities
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Buffer, Command, Device, Launch

# Longer bursts leave fewer gaps, but other work has to queue behind them.
_BURST_US = 1500
_GAUGE_TURNS = 4096
# Opening a device raises the clocks for a while; after that they need up to a second of work.
_FRESH_S = 1.5
_FIRST_WAKE_S = 1.2
_MAX_WAIT_S = 1.5
_FULL_SPEED = 1.02
# A burst that was sized at much lower clocks is now too short.
_MUCH_QUICKER = 1.2


class Pacer:
    def __init__(self, device: Device, gpu: Capabilities, timer: Timer) -> None:
        self._device = device
        self._gpu = gpu
        self._timer = timer
        self._opened = time.monotonic()
        self._gauge = Loaded(device, spin_program(_GAUGE_TURNS, gpu)).compute_pass
        # Until it is first sized.
        self._burst = self._gauge
        self._forecast = Forecast()
        self._fastest_us: float | None = None
        self._ready_at = 0.0
        self._carried_at = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Fill the queue's idle time. A timer waits for the burst to end, so that none overlaps a sample."""
        if self._burst is self._gauge:
            now = time.monotonic()
            self._ready_at = now + (0.1 if now - self._opened < _FRESH_S else _FIRST_WAKE_S)
            self._size_burst(self._gauge_us())
        self._keep_busy()
        try:
            yield
        finally:
            self._device.rest()

    def burst_before(self, shared: Buffer) -> list[Command]:
        """Timing keeps other work out, so its rounds carry the bursts. One writes `shared`, and so comes first."""
        if time.monotonic() < self._carried_at + 2 * _BURST_US / 1e6:
            return []
        self._carried_at = time.monotonic()
        return [self._device.bind(self._burst.program, {"sink": shared})]

    def await_full_speed(self) -> None:
        """While `running`: wait until fixed arithmetic is as quick as it has ever been, or it clearly won't be."""
        time.sleep(max(0.0, self._ready_at - time.monotonic()))
        deadline = time.monotonic() + _MAX_WAIT_S
        gauge_us = self._gauge_us()
        while self._fastest_us and gauge_us > self._fastest_us * _FULL_SPEED and time.monotonic() < deadline:
            time.sleep(0.02)
            gauge_us = self._gauge_us()
        if not self._fastest_us or gauge_us * _MUCH_QUICKER < self._fastest_us:
            self._size_burst(gauge_us)
            self._keep_busy()
        # A card that stayed slow is throttled, and later jobs must not wait for its old speed too.
        if self._fastest_us is None or gauge_us < self._fastest_us or time.monotonic() >= deadline:
            self._fastest_us = gauge_us

    def _gauge_us(self) -> float:
        return min(self._timer.sample([PlannedRound(lambda: Launch(self._gauge), 2, self._forecast)])[0])

    def _size_burst(self, gauge_us: float) -> None:
        turns = max(_GAUGE_TURNS, round(_GAUGE_TURNS * _BURST_US / gauge_us))
        self._burst = self._device.bind(spin_program(turns, self._gpu), self._gauge.buffers)

    def _keep_busy(self) -> None:
        self._device.keep_busy(self._burst, _BURST_US / 1e6)
