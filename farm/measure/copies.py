"""The memory roof: the fastest plain copy with a case's traffic."""

import math
import statistics
from itertools import chain

from farm.measure.placement import Placements
from farm.measure.plain import Layout, Motion, plain_program
from farm.measure.stopwatch import Stopwatch
from farm.measure.timers import PlannedRound
from farm.model.adapter import Capabilities
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Device

# An output under this share of the input is tiny: a copy would charge for writes that the case never makes.
_TINY_OUTPUT = 1 / 16
_LAYOUTS = {
    "hardware": (Layout(256, 1), Layout(128, 1), Layout(512, 1), Layout(256, 2), Layout(256, 4), Layout(128, 8)),
    "software": (Layout(256, 1), Layout(64, 4), Layout(64, 16)),
}
_RACE_SAMPLES = {"hardware": 9, "software": 3}
# From this size on, a GPU has so many races for each power of two, each in so many placements.
_LARGE_BYTES, _LARGE_RACES, _LARGE_ROUNDS = 16 << 20, 8, 2


class Copies:
    """Remembers the fastest layout for each class of sizes."""

    def __init__(self, device: Device, gpu: Capabilities, stopwatch: Stopwatch) -> None:
        self._device = device
        self._gpu = gpu
        self._stopwatch = stopwatch
        self._fastest: dict[tuple[Motion, int, int], Layout] = {}

    def load(self, read: int, written: int) -> Loaded:
        """The program to time beside a case that must read and write so many bytes."""
        motion: Motion = "read" if written <= read * _TINY_OUTPUT else "copy"
        nbytes = read + written if motion == "read" else (read + written) // 2
        # On a large copy, layouts that tie at one size can be 8% apart at a third more.
        large = nbytes >= _LARGE_BYTES and not self._gpu.software
        races = _LARGE_RACES if large else 1
        size_class = (motion, races, math.floor(races * math.log2(max(1, nbytes))))
        if size_class not in self._fastest:
            self._fastest[size_class] = self._race(motion, nbytes, _LARGE_ROUNDS if large else 1)
        return self._load(motion, nbytes, self._fastest[size_class])

    def _load(self, motion: Motion, nbytes: int, layout: Layout) -> Loaded:
        loaded = Loaded(self._device, plain_program(motion, nbytes, layout, self._gpu))
        # Untouched memory may be one shared page of zeros, which reads faster than real data.
        loaded.fill("source", None)
        loaded.launch()
        return loaded

    def _race(self, motion: Motion, nbytes: int, rounds: int) -> Layout:
        layouts = [layout for layout in _LAYOUTS[self._gpu.kind] if layout.threads <= self._gpu.max_workgroup_size]
        with self._load(motion, nbytes, layouts[0]) as first, Placements(self._device, self._gpu) as placements:
            entrants = [
                self._device.bind(plain_program(motion, nbytes, layout, self._gpu), first.buffers) for layout in layouts
            ]
            samples = _RACE_SAMPLES[self._gpu.kind]
            forecasts = [self._stopwatch.plain_forecast(2 * nbytes) for _ in entrants]
            race = [
                PlannedRound(placements.reserve(n, each), samples, forecast)
                for n in range(rounds)
                for each, forecast in zip(entrants, forecasts, strict=True)
            ]
            times = self._stopwatch.sample(race)
        medians = [statistics.median(chain(*times[place :: len(layouts)])) for place in range(len(layouts))]
        return layouts[medians.index(min(medians))]
