"""Several places in memory for a program's buffers.

Where a buffer lies changes a kernel's time by a few percent, and now and then by a fifth. So the place is noise to be
sampled: each round runs in another one.
"""

import random
from functools import partial
from typing import Any, Self

from farm.model.adapter import Capabilities
from farm.ops.program import GUARD
from farm.runtimes.wgpu.device import Device, OutOfMemory
from farm.runtimes.wgpu.loaded import Loaded
from farm.runtimes.wgpu.timer import Launch

# Places are all held at once, because a driver hands memory that was just freed straight out again.
_MEMORY_BYTES = {"hardware": 512 << 20, "software": 64 << 20}
_FEWEST, _MOST = 3, 64
# Unused bytes of random number at the end of each buffer keep equal buffers from lying at equal distances.
_MAX_GAP_BYTES = 1 << 20


class Placements:
    """The sides of an `ab` job share these, so that the rounds of a pair run in the very same memory."""

    def __init__(self, device: Device, gpu: Capabilities) -> None:
        self._device = device
        self._memory_bytes = _MEMORY_BYTES["software" if gpu.software else "hardware"]
        self._largest_buffer = gpu.max_buffer_bytes
        self._places: list[dict[tuple[str, int], Any]] = []
        self._limit: int | None = None

    @property
    def count(self) -> int:
        return max(1, len(self._places))

    def launch_in(self, turn: int, home: Loaded) -> Launch:
        """The program in this turn's place, with its inputs. Its scratch and state go there, and come home again."""
        buffers = self._buffers(home, turn)
        if buffers is None:
            return Launch(home)
        placed, kept = Loaded(self._device, home.program, buffers), [*home.program.scratch, *home.program.state]
        there, back = partial(_copy, [*home.program.inputs, *kept], home, placed), partial(_copy, kept, placed, home)
        return Launch(placed, setup=[there], teardown=[back])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._keep_first(0)

    def _buffers(self, home: Loaded, turn: int) -> dict[str, Any] | None:
        """None if the adapter has no room for a second copy."""
        sizes = {name: home.size_of(name) for name in home.program.buffers}
        if self._limit is None:
            self._limit = min(_MOST, max(_FEWEST, self._memory_bytes // sum(sizes.values())))
        while self._limit:
            index = min(turn % self._limit, len(self._places))
            if index == len(self._places):
                self._places.append({})
            place = self._places[index]
            try:
                for name, size in sizes.items():
                    if (name, size) not in place:
                        gap = random.randrange(0, _MAX_GAP_BYTES, GUARD)
                        place[name, size] = self._device.buffer(min(size + gap, self._largest_buffer))
            except OutOfMemory:
                self._keep_first(len(self._places) - 1)
            else:
                return {name: place[name, size] for name, size in sizes.items()}
        return None

    def _keep_first(self, count: int) -> None:
        for place in self._places[count:]:
            for buffer in place.values():
                buffer.destroy()
        self._places, self._limit = self._places[:count], count


def _copy(names: list[str], source: Loaded, sink: Loaded, encoder: Any) -> None:
    for name in names:
        encoder.copy_buffer_to_buffer(source.buffers[name], 0, sink.buffers[name], 0, sink.size_of(name))
