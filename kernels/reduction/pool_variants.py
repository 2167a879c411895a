"""The variants of both pools."""

from collections.abc import Callable

from farm import ops

from .._lib.builtin.tensors import dispatch, reads, writes
from .pool import Pool
from .reduction_variants import Reduction, plan_passes
from .separable import plan_planes, plan_strips
from .sets import sets_of
from .teams import cooperating

# 0 leaves the choice to the planner.
TUNABLES = {"WORKGROUP_SIZE": [256, 128, 64], "ROWS_PER_THREAD": [0, 1, 2, 4, 8]}
# From so many taps on, a window is worth a team of threads.
_LARGE_WINDOW = 32
# llvmpipe silently ends a thread's loops after 65,535 turns.
_MOST_SOFTWARE_TAPS = 60_000


def add_variants(op: ops.Operator, pool_of: Callable[[ops.Problem], Pool]) -> None:
    @op.variant
    def blocks(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        x, y, slides, rule, *_ = pool = pool_of(problem)
        ops.require("indices" not in problem, "it finds no indices")
        ops.require(all(slide.tiles for slide in slides), "the windows do not cover the input exactly once")
        ops.require(pool.taps >= _LARGE_WINDOW or y.size == pool.planes, "the windows are small")
        shape = [pool.planes, *(n for slide in slides for n in (slide.outputs, slide.taps))]
        sets = sets_of(ops.Tensor(x.dtype, tuple(shape)), range(2, len(shape), 2))
        shares = cooperating(sets, {"LOADS_PER_THREAD": 0, "LINES_PER_GROUP": 0, **tunables})
        return plan_passes(Reduction(sets, rule, y), shares, gpu)

    @op.variant
    def planes(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        return ops.Plan([plan_planes(pool_of(problem), gpu, tunables)])

    @op.variant
    def strips(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        return ops.Plan([plan_strips(pool_of(problem), gpu, tunables)])

    @op.variant
    def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        x, y, slides, rule, counts_padding, column_major = pool = pool_of(problem)
        ops.require(not gpu.software or pool.taps <= _MOST_SOFTWARE_TAPS, "the window is too large for one thread")
        tensors = {
            "x": reads("x", x, aligned=False, bits=rule.bits),
            "y": writes("y", y, aligned=False, bits=rule.bits, exact=False),
        }
        if "indices" in problem:
            tensors["indices"] = writes("indices", ops.Tensor("uint32", y.shape), aligned=False)
        threads = tunables["WORKGROUP_SIZE"]
        only = dispatch(
            "taps.wgsl",
            gpu,
            tensors,
            groups=ops.ceil_div(y.size, threads),
            threads=threads,
            slides=[slide.numbers(counts_padding) for slide in slides],
            OUTPUTS=y.size,
            TAPS=pool.taps,
            COLUMN_MAJOR=column_major,
            **rule.constants,
        )
        return ops.Plan([only])
