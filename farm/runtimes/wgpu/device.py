"""An open device: buffers, pipelines and transfers."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray
from wgpu.backends.wgpu_native._ffi import ffi, lib

from farm.model.errors import FarmError
from farm.ops.loader import KernelError
from farm.ops.program import ENTRY_POINT, Step
from farm.runtimes.wgpu.adapters import FEATURES

WGPU_VERSION: str = wgpu.__version__
_USAGE = wgpu.BufferUsage
# Transfers go in pieces, so that a large tensor needs no staging copy of its own size.
_PIECE = 32 << 20
_PATTERN_BYTES = 4 << 20
_SUBGROUP_PROBE = """
@group(0) @binding(0) var<storage, read_write> size: u32;
@compute @workgroup_size(128) fn main(@builtin(local_invocation_index) thread: u32) {
    let lanes = subgroupAdd(1u);
    if thread == 0u { size = lanes; }
}"""


class DeviceLost(FarmError):
    """The device is gone, and this process has to be replaced."""


class OutOfMemory(FarmError):
    """The adapter has no room for a buffer."""


class Device:
    def __init__(self, adapter: Any) -> None:
        features = [feature for feature in FEATURES.values() if feature in adapter.features]
        try:
            self.native = adapter.request_device_sync(required_features=features)
        except (RuntimeError, wgpu.GPUError) as error:
            raise FarmError(
                f"cannot open a device on {adapter.info['device']}: {' '.join(str(error).split())}"
            ) from error
        self._staging = self.native.create_buffer(size=_PIECE, usage=_USAGE.MAP_READ | _USAGE.COPY_DST)
        # Held from a submission until it ends. Otherwise a wait also covers what another thread submits later.
        self.turn = threading.RLock()
        self._patterns: dict[int | None, Any] = {}
        self._compile = lru_cache(maxsize=256)(self._compile_uncached)

    def buffer(self, size: int) -> Any:
        try:
            return self.native.create_buffer(size=size, usage=_USAGE.STORAGE | _USAGE.COPY_SRC | _USAGE.COPY_DST)
        except wgpu.GPUError as error:
            if isinstance(error, wgpu.GPUOutOfMemoryError) or "memory" in str(error).lower():
                raise OutOfMemory(f"the adapter has no memory left for a buffer of {size} bytes") from error
            raise

    def pipeline(self, step: Step) -> tuple[Any, Any]:
        """The step's pipeline and bind group layout. Raises KernelError at the author's own line."""
        try:
            return self._compile(step.wgsl, tuple(view.writable for view in step.views))
        except wgpu.GPUValidationError as error:
            if _is_loss(error):
                raise
            raise KernelError(_located(str(error), step)) from error

    def write(self, buffer: Any, offset: int, content: NDArray[np.uint8]) -> None:
        for start in range(0, content.size, _PIECE):
            self.native.queue.write_buffer(buffer, offset + start, content[start : start + _PIECE])
            self.native.queue.submit([])

    def fill(self, encoder: Any, buffer: Any, word: int | None, span: range) -> None:
        """Record commands that set each word in a span of bytes, or with None give it random bits."""
        if word not in self._patterns:
            count = _PATTERN_BYTES // 4
            noise = np.random.default_rng(0).integers(1 << 32, size=count, dtype=np.uint32)
            self._patterns[word] = self.buffer(_PATTERN_BYTES)
            self.write(self._patterns[word], 0, (noise if word is None else np.full_like(noise, word)).view(np.uint8))
        for start in span[::_PATTERN_BYTES]:
            size = min(_PATTERN_BYTES, span.stop - start)
            encoder.copy_buffer_to_buffer(self._patterns[word], 0, buffer, start, size)

    def read(self, buffer: Any, size: int | None = None) -> NDArray[np.uint8]:
        """Waits for all earlier work."""
        content = np.empty(buffer.size if size is None else size, np.uint8)
        for start in range(0, content.size, _PIECE):
            piece = content[start : start + _PIECE]
            self._stage(buffer, start, piece.size)
            piece[:] = np.frombuffer(self._staging.read_mapped(0, piece.size, copy=False), np.uint8)
            self._staging.unmap()
        return content

    def wait(self) -> None:
        """Until all submitted work has ended."""
        lib.wgpuDevicePoll(self.native._internal, True, ffi.NULL)

    @contextmanager
    def commands(self) -> Iterator[Any]:
        """An encoder whose commands are submitted at the end of the block."""
        encoder = self.native.create_command_encoder()
        yield encoder
        self.native.queue.submit([encoder.finish()])

    def subgroup_size(self) -> int:
        """Measured in a shader, because the adapter does not report it."""
        module = self.native.create_shader_module(code=_SUBGROUP_PROBE)
        pipeline = self.native.create_compute_pipeline(layout="auto", compute={"module": module})
        answer = self.buffer(4)
        entries = [{"binding": 0, "resource": {"buffer": answer}}]
        group = self.native.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        with self.commands() as encoder:
            compute = encoder.begin_compute_pass()
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(1)
            compute.end()
        return int(self.read(answer).view(np.uint32)[0])

    def _stage(self, buffer: Any, start: int, size: int) -> None:
        with self.turn:
            with self.commands() as encoder:
                encoder.copy_buffer_to_buffer(buffer, start, self._staging, 0, size)
            try:
                self._staging.map_sync("READ_NOSYNC", 0, size)
            except RuntimeError as error:
                raise DeviceLost(f"the device was lost: {error}") from error

    def _compile_uncached(self, wgsl: str, writable: tuple[bool, ...]) -> tuple[Any, Any]:
        # An explicit layout keeps the bindings that a shader declares but does not use.
        kinds = ["storage" if each else "read-only-storage" for each in writable]
        layout = self.native.create_bind_group_layout(
            entries=[
                {"binding": slot, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
                for slot, kind in enumerate(kinds)
            ]
        )
        pipeline = self.native.create_compute_pipeline(
            layout=self.native.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={"module": self.native.create_shader_module(code=wgsl), "entry_point": ENTRY_POINT},
        )
        return pipeline, layout


@contextmanager
def explained_errors() -> Iterator[None]:
    """Keep wgpu's exception types inside this layer."""
    try:
        yield
    except wgpu.GPUError as error:
        message = " ".join(str(error).split())
        raise (DeviceLost if _is_loss(error) else FarmError)(f"wgpu: {message}") from error


def _is_loss(error: Exception) -> bool:
    return bool(re.search(r"device (is|was) lost", str(error), re.IGNORECASE))


def _located(message: str, step: Step) -> str:
    # The compiler quotes each line at fault as `12 │ text`, and carets under the part that it means.
    quoted = re.findall(r"^\s*(\d+) │(.*)\n\s*│[ │]*\^", message, re.MULTILINE)
    quoted = quoted or re.findall(r"^\s*(\d+) │(.*)", message, re.MULTILINE)
    cause = re.search(r"error: *(\S.*)", message)
    notes = re.findall(r"^\s*= (?:note: )?(.*)", message, re.MULTILINE)
    explanation = "; ".join([*([cause[1]] if cause else []), *notes]) or " ".join(message.split())
    if not quoted:
        return f"{step.origins[-1]}: {explanation}"
    line = min(int(quoted[-1][0]), len(step.origins)) - 1
    return f"{step.origins[line]}: {explanation}: `{step.wgsl.splitlines()[line].strip()}`"
