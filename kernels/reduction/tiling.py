"""Chooses the tile that a workgroup scans."""

from typing import NamedTuple

from farm import ops

from .._lib.builtin.layout import power_of_two_above, power_of_two_below
from .scanning import Scan, Tile
from .seating import Seating

# About one workgroup for each processor of a large GPU. More tiles mean more totals to pass around.
_GROUPS = 128
# A thread's own cells may follow one another if its neighbours' lie beside them for so many bytes.
_COALESCED_BYTES = 64


class Wish(NamedTuple):
    threads: int
    # Whether a cell is a vector.
    vectors: bool
    # Teams side by side.
    stride: int
    items: int


def cooperative_tile(scan: Scan, gpu: ops.Capabilities, tunables: ops.Tunables) -> Tile:
    wish = _along_rows(scan) if scan.inner == 1 else _down_columns(scan, gpu, tunables)
    columns = wish.vectors and scan.inner > 1
    lanes, cells = 4 if columns else 1, scan.cells(wish.vectors and not columns)
    width, room = scan.inner // lanes, gpu.max_workgroup_bytes // (4 * lanes)
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"] or min(wish.threads, gpu.max_workgroup_size, room // 2))
    items = tunables["ITEMS_PER_THREAD"] or wish.items
    stride = min(tunables["LINES_PER_GROUP"] or wish.stride, width, threads)
    team = min(power_of_two_below(threads // stride), power_of_two_above(ops.ceil_div(cells, items)))
    stride = min(width, threads // team)
    threads = threads // (team * stride) * team * stride
    striped = team > 1 and stride * (4 if wish.vectors else 1) * scan.tensor.itemsize < _COALESCED_BYTES
    if striped:
        # Each item takes a row of workgroup memory with its padding, and the team's scan takes one more.
        items = max(1, min(items, (room - 64) // (threads + 1) - 1))
    parts = ops.ceil_div(cells, team * items)
    items = ops.ceil_div(cells, team * parts)
    seating = Seating(scan.outer * scan.inner, columns, wish.vectors, threads, team, stride, stride * lanes, parts)
    return Tile(seating, items, striped and items > 1)


def serial_tile(scan: Scan, threads: int) -> Tile:
    """One thread for each line of a tile, with no vectors and no workgroup memory."""
    lines, items = scan.outer * scan.inner, min(scan.length, 16)
    threads = min(threads, lines)
    seating = Seating(lines, False, False, threads, 1, threads, threads, ops.ceil_div(scan.length, items))
    return Tile(seating, items, striped=False)


def _along_rows(scan: Scan) -> Wish:
    """The more there is to scan, the more each thread takes, to share the cost of its waits."""
    if scan.length < 4:
        return Wish(256, False, 1, scan.length)
    least, whole = 4 // scan.tensor.itemsize, power_of_two_above(ops.ceil_div(scan.cells(rows=True), 256))
    by_size = min(8, power_of_two_below(scan.tensor.size // (4 * 256 * 4 * _GROUPS)))
    return Wish(256, True, 1, max(least, whole if whole <= 8 else by_size))


def _down_columns(scan: Scan, gpu: ops.Capabilities, tunables) -> Wish:
    vectors = scan.inner % 4 == 0 and not tunables.get("SCALAR")
    stride = (32 // scan.tensor.itemsize) if vectors else 32
    if scan.length <= 256 or gpu.software:
        return Wish(256, vectors, stride, 4 if scan.length <= 128 else 8)
    if scan.outer * scan.inner >= 1024:
        return Wish(256 if vectors else 512, vectors, 32, 16)
    # A narrow tensor needs tall tiles.
    cells = scan.tensor.size // (4 if vectors else 1)
    threads = 512 if vectors else 1024
    return Wish(threads, vectors, stride, min(16 if vectors else 32, max(2, ops.ceil_div(cells, threads * _GROUPS))))
