"""Chooses the tile that a workgroup scans. The rules come from sweeps on an H100 and an H200."""

from typing import NamedTuple

from farm import ops

from .._lib.builtin.layout import power_of_two_above, power_of_two_below
from .scanning import Scan, Tile
from .seating import Seating

# A thread's own cells may follow one another if its neighbours' lie beside them for so many bytes.
_COALESCED_BYTES = 32
# In vectors. A longer row is cut into parts.
_LONGEST_WHOLE_ROW = 2048
# In elements.
_SMALL, _MEDIUM, _LARGE = 1 << 20, 1 << 21, 1 << 23


class Wish(NamedTuple):
    threads: int
    # Whether a cell is a vector.
    vectors: bool
    # Teams side by side.
    stride: int
    items: int


def cooperative_tile(scan: Scan, gpu: ops.Capabilities, tunables: ops.Tunables) -> Tile:
    wish = _along_rows(scan) if scan.inner == 1 else _down_columns(scan, gpu)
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
    seating = Seating(scan.lines, columns, wish.vectors, threads, team, stride, stride * lanes, parts)
    return Tile(seating, items, striped and items > 1)


def serial_tile(scan: Scan, threads: int) -> Tile:
    """One thread for each line of a tile, with no vectors and no workgroup memory."""
    lines, items = scan.lines, min(scan.length, 16)
    threads = min(threads, lines)
    seating = Seating(lines, False, False, threads, 1, threads, threads, ops.ceil_div(scan.length, items))
    return Tile(seating, items, striped=False)


def _along_rows(scan: Scan) -> Wish:
    if scan.length < 4:
        return Wish(256, False, 1, scan.length)
    cells, least = scan.cells(rows=True), 4 // scan.tensor.itemsize
    if cells <= _LONGEST_WHOLE_ROW:
        threads = 256 if cells <= 256 * least else 512
        return Wish(threads, True, 1, max(least, ops.ceil_div(cells, threads)))
    # The more there is to scan, the more each thread takes, to share the cost of its wait.
    if scan.tensor.size < _LARGE:
        return Wish(256, True, 1, 2 if scan.tensor.size < _SMALL else 4)
    return Wish(512, True, 1, 16) if scan.length >= _SMALL else Wish(256, True, 1, 8)


def _down_columns(scan: Scan, gpu: ops.Capabilities) -> Wish:
    size, vectors = scan.tensor.size, scan.inner % 4 == 0
    if scan.length <= 256 or gpu.software:
        stride = (4 if size < _SMALL else 8) * (1 if vectors else 4)
        return Wish(256, vectors, stride, min(8, max(2, ops.ceil_div(scan.length * stride, 256))))
    if vectors and scan.lines >= 1024 and (scan.tensor.itemsize == 2 or scan.length < 2048):
        return Wish(256, True, 8, 4 if size <= _MEDIUM else 16)
    # Few lines need tall tiles. Single elements make for taller ones than vectors do, with fewer words to pass on.
    items = 8 if size < _SMALL else 16 if size <= _MEDIUM else 32
    tallest = size > _MEDIUM and (scan.inner < 32 or (scan.length > 1 << 15 and size < _LARGE))
    return Wish(1024 if tallest else 512, False, 32, items)
