"""An adapter's peak rates of arithmetic and of copying, and the time of a launch that does next to nothing."""

import statistics
import time

from farm.measure.copies import Copies
from farm.measure.plain import arithmetic_program, peaks_of
from farm.measure.stopwatch import Stopwatch
from farm.measure.timers import Forecast, PlannedRound
from farm.model.adapter import Capabilities
from farm.model.result import Peak, Peaks, TimerName
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Device, Launch

# A program grows until it takes so long, which leaves the cost of its launch under 1% of it.
_LONG_US = {"hardware": 1000, "software": 5000}
_FIRST_FLOPS, _MOST_FLOPS = 1 << 20, 1 << 42
_COPY_BYTES = {"hardware": 256 << 20, "software": 16 << 20}
_SAMPLES = 3
# A worker may serve many runs, and each should have peaks of its own.
_FRESH_S = 60
# Another peak has to be so much higher than float32's, or noise would choose among equals.
_CLEARLY_HIGHER = 1.15


class PeakMeter:
    def __init__(self, device: Device, gpu: Capabilities, stopwatch: Stopwatch, copies: Copies) -> None:
        self._device, self._gpu, self._stopwatch, self._copies = device, gpu, stopwatch, copies
        self._sizes = dict.fromkeys(peaks_of(gpu), float(_FIRST_FLOPS))
        self._latest: tuple[float, Peaks] | None = None
        self._launch_us: dict[TimerName, float] = {}

    def peaks(self) -> Peaks:
        if not self._latest or time.monotonic() > self._latest[0] + _FRESH_S:
            measured = Peaks(gbps=self._gbps(), gflops={peak: self._gflops(peak) for peak in self._sizes})
            self._latest = time.monotonic(), measured
        return self._latest[1]

    def peak_for(self, *, half: bool) -> Peak:
        """The quickest way to work on float16, or on anything else."""
        rates = {peak: rate for peak, rate in self.peaks().gflops.items() if half or peak.startswith("float32")}
        return max(rates, key=lambda peak: rates[peak] * (_CLEARLY_HIGHER if peak == "float32" else 1))

    def launch_us(self) -> float:
        if (timer := self._stopwatch.timer) not in self._launch_us:
            with self._copies.load(16, 16) as least:
                self._launch_us[timer] = statistics.median(self.glance(least, self._stopwatch.plain_forecast(32), 9))
        return self._launch_us[timer]

    def glance(self, loaded: Loaded, forecast: Forecast, samples: int = _SAMPLES) -> list[float]:
        """After one launch to warm up."""
        rounds = [PlannedRound(lambda: Launch(loaded.compute_pass), count, forecast) for count in (1, samples)]
        return self._stopwatch.sample(rounds)[1]

    def _gbps(self) -> float:
        gpu = self._gpu
        nbytes = min(_COPY_BYTES[gpu.kind], gpu.max_binding_bytes // 2, (gpu.memory_bytes or 1 << 40) // 32)
        with self._copies.load(nbytes, nbytes) as copy:
            return 2 * nbytes / min(self.glance(copy, self._stopwatch.plain_forecast(2 * nbytes))) / 1000

    def _gflops(self, peak: Peak) -> float:
        while True:
            program, flops = arithmetic_program(peak, self._sizes[peak], self._gpu)
            with Loaded(self._device, program) as loaded:
                took_us = min(self.glance(loaded, Forecast()))
            if took_us >= (wanted_us := _LONG_US[self._gpu.kind]) or flops >= _MOST_FLOPS:
                return flops / took_us / 1000
            self._sizes[peak] *= 1.5 * wanted_us / took_us
