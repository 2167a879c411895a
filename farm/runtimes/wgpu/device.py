"""An adapter opened through wgpu.

Commands are recorded by calling the C library: wgpu-py's wrappers take several times as long, and a job makes
thousands of them. wgpu reports their errors when the encoder is finished.
"""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray
from wgpu.backends.wgpu_native._ffi import ffi, lib

from farm.model.errors import FarmError
from farm.ops.directives import for_wgpu
from farm.ops.program import GUARD, Pipeline, Program, Step
from farm.runtimes.runtime import (
    MAX_STAMPED_LAUNCHES,
    Buffer,
    Command,
    ComputePass,
    Copy,
    DeviceLost,
    Fill,
    Launch,
    OutOfMemory,
    Repeat,
    Timestamps,
    in_parts,
)
from farm.runtimes.wgpu.errors import compiling, explained_errors

# By the capability that each one gives.
FEATURES = {"f16": "shader-f16", "subgroups": "subgroup", "timestamps": "timestamp-query"}
_USAGE = wgpu.BufferUsage
# Transfers go in pieces, so that a large tensor needs no staging copy of its own size.
_PIECE = 32 << 20
_PATTERN_BYTES = 4 << 20
# Queries are used in rotation, so a stale one is far older than the stamps of the latest submission.
_QUERIES = 2 * MAX_STAMPED_LAUNCHES
# A thread that waits for the device keeps all others from submitting, so most of a burst is slept through.
_NAP_SHARE = 0.8
_PAUSE_S = 0.00005


