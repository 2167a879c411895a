"""Several places in memory for a program's buffers.

Where a buffer lies changes a kernel's time by a few percent, and now and then by a fifth. So the place is noise to be
sampled: each round runs in another one.
"""

import random
from collections.abc import Callable
from functools import partial
from typing import Self

from farm.model.adapter import Capabilities
from farm.ops.program import GUARD, Program
from farm.runtimes.loaded import guarded_size
from farm.runtimes.runtime import Buffer, ComputePass, Copy, Device, Launch, OutOfMemory

# Places are all held at once, because a driver hands memory that was just freed straight out again.
_MEMORY_BYTES = {"hardware": 512 << 20, "software": 64 << 20}
_FEWEST, _MOST = 3, 64
# A model of more bytes gets no copies, which a driver might put into the processor's memory without a word.
_LARGEST_MODEL = {"hardware": 1 << 30, "software": 64 << 20}
# An adapter with an allowance may not say when it is full: a phone just closes the tab. An eighth of the allowance is
# shared by the placements of a kernel, of its roof, and of a race for the roof.
_PARTS_OF_ALLOWANCE = 3 * 8
# A random number of unused bytes at the end of each buffer keeps equal buffers from lying at equal distances.
_MAX_GAP_BYTES = 1 << 20


class Placements:
    """The sides of an `ab` job share these, so that the rounds of a pair run in the very same memory."""

    def __init__(self, device: Device, gpu: Capabilities) -> None:
        self._device = device
        self._memory_bytes, self._largest_model = _MEMORY_BYTES[gpu.kind], _LARGEST_MODEL[gpu.kind]
        self._allowed_bytes = gpu.memory_bytes // _PARTS_OF_ALLOWANCE if gpu.memory_bytes else None
        self._largest_buffer = gpu.max_buffer_bytes
        self._places: list[dict[tuple[str, int], Buffer]] = []
        self._limit: int | None = None

    @property
    def count(self) -> int:
        return max(1, len(self._places))

    def forgo_if_large(self, model: Program) -> None:
        """A large model then runs only in its own buffers."""
        if sum(each.nbytes for each in model.buffers.values()) > self._largest_model:
            self._keep_first(0)

    def reserve(self, turn: int, original: ComputePass) -> Callable[[], Launch]:
        """Allocates this turn's place, and gives the way to prepare a launch there.

        A launch is prepared while the round before it runs, and allocating then would slow that round. Under Dawn on
        an H100 it adds up to 5 µs to a sample.
        """
        self._buffers(original, turn)
        return partial(self._launch_in, turn, original)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._keep_first(0)

    def _launch_in(self, turn: int, original: ComputePass) -> Launch:
        """The program in this turn's place, with its inputs. Its scratch and state go there, and come back."""
        # Looked up again, because a later turn may have run out of memory and given up this place.
        buffers = self._buffers(original, turn)
        if buffers is None:
            return Launch(original)
        program = original.program
        placed, kept = self._device.bind(program, buffers), [*program.scratch, *program.state]
        there, back = _copies([*program.inputs, *kept], original, placed), _copies(kept, placed, original)
        return Launch(placed, setup=there, teardown=back)

    def _buffers(self, original: ComputePass, turn: int) -> dict[str, Buffer] | None:
        """None if the adapter has no room for a second copy."""
        sizes = {name: guarded_size(original.program, name) for name in original.program.buffers}
        if self._limit is None:
            self._limit = min(_MOST, max(_FEWEST, self._memory_bytes // sum(sizes.values())))
            if self._allowed_bytes:
                with_gaps = sum(sizes.values()) + len(sizes) * _MAX_GAP_BYTES // 2
                self._limit = min(self._limit, self._allowed_bytes // with_gaps)
        while self._limit:
            index = min(turn % self._limit, len(self._places))
            if index == len(self._places):
                self._places.append({})
            place = self._places[index]
            try:
                for name, size in sizes.items():
                    if (name, size) not in place:
                        gap = random.randrange(0, _MAX_GAP_BYTES, GUARD)
                        place[name, size] = self._device.allocate(min(size + gap, self._largest_buffer))
            except OutOfMemory:
                self._keep_first(len(self._places) - 1)
            else:
                return {name: place[name, size] for name, size in sizes.items()}
        return None

    def _keep_first(self, count: int) -> None:
        for place in self._places[count:]:
            for buffer in place.values():
                self._device.free(buffer)
        self._places, self._limit = self._places[:count], count


def _copies(names: list[str], source: ComputePass, sink: ComputePass) -> list[Copy]:
    return [Copy(source.buffers[name], sink.buffers[name], guarded_size(sink.program, name)) for name in names]
