"""The roof: the longer of a plain copy with a case's traffic and plain arithmetic with its FLOPs."""

import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from farm.measure.copies import Copies
from farm.measure.peaks import PeakMeter
from farm.measure.plain import arithmetic_program
from farm.measure.stopwatch import Stopwatch
from farm.measure.timers import Forecast
from farm.model.adapter import Capabilities
from farm.model.errors import FarmError
from farm.model.result import Peak, Peaks
from farm.ops.problem import Demand
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Device

# How many times faster than the roof no kernel can be. A software adapter's copy is bound by its processor.
_IMPLAUSIBLE = {"hardware": 2, "software": 6}
# Under this, a software adapter's time is the wait for its threads, which a busy machine stretches at random.
_LEAST_TELLING_BYTES = {"hardware": 0, "software": 64 << 10}
# Winograd's convolution needs as few as a quarter of the multiplications.
_FEWER_FLOPS = 4


class Roof(NamedTuple):
    """The program that is timed beside a case. It is also the control for drift."""

    loaded: Loaded
    forecast: Forecast
    # Set if it is arithmetic.
    peak: Peak | None = None


class Roofs:
    def __init__(self, device: Device, gpu: Capabilities, stopwatch: Stopwatch) -> None:
        self._device, self._gpu, self._stopwatch = device, gpu, stopwatch
        self.copies = Copies(device, gpu, stopwatch)
        self._meter = PeakMeter(device, gpu, stopwatch, self.copies)

    def load(self, demand: Demand) -> Roof:
        """The caller closes its program. Raises Unsupported or OutOfMemory if the copy does not fit."""
        with ExitStack() as unchosen:
            copy = unchosen.enter_context(self.copies.load(demand.read, demand.written))
            roofs = [Roof(copy, self._stopwatch.plain_forecast(demand.traffic))]
            if demand.flops:
                peak = self._meter.peak_for(half=demand.half)
                program, flops = arithmetic_program(peak, demand.flops, self._gpu)
                # The least program that there is may do more than a tiny case.
                if flops <= demand.flops:
                    arithmetic = unchosen.enter_context(Loaded(self._device, program))
                    roofs.append(Roof(arithmetic, self._stopwatch.plain_forecast(0, flops), peak))
            if len(roofs) > 1:
                roofs.sort(key=lambda each: min(self._meter.glance(each.loaded, each.forecast)))
            unchosen.pop_all()
        for shorter in roofs[:-1]:
            shorter.loaded.close()
        return roofs[-1]

    def described(self, roof: Roof | None, round_us: Sequence[float], demand: Demand) -> dict[str, Any]:
        """A result's fields."""
        peaks = self._meter.peaks() if demand.flops else None
        if not roof or not round_us:
            return {"peaks": peaks}
        roof_us = statistics.median(round_us)
        bound = "launch" if roof_us < 2 * self._meter.launch_us() else "compute" if roof.peak else "memory"
        return {"roof_us": roof_us, "roof_round_us": round_us, "roof_peak": roof.peak, "bound": bound, "peaks": peaks}


def require_plausible(median_us: float, roof_round_us: Sequence[float], traffic_bytes: int, gpu: Capabilities) -> None:
    """Against the copy's best round, so that a disturbed roof blames no kernel."""
    roof_us = min(roof_round_us, default=0.0)
    if traffic_bytes >= _LEAST_TELLING_BYTES[gpu.kind] and median_us * _IMPLAUSIBLE[gpu.kind] < roof_us:
        raise FarmError(
            f"implausible time: {roof_us / median_us:.1f} times as fast as plainly moving the same bytes; either the"
            " kernel skips work, or it need not touch them all, and @op.traffic should say so"
        )


def require_plausible_rate(median_us: float, flops: int, peaks: Peaks) -> None:
    if (times := flops / median_us / 1000 / max(peaks.gflops.values())) > _FEWER_FLOPS:
        raise FarmError(
            f"implausible time: {times:.1f} times the adapter's highest rate of arithmetic; either the kernel skips"
            " work, or @op.flops claims too much"
        )