class WgpuDevice:
    """A buffer's handle is wgpu's buffer. A pass's is each step's pipeline, bind groups and grid."""

    versions: Mapping[str, str] = {"wgpu": wgpu.__version__}

    @explained_errors()
    def __init__(self, adapter: Any) -> None:
        features = [feature for feature in FEATURES.values() if feature in adapter.features]
        try:
            self._native = adapter.request_device_sync(required_features=features)
        except (RuntimeError, wgpu.GPUError) as error:
            raise FarmError(
                f"cannot open a device on {adapter.info['device']}: {' '.join(str(error).split())}"
            ) from error
        self._staging = self._native.create_buffer(size=_PIECE, usage=_USAGE.MAP_READ | _USAGE.COPY_DST)
        # Held from a submission until it ends. Otherwise a wait also covers what another thread submits later.
        self._turn = threading.RLock()
        self._patterns: dict[int | None, Buffer] = {}
        self._cached_pipeline = lru_cache(maxsize=256)(self._build_pipeline)
        self._fixed = lru_cache(maxsize=256)(self._fixed_buffer)
        self._next_query = 0
        self._bursting: threading.Thread | None = None
        self._resting = threading.Event()

    @explained_errors()
    def allocate(self, size: int) -> Buffer:
        usage = _USAGE.STORAGE | _USAGE.UNIFORM | _USAGE.COPY_SRC | _USAGE.COPY_DST
        try:
            return Buffer(size, self._native.create_buffer(size=size, usage=usage))
        except wgpu.GPUError as error:
            if isinstance(error, wgpu.GPUOutOfMemoryError) or "memory" in str(error).lower():
                raise OutOfMemory(f"the adapter has no memory left for a buffer of {size} bytes") from error
            raise

    @explained_errors()
    def free(self, buffer: Buffer) -> None:
        _held(buffer).destroy()

    @explained_errors()
    def compile(self, program: Program) -> float | None:
        built, started = self._cached_pipeline.cache_info().misses, time.perf_counter()
        for step in program.steps:
            self._pipeline(step)
        took_ms = (time.perf_counter() - started) * 1000
        return took_ms if self._cached_pipeline.cache_info().misses - built == program.pipelines > 0 else None

    @explained_errors()
    def bind(self, program: Program, buffers: Mapping[str, Buffer]) -> ComputePass:
        dispatches = []
        for step in program.steps:
            pipeline, layouts = self._pipeline(step)
            resources = [
                {"buffer": buffers[view.buffer].handle, "offset": GUARD + view.offset, "size": view.size}
                for view in step.views
            ]
            resources += [{"buffer": self._fixed(each.content)} for each in step.fixed]
            entries: list[list[dict[str, Any]]] = [[] for _ in layouts]
            for slot, resource in zip(step.pipeline.slots, resources, strict=True):
                entries[slot.group].append({"binding": slot.binding, "resource": resource})
            groups = [
                self._native.create_bind_group(layout=layout, entries=own)
                for layout, own in zip(layouts, entries, strict=True)
            ]
            dispatches.append((pipeline, groups, step.grid))
        return ComputePass(program, dict(buffers), dispatches)

    @explained_errors()
    def write(self, buffer: Buffer, offset: int, content: NDArray[np.uint8]) -> None:
        for start in range(0, content.size, _PIECE):
            self._native.queue.write_buffer(buffer.handle, offset + start, content[start : start + _PIECE])
            self._native.queue.submit([])

    @explained_errors()
    def read(self, buffer: Buffer, size: int) -> NDArray[np.uint8]:
        content = np.empty(size, np.uint8)
        for start in range(0, size, _PIECE):
            piece = content[start : start + _PIECE]
            self._stage(buffer, start, piece.size)
            piece[:] = np.frombuffer(self._staging.read_mapped(0, piece.size, copy=False), np.uint8)
            self._staging.unmap()
        return content

    @explained_errors()
    def submit(self, commands: Iterable[Command]) -> None:
        with self._submission() as encoder:
            self._record(encoder, commands)

    @explained_errors()
    def time_launches(self, launches: Iterable[Launch], counts: Sequence[int], *, overlap: bool) -> Timestamps:
        (queries, resolved), total = self._queries, 2 * sum(counts)
        query = first = self._next_query if self._next_query + total <= _QUERIES else 0
        self._next_query = first + total
        with self._turn:
            self._wait()
            started = time.perf_counter()
            for launch, count in zip(launches, counts, strict=True):
                with self._submission() as encoder:
                    self._record(encoder, launch.setup)
                    for earlier in range(count):
                        self._record(encoder, launch.between if earlier else ())
                        self._record(encoder, launch.before)
                        self._record_pass(encoder, launch.timed, query)
                        self._record(encoder, launch.after)
                        query += 2
                    self._record(encoder, launch.teardown)
                if not overlap:
                    self._wait()
            # Metal often gives stale stamps if they are resolved before their work has ended.
            self._wait()
            wall_us = (time.perf_counter() - started) * 1e6
            with self._submission() as encoder:
                encoder.resolve_query_set(queries, first, total, resolved.handle, 0)
            ticks = self.read(resolved, 8 * total).view(np.uint64).tolist()
        # wgpu-py has no public call for the length of a tick.
        return Timestamps(ticks, float(lib.wgpuQueueGetTimestampPeriod(self._native.queue._internal)), wall_us)

    @explained_errors()
    def time_submissions(self, submissions: Iterable[Sequence[Command]]) -> list[float]:
        seconds = []
        for commands in submissions:
            recorded = []
            for part in in_parts(commands):
                encoder = self._native.create_command_encoder()
                self._record(encoder, part)
                recorded.append(encoder.finish())
            with self._turn:
                started = time.perf_counter()
                for command_buffer in recorded:
                    self._native.queue.submit([command_buffer])
                self._wait()
                seconds.append(time.perf_counter() - started)
        return seconds

    def keep_busy(self, burst: ComputePass, burst_s: float) -> None:
        self._burst, self._burst_s = burst, burst_s
        if not self._bursting:
            self._resting.clear()
            self._bursting = threading.Thread(target=self._repeat_burst, daemon=True)
            self._bursting.start()

    def rest(self) -> None:
        if self._bursting:
            self._resting.set()
            self._bursting.join()
            self._bursting = None

    def end_case(self) -> None:
        pass

    def close(self) -> None:
        self.rest()

    @cached_property
    def _queries(self) -> tuple[Any, Buffer]:
        """The query set, and the buffer that it is resolved into."""
        queries = self._native.create_query_set(type="timestamp", count=_QUERIES)
        resolved = self._native.create_buffer(size=8 * _QUERIES, usage=_USAGE.QUERY_RESOLVE | _USAGE.COPY_SRC)
        return queries, Buffer(resolved.size, resolved)

    @contextmanager
    def _submission(self) -> Iterator[Any]:
        encoder = self._native.create_command_encoder()
        yield encoder
        self._native.queue.submit([encoder.finish()])

    def _record(self, encoder: Any, commands: Iterable[Command]) -> None:
        for command in commands:
            match command:
                case ComputePass():
                    self._record_pass(encoder, command)
                case Copy(source, sink, size):
                    _record_copy(encoder, source, sink, 0, size)
                case Fill(buffer, word, span):
                    for start in span[::_PATTERN_BYTES]:
                        size = min(_PATTERN_BYTES, span.stop - start)
                        _record_copy(encoder, self._pattern(word), buffer, start, size)
                case Repeat(repeated, times):
                    for _ in range(times):
                        self._record(encoder, repeated)

    def _record_pass(self, encoder: Any, compute_pass: ComputePass, query: int | None = None) -> None:
        """Its beginning is stamped into `query`, and its end into the next."""
        writes = ffi.NULL
        if query is not None:
            writes = ffi.new("WGPUPassTimestampWrites *", {"querySet": self._queries[0]._internal})
            writes.beginningOfPassWriteIndex, writes.endOfPassWriteIndex = query, query + 1
        descriptor = ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
        compute = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, descriptor)
        for pipeline, groups, grid in _held(compute_pass):
            lib.wgpuComputePassEncoderSetPipeline(compute, pipeline._internal)
            for number, group in enumerate(groups):
                lib.wgpuComputePassEncoderSetBindGroup(compute, number, group._internal, 0, ffi.NULL)
            lib.wgpuComputePassEncoderDispatchWorkgroups(compute, *grid)
        lib.wgpuComputePassEncoderEnd(compute)
        lib.wgpuComputePassEncoderRelease(compute)

    def _pattern(self, word: int | None) -> Buffer:
        """WebGPU can fill a buffer only with zeros, so other words are copied from this."""
        if word not in self._patterns:
            count = _PATTERN_BYTES // 4
            if word is None:
                words = np.random.default_rng(0).integers(1 << 32, size=count, dtype=np.uint32)
            else:
                words = np.full(count, word, np.uint32)
            self._patterns[word] = self.allocate(_PATTERN_BYTES)
            self.write(self._patterns[word], 0, words.view(np.uint8))
        return self._patterns[word]

    def _wait(self) -> None:
        """Until all submitted work has ended."""
        lib.wgpuDevicePoll(self._native._internal, True, ffi.NULL)

    def _repeat_burst(self) -> None:
        # A lost device is for the measuring thread to report.
        with suppress(FarmError):
            # The pause lets a waiting thread take its turn.
            while not self._resting.wait(_PAUSE_S):
                with self._turn:
                    self.submit([self._burst])
                self._resting.wait(_NAP_SHARE * self._burst_s)
                with self._turn:
                    self._wait()

    def _stage(self, buffer: Buffer, start: int, size: int) -> None:
        with self._turn:
            with self._submission() as encoder:
                encoder.copy_buffer_to_buffer(buffer.handle, start, self._staging, 0, size)
            try:
                self._staging.map_sync("READ_NOSYNC", 0, size)
            except RuntimeError as error:
                raise DeviceLost(f"the device was lost: {error}") from error

    def _fixed_buffer(self, content: bytes) -> Any:
        return self._native.create_buffer_with_data(data=content, usage=_USAGE.UNIFORM | _USAGE.STORAGE)

    def _pipeline(self, step: Step) -> tuple[Any, list[Any]]:
        """With the layout of each of its groups."""
        with compiling(step):
            return self._cached_pipeline(step.pipeline)

    def _build_pipeline(self, wanted: Pipeline) -> tuple[Any, list[Any]]:
        # An explicit layout keeps the bindings that a shader declares but does not use.
        layouts = [
            self._native.create_bind_group_layout(
                entries=[
                    {"binding": slot.binding, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": slot.type}}
                    for slot in wanted.slots
                    if slot.group == group
                ]
            )
            for group in range(1 + max((slot.group for slot in wanted.slots), default=0))
        ]
        pipeline = self._native.create_compute_pipeline(
            layout=self._native.create_pipeline_layout(bind_group_layouts=layouts),
            compute={
                "module": self._native.create_shader_module(code=for_wgpu(wanted.wgsl)),
                "entry_point": wanted.entry_point,
                "constants": dict(wanted.overrides),
            },
        )
        return pipeline, layouts


def _held(owner: Buffer | ComputePass) -> Any:
    """Its handle, which the interface leaves without a type."""
    return owner.handle


def _record_copy(encoder: Any, source: Buffer, sink: Buffer, sink_offset: int, size: int) -> None:
    buffers = _held(source)._internal, 0, _held(sink)._internal, sink_offset
    lib.wgpuCommandEncoderCopyBufferToBuffer(encoder._internal, *buffers, size)
