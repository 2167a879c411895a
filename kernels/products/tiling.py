"""Plans the products that stage slabs of their operands in workgroup memory."""

from typing import Any, NamedTuple

from farm import ops

from .._lib.builtin.sizing import power_of_two_above, tuned
from .product import Product, Reading

# 0 leaves the choice to the planner.
TUNABLES = {
    "TILE_ROWS": [0, 16, 32, 64, 128],
    "TILE_COLUMNS": [0, 16, 32, 64, 128, 256],
    "THREAD_ROWS": [0, 4, 8, 16],
    "THREAD_COLUMNS": [0, 4, 8, 16],
    "STEP": [0, 8, 16, 32, 64],
    "SLICES": [0, 1, 2, 4, 8, 16],
    "PARTS": [0, 1, 2, 4, 8, 16],
}
# About so many workgroups run at once on a large GPU.
_BUSY = 128
# A further pass pays only if each part is left so many turns.
_LEAST_TURNS = 2
_MOST_PARTS = 32
# Up to this depth, the least tiles are quicker than a further pass.
_ONE_PASS_DEPTH = 768
# llvmpipe silently ends a thread's loops after 65,535 turns.
MOST_TURNS = 16_000


class Tiling(NamedTuple):
    tile_rows: int
    tile_columns: int
    # With subgroup matrices, each of a subgroup's first 32 threads stands for so many sums.
    thread_rows: int
    thread_columns: int
    step: int
    slices: int = 1
    parts: int = 0

    def tiles(self, product: Product) -> int:
        down, across = ops.ceil_div(product.rows, self.tile_rows), ops.ceil_div(product.columns, self.tile_columns)
        return product.batches * down * across


