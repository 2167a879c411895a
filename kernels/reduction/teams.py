"""Chooses how a reduction shares out its work."""

from dataclasses import replace
from typing import NamedTuple

from farm import ops

from .._lib.builtin.sizing import power_of_two_above, power_of_two_below
from .seating import Seating
from .sets import Sets

# Cutting lines into parts costs about 1.5 µs. So they stay whole if there are at least so many workgroups, and each
# thread has at most so many loads. More loads than the last would make a sum's chain of roundings too long.
_WHOLE = ((1, 8), (96, 32), (512, 256))
# So many neighbouring bytes fill a line of the cache, and a sector of it.
_CACHE_LINE, _SECTOR = 128, 32
# From so many elements on, a GPU has threads to spare.
_MEDIUM, _LARGE = 1 << 19, 1 << 22


class Shares(NamedTuple):
    seating: Seating
    # For each thread.
    loads: int


def cooperating(sets: Sets, tunables: ops.Tunables) -> Shares:
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"])
    wanted = tunables["LOADS_PER_THREAD"] or _wanted_loads(sets)
    choices = [_whole_lines(sets, threads, wanted, stride) for stride in _strides(sets, tunables)]
    for seating, loads in choices:
        # Strips that waste most of each sector pay only while the loads are few.
        wasteful = seating.columns and seating.bundle_lines < min(_SECTOR // sets.x.itemsize, sets.inner)
        rules, requests = (_WHOLE[:1], loads * (1 if sets.aligned else 4)) if wasteful else (_WHOLE, loads)
        fits = any(seating.groups_per_part >= groups and requests <= most for groups, most in rules)
        if loads <= wanted or fits:
            return Shares(seating, loads)
    # Tall parts are fewer to gather, and the parts of a small tensor should have few loads, to fill the GPU.
    stride = min(_strides(sets, tunables)[0], tunables["LINES_PER_GROUP"] or (4 if sets.inner <= 256 else 8))
    seating, loads = _whole_lines(sets, threads, wanted, stride)
    if not tunables["LOADS_PER_THREAD"] and sets.x.size < 2 * _MEDIUM and (sets.run or sets.x.itemsize == 2):
        wanted = 2
    # Parts grow rather than outnumber the threads that will gather them.
    return _in_parts(seating, sets.steps, max(wanted, min(32, ops.ceil_div(loads, 2 * seating.team))))


def _wanted_loads(sets: Sets) -> int:
    if sets.x.size < _MEDIUM:
        return 2 if sets.run else 4
    if sets.run:
        return 8 if sets.x.itemsize == 2 and sets.x.size >= _LARGE else 4
    return 8 if sets.aligned and sets.x.size >= _LARGE else 4


def _strides(sets: Sets, tunables: ops.Tunables) -> list[int]:
    """The numbers of teams side by side that are worth trying, widest first."""
    if sets.run or tunables["LINES_PER_GROUP"]:
        return [1 if sets.run else power_of_two_below(tunables["LINES_PER_GROUP"])]
    widest = _CACHE_LINE // (4 * sets.x.itemsize)
    return [widest >> halvings for halvings in range(widest.bit_length())]


def _whole_lines(sets: Sets, threads: int, wanted_loads: int, least_stride: int) -> Shares:
    team, stride, bundle_lines = min(threads, power_of_two_above(ops.ceil_div(sets.steps, wanted_loads))), 1, 1
    if not sets.run:
        # A bundle of a narrow tensor's lines ends where its rows do, so that it reads one stretch of memory.
        narrow = 1 < sets.inner < 4 * least_stride and team * sets.inner >= _CACHE_LINE
        most_lines = sets.inner if narrow else sets.lines
        stride = min(power_of_two_above(ops.ceil_div(most_lines, 4)), threads, max(least_stride, threads // team))
        team, bundle_lines = min(team, threads // stride), min(4 * stride, most_lines)
    seating = Seating(sets.lines, not sets.run, sets.lanes_adjoin, threads, team, stride, bundle_lines, 1)
    return Shares(seating, ops.ceil_div(sets.steps, team))


def widest(sets: Sets, gpu: ops.Capabilities) -> Shares:
    """The adapter's largest workgroup, whatever WORKGROUP_SIZE says, so that no line is cut."""
    ops.require(not gpu.software and sets.aligned, "it is for whole vectors on hardware")
    threads = power_of_two_below(min(gpu.max_workgroup_size, 1024))
    seating, loads = shares = _whole_lines(sets, threads, 1, 1 if sets.run else 2)
    groups = seating.groups_per_part
    ops.require(groups < 256, "there are enough lines for small teams")
    most_in_rows, most_in_columns = (32, 16) if groups >= threads // 16 else (4, 0)
    most = most_in_rows if sets.run else most_in_columns
    ops.require(3 <= loads <= most, "the lines are too short or too long for one team each")
    return shares


def alone(sets: Sets, threads: int) -> Shares:
    """One thread for each part of a line."""
    stride = min(threads, ops.ceil_div(sets.lines, 1 if sets.run else 4))
    bundle_lines = stride if sets.run else 4 * stride
    whole = Seating(sets.lines, not sets.run, sets.lanes_adjoin, stride, 1, stride, bundle_lines, 1)
    return _in_parts(whole, sets.steps, 64)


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
