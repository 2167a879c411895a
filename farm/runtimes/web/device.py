"""An adapter that the JavaScript executor has opened, wherever that runs."""

import math
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter

from farm.model.adapter import Offer
from farm.model.base import content_hash
from farm.model.errors import FarmError
from farm.ops.blame import KernelError
from farm.ops.program import GUARD, Pipeline, Program, Step
from farm.runtimes.runtime import (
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
    adapter_gone,
    in_parts,
)
from farm.runtimes.web.channel import PIECE_BYTES, Calls, Channel, ExecutorError, malformed
from farm.runtimes.web.description import DESCRIPTION

_MAX_PIPELINES = 256
# A smaller write costs less than keeping it would.
_SMALLEST_KEPT_BYTES = 1024

_UNTIMED = ("setup", "before", "after", "between", "teardown")

_Duration = Annotated[float, Field(ge=0, le=1e9)]
_NOTHING: TypeAdapter[None] = TypeAdapter(type(None))
_DURATION: TypeAdapter[float] = TypeAdapter(_Duration)
_DURATIONS: TypeAdapter[list[float]] = TypeAdapter(list[_Duration])


@dataclass(frozen=True, eq=False)
class _PassHandle:
    """The executor lets go of the pass when this is collected."""

    id: int


class WebDevice:
    """A buffer's handle is its id in the executor."""

    def __init__(self, channel: Channel, offer: Offer, versions: Mapping[str, str], *, distant: bool = False) -> None:
        """A `distant` executor is on another machine, so it keeps what it is sent rather than be sent it twice."""
        self.versions = versions
        self._name = offer.adapter.runtime
        self._calls = Calls(channel)
        self._distant = distant
        self._ids = count()
        # In the order of their last use.
        self._pipelines: dict[Pipeline, int] = {}
        self._unused: deque[int] = deque()
        # The size of each piece that the executor keeps, by its name.
        self._uploads: dict[str, int] = {}
        self._upload_room = (offer.capabilities.memory_bytes or math.inf) / 4
        with ExitStack() as on_failure, self._explained():
            on_failure.callback(channel.close)
            opened = self._calls.ask(DESCRIPTION, "open")
            if opened is None or opened.signature != offer.signature:
                raise adapter_gone(offer)
            on_failure.pop_all()

    def allocate(self, size: int) -> Buffer:
        buffer = Buffer(size, next(self._ids))
        with self._explained():
            self._calls.ask(_NOTHING, "allocate", buffer=buffer.handle, size=size)
        return buffer

    def free(self, buffer: Buffer) -> None:
        self._calls.tell("release", handle=buffer.handle)

    def compile(self, program: Program) -> float | None:
        times = [took_ms for step in program.steps if (took_ms := self._pipeline(step)[1]) is not None]
        return sum(times) if len(times) == program.pipelines > 0 else None

    def bind(self, program: Program, buffers: Mapping[str, Buffer]) -> ComputePass:
        steps = [
            {
                "pipeline": self._pipeline(step)[0],
                "views": [[buffers[view.buffer].handle, GUARD + view.offset, view.size] for view in step.views],
                "fixed": [each.words for each in step.fixed],
                "grid": step.grid,
            }
            for step in program.steps
        ]
        handle = _PassHandle(next(self._ids))
        self._calls.tell("bind", **{"pass": handle.id}, steps=steps)
        while self._unused:
            self._calls.tell("release", handle=self._unused.popleft())
        weakref.finalize(handle, self._unused.append, handle.id)
        return ComputePass(program, dict(buffers), handle)

    def write(self, buffer: Buffer, offset: int, content: NDArray[np.uint8]) -> None:
        for start in range(0, content.size, PIECE_BYTES):
            piece = np.ascontiguousarray(content[start : start + PIECE_BYTES]).data
            place = {"buffer": buffer.handle, "offset": offset + start}
            name = content_hash(piece.tobytes()) if self._distant and len(piece) >= _SMALLEST_KEPT_BYTES else None
            if name in self._uploads:
                self._calls.tell("write", name=name, **place)
            elif name and sum(self._uploads.values()) + len(piece) <= self._upload_room:
                self._calls.tell("write", piece, name=name, **place)
                self._uploads[name] = len(piece)
            else:
                self._calls.tell("write", piece, **place)

    def end_case(self) -> None:
        if self._uploads:
            self._uploads.clear()
            self._calls.tell("forgetUploads")

    def read(self, buffer: Buffer, size: int) -> NDArray[np.uint8]:
        content = np.empty(size, np.uint8)
        with self._explained():
            for start in range(0, size, PIECE_BYTES):
                piece = content[start : start + PIECE_BYTES]
                piece[:] = self._calls.ask_bytes(
                    piece.size, "read", buffer=buffer.handle, offset=start, size=piece.size
                )
        return content

    def submit(self, commands: Iterable[Command]) -> None:
        self._calls.tell("submit", commands=_encoded(commands))

    def time_launches(self, launches: Iterable[Launch], counts: Sequence[int], *, overlap: bool) -> Timestamps:
        with self._explained():
            self._calls.tell("beginTiming", launches=sum(counts))
            for launch, repeats in zip(launches, counts, strict=True):
                fields = {name: _encoded(getattr(launch, name)) for name in _UNTIMED}
                fields |= {"timed": _encode(launch.timed), "count": repeats, "wait": not overlap}
                # Preparing the next round would take the processor from a software adapter of this machine.
                if overlap or self._distant:
                    self._calls.tell("timeRound", **fields)
                else:
                    self._calls.ask(_NOTHING, "timeRound", **fields)
            answer = self._calls.ask_bytes(8 + 16 * sum(counts), "endTiming")
        wall_ns, *ticks = np.frombuffer(answer, "<u8").tolist()
        return Timestamps(ticks, 1.0, wall_ns / 1000)

    def time_submissions(self, submissions: Iterable[Sequence[Command]]) -> list[float]:
        encoded = [list(map(_encoded, in_parts(commands))) for commands in submissions]
        with self._explained():
            seconds = self._calls.ask(_DURATIONS, "timeSubmissions", submissions=encoded)
        if len(seconds) != len(encoded):
            raise malformed(f"it has {len(seconds)} times for {len(encoded)} submissions")
        return seconds

    def keep_busy(self, burst: ComputePass, burst_s: float) -> None:
        self._calls.tell("keepBusy", **{"pass": _encode(burst)})

    def rest(self) -> None:
        # The card's lock is let go after this, so it has to have happened.
        with self._explained():
            self._calls.ask(_NOTHING, "keepBusy", **{"pass": None})

    def close(self) -> None:
        self._calls.channel.close()

    def _pipeline(self, step: Step) -> tuple[int, float | None]:
        """Its id, and the milliseconds that it took to build unless it was built earlier."""
        key, took_ms = step.pipeline, None
        if (pipeline := self._pipelines.pop(key, None)) is None:
            pipeline = next(self._ids)
            with self._explained(step):
                shader = {"wgsl": key.wgsl, "entryPoint": key.entry_point, "constants": dict(key.overrides)}
                slots = [slot._asdict() for slot in key.slots]
                took_ms = self._calls.ask(_DURATION, "compile", pipeline=pipeline, slots=slots, **shader)
        self._pipelines[key] = pipeline
        if len(self._pipelines) > _MAX_PIPELINES:
            self._unused.append(self._pipelines.pop(next(iter(self._pipelines))))
        return pipeline, took_ms

    @contextmanager
    def _explained(self, step: Step | None = None) -> Iterator[None]:
        try:
            yield
        except ExecutorError as failure:
            if failure.kind == "shader" and step:
                raise KernelError(step.located(failure.line, str(failure))) from None
            if failure.kind == "memory":
                raise OutOfMemory(f"the adapter has no memory left: {failure}") from None
            if failure.kind == "lost":
                raise DeviceLost(f"the device was lost: {failure}") from None
            raise FarmError(f"{self._name}: {failure}") from None


def _encoded(commands: Iterable[Command]) -> Any:
    return [_encode(command) for command in commands]


def _encode(command: Command) -> Any:
    match command:
        case ComputePass(handle=_PassHandle(id=handle)):
            return handle
        case Copy(source, sink, size):
            return {"copy": source.handle, "to": sink.handle, "size": size}
        case Fill(buffer, word, span):
            return {"fill": buffer.handle, "word": word, "start": span.start, "stop": span.stop}
        case Repeat(commands, times):
            return {"repeat": _encoded(commands), "times": times}
    raise TypeError(f"{command} was not bound on this device")
