"""A batch of matrix products, as the variants see it. Each operator says where its operands come from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from farm import ops

from .._lib.builtin.layout import Axis
from .._lib.builtin.tensors import Access, dispatch, reads, writes

# The threads of a workgroup that adds up parts.
_ADDERS = 64


class Reading(NamedTuple):
    """What a dispatch needs in order to call `left` or `right`."""

    tensors: Mapping[str, Access]
    constants: Mapping[str, Any]


class Operand(Protocol):
    """Lines of terms. The left operand has a line for each row of the result, and the right one for each column."""

    @property
    def by_depth(self) -> bool:
        """Whether a line's terms lie side by side in memory."""

    @property
    def only_along(self) -> bool:
        """Whether it can only be read along its lines."""

    def reading(self, side: str, along: bool) -> Reading:
        """For four terms of one line at a time if `along`, and else for one term of four lines."""


@dataclass(frozen=True)
class Dense:
    buffer: str
    tensor: ops.Tensor
    batch_axes: Sequence[Axis]
    lines: Axis
    depth: Axis
    only_along = False

    @property
    def by_depth(self) -> bool:
        return self.depth.stride == 1 and self.depth.length > 1

    def reading(self, side: str, along: bool) -> Reading:
        four, other = (self.depth, self.lines) if along else (self.lines, self.depth)
        aligned = four.stride == 1 and all(n.length == 1 or n.stride % 4 == 0 for n in (other, *self.batch_axes))
        tensors = {f"{side}_terms": reads(self.buffer, self.tensor, aligned=aligned)}
        return Reading(tensors, {f"{side}_shader": "dense.wgsl", f"{side}_dense": self})


class Bias(NamedTuple):
    buffer: str
    tensor: ops.Tensor
    # Over the rows of all batches.
    line_axes: Sequence[Axis]
    column_stride: int
    factor: float = 1.0


@dataclass(frozen=True)
class Product:
    batches: int
    rows: int
    columns: int
    depth: int
    left: Dense
    right: Operand
    y: ops.Tensor
    bias: Bias | None = None
    factor: float = 1.0
    # Where the columns run over several images: how many each has. Each image's results lie together.
    span: int = 0
    y_buffer: str = "y"

    @property
    def flops(self) -> int:
        return 2 * self.batches * self.rows * self.columns * self.depth

    @property
    def term(self) -> str:
        return "f32" if self.y.dtype == "float16" else self.y.wgsl

    def plan(
        self,
        shader: str,
        gpu: ops.Capabilities,
        readings: Sequence[Reading],
        *,
        step: int,
        parts: int,
        groups: int,
        **constants: Any,
    ) -> ops.Plan:
        """The shader sums `step` terms at a turn. The depth is cut into at most `parts`, with `groups` for each."""
        turns = ops.ceil_div(max(1, self.depth), step * parts)
        parts = ops.ceil_div(max(1, self.depth), step * turns)
        sizes: dict[str, Any] = {
            "BATCHES": self.batches,
            "ROWS": self.rows,
            "COLUMNS": self.columns,
            "PARTS": parts,
            "term": self.term,
        }
        constants |= {"DEPTH": self.depth, "STEP": step, "TURNS": turns, **sizes}
        tensors = {name: access for each in readings for name, access in each.tensors.items()}
        constants |= {name: value for each in readings for name, value in each.constants.items()}
        final = self._final()
        if parts == 1:
            return ops.Plan(
                [dispatch(shader, gpu, {**tensors, **final.tensors}, groups=groups, **constants, **final.constants)]
            )
        shape = (parts, self.batches, self.rows, ops.ceil_div(self.columns, 4), 4)
        partial = ops.Tensor("float32" if self.term == "f32" else self.y.dtype, shape)
        tensors["partial"] = writes("partial", partial, aligned=True)
        first = dispatch(shader, gpu, tensors, groups=groups * parts, **constants)
        tensors = {"partial": reads("partial", partial, aligned=True), **final.tensors}
        groups = ops.ceil_div(math.prod(shape[1:4]), _ADDERS)
        second = dispatch("add_parts.wgsl", gpu, tensors, groups=groups, threads=_ADDERS, **sizes, **final.constants)
        return ops.Plan([first, second], scratch={"partial": partial})

    def _final(self) -> Reading:
        span, bias = self.span or self.columns, self.bias
        tensors = {"y": writes(self.y_buffer, self.y, aligned=span % 4 == 0)}
        constants: dict[str, Any] = {"SPAN": span, "FACTOR": self.factor}
        if bias:
            aligned = bias.column_stride == 1 and all(axis.stride % 4 == 0 for axis in bias.line_axes)
            tensors["bias"] = reads(bias.buffer, bias.tensor, aligned=aligned)
            constants |= {"bias_axes": bias.line_axes, "BIAS_COLUMN": bias.column_stride, "BIAS_FACTOR": bias.factor}
        return Reading(tensors, constants)
