"""Plans a scan of [outer, length, inner] as one pass, or as tile totals and then tile scans."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from farm import ops

from .._lib.cells import read_cells, write_cells
from .._lib.layout import power_of_two_above, vector
from .._lib.mailbox import MAX_FALLBACK_TURNS, mailbox, mailbox_binding

# Beyond this many totals for each thread to add up, it is cheaper to scan the totals first.
_MAX_GATHERED = 8


@dataclass(frozen=True)
class Scan:
    source: str
    sink: str
    outer: int
    length: int
    inner: int
    # The type that sums are kept in. float16 is summed in f32, and both integer types wrap as u32.
    scalar: str
    half: bool
    exclusive: bool
    reverse: bool


@dataclass(frozen=True)
class Tile:
    """A workgroup's share: `across` lines, each with `down` threads that take `items` cells of `lanes` elements."""

    lanes: int
    across: int
    down: int
    items: int


def plan_scan(scan: Scan, choose: Callable[[Scan], Tile], native_half: bool, patience: int | None = None) -> ops.Plan:
    """With `patience`, the tiles of a split axis pass on their totals within one dispatch."""
    tile = choose(scan)
    along = scan.inner == 1
    length, width = (scan.length // tile.lanes, 1) if along else (scan.length, scan.inner // tile.lanes)
    tiles = ops.ceil_div(length, tile.down * tile.items)
    blocks = ops.ceil_div(scan.outer * width, tile.across)
    sum_type = vector(scan.scalar, 1 if along else tile.lanes)
    source = read_cells(scan.source, "source", scan.half, tile.lanes)

    def step(shader: str, bindings: list[ops.Binding], **constants: object) -> ops.Dispatch:
        return ops.dispatch(
            shader,
            [source, *bindings],
            groups=blocks * tiles,
            threads=tile.across * tile.down,
            scalar=scan.scalar,
            half=scan.half,
            reverse=scan.reverse,
            along=along,
            LANES=tile.lanes,
            ACROSS=tile.across,
            DOWN=tile.down,
            ITEMS=tile.items,
            LENGTH=length,
            WIDTH=width,
            LINES=scan.outer * width,
            BLOCKS=blocks,
            TILES=tiles,
            **constants,
        )

    def scan_step(carry: str | None, totals: list[ops.Binding], **constants: object) -> ops.Dispatch:
        slots = tile.down * (2 if carry == "gathered" else 1)
        return step(
            "scan.wgsl",
            [write_cells(scan.sink, "sink", scan.half, tile.lanes, native_half), *totals],
            carry=carry,
            exclusive=scan.exclusive,
            native_half=native_half,
            SLOTS=slots,
            RAKE=slots if slots <= 16 else power_of_two_above(math.isqrt(slots - 1) + 1),
            **constants,
        )

    if patience is not None:
        ops.require(tiles > 1 and tile.down > 1, "the axis is not split among teams")
        share = ops.ceil_div(tiles - 1, tile.down)
        fallback_turns = share * (tile.down * (tile.items + 1) + patience)
        ops.require(share <= _MAX_GATHERED and fallback_turns <= MAX_FALLBACK_TURNS, "the axis has too many tiles")
        gatherers = min(tile.down, power_of_two_above(tiles - 1))
        only = scan_step("posted", [mailbox_binding()], PATIENCE=patience, GATHERERS=gatherers)
        return ops.Plan([only], state=mailbox(tiles, scan.outer * scan.inner))
    if tiles == 1:
        return ops.Plan([scan_step(None, [])])
    totals, scanned = f"{scan.source}_totals", f"{scan.source}_scanned"
    tensor = ops.Tensor("uint32", (scan.outer, tiles, scan.inner))
    first = step("totals.wgsl", [ops.write(totals, sum_type, name="totals")])
    if ops.ceil_div(tiles, tile.down) <= _MAX_GATHERED:
        return ops.Plan([first, scan_step("gathered", [ops.read(totals, sum_type, name="totals")])], {totals: tensor})
    of_totals = replace(scan, source=totals, sink=scanned, length=tiles, half=False, exclusive=True, reverse=False)
    middle = plan_scan(of_totals, choose, native_half)
    last = scan_step("scanned", [ops.read(scanned, sum_type, name="totals")])
    return ops.Plan([first, *middle.dispatches, last], {totals: tensor, scanned: tensor, **middle.scratch})
