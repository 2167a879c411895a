"""Plans a scan of [outer, length, inner] as one pass, or as tile totals and then tile scans."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from farm import ops

from .._lib.builtin.tensors import Access, reads, writes
from .rules import summing
from .seating import Seating

# Beyond this many totals for each thread to gather, three passes are cheaper.
_MOST_LETTERS = 8
# Each window along a line adds a rounding to the running total.
_MOST_WINDOWS = 32
# About as many threads as a large GPU runs at once.
_RUNNING_THREADS = 1 << 18


@dataclass(frozen=True)
class Scan:
    source: str
    sink: str
    # As [outer, length, inner].
    tensor: ops.Tensor
    exclusive: bool
    reverse: bool

    @property
    def length(self) -> int:
        return self.tensor.shape[1]

    @property
    def inner(self) -> int:
        return self.tensor.shape[2]

    @property
    def lines(self) -> int:
        return self.tensor.shape[0] * self.inner

    def cells(self, rows: bool) -> int:
        """Of one line. A row that starts inside a vector can reach into one more."""
        return ops.ceil_div(self.length + (3 if self.length % 4 else 0), 4) if rows else self.length


class Tile(NamedTuple):
    seating: Seating
    # The cells for each thread.
    items: int
    striped: bool
    shader: str = "scan_tiles.wgsl"

    @property
    def rows(self) -> bool:
        return self.seating.aligned and not self.seating.columns


def plan_passes(scan: Scan, choose: Callable[[Scan], Tile], gpu: ops.Capabilities) -> ops.Plan:
    tile = choose(scan)
    if tile.seating.parts == 1:
        return ops.Plan([_scanning(scan, tile, gpu, {}, carry=None)])
    names = f"{scan.source}_totals", f"{scan.source}_scanned"
    totals = ops.Tensor(summing(scan.tensor).term.dtype, (scan.tensor.shape[0], tile.seating.parts, scan.inner))
    columns = tile.seating.columns
    first = _pass("total_tiles.wgsl", scan, tile, gpu, {"totals": writes(names[0], totals, aligned=columns)})
    middle = plan_passes(Scan(*names, totals, exclusive=True, reverse=False), choose, gpu)
    last = _scanning(scan, tile, gpu, {"totals": reads(names[1], totals, aligned=columns)}, carry="scanned")
    return ops.Plan([first, *middle.dispatches, last], dict.fromkeys(names, totals) | dict(middle.scratch))


def plan_lookback(scan: Scan, tile: Tile, gpu: ops.Capabilities, patience: int) -> ops.Plan:
    team, parts = tile.seating.team, tile.seating.parts
    ops.require(parts > 1 and team > 1, "no line is cut into parts for teams")
    least = ops.ceil_div(parts, team * _MOST_WINDOWS)
    ops.require(least <= _MOST_LETTERS, "a line has too many parts")
    # A window should reach back past the tiles that are still running.
    threads_per_part = tile.seating.groups_per_part * max(512, tile.seating.threads)
    running = min(_MOST_LETTERS, ops.ceil_div(_RUNNING_THREADS, threads_per_part * team))
    letters = min(ops.ceil_div(parts - 1, team), max(least, running))
    mailbox = tile.seating.mailbox(2 * parts, patience)
    only = _scanning(scan, tile, gpu, {}, carry="posted", LETTERS=letters, **mailbox.options)
    return ops.Plan([only], state=mailbox.state)


def _scanning(scan: Scan, tile: Tile, gpu: ops.Capabilities, totals: dict[str, Access], **more: Any) -> ops.Dispatch:
    tensors = {"y": writes(scan.sink, scan.tensor, aligned=tile.seating.aligned), **totals}
    return _pass(tile.shader, scan, tile, gpu, tensors, EXCLUSIVE=scan.exclusive, **more)


def _pass(
    shader: str, scan: Scan, tile: Tile, gpu: ops.Capabilities, tensors: dict[str, Access], **more: Any
) -> ops.Dispatch:
    return tile.seating.dispatch(
        shader,
        gpu,
        {"x": reads(scan.source, scan.tensor, aligned=tile.seating.aligned), **tensors},
        LENGTH=scan.length,
        INNER=scan.inner,
        REVERSE=scan.reverse,
        ROWS=tile.rows,
        ITEMS=tile.items,
        STRIPED=tile.striped,
        **summing(scan.tensor).constants,
        **more,
    )
