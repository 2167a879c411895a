"""Chooses the box that each workgroup of tiles.wgsl transposes."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from farm import ops

from .._lib.builtin.layout import Axis, merged, strides_of
from .._lib.builtin.sizing import power_of_two_below
from .copying import View
from .runs import move_runs, widest

# In elements.
_SMALLEST_TILE, _LARGEST_TILE = 1024, 4096
# In workgroups.
_FILLS_A_GPU = 512
# A plain copy does well on runs of so many bytes, and on interleaving so many planes.
_LONG_RUN, _FEW_PLANES = 64, 8
_SECTOR_BYTES = 32


class _Run(NamedTuple):
    """The elements of a box that follow one another in memory."""

    length: int
    # The axis on which the box ends it, and its length if the box were whole there.
    axis: int | None
    whole_length: int


def plan_tiles(view: View, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    """For a view that permutes the axes of the whole source."""
    ops.require(tunables["TILE_ELEMENTS"] or not _suits_a_copy(view), "a plain copy reads this in long runs")
    itemsize, (lengths, strides) = view.unit.nbytes, zip(*view.axes, strict=True)
    # Both orders have the outermost axis first.
    in_sink = range(len(lengths))
    in_source = sorted(in_sink, key=lambda axis: -strides[axis])
    wanted = min(max(power_of_two_below(view.output.size // _FILLS_A_GPU), _SMALLEST_TILE), _LARGEST_TILE)
    # A quarter of the memory is left for padding.
    most = min(tunables["TILE_ELEMENTS"] or wanted, gpu.max_workgroup_bytes * 3 // 4 // itemsize)
    box = _box(lengths, [in_source, in_sink], most, _SECTOR_BYTES // itemsize)
    counts = [ops.ceil_div(length, side) for length, side in zip(lengths, box, strict=True)]
    runs = (_run(lengths, box, order) for order in (in_source, in_sink))
    load, store = (widest(run.length, run.whole_length) for run in runs)
    in_tile = dict(zip(in_source, strides_of([box[axis] for axis in in_source]), strict=True))

    def across_tiles(steps: Iterable[int]) -> list[Axis]:
        return merged(Axis(count, side * step) for count, side, step in zip(counts, box, steps, strict=True))

    def in_stored_order(steps: Iterable[int]) -> list[Axis]:
        return merged(map(Axis, box, steps))

    lookups = {
        "tile_in_source": across_tiles(strides),
        "tile_in_sink": across_tiles(strides_of(lengths)),
        "loaded_in_source": merged(Axis(box[axis], strides[axis]) for axis in in_source),
        "stored_in_sink": in_stored_order(strides_of(lengths)),
        "stored_as_loaded": in_stored_order(in_tile[axis] for axis in in_sink),
    }
    ragged = [axis for axis in in_sink if lengths[axis] % box[axis]]
    for number, axis in enumerate(ragged):
        along = [int(each == axis) for each in in_sink]
        lookups |= {f"tile_along{number}": across_tiles(along), f"stored_along{number}": in_stored_order(along)}

    # Storing threads read this far apart. One more word between them makes it an odd number of banks.
    lanes = lookups["stored_as_loaded"][-1]
    apart = next((axis.stride for axis in reversed(lookups["stored_as_loaded"]) if axis.stride > 1), 1) * store
    pad_every = math.lcm(apart, load)
    return move_runs(
        "tiles.wgsl",
        view.source,
        view.sink,
        itemsize,
        load,
        store,
        groups=math.prod(counts),
        threads=tunables["WORKGROUP_SIZE"] or 256,
        lookups=lookups,
        ragged=[lengths[axis] for axis in ragged],
        TILE=math.prod(box),
        PAD_EVERY=pad_every,
        PAD=4 // itemsize if pad_every >= 8 and apart * itemsize % 8 == 0 else 0,
        # A stored run then lies along one axis, with no padding within it.
        EVEN_LANES=lanes.length % store == 0,
        LANE_STRIDE=lanes.stride,
    )


def _suits_a_copy(view: View) -> bool:
    *outer, run = view.axes
    if not outer or (run.stride == 1 and run.length * view.unit.nbytes >= _LONG_RUN):
        return True
    return run.length <= _FEW_PLANES and outer[-1].stride == 1 and outer[-1].length * view.unit.nbytes >= _SECTOR_BYTES


def _run(lengths: Sequence[int], box: Sequence[int], order: Sequence[int]) -> _Run:
    inner = 1
    for axis in reversed(order):
        if box[axis] < lengths[axis]:
            return _Run(inner * box[axis], axis, inner * lengths[axis])
        inner *= lengths[axis]
    return _Run(inner, None, inner)


def _box(lengths: Sequence[int], orders: Sequence[Sequence[int]], most: int, sector: int) -> list[int]:
    """Doubles the shorter of its two runs for as long as it has at most `most` elements."""
    box = [1] * len(lengths)
    while (axis := min((_run(lengths, box, order) for order in orders), key=lambda run: run.length).axis) is not None:
        side = min(2 * box[axis], lengths[axis])
        if math.prod(box) // box[axis] * side > most:
            break
        box[axis] = side
    # The same number of tiles, more alike in size.
    even = (ops.ceil_div(length, ops.ceil_div(length, side)) for length, side in zip(lengths, box, strict=True))
    return [min(side, ops.ceil_div(least, sector) * sector) for side, least in zip(box, even, strict=True)]
