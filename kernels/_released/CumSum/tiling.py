"""Chooses the tile that a workgroup scans. The rules come from sweeps on an H200."""

from typing import NamedTuple

from farm import ops

from .._lib.layout import power_of_two_above, power_of_two_below, widest
from .passes import Scan, Tile

# About one workgroup for each processor of a large GPU. More tiles mean more totals to pass around.
_GROUPS = 128


class Wish(NamedTuple):
    threads: int
    lanes: int
    across: int
    items: int


def cooperative_tile(scan: Scan, gpu: ops.Capabilities, tunables: ops.Tunables) -> Tile:
    along = scan.inner == 1
    wish = _along_rows(scan) if along else _down_columns(scan, gpu)
    cells = scan.length // wish.lanes if along else scan.length
    lines = scan.outer * (1 if along else scan.inner // wish.lanes)
    # Each thread needs two sums in workgroup memory, and a little more for padding.
    room = gpu.max_workgroup_bytes // (10 * (1 if along else wish.lanes))
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"] or min(wish.threads, gpu.max_workgroup_size, room))
    items = tunables["ITEMS_PER_THREAD"] or wish.items
    across = 1 if along else min(tunables["LINES_PER_GROUP"] or wish.across, lines, threads)
    down = min(power_of_two_below(threads // across), power_of_two_above(ops.ceil_div(cells, items)))
    # Workgroups of equal width, so that the last is not nearly empty.
    across = ops.ceil_div(lines, ops.ceil_div(lines, threads // down)) if lines < 4 * across else threads // down
    return Tile(wish.lanes, across, down, min(items, ops.ceil_div(cells, down)))


def serial_tile(scan: Scan, threads: int) -> Tile:
    """One thread for each line of a tile, with no vectors and no workgroup memory."""
    return Tile(lanes=1, across=min(threads, scan.outer * scan.inner), down=1, items=min(scan.length, 16))


def _along_rows(scan: Scan) -> Wish:
    """Sixteen bytes for each thread keep a workgroup's stores together. Only a very long row needs more."""
    lanes = widest(scan.length)
    items = (8 if scan.half else 4) // lanes
    return Wish(256, lanes, 1, max(items, min(16, ops.ceil_div(scan.length, lanes * 256 * 4 * _GROUPS))))


def _down_columns(scan: Scan, gpu: ops.Capabilities) -> Wish:
    lanes = widest(scan.inner)
    if scan.length <= 256 or gpu.software:
        return Wish(256, lanes, 8, 4 if scan.length <= 128 else 8)
    if scan.outer * scan.inner >= 1024:
        return Wish(256 if lanes == 4 else 512, lanes, 32, 16)
    # A narrow tensor needs tall tiles. One word for each of 32 lines still fills a cache line.
    lanes = widest(scan.inner, limit=2 if scan.half else 1)
    cells = scan.outer * scan.length * ops.ceil_div(scan.inner // lanes, 32) * 32
    return Wish(1024, lanes, 32, min(32, max(4 * lanes, ops.ceil_div(cells, 1024 * _GROUPS))))
