"""A program with buffers of its own on a device."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from farm.ops.plan import ceil_div
from farm.ops.program import GUARD, Program, bound_bytes
from farm.runtimes.runtime import Buffer, ComputePass, Device, Fill


class Loaded:
    """Each buffer starts with guard bytes that no binding of an operator reaches."""

    def __init__(self, device: Device, program: Program) -> None:
        self.device = device
        self.program = program
        # First, so that a fault in a shader is not hidden by a lack of memory.
        self.compile_ms = device.compile(program)
        self.buffers: dict[str, Buffer] = {}
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for name in program.buffers:
                self.buffers[name] = device.allocate(guarded_size(program, name))
            self.compute_pass = device.bind(program, self.buffers)
            on_failure.pop_all()

    def upload(self, inputs: Mapping[str, NDArray[Any]], padding: int) -> None:
        """Write these inputs. The bytes after each take the `padding` word, so that reading past the end shows."""
        for name, values in inputs.items():
            tensor, content = self.program.inputs[name], values.reshape(-1).view(np.uint8)
            whole = content.size // 4 * 4
            tail = np.full((bound_bytes(tensor, guarded=False) - whole) // 4, padding, np.uint32).view(np.uint8)
            tail[: content.size - whole] = content[whole:]
            self.device.write(self.buffers[name], GUARD, content[:whole])
            self.device.write(self.buffers[name], GUARD + whole, tail)

    def fill(self, name: str, word: int | None) -> None:
        """Set every word of a buffer and its guards, or with None give them random bits."""
        self.device.submit([fill_with_guards(self.compute_pass, name, word)])

    def read(self, name: str) -> NDArray[np.uint8]:
        """A buffer's bytes, with the guards at both ends."""
        return self.device.read(self.buffers[name], self.buffers[name].size)

    def launch(self) -> None:
        self.device.submit([self.compute_pass])

    def close(self) -> None:
        while self.buffers:
            self.device.free(self.buffers.popitem()[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def guarded_size(program: Program, name: str) -> int:
    """A tensor's bytes with its padding and guards. The buffer that holds it may have more."""
    return GUARD + bound_bytes(program.buffers[name], guarded=name not in program.inputs)


def fill_with_guards(of: ComputePass, name: str, word: int | None) -> Fill:
    return Fill(of.buffers[name], word, range(guarded_size(of.program, name)))


def fill_between_guards(of: ComputePass, name: str, word: int) -> Fill:
    """Leaves the guards as they are, with any stray write still in them."""
    words = ceil_div(of.program.buffers[name].nbytes, 4)
    return Fill(of.buffers[name], word, range(GUARD, GUARD + 4 * words))
