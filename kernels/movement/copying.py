"""Copies a strided view of one tensor into another."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from farm import ops

from .._lib.builtin.layout import Axis, merged
from .._lib.builtin.tensors import views
from .moving import write_vectors
from .units import Unit, multiples, unit_for


class View(NamedTuple):
    """Its axes are in the output's order, and count in units."""

    source: str
    sink: str
    unit: Unit
    axes: list[Axis]
    offset: int

    @property
    def output(self) -> ops.Tensor:
        size = math.prod(axis.length for axis in self.axes)
        return self.unit.flat(size * self.unit.nbytes // self.unit.itemsize)


def view_of(
    problem: ops.Problem, source: str, sink: str, axes: Iterable[Axis], offset: int = 0, *, pairs: bool = True
) -> View:
    """`pairs` lets neighbouring float16 elements move as one word."""
    *outer, run = merged(axes)
    spans = [offset, run.length, *(axis.stride for axis in outer)] if pairs and run.stride == 1 else [1]
    unit = unit_for(problem[source], spans)
    if run.stride == 1:
        inner = [Axis(unit.count(run.length), 1)]
    else:
        inner = [Axis(run.length, unit.count(run.stride)), Axis(unit.count(1), 1)]
    scaled = [Axis(axis.length, unit.count(axis.stride)) for axis in outer]
    return View(source, sink, unit, merged([*scaled, *inner]), unit.count(offset))


def plan_copy(view: View, gpu: ops.Capabilities, tunables: ops.Tunables, *, turns: bool = True) -> ops.Plan:
    """Takes any view. `turns` lets a backward run be loaded as vectors, which are then turned round."""
    axes, offset = view.axes, view.offset
    *outer, run = axes
    backwards = turns and run.stride == -1 and multiples(4, [offset + 1, run.length, *(axis.stride for axis in outer)])
    if backwards:
        axes, offset = [*outer, Axis(run.length // 4, -4), Axis(4, 1)], offset - 3
    sources = {"source": views(view.source, view.output, axes, offset, bits=True)}
    return ops.Plan([write_vectors("copy.wgsl", sources, view.sink, view.output, gpu, tunables, BACKWARDS=backwards)])
