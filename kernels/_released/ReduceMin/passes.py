"""Turns a reduction over any axes into passes over [outer, length, inner]."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

from farm import ops

from .._lib.cells import read_cells, write_cells
from .._lib.layout import is_half
from .._lib.mailbox import MAX_FALLBACK_TURNS, mailbox, mailbox_binding
from .teams import Extent, Team

# Beyond this many parts for each thread to gather, a further pass is cheaper.
_MAX_GATHERED = 4

Chooser = Callable[[Extent], Team]


def plan_passes(tensor: ops.Tensor, axes: Sequence[int], choose: Chooser, subgroups: bool) -> ops.Plan:
    """One pass for each run of reduced axes, longest first, and one more each time a pass splits its axis."""
    lengths, waiting = _runs(tensor, axes)
    steps: list[ops.Dispatch] = []
    scratch: dict[str, ops.Tensor] = {}
    source = "x"
    while waiting:
        place = max(waiting, key=lengths.__getitem__)
        extent = _extent(lengths, place, tensor.itemsize if source == "x" else 4)
        team = choose(extent)
        lengths[place] = team.splits
        if team.splits == 1:
            waiting.remove(place)
        sink = f"partial{len(steps)}" if waiting else "y"
        if waiting:
            scratch[sink] = ops.Tensor("uint32", tuple(lengths))
        steps.append(_dispatch(tensor, source, sink, extent, team, subgroups, patience=None))
        source = sink
    return ops.Plan(steps, scratch)


def plan_posting(tensor: ops.Tensor, axes: Sequence[int], choose: Chooser, subgroups: bool, patience: int) -> ops.Plan:
    """A split axis in one dispatch."""
    lengths, waiting = _runs(tensor, axes)
    ops.require(len(waiting) == 1, "the reduced axes are not next to one another")
    extent = _extent(lengths, waiting[0], tensor.itemsize)
    team = choose(extent)
    ops.require(team.splits > 1 and team.down > 1, "the axis is not split among teams")
    share = ops.ceil_div(team.splits - 1, team.down)
    fallback_turns = share * (team.down * team.loads + patience)
    ops.require(share <= _MAX_GATHERED and fallback_turns <= MAX_FALLBACK_TURNS, "the axis has too many parts")
    step = _dispatch(tensor, "x", "y", extent, team, subgroups, patience)
    return ops.Plan([step], state=mailbox(team.splits, extent.outer * extent.inner))


def _runs(tensor: ops.Tensor, axes: Sequence[int]) -> tuple[list[int], list[int]]:
    """The shape with neighbouring axes of the same kind merged, and which of its axes are reduced."""
    kinds = [(length, axis in axes) for axis, length in enumerate(tensor.shape) if length != 1]
    runs = [(math.prod(n for n, _ in run), reduced) for reduced, run in groupby(kinds, key=lambda kind: kind[1])]
    if not tensor.size or not any(reduced for _, reduced in runs):
        return [min(tensor.size, 1), math.prod(length for length, reduced in runs if not reduced)], [0]
    return [length for length, _ in runs], [place for place, (_, reduced) in enumerate(runs) if reduced]


def _extent(lengths: Sequence[int], place: int, itemsize: int) -> Extent:
    return Extent(math.prod(lengths[:place]), lengths[place], math.prod(lengths[place + 1 :]), itemsize)


def _dispatch(
    tensor: ops.Tensor, source: str, sink: str, extent: Extent, team: Team, subgroups: bool, patience: int | None
) -> ops.Dispatch:
    source_half, sink_half = (is_half(tensor) and name in ("x", "y") for name in (source, sink))
    loops = ops.ceil_div(team.loads, team.unroll)
    width = extent.inner // team.lanes
    blocks = ops.ceil_div(extent.outer * width, team.across)
    reading = (
        ops.read(source, "vec4<u32>", name="source")
        if team.by_rows
        else read_cells(source, "source", source_half, team.lanes)
    )
    posting = patience is not None
    return ops.dispatch(
        "reduce.wgsl",
        [reading, write_cells(sink, "sink", sink_half, team.lanes), *([mailbox_binding()] if posting else [])],
        groups=blocks * team.splits,
        threads=team.across * team.down,
        dtype=tensor.dtype,
        source_half=source_half,
        sink_half=sink_half,
        by_rows=team.by_rows,
        by_subgroups=subgroups and team.by_rows and team.across == 1 and team.down > 1,
        posting=posting,
        PATIENCE=patience,
        LANES=team.lanes,
        ACROSS=team.across,
        DOWN=team.down,
        LENGTH=extent.length,
        WIDTH=width,
        LINES=extent.outer * width,
        BLOCKS=blocks,
        SPLITS=team.splits,
        LOOPS=loops,
        UNROLL=ops.ceil_div(team.loads, loops),
    )
