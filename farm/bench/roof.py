"""The roof: the fastest plain copy with a case's traffic, on the same adapter."""

import statistics

from farm.bench.plain import Kind, Layout, plain_program
from farm.bench.stopwatch import Stopwatch
from farm.gpu.device import Device
from farm.gpu.loaded import Loaded
from farm.model.adapter import Capabilities

# An output under this share of the input is tiny: a copy would charge for writes that the case never makes.
_TINY_OUTPUT = 1 / 16
_HARDWARE_LAYOUTS = (Layout(256, 1), Layout(128, 1), Layout(512, 1), Layout(256, 2), Layout(256, 4), Layout(128, 8))
_SOFTWARE_LAYOUTS = (Layout(256, 1), Layout(64, 4), Layout(64, 16))


class Roofs:
    """Remembers the fastest layout for each power of two of traffic."""

    def __init__(self, device: Device, gpu: Capabilities, stopwatch: Stopwatch) -> None:
        self._device = device
        self._gpu = gpu
        self._stopwatch = stopwatch
        self._fastest: dict[tuple[Kind, int], Layout] = {}

    def load(self, read: int, written: int) -> Loaded:
        """The program to time beside a case that must read and write so many bytes."""
        kind: Kind = "read" if written <= read * _TINY_OUTPUT else "copy"
        nbytes = read + written if kind == "read" else (read + written) // 2
        size_class = (kind, nbytes.bit_length())
        if size_class not in self._fastest:
            self._fastest[size_class] = self._race(kind, nbytes)
        return self._load(kind, nbytes, self._fastest[size_class])

    def _load(self, kind: Kind, nbytes: int, layout: Layout) -> Loaded:
        loaded = Loaded(self._device, plain_program(kind, nbytes, layout, self._gpu))
        # Untouched memory may be one shared page of zeros, which reads faster than real data.
        loaded.fill("source", None)
        loaded.launch()
        return loaded

    def _race(self, kind: Kind, nbytes: int) -> Layout:
        offered = _SOFTWARE_LAYOUTS if self._gpu.software else _HARDWARE_LAYOUTS
        layouts = [layout for layout in offered if layout.threads <= self._gpu.max_workgroup_size]
        times = {}
        with self._load(kind, nbytes, layouts[0]) as first:
            for layout in layouts:
                loaded = Loaded(self._device, plain_program(kind, nbytes, layout, self._gpu), first.buffers)
                times[layout] = statistics.median(self._stopwatch.sample(loaded, 3 if self._gpu.software else 11))
        return min(times, key=times.__getitem__)
