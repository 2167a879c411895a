"""Chooses the tile that a workgroup scans."""

from farm import ops

from .._lib.layout import power_of_two_above, power_of_two_below, widest
from .passes import Scan, Tile


def cooperative_tile(scan: Scan, gpu: ops.Capabilities, tunables: ops.Tunables) -> Tile:
    along = scan.inner == 1
    lanes = widest(scan.length if along else scan.inner, limit=tunables.get("LANES", 4))
    cells = scan.length // lanes if along else scan.length
    lines = scan.outer * (1 if along else scan.inner // lanes)
    threads = power_of_two_below(tunables["WORKGROUP_SIZE"] or 256)
    items = tunables["ITEMS_PER_THREAD"] or 4
    across = 1 if along else min(tunables["LINES_PER_GROUP"] or 8, lines, threads)
    down = min(power_of_two_below(threads // across), power_of_two_above(ops.ceil_div(cells, items)))
    return Tile(lanes, min(lines, threads // down), down, min(items, ops.ceil_div(cells, down)))


def serial_tile(scan: Scan, threads: int) -> Tile:
    """One thread for each line of a tile, with no vectors and no workgroup memory."""
    return Tile(lanes=1, across=min(threads, scan.outer * scan.inner), down=1, items=min(scan.length, 16))
