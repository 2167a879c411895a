"""Turns a reduction over any axes into passes over [outer, length, inner], and sizes each pass."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from farm import ops

from .._lib.cells import read_cells, write_cells
from .._lib.layout import is_half, power_of_two_above, power_of_two_below, widest

# A further pass costs about 2 µs, so an axis is split only when one pass would leave a large GPU mostly idle.
_ENOUGH_GROUPS = 64
_MAX_UNROLL = 16
# llvmpipe silently ends a thread's loops after 65,535 turns.
_MAX_LOADS = 4096


class Extent(NamedTuple):
    outer: int
    length: int
    inner: int


@dataclass(frozen=True)
class Team:
    """How a pass shares out its work: `down` threads for each part, each making `loads` loads."""

    by_rows: bool
    lanes: int
    across: int
    down: int
    loads: int
    splits: int
    unroll: int = _MAX_UNROLL


def runs_of(shape: Sequence[int], axes: Sequence[int]) -> list[tuple[int, bool]]:
    """The shape as (length, is reduced), with neighbours of the same kind merged and ones dropped."""
    kinds = [(length, axis in axes) for axis, length in enumerate(shape) if length != 1]
    return [(math.prod(n for n, _ in run), reduced) for reduced, run in groupby(kinds, key=lambda kind: kind[1])]


def plan_passes(
    tensor: ops.Tensor, axes: Sequence[int], choose: Callable[[Extent, int], Team], subgroups: bool
) -> ops.Plan:
    """`choose` sizes a pass, given its extent and the bytes in each of its elements."""
    runs = runs_of(tensor.shape, axes)
    if not tensor.size or not any(reduced for _, reduced in runs):
        kept = math.prod(length for length, reduced in runs if not reduced)
        runs = [(min(tensor.size, 1), True), (kept, False)]
    lengths = [length for length, _ in runs]
    waiting = [place for place, (_, reduced) in enumerate(runs) if reduced]
    steps: list[ops.Dispatch] = []
    scratch: dict[str, ops.Tensor] = {}
    source = "x"
    while waiting:
        place = max(waiting, key=lengths.__getitem__)
        extent = Extent(math.prod(lengths[:place]), lengths[place], math.prod(lengths[place + 1 :]))
        team = choose(extent, tensor.itemsize if source == "x" else 4)
        lengths[place] = team.splits
        if team.splits == 1:
            waiting.remove(place)
        sink = f"partial{len(steps)}" if waiting else "y"
        if waiting:
            scratch[sink] = ops.Tensor("uint32", tuple(lengths))
        steps.append(_dispatch(tensor, source, sink, extent, team, subgroups))
        source = sink
    return ops.Plan(steps, scratch)


def cooperating(extent: Extent, itemsize: int, tunables: ops.Tunables) -> Team:
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"])
    wanted_loads = tunables["LOADS_PER_THREAD"] or 4
    if by_rows := extent.inner == 1 and extent.length > 0:
        lanes = 16 // itemsize
        # A row that starts inside a vector can reach into one more.
        cells = ops.ceil_div(extent.length, lanes) + bool(extent.length % lanes)
        down = min(threads, power_of_two_above(ops.ceil_div(cells, wanted_loads)))
        across, columns = threads // down, extent.outer
    else:
        lanes, cells = widest(extent.inner), extent.length
        columns = extent.outer * extent.inner // lanes
        across = min(tunables["COLUMNS_PER_GROUP"] or 8, columns, threads)
        down = min(power_of_two_below(threads // across), power_of_two_above(ops.ceil_div(cells, wanted_loads)))
        across = min(columns, threads // down)
    loads = max(1, ops.ceil_div(cells, down))
    busy = ops.ceil_div(columns, across) >= _ENOUGH_GROUPS and loads <= _MAX_LOADS
    split = tunables.get("SPLIT")
    if (split == 1 and loads <= _MAX_LOADS) or loads <= _MAX_UNROLL or (busy and not split):
        return Team(by_rows, lanes, across, down, loads, 1, tunables.get("UNROLL", 16))
    return Team(by_rows, lanes, across, down, wanted_loads, ops.ceil_div(loads, wanted_loads))


def alone(extent: Extent, itemsize: int, threads: int) -> Team:
    """One thread for each column and part, with no vectors and no workgroup memory."""
    loads = min(max(1, extent.length), 64)
    across = min(threads, extent.outer * extent.inner)
    return Team(False, 1, across, 1, loads, max(1, ops.ceil_div(extent.length, loads)), unroll=4)


def _dispatch(tensor: ops.Tensor, source: str, sink: str, extent: Extent, team: Team, subgroups: bool) -> ops.Dispatch:
    source_half, sink_half = (is_half(tensor) and name in ("x", "y") for name in (source, sink))
    loops = ops.ceil_div(team.loads, team.unroll)
    shared = {
        "dtype": tensor.dtype,
        "source_half": source_half,
        "sink_half": sink_half,
        "LENGTH": extent.length,
        "DOWN": team.down,
        "SPLITS": team.splits,
        "LOOPS": loops,
        "UNROLL": ops.ceil_div(team.loads, loops),
    }
    if team.by_rows:
        teams = extent.outer * team.splits
        across = min(team.across, teams)
        return ops.dispatch(
            "rows.wgsl",
            [ops.read(source, "vec4<u32>", name="source"), write_cells(sink, "sink", sink_half, 1)],
            groups=ops.ceil_div(teams, across),
            threads=across * team.down,
            by_subgroups=subgroups and across == 1 and team.down > 1,
            TEAMS=teams,
            **shared,
        )
    width = extent.inner // team.lanes
    blocks = ops.ceil_div(extent.outer * width, team.across)
    return ops.dispatch(
        "columns.wgsl",
        [read_cells(source, "source", source_half, team.lanes), write_cells(sink, "sink", sink_half, team.lanes)],
        groups=blocks * team.splits,
        threads=team.across * team.down,
        LANES=team.lanes,
        ACROSS=team.across,
        WIDTH=width,
        COLUMNS=extent.outer * width,
        BLOCKS=blocks,
        **shared,
    )
