"""Chooses how a reduction shares out its work."""

from dataclasses import replace
from typing import NamedTuple

from farm import ops

from .._lib.builtin.layout import power_of_two_above, power_of_two_below
from .seating import Seating
from .sets import Sets

# Lines are cut into parts only when whole ones would leave a large GPU mostly idle.
_ENOUGH_GROUPS = 512
# More would make a sum's chain of roundings too long.
_MOST_LOADS = 256
# So many neighbouring bytes fill a line of the cache.
_CACHE_LINE = 128


class Shares(NamedTuple):
    seating: Seating
    # For each thread.
    loads: int


def cooperating(sets: Sets, tunables: ops.Tunables) -> Shares:
    threads, steps = power_of_two_below(tunables["WORKGROUP_SIZE"]), sets.steps
    wanted = tunables["LOADS_PER_THREAD"] or (16 // sets.x.itemsize if sets.run else 8)
    team, stride, bundle_lines = min(threads, power_of_two_above(ops.ceil_div(steps, wanted))), 1, 1
    if not sets.run:
        # Columns this short are quicker to read in narrow strips than to cut into parts.
        strips = sets.aligned and threads < steps <= 8 * threads and 64 <= sets.lines // 4 <= _ENOUGH_GROUPS
        side_by_side = 4 * tunables["LINES_PER_GROUP"] or (4 if strips else _CACHE_LINE // sets.x.itemsize)
        narrow = 1 < sets.inner < side_by_side and team * sets.inner >= _CACHE_LINE
        widest = power_of_two_above(ops.ceil_div(sets.inner if narrow else sets.lines, 4))
        stride = min(widest, threads, max(power_of_two_above(side_by_side // 4), threads // team))
        team, bundle_lines = min(team, threads // stride), min(4 * stride, sets.inner if narrow else sets.lines)
    whole = Seating(sets.lines, not sets.run, sets.aligned, threads, team, stride, bundle_lines, 1)
    loads = ops.ceil_div(steps, team)
    if loads <= wanted or (whole.groups_per_part >= tunables.get("ENOUGH", _ENOUGH_GROUPS) and loads <= _MOST_LOADS):
        return Shares(whole, loads)
    # Parts grow rather than outnumber the threads that will gather them.
    return _in_parts(whole, steps, max(wanted, min(tunables.get("GROW", 32), ops.ceil_div(loads, 2 * team))))


def widest_for_each_row(sets: Sets, gpu: ops.Capabilities) -> Shares:
    """The adapter's largest workgroup for each row, whatever WORKGROUP_SIZE says, so that no row is cut."""
    threads = power_of_two_below(min(gpu.max_workgroup_size, 1024))
    loads = ops.ceil_div(sets.steps, threads)
    ops.require(not gpu.software and sets.run > 0, "it is for contiguous rows on hardware")
    ops.require(threads // 16 <= sets.lines < _ENOUGH_GROUPS, "too few rows to fill a GPU, or enough for small teams")
    ops.require(4 <= loads * sets.x.itemsize // 4 <= 32, "the rows are too short or too long for one workgroup each")
    return Shares(Seating(sets.lines, False, True, threads, threads, 1, 1, 1), loads)


def alone(sets: Sets, threads: int) -> Shares:
    """One thread for each part of a line."""
    stride = min(threads, ops.ceil_div(sets.lines, 1 if sets.run else 4))
    bundle_lines = stride if sets.run else 4 * stride
    return _in_parts(
        Seating(sets.lines, not sets.run, sets.aligned, stride, 1, stride, bundle_lines, 1), sets.steps, 64
    )


def gathering(first: Seating, most_threads: int) -> Seating:
    """For the pass that joins the parts."""
    threads = power_of_two_below(most_threads)
    team = min(threads, power_of_two_above(ops.ceil_div(first.parts, 2)))
    stride = threads // team
    aligned = first.columns and first.lines % 4 == 0
    return Seating(first.lines, first.columns, aligned, threads, team, stride, stride * (4 if first.columns else 1), 1)


def _in_parts(whole: Seating, steps: int, most_loads: int) -> Shares:
    parts = ops.ceil_div(steps, whole.team * most_loads)
    return Shares(replace(whole, parts=parts), ops.ceil_div(steps, whole.team * parts))
