"""Plans pad.wgsl."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from farm import ops

from .._lib.builtin.layout import strides_of
from .._lib.builtin.tensors import reads
from .moving import write_vectors
from .units import multiples, unit_for


class Margins(NamedTuple):
    """One axis of the output: `before` new elements, `kept` of the source's from `start`, and new ones to `length`."""

    before: int
    start: int
    kept: int
    length: int
    stride: int = 1

    def times(self, inner: int) -> "Margins":
        """As one axis with the whole ones inside it, which have so many elements."""
        before, start, kept, length, stride = self
        return Margins(before * inner, start * inner, kept * inner, length * inner, stride // inner)


def plan_pad(
    problem: ops.Problem, margins: Sequence[Margins], mode: str, gpu: ops.Capabilities, tunables: ops.Tunables
) -> ops.Plan:
    data, fills = problem["data"], mode == "constant"
    # With an int64's two words as a last axis.
    words = ops.ceil_div(data.itemsize, 4)
    shape, element = (*data.shape, words), ops.Tensor("uint32" if words > 1 else data.dtype, ())
    *outer, run = _merged([*margins, Margins(0, 0, words, words)], shape, fills)
    offset = sum(axis.start * axis.stride for axis in [*outer, run])
    # Only a constant's margin can be moved in pairs or vectors. The others repeat or reverse single elements.
    spans = [offset, run.before, run.kept, run.length, *(axis.stride for axis in outer)]
    spans = spans if fills or run.kept == run.length else [1]
    unit = unit_for(element, spans)
    aligned = multiples(4, map(unit.count, spans))
    sources = {"data": reads("data", unit.flat(math.prod(shape)), aligned=aligned, bits=True)}
    if fills and "constant_value" in problem:
        sources["value"] = reads("constant_value", element, aligned=False, bits=True)
    step = write_vectors(
        "pad.wgsl",
        sources,
        "output",
        unit.flat(math.prod(axis.length for axis in [*outer, run])),
        gpu,
        tunables,
        mode=mode,
        outer=[axis._replace(stride=unit.count(axis.stride)) for axis in outer],
        FILLS=fills,
        OFFSET=unit.count(offset),
        BEFORE=unit.count(run.before),
        KEPT=unit.count(run.kept),
        WIDTH=unit.count(run.length),
        VALUE_WORDS=words,
        VALUE_REPEAT=0x10001 if unit.nbytes > unit.itemsize else 1,
    )
    return ops.Plan([step])


def _merged(margins: Sequence[Margins], shape: Sequence[int], fills: bool) -> list[Margins]:
    """With strides, and with each whole axis joined to the one outside it where that copies the same elements."""
    result: list[Margins] = []
    for axis, size, stride in zip(margins, shape, strides_of([max(1, size) for size in shape]), strict=True):
        whole = axis.kept == axis.length == size
        if result and whole and (fills or size == 1 or result[-1].kept == result[-1].length):
            result[-1] = result[-1].times(size)
        else:
            result.append(axis._replace(stride=stride))
    return result
