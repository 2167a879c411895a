"""A program with its buffers on a device."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from wgpu.backends.wgpu_native._ffi import ffi, lib

from farm.ops.program import GUARD, Program, bound_bytes
from farm.runtimes.wgpu.device import Device


class Loaded:
    """Each buffer starts with guard bytes that no binding of an operator reaches."""

    def __init__(self, device: Device, program: Program, borrowed: Mapping[str, Any] | None = None) -> None:
        """`borrowed` buffers belong to the caller, and must be at least as large as the program's own."""
        self.device = device
        self.program = program
        pipelines = [device.pipeline(step) for step in program.steps]
        self.buffers = dict(borrowed or {})
        self._own: list[Any] = []
        self._dispatches: list[tuple[Any, Any, tuple[int, int, int]]] = []
        try:
            for name in program.buffers:
                if name not in self.buffers:
                    self.buffers[name] = device.buffer(self.size_of(name))
                    self._own.append(self.buffers[name])
        except BaseException:
            self.close()
            raise
        for step, (pipeline, layout) in zip(program.steps, pipelines, strict=True):
            resources = [
                {"buffer": self.buffers[view.buffer], "offset": GUARD + view.offset, "size": view.size}
                for view in step.views
            ]
            entries = [{"binding": slot, "resource": resource} for slot, resource in enumerate(resources)]
            group = device.native.create_bind_group(layout=layout, entries=entries)
            self._dispatches.append((pipeline, group, step.grid))

    def size_of(self, name: str) -> int:
        """A tensor's bytes with its padding and guards. A borrowed buffer may have more."""
        return GUARD + bound_bytes(self.program.buffers[name], guarded=name not in self.program.inputs)

    def upload(self, inputs: Mapping[str, NDArray[Any]], padding: int) -> None:
        """Write the inputs. The bytes after each take the `padding` word, so that reading past the end shows."""
        for name, tensor in self.program.inputs.items():
            content = inputs[name].reshape(-1).view(np.uint8)
            whole = content.size // 4 * 4
            tail = np.full((bound_bytes(tensor, guarded=False) - whole) // 4, padding, np.uint32).view(np.uint8)
            tail[: content.size - whole] = content[whole:]
            self.device.write(self.buffers[name], GUARD, content[:whole])
            self.device.write(self.buffers[name], GUARD + whole, tail)

    def fill(self, name: str, word: int | None) -> None:
        """Set every word of a buffer and its guards, or with None give them random bits."""
        with self.device.commands() as encoder:
            self.fill_all(encoder, name, word)

    def fill_all(self, encoder: Any, name: str, word: int | None) -> None:
        self.device.fill(encoder, self.buffers[name], word, range(self.size_of(name)))

    def fill_tensor(self, encoder: Any, name: str, word: int) -> None:
        """Leaves the guards as they are, with any stray write still in them."""
        words = -(-self.program.buffers[name].nbytes // 4)
        self.device.fill(encoder, self.buffers[name], word, range(GUARD, GUARD + 4 * words))

    def read(self, name: str) -> NDArray[np.uint8]:
        """A buffer's bytes, with the guards at both ends."""
        return self.device.read(self.buffers[name], self.size_of(name))

    def launch(self) -> None:
        with self.device.commands() as encoder:
            self.record(encoder)

    def record(self, encoder: Any, stamps: tuple[Any, int] | None = None) -> None:
        """All the steps, as one compute pass. `stamps` is a query set, and the first of two queries in it.

        wgpu-py's wrappers would take several times as long as these calls, and a job makes thousands of them.
        """
        writes = ffi.NULL
        if stamps:
            writes = ffi.new("WGPUPassTimestampWrites *", {"querySet": stamps[0]._internal})
            writes.beginningOfPassWriteIndex, writes.endOfPassWriteIndex = stamps[1], stamps[1] + 1
        descriptor = ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
        compute = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, descriptor)
        for pipeline, group, grid in self._dispatches:
            lib.wgpuComputePassEncoderSetPipeline(compute, pipeline._internal)
            lib.wgpuComputePassEncoderSetBindGroup(compute, 0, group._internal, 0, ffi.NULL)
            lib.wgpuComputePassEncoderDispatchWorkgroups(compute, *grid)
        lib.wgpuComputePassEncoderEnd(compute)
        lib.wgpuComputePassEncoderRelease(compute)

    def close(self) -> None:
        # Submitting work with a destroyed buffer aborts the process, so the dispatches go first.
        self._dispatches = []
        while self._own:
            self._own.pop().destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