def plan_large(product: Product, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    # On an H100 the first is the best for float32 under Dawn, but a third slower than the second for float16.
    wish = Tiling(128, 64, 8, 8, 16) if product.y.dtype == "float32" else Tiling(64, 128, 8, 8, 16)
    if product.rows < wish.tile_rows or wish.tiles(product) < 4 * _BUSY:
        wish = Tiling(64, 64, 8, 4, 16)
    ops.require(wish.tiles(product) >= 2 * _BUSY or tunables["TILE_ROWS"], "too few tiles of this size to fill a GPU")
    return _plan_tiles(product, gpu, wish, tunables)


def plan_small(product: Product, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    wish = Tiling(32, 64, 4, 4, 32, 2)
    if product.depth <= 32:
        wish = Tiling(32, 32, 4, 4, 32, 4)
    elif wish.tiles(product) < 2 * _BUSY and product.depth <= _ONE_PASS_DEPTH:
        wish = Tiling(16, 32, 4, 4, 64, 8, parts=1)
        wish = wish if wish.tiles(product) >= 2 * _BUSY else Tiling(16, 16, 4, 4, 64, 16, parts=1)
    elif product.rows <= 32:
        wish = Tiling(16, 64, 4, 4, 32, 4)
    elif wish.tiles(product) < _BUSY:
        wish = Tiling(64, 64, 4, 4, 16)
    return _plan_tiles(product, gpu, wish, tunables)


def _plan_tiles(product: Product, gpu: ops.Capabilities, wish: Tiling, tunables: ops.Tunables) -> ops.Plan:
    ops.require(not gpu.software, "a software adapter gains nothing from workgroup memory")
    tiling = tuned(wish, tunables)
    ops.require(tiling.step % (4 * tiling.slices) == 0, "each of SLICES needs a multiple of four terms of STEP")
    _require_dividing(tiling, tiling.thread_rows, tiling.thread_columns, 4)
    threads = tiling.tile_rows * tiling.tile_columns // (tiling.thread_rows * tiling.thread_columns) * tiling.slices
    # Dense lines are fetched across, so that a thread needs one vector for each term of four lines.
    readings, constants = _slabs(product, tiling, (False, product.right.only_along), gap=1, skew=1)
    if tiling.slices > 1:
        # At the end the slabs carry every thread's sums.
        sums = threads * tiling.thread_rows * tiling.thread_columns // 4
        constants["SLABS_SIZE"] = max(constants["SLABS_SIZE"], sums)
    sizes = {"THREAD_ROWS": tiling.thread_rows, "THREAD_COLUMNS": tiling.thread_columns, "SLICES": tiling.slices}
    return product.plan("tiles.wgsl", gpu, readings, threads=threads, **sizes, **constants)


def plan_matrices(product: Product, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    units = [each for each in gpu.subgroup_matrices if (each.component, each.result) == ("f16", "f32")]
    ops.require(units and gpu.f16, "needs subgroup matrices that sum float16 as float32, which the adapter lacks")
    ops.require(product.y.dtype == "float16", "subgroup matrices would round these terms to float16")
    unit = max(units, key=lambda each: (each.m * each.n, each.k))
    wishes = [Tiling(128, 128, 8, 16, 32), Tiling(64, 64, 4, 8, 32), Tiling(32, 64, 2, 4, 64)]
    fitting = (each for each in wishes if each.tile_rows < 2 * product.rows and each.tiles(product) >= 3 * _BUSY // 2)
    wish = next(fitting, wishes[-1])
    tiling = tuned(Tiling(32, 32, 4, 4, 16) if gpu.software else wish, tunables)
    # A subgroup is taken to have 32 threads, or 8 on a processor. The shader is right for any other size too.
    width, rows, columns = (8, 4, 4) if gpu.software else (32, 8, 4)
    rows, columns = rows * tiling.thread_rows, columns * tiling.thread_columns
    _require_dividing(tiling, rows, columns, max(unit.m, unit.n))
    ops.require(tiling.step % unit.k == 0, f"STEP must be a multiple of the matrices' depth, {unit.k}")
    # Dawn wants a multiple of the widest subgroup.
    threads = max(64, width * tiling.tile_rows * tiling.tile_columns // (rows * columns))
    # A matrix's lines must start on 16 bytes.
    readings, constants = _slabs(product, tiling, (product.left.by_depth, product.right.by_depth), gap=2, skew=0)
    sizes = {"UNIT_ROWS": unit.m, "UNIT_COLUMNS": unit.n, "UNIT_DEPTH": unit.k}
    return product.plan(
        "matrices.wgsl", gpu, readings, threads=threads, PATCH_ROWS=rows, PATCH_COLUMNS=columns, **sizes, **constants
    )


def _require_dividing(tiling: Tiling, rows: int, columns: int, least: int) -> None:
    for whole, share in ((tiling.tile_rows, rows), (tiling.tile_columns, columns)):
        fits = least <= share <= whole and whole == power_of_two_above(whole) and whole % share == 0
        ops.require(fits, f"a tile of {whole} cannot be cut into shares of {share}")


def _slabs(
    product: Product, tiling: Tiling, along: tuple[bool, bool], gap: int, skew: int
) -> tuple[list[Reading], dict[str, Any]]:
    """For slabs.wgsl. The `gap` after each row of a slab spreads its rows over the banks."""
    readings, constants, size = [], dict[str, Any](), 0
    sides = ("left", product.left, tiling.tile_rows), ("right", product.right, tiling.tile_columns)
    for (side, operand, lines), is_along in zip(sides, along, strict=True):
        pitch = (tiling.step if is_along else lines) // 4 + gap * (not is_along or not skew)
        own = {"ALONG": is_along, "BY_DEPTH": operand.by_depth, "PITCH": pitch}
        own["SIZE"] = lines * pitch + lines // 4 * skew if is_along else tiling.step * pitch
        constants |= {f"{side.upper()}_{name}": value for name, value in own.items()}
        readings.append(operand.reading(side, is_along))
        size += own["SIZE"]
    tiles, turns = tiling.tiles(product), ops.ceil_div(product.depth, tiling.step)
    filling = ops.ceil_div(5 * _BUSY // 2, tiles) if tiles < _BUSY else 1
    parts = tiling.parts or max(1, min(filling, turns // _LEAST_TURNS, _MOST_PARTS))
    return readings, constants | {
        "groups": tiles,
        "step": tiling.step,
        "parts": max(parts, ops.ceil_div(turns, MOST_TURNS)),
        "TILE_ROWS": tiling.tile_rows,
        "TILE_COLUMNS": tiling.tile_columns,
        "SKEW": skew,
        "SLABS_SIZE": size,
    }
