"""A program with its buffers on a device."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from farm.gpu.device import Device
from farm.ops.program import GUARD, Program, bound_bytes


class Buffers:
    """Memory for a program. Each buffer starts with guard bytes that no binding reaches."""

    def __init__(self, device: Device, program: Program) -> None:
        self.by_name: dict[str, Any] = {}
        try:
            for name, tensor in program.buffers.items():
                self.by_name[name] = device.buffer(GUARD + bound_bytes(tensor, guarded=name not in program.inputs))
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        for buffer in self.by_name.values():
            buffer.destroy()
        self.by_name = {}


class Loaded:
    def __init__(self, device: Device, program: Program, borrowed: Buffers | None = None) -> None:
        """`borrowed` buffers belong to the caller, and must be at least as large as the program's own."""
        self.device = device
        self.program = program
        pipelines = [device.pipeline(step) for step in program.steps]
        self.buffers = borrowed or Buffers(device, program)
        self._owns_buffers = borrowed is None
        self._dispatches = []
        for step, (pipeline, layout) in zip(program.steps, pipelines, strict=True):
            resources = [
                {"buffer": self.buffers.by_name[view.buffer], "offset": GUARD + view.offset, "size": view.size}
                for view in step.views
            ]
            entries = [{"binding": slot, "resource": resource} for slot, resource in enumerate(resources)]
            group = device.native.create_bind_group(layout=layout, entries=entries)
            self._dispatches.append((pipeline, group, step.grid))

    def upload(self, inputs: Mapping[str, NDArray[Any]], padding: int) -> None:
        """Write the inputs. The bytes after each take the `padding` word, so that reading past the end shows."""
        for name, tensor in self.program.inputs.items():
            content = inputs[name].reshape(-1).view(np.uint8)
            whole = content.size // 4 * 4
            tail = np.full((bound_bytes(tensor, guarded=False) - whole) // 4, padding, np.uint32).view(np.uint8)
            tail[: content.size - whole] = content[whole:]
            self.device.write(self.buffers.by_name[name], GUARD, content[:whole])
            self.device.write(self.buffers.by_name[name], GUARD + whole, tail)

    def fill(self, name: str, word: int | None) -> None:
        self.device.fill(self.buffers.by_name[name], word)

    def read(self, name: str) -> NDArray[np.uint8]:
        """A buffer's bytes, with the guards at both ends."""
        return self.device.read(self.buffers.by_name[name])

    def launch(self) -> None:
        with self.device.commands() as encoder:
            self.record(encoder)

    def record(self, encoder: Any, timestamps: Mapping[str, Any] | None = None) -> None:
        """All the steps, as one compute pass."""
        compute = encoder.begin_compute_pass(timestamp_writes=timestamps)
        for pipeline, group, grid in self._dispatches:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(*grid)
        compute.end()

    def close(self) -> None:
        # Submitting work with a destroyed buffer aborts the process, so the dispatches go first.
        self._dispatches = []
        if self._owns_buffers:
            self.buffers.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
