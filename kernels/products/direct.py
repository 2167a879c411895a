"""Plans the products that read their operands straight from memory."""

from typing import NamedTuple

from farm import ops

from .._lib.builtin.sizing import power_of_two_above, power_of_two_below, tuned
from .codes import Codes
from .product import Product
from .tiling import MOST_TURNS

# 0 leaves the choice to the planner.
TUNABLES = {
    "WORKGROUP_SIZE": [0, 64, 128, 256, 512, 1024],
    "TEAM": [0, 8, 32, 64, 128, 256],
    "LOADS": [0, 1, 2, 4, 8],
    "RUN": [0, 8, 16, 32],
}
# Up to so many rows or columns, a product is bound by reading its other operand.
NARROW = 8
# About so many threads keep a large GPU's memory busy.
_BUSY = 1 << 17
# A depth up to this, such as a depthwise window's, is written out whole.
_SHORT = 64
# From so many quantised weights on, the time goes on instructions, and long runs need the fewest.
_MANY_CODES = 1 << 23


class Teams(NamedTuple):
    workgroup_size: int
    team: int
    # The runs that a thread takes at each turn, and the terms of each.
    loads: int
    run: int = 4
    thread_rows: int = 4
    thread_columns: int = 4
    parts: int = 1


def plan_vector(product: Product, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    blocks = product.batches * ops.ceil_div(product.rows, 4) * ops.ceil_div(product.columns, 4)
    runs = ops.ceil_div(max(1, product.depth), 4)
    wanted = power_of_two_below(min(_BUSY // blocks, runs // 2))
    if isinstance(product.right, Codes):
        many = product.y.dtype == "float16" and product.columns * product.depth >= _MANY_CODES
        wish = Teams(256, 128, 1, 32) if many else Teams(256, max(32, min(128, 2 * wanted)), 2, 8)
    elif product.right.by_depth:
        wish = Teams(256, min(256, max(32, 2 * wanted)), 2)
    elif product.depth <= _SHORT:
        wish = Teams(256, wanted, runs)
    else:
        # Neighbouring threads read neighbouring columns, and eight of them fill two sectors of memory.
        threads = min(1024, gpu.max_workgroup_size)
        wish = Teams(threads, min(threads // min(8, power_of_two_above(blocks)), max(wanted, min(32, runs // 16))), 2)
    wish = wish._replace(parts=min(32, wanted // wish.team) if wanted > 2 * wish.team else 1)
    return _plan(product, gpu, tuned(wish, tunables))


def plan_general(product: Product, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    """Each thread makes its results alone."""
    coded = isinstance(product.right, Codes)
    # A software adapter loads lane by lane, so it gains most from using each term many times.
    rows, columns = (8, 16) if gpu.software and product.rows > NARROW and product.flops > 1 << 24 else (4, 4)
    loads = _SHORT // 4 if product.depth <= _SHORT and product.rows == 1 and not coded else 1
    return _plan(product, gpu, tuned(Teams(64, 1, loads, 8, rows, columns), tunables)._replace(team=1))


def _plan(product: Product, gpu: ops.Capabilities, wish: Teams) -> ops.Plan:
    right, along = product.right, product.right.by_depth
    codes = right if isinstance(right, Codes) else None
    run = codes.run_near(wish.run) if codes else 4
    runs = ops.ceil_div(max(1, product.depth), run)
    threads = power_of_two_below(min(wish.workgroup_size, gpu.max_workgroup_size))
    team = min(threads, power_of_two_below(wish.team), power_of_two_above(runs))
    loads = min(wish.loads, ops.ceil_div(runs, team * wish.parts))
    rows = ops.ceil_div(product.rows, ops.ceil_div(product.rows, wish.thread_rows))
    columns = 4 * ops.ceil_div(min(product.columns, wish.thread_columns), 4)
    blocks = product.batches * ops.ceil_div(product.rows, rows) * ops.ceil_div(product.columns, columns)
    if codes:
        readings = codes.in_runs(run, product.left)
    else:
        readings = [product.left.reading("left", True), right.reading("right", along)]
    return product.plan(
        "direct.wgsl",
        gpu,
        readings,
        step=team * run * loads,
        parts=max(wish.parts, ops.ceil_div(runs, team * loads * MOST_TURNS)),
        groups=ops.ceil_div(blocks, threads // team),
        threads=threads,
        run_shader="coded_run.wgsl" if codes else "plain_run.wgsl",
        shuffles=gpu.subgroups and team > 1,
        LEFT_ALONG=True,
        RIGHT_ALONG=along,
        THREAD_ROWS=rows,
        THREAD_COLUMNS=columns,
        RUN=run,
        TEAM=team,
        TEAM_STRIDE=1 if along else threads // team,
    )
