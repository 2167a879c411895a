"""Chooses how one pass shares out its work."""

from dataclasses import dataclass
from typing import NamedTuple

from farm import ops

from .._lib.layout import power_of_two_above, power_of_two_below, widest

# An axis is split only when one part for each line would leave a large GPU mostly idle.
_ENOUGH_GROUPS = 512
_MAX_UNROLL = 16
# llvmpipe silently ends a thread's loops after 65,535 turns.
_MAX_LOADS = 4096


class Extent(NamedTuple):
    """A pass reduces the middle axis of [outer, length, inner] elements of `itemsize` bytes."""

    outer: int
    length: int
    inner: int
    itemsize: int


@dataclass(frozen=True)
class Team:
    """A workgroup has `across` lines with `down` threads each, which make `loads` loads in one of `splits` parts."""

    by_rows: bool
    lanes: int
    across: int
    down: int
    loads: int
    splits: int
    unroll: int = _MAX_UNROLL


def cooperating(extent: Extent, tunables: ops.Tunables) -> Team:
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"])
    if by_rows := extent.inner == 1 and extent.length > 0:
        lanes, cells, lines, across, wanted_loads = 1, _row_cells(extent), extent.outer, 1, 4
    else:
        lanes, cells = widest(extent.inner), extent.length
        lines = extent.outer * extent.inner // lanes
        # Columns this short are quicker to read in narrow strips than to split.
        whole = threads < cells <= 8 * threads and 64 <= lines * lanes // 4 <= _ENOUGH_GROUPS
        across, wanted_loads = (4 // lanes, 8 * 4 // lanes) if whole else (32 // lanes, 8)
        across = min(tunables["LINES_PER_GROUP"] or across, lines, threads)
    wanted_loads = tunables["LOADS_PER_THREAD"] or wanted_loads
    down = min(power_of_two_below(threads // across), power_of_two_above(ops.ceil_div(cells, wanted_loads)))
    across = min(lines, threads // down)
    loads = max(1, ops.ceil_div(cells, down))
    busy = ops.ceil_div(lines, across) >= _ENOUGH_GROUPS and loads <= _MAX_LOADS
    if loads <= wanted_loads or busy:
        return Team(by_rows, lanes, across, down, loads, 1)
    # Parts grow rather than outnumber the threads that will gather them.
    part = max(wanted_loads, min(2 * _MAX_UNROLL, ops.ceil_div(loads, 2 * down)))
    return Team(by_rows, lanes, across, down, min(part, loads), ops.ceil_div(loads, part))


def widest_for_each_row(extent: Extent, gpu: ops.Capabilities) -> Team:
    """The adapter's largest workgroup for each row, whatever WORKGROUP_SIZE says, so that no row is split."""
    threads = power_of_two_below(min(gpu.max_workgroup_size, 1024))
    loads = ops.ceil_div(_row_cells(extent), threads)
    ops.require(not gpu.software and extent.inner == 1, "it is for contiguous rows on hardware")
    ops.require(threads // 16 <= extent.outer < _ENOUGH_GROUPS, "too few rows to fill a GPU, or enough for small teams")
    ops.require(4 <= loads <= 2 * _MAX_UNROLL, "the rows are too short or too long for one workgroup each")
    return Team(by_rows=True, lanes=1, across=1, down=threads, loads=loads, splits=1)


def _row_cells(extent: Extent) -> int:
    per_vector = 16 // extent.itemsize
    # A row that starts inside a vector can reach into one more.
    return ops.ceil_div(extent.length, per_vector) + bool(extent.length % per_vector)


def alone(extent: Extent, threads: int) -> Team:
    """One thread for each line and part, with no vectors and no workgroup memory."""
    loads = min(max(1, extent.length), 64)
    across = min(threads, extent.outer * extent.inner)
    return Team(False, 1, across, 1, loads, max(1, ops.ceil_div(extent.length, loads)), unroll=4)
