"""The variants of both pools."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from farm import ops

from .._lib.builtin.tensors import reads, run, writes
from .reducing import Reduction, plan_passes
from .rules import Rule
from .sets import sets_of
from .teams import cooperating
from .windows import Slide

# 0 leaves the choice to the planner.
TUNABLES = {"WORKGROUP_SIZE": [128, 256, 64], "ROWS_PER_THREAD": [0, 1, 2, 4, 8]}
# From so many taps on, a window is worth a team of threads.
_LARGE_WINDOW = 32
# A strip is unrolled, and kept in registers.
_MOST_LOADS = 256
# About as many threads as a large GPU runs at once.
_ENOUGH_THREADS = 1 << 17
# llvmpipe silently ends a thread's loops after 65,535 turns.
_MOST_SOFTWARE_TAPS = 60_000


class Pool(NamedTuple):
    x: ops.Tensor
    y: ops.Tensor
    slides: Sequence[Slide]
    rule: Rule
    counts_padding: bool = False
    column_major: bool = False

    @property
    def taps(self) -> int:
        return math.prod(slide.taps for slide in self.slides)


def add_variants(op: ops.Operator, pool_of: Callable[[ops.Problem], Pool]) -> None:
    @op.variant
    def blocks(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        x, y, slides, rule, *_ = pool = pool_of(problem)
        ops.require("indices" not in problem, "it finds no indices")
        ops.require(all(slide.tiles for slide in slides), "the windows do not cover the input exactly once")
        ops.require(pool.taps >= _LARGE_WINDOW or y.size == math.prod(y.shape[:2]), "the windows are small")
        shape = [math.prod(x.shape[:2]), *(n for slide in slides for n in (slide.outputs, slide.taps))]
        sets = sets_of(ops.Tensor(x.dtype, tuple(shape)), range(2, len(shape), 2))
        shares = cooperating(sets, {"LOADS_PER_THREAD": 0, "LINES_PER_GROUP": 0, **tunables})
        return plan_passes(Reduction(sets, rule, y), shares, gpu)

    @op.variant
    def strips(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        pool = pool_of(problem)
        ops.require("indices" not in problem, "it finds no indices")
        ops.require(len(pool.slides) <= 2, "it is for one or two spatial axes")
        ops.require(all(slide.counts().all() for slide in pool.slides), "a window lies wholly in the padding")
        return ops.Plan([_strips(pool, gpu, tunables)])

    @op.variant
    def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        x, y, slides, rule, counts_padding, column_major = pool = pool_of(problem)
        ops.require(not gpu.software or pool.taps <= _MOST_SOFTWARE_TAPS, "the window is too large for one thread")
        tensors = {
            "x": reads("x", x, aligned=False, bits=rule.bits),
            "y": writes("y", y, aligned=False, bits=rule.bits),
        }
        if "indices" in problem:
            tensors["indices"] = writes("indices", ops.Tensor("uint32", y.shape), aligned=False)
        threads = tunables["WORKGROUP_SIZE"]
        numbers = [_numbers(slide, counts_padding) for slide in slides]
        constants = {"slides": numbers, "OUTPUTS": y.size, "TAPS": pool.taps, "COLUMN_MAJOR": column_major}
        groups = ops.ceil_div(y.size, threads)
        return ops.Plan([run("taps.wgsl", gpu, tensors, groups=groups, threads=threads, **constants, **rule.constants)])


def _numbers(slide: Slide, counts_padding: bool) -> dict[str, int]:
    """In the order of the Slide of taps.wgsl."""
    low, high = slide.counted(counts_padding)
    sizes = {"LENGTH": slide.length, "OUTPUTS": slide.outputs, "TAPS": slide.taps, "STRIDE": slide.stride}
    return sizes | {"DILATION": slide.dilation, "PAD": slide.pad_before, "COUNTED_PAD": -low, "COUNTED": high - low}


def _strips(pool: Pool, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Dispatch:
    down, across = [Slide(1, 1, 1, 1, 0, 0, 1), *pool.slides][-2:]
    vectors = across.length % 4 == across.outputs % 4 == 0 and across.stride <= 4 and not tunables.get("SCALAR")
    wide = 4 if vectors else 1
    most_rows = min(8 if down.taps > down.stride or not vectors else 1, max(1, pool.y.size // wide // _ENOUGH_THREADS))
    strips_down = ops.ceil_div(down.outputs, tunables["ROWS_PER_THREAD"] or most_rows)
    rows = ops.ceil_div(down.outputs, strips_down)
    read_rows = (rows - 1) * down.stride + (down.taps - 1) * down.dilation + 1
    cells = ops.ceil_div((wide - 1) * across.stride + (across.taps - 1) * across.dilation + 1, wide)
    ops.require(read_rows * cells <= _MOST_LOADS, "the windows are too large for a thread's registers")
    planes, threads, bits = math.prod(pool.x.shape[:2]), tunables["WORKGROUP_SIZE"], pool.rule.bits
    constants: dict[str, int] = {}
    for axis, slide in (("Y", down), ("X", across)):
        numbers = {**_numbers(slide, pool.counts_padding), "OVERHANGS": bool((slide.counts() < slide.taps).any())}
        constants |= {f"{name}_{axis}": value for name, value in numbers.items()}
    return run(
        "strips.wgsl",
        gpu,
        {"x": reads("x", pool.x, aligned=vectors, bits=bits), "y": writes("y", pool.y, aligned=vectors, bits=bits)},
        groups=ops.ceil_div(planes * strips_down * across.outputs // wide, threads),
        threads=threads,
        **{"PLANES": planes, "ROWS": rows, "WIDE": wide, **constants, **pool.rule.constants},
    )
