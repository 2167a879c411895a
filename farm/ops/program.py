"""A program: a plan made ready for one adapter, with its shaders rendered."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from farm.model.base import content_hash
from farm.model.tensor import Tensor
from farm.ops.plan import ceil_div

ENTRY_POINT = "farm_entry"
# Every buffer is padded to a whole vec4, so that the last one can be loaded.
PADDING = 16
# An output is bound with this many guard bytes after it, to catch a write past its end.
GUARD = 256
# Ends the origin of a line that the farm wrote.
GENERATED = "(generated code)"


class Slot(NamedTuple):
    group: int
    binding: int
    # WebGPU's name for the kind of binding.
    type: str


class View(NamedTuple):
    """The bytes of a buffer behind one binding."""

    buffer: str
    offset: int
    size: int
    slot: Slot

    @property
    def writable(self) -> bool:
        return self.slot.type == "storage"


class Fixed(NamedTuple):
    """A binding whose few bytes the plan gives, such as a uniform struct."""

    content: bytes
    slot: Slot

    @property
    def words(self) -> list[int]:
        return memoryview(self.content).cast("I").tolist()


class Pipeline(NamedTuple):
    """All that a runtime compiles a step from."""

    wgsl: str
    entry_point: str
    # By name, or by `@id` where they have one.
    overrides: tuple[tuple[str, float], ...]
    # Those of the views, and then those of the fixed bindings.
    slots: tuple[Slot, ...]


def storage_slot(binding: int, writable: bool, group: int = 0) -> Slot:
    return Slot(group, binding, "storage" if writable else "read-only-storage")


@dataclass(frozen=True)
class Step:
    shader: str
    # Standard WGSL.
    wgsl: str
    # For each line of `wgsl`, the `file:line` that it came from.
    origins: Sequence[str]
    views: Sequence[View]
    grid: tuple[int, int, int]
    # The shader before it was made standard. Stored kernel hashes were taken of this form, so it must not change.
    hashed_wgsl: str = ""
    entry_point: str = ENTRY_POINT
    overrides: tuple[tuple[str, float], ...] = ()
    fixed: Sequence[Fixed] = ()

    @property
    def pipeline(self) -> Pipeline:
        slots = (*(view.slot for view in self.views), *(each.slot for each in self.fixed))
        return Pipeline(self.wgsl, self.entry_point, self.overrides, slots)

    def describe(self, *, for_hash: bool = False) -> dict[str, Any]:
        views = [{"buffer": v.buffer, "offset": v.offset, "size": v.size, "writable": v.writable} for v in self.views]
        wgsl = (for_hash and self.hashed_wgsl) or self.wgsl
        described = {"shader": self.shader, "wgsl": wgsl, "grid": list(self.grid), "views": views}
        if for_hash and self.hashed_wgsl and not self.fixed:
            return described
        return described | {
            "entry_point": self.entry_point,
            "overrides": dict(self.overrides),
            "fixed": [each.words for each in self.fixed],
            "slots": [slot._asdict() for slot in self.pipeline.slots],
        }

    def located(self, line: int | None, cause: str) -> str:
        """A compiler's complaint about a line of `wgsl`, counted from 1, at the author's own line.

        `cause` may go on with notes about other lines, each of which starts like `note at line 12: `.
        """
        error, *notes = re.split(r"\snote at line (\d{1,9}): ", cause)
        own = [(int(at), note) for at, note in zip(notes[::2], notes[1::2], strict=True)]
        # Of the notes, those on generated code only say how it calls `main`.
        own = [(at, note) for at, note in own if not self._origin(at).endswith(GENERATED)]
        return "; ".join(dict.fromkeys(self._quoted(*each) for each in [(line or 0, error), *own]))

    def _origin(self, line: int) -> str:
        return self.origins[line - 1 if 0 < line <= len(self.origins) else -1]

    def _quoted(self, line: int, words: str) -> str:
        lines = self.wgsl.split("\n")
        quote = f": `{lines[line - 1].strip()}`" if 0 < line <= len(self.origins) else ""
        return f"{self._origin(line)}: {words}{quote}"


@dataclass(frozen=True)
class Program:
    variant: str
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    scratch: Mapping[str, Tensor]
    state: Mapping[str, Tensor]
    steps: Sequence[Step]

    @cached_property
    def buffers(self) -> dict[str, Tensor]:
        return {**self.inputs, **self.outputs, **self.scratch, **self.state}

    @property
    def pipelines(self) -> int:
        """How many it needs: steps with one shader share theirs."""
        return len({step.pipeline for step in self.steps})

    @property
    def exposed_inputs(self) -> set[str]:
        """Those that a shader declares as `read_write`. It may still only read them."""
        return {view.buffer for step in self.steps for view in step.views if view.writable} & self.inputs.keys()

    def describe(self, *, for_hash: bool = False) -> dict[str, Any]:
        """Everything needed to run it, as JSON data."""
        groups = {"inputs": self.inputs, "outputs": self.outputs, "scratch": self.scratch, "state": self.state}
        return {
            "entry_point": ENTRY_POINT,
            "buffers": {
                name: {
                    "role": role,
                    "dtype": t.dtype,
                    "shape": list(t.shape),
                    "bytes": bound_bytes(t, role != "inputs"),
                    **({} if for_hash else {"stored": t.stored}),
                }
                for role, tensors in groups.items()
                for name, t in tensors.items()
            },
            "steps": [step.describe(for_hash=for_hash) for step in self.steps],
        }

    @property
    def hash(self) -> str:
        """The same under every runtime."""
        return content_hash(json.dumps(self.describe(for_hash=True)).encode())


def bound_bytes(tensor: Tensor, guarded: bool) -> int:
    """How much of a tensor's buffer a shader can reach. Never zero: binding an empty buffer aborts wgpu."""
    padded = max(PADDING, ceil_div(tensor.nbytes, PADDING) * PADDING)
    return padded + GUARD * guarded
