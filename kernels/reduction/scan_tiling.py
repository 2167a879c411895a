"""Chooses the tile that a workgroup scans. The rules come from sweeps on an H100 and an H200."""

from typing import NamedTuple

from farm import ops

from .._lib.builtin.sizing import power_of_two_above, power_of_two_below
from .scanning import Scan, Tile
from .seating import Seating

# A thread's own cells may follow one another if its neighbours' lie beside them for so many bytes.
_COALESCED_BYTES = 32
# In vectors. A longer row is cut into parts.
_LONGEST_WHOLE_ROW = 2048
# In rows. A longer column is cut into parts, and one that is tall would have too many small ones.
_LONGEST_WHOLE_COLUMN, _TALL = 2048, 1 << 17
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
    wish = _on_processor(scan) if gpu.software else _along_rows(scan) if scan.inner == 1 else _down_columns(scan)
    columns = wish.vectors and scan.inner > 1
    lanes, cells = 4 if columns else 1, scan.cells(wish.vectors and not columns)
    width, room = scan.inner // lanes, gpu.max_workgroup_bytes // (4 * lanes)
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"] or min(wish.threads, gpu.max_workgroup_size, room // 2))
    items = tunables["ITEMS_PER_THREAD"] or wish.items
    stride = min(tunables["LINES_PER_GROUP"] or wish.stride, width, threads)
    team = min(power_of_two_below(threads // stride), power_of_two_above(ops.ceil_div(cells, items)))
    stride = min(width, threads // team)
    threads = threads // (team * stride) * team * stride
    abreast_bytes = stride * (4 if wish.vectors else 1) * scan.tensor.itemsize
    striped = team > 1 and abreast_bytes < _COALESCED_BYTES and not gpu.software
    if striped:
        # Each item takes a row of workgroup memory with its padding, and the team's scan takes one more.
        items = max(1, min(items, (room - 64) // (threads + 1) - 1))
    parts = ops.ceil_div(cells, team * items)
    items = ops.ceil_div(cells, team * parts)
    seating = Seating(scan.lines, columns, wish.vectors, threads, team, stride, stride * lanes, parts)
    return Tile(seating, items, striped and items > 1)


def narrow_tile(scan: Scan, gpu: ops.Capabilities, tunables: ops.Tunables) -> Tile:
    """For scan_narrow.wgsl, whose cells are four whole rows."""
    ops.require(scan.inner in (2, 3), "it is for two or three columns")
    ops.require(scan.lines == scan.inner or scan.length * scan.inner % 4 == 0, "a line starts inside a vector")
    cells = ops.ceil_div(scan.length, 4)
    items = min(4, tunables["ITEMS_PER_THREAD"] or (1 if scan.length <= _TALL else 4))
    # A thread takes a vector of workgroup memory for each item and each column, and one for its team's scan.
    room = gpu.max_workgroup_bytes // (16 * (items + scan.inner + 2))
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"] or min(256, gpu.max_workgroup_size, room))
    team = min(threads, power_of_two_above(ops.ceil_div(cells, items)))
    seating = Seating(scan.lines, True, True, threads, team, 1, scan.inner, ops.ceil_div(cells, team * items))
    return Tile(seating, items, items > 1, "scan_narrow.wgsl")


def serial_tile(scan: Scan, threads: int) -> Tile:
    """One thread for each line of a tile, with no vectors and no workgroup memory."""
    lines, items = scan.lines, min(scan.length, 16)
    threads = min(threads, lines)
    seating = Seating(lines, False, False, threads, 1, threads, threads, ops.ceil_div(scan.length, items))
    return Tile(seating, items, striped=False)


def _on_processor(scan: Scan) -> Wish:
    """Barriers and workgroup memory are dear there, and scattered loads are not."""
    return Wish(64, scan.length >= 4 if scan.inner == 1 else scan.inner % 4 == 0, 16, 16)


def _along_rows(scan: Scan) -> Wish:
    if scan.length < 4:
        return Wish(256, False, 1, scan.length)
    cells, least = scan.cells(rows=True), 4 // scan.tensor.itemsize
    if cells <= _LONGEST_WHOLE_ROW:
        threads = 256 if cells <= 256 * least else 512
        return Wish(threads, True, 1, max(least, ops.ceil_div(cells, threads)))
    # The more there is to scan, the more each thread takes, to share the cost of its wait.
    if scan.length > _MEDIUM or (scan.length >= _SMALL and scan.tensor.size >= _LARGE):
        return Wish(512, True, 1, 8 if scan.tensor.size < _LARGE else 16)
    return Wish(256, True, 1, 2 if scan.tensor.size < _SMALL else 4 if scan.tensor.size < _LARGE else 8)


def _down_columns(scan: Scan) -> Wish:
    size, vectors = scan.tensor.size, scan.inner % 4 == 0
    if scan.length <= 256:
        stride = (4 if size < _SMALL else 8) * (1 if vectors else 4)
        return Wish(256, vectors, stride, min(8, max(2, ops.ceil_div(scan.length * stride, 256))))
    # Narrow strips that stay whole save the wait for other tiles, if they are short or there are enough of them.
    half, short = scan.tensor.itemsize == 2, scan.length <= _LONGEST_WHOLE_COLUMN // 2
    if scan.length <= _LONGEST_WHOLE_COLUMN and vectors and scan.lines >= 2048:
        stride = 8 if half and short and size >= _LARGE else 4
        return Wish(512, True, stride, ops.ceil_div(scan.length * stride, 512))
    if short:
        return Wish(512, False, 8, ops.ceil_div(scan.length, 64))
    # Few lines need tall tiles. Single elements make for taller ones than vectors do, with fewer words to pass on.
    if scan.inner < 32 and size >= _SMALL:
        return Wish(1024 if size > _MEDIUM or scan.inner < 16 else 512, False, 32, 32 if size > _MEDIUM else 16)
    if size < _SMALL // 2 and not half:
        return Wish(256, False, 8, 4 if scan.length <= 4096 else 8)
    if size <= _MEDIUM:
        return Wish(256 if scan.length <= 1 << 14 else 512, False, 16, 8 if size < _SMALL else 16)
    if not vectors or (scan.lines >= 1024 and not half):
        return Wish(256, False, 32, 32)
    if half and size <= 2 * _MEDIUM:
        return Wish(1024 if scan.length > 1 << 15 else 512, False, 32, 32)
    if scan.lines >= 1024:
        return Wish(256, True, 8, 16)
    return Wish(512, True, 8, 16) if half or size >= _LARGE else Wish(256, True, 4, 16)
