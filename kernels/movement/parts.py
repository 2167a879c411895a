"""Plans for Concat and Split, which both see a whole tensor as rows in which each part has some columns."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from farm import ops

from .._lib.builtin.sizing import bindings_for
from .._lib.builtin.tensors import dispatch, reads, writes
from .moving import write_vectors
from .units import Unit, multiples, unit_for

Tensors = Mapping[str, ops.Tensor]


class Part(NamedTuple):
    """Its columns count in units."""

    buffer: str
    tensor: ops.Tensor
    start: int
    width: int


def plan_concat(tensors: Tensors, output: str, rows: int, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    """Parts that one dispatch cannot bind are first joined to their neighbours, in scratch."""
    waiting = [(name, tensor) for name, tensor in tensors.items() if tensor.size]
    steps, scratch, place = list[ops.Dispatch](), dict[str, ops.Tensor](), 0
    while len(waiting) > 2 and (excess := _excess(waiting, gpu)) > 0:
        if place + 2 > len(waiting):
            place = 0
        count = 2
        # No more parts are copied twice than must be.
        while count <= min(excess, len(waiting) - place - 1) and _excess(waiting[place : place + count + 1], gpu) <= 0:
            count += 1
        name, taken = f"joined_parts{len(steps)}", waiting[place : place + count]
        steps.append(_join(dict(taken), name, rows, gpu, tunables))
        scratch[name] = _whole(taken)
        waiting[place : place + count] = [(name, scratch[name])]
        place += 1
    return ops.Plan([*steps, _join(dict(waiting), output, rows, gpu, tunables)], scratch)


def plan_split(source: str, tensors: Tensors, rows: int, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    """One dispatch for as many parts as can be bound."""
    unit, parts = _laid_out(tensors, rows)
    whole, threads = unit.flat(sum(each.size for each in tensors.values())), tunables["WORKGROUP_SIZE"]
    batches: list[list[Part]] = [[]]
    for part in parts:
        if batches[-1] and _bindings([whole, *(each.tensor for each in [*batches[-1], part])], gpu) > gpu.max_bindings:
            batches.append([])
        batches[-1].append(part)
    steps, width = [], whole.size // rows
    for batch in batches:
        aligned = all(_is_aligned(part, width, rows) for part in batch)
        sinks = {f"part{n}": writes(each.buffer, each.tensor, aligned=True, bits=True) for n, each in enumerate(batch)}
        groups = ops.ceil_div(max(part.tensor.size for part in batch), 4 * threads)
        # In vectors. An even number of them fills whole sectors of memory.
        shares = [(part, min(threads, 2 * ops.ceil_div(part.tensor.size, 8 * groups))) for part in batch]
        bound = {"source": reads(source, whole, aligned=aligned, bits=True), **sinks}
        steps.append(
            dispatch("split.wgsl", gpu, bound, groups=groups, threads=threads, shares=shares, ROWS=rows, WIDTH=width)
        )
    return ops.Plan(steps)


def _join(tensors: Tensors, output: str, rows: int, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Dispatch:
    unit, parts = _laid_out(tensors, rows)
    whole = unit.flat(sum(each.size for each in tensors.values()))
    width = whole.size // rows
    sources = {
        f"part{n}": reads(part.buffer, part.tensor, aligned=_is_aligned(part, width, rows), bits=True)
        for n, part in enumerate(parts)
    }
    return write_vectors("concat.wgsl", sources, output, whole, gpu, tunables, parts=parts, WIDTH=width)


def _laid_out(tensors: Tensors, rows: int) -> tuple[Unit, list[Part]]:
    """Empty parts are left out."""
    widths = {name: tensor.size // rows for name, tensor in tensors.items() if tensor.size}
    unit = unit_for(next(iter(tensors.values())), widths.values())
    starts = accumulate(widths.values(), initial=0)
    return unit, [
        Part(name, unit.flat(rows * width), unit.count(start), unit.count(width))
        for (name, width), start in zip(widths.items(), starts, strict=False)
    ]


def _is_aligned(part: Part, whole_width: int, rows: int) -> bool:
    return multiples(4, [part.start] if rows == 1 else [part.start, part.width, whole_width])


def _whole(parts: Sequence[tuple[str, ops.Tensor]]) -> ops.Tensor:
    return ops.Tensor(parts[0][1].dtype, (sum(tensor.size for _, tensor in parts),))


def _excess(parts: Sequence[tuple[str, ops.Tensor]], gpu: ops.Capabilities) -> int:
    """How many more bindings it takes to join these than the adapter has."""
    return _bindings([_whole(parts), *(tensor for _, tensor in parts)], gpu) - gpu.max_bindings


def _bindings(tensors: Sequence[ops.Tensor], gpu: ops.Capabilities) -> int:
    return sum(bindings_for(tensor.nbytes, gpu) for tensor in tensors)
