"""The farm's own programs: copies and reads for the roof and for eviction, a spin for the clocks, and arithmetic."""

import math
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from farm.model.adapter import Capabilities, SubgroupMatrix
from farm.model.result import Peak
from farm.model.tensor import Tensor
from farm.ops.buffers import Buffers
from farm.ops.lowering import lower
from farm.ops.plan import Plan, ceil_div, dispatch, read, write
from farm.ops.program import Program
from farm.ops.source import Source

Motion = Literal["copy", "read"]
_ARITHMETIC_THREADS = 128
# In a turn of arithmetic.wgsl, for each thread, and of matrices.wgsl, for the workgroup.
_FMAS, _MATRIX_PRODUCTS = 256, 128
_ONE_WORD = Buffers({}, {"sink": Tensor("uint32", (1,))})


class Layout(NamedTuple):
    threads: int
    vectors_per_thread: int


def plain_program(motion: Motion, nbytes: int, layout: Layout, gpu: Capabilities) -> Program:
    """A program that reads `nbytes`, rounded up to whole vectors, and for a copy writes them too."""
    vectors = max(1, ceil_div(nbytes, 16))
    source = Tensor("uint32", (vectors, 4))
    step = dispatch(
        f"{motion}.wgsl",
        [read("source", "vec4<u32>"), write("sink", "vec4<u32>")],
        groups=ceil_div(vectors, layout.threads * layout.vectors_per_thread),
        threads=layout.threads,
        STEPS=layout.vectors_per_thread,
        COUNT=vectors,
    )
    sink = source if motion == "copy" else Tensor("uint32", (4,))
    return lower(motion, Plan([step]), own_shaders(), Buffers({"source": source}, {"sink": sink}), gpu)


def spin_program(turns: int, gpu: Capabilities) -> Program:
    """Arithmetic whose duration depends on the card's clock alone."""
    step = dispatch("spin.wgsl", [write("sink")], groups=1, threads=1, TURNS=turns)
    return lower("spin", Plan([step]), own_shaders(), _ONE_WORD, gpu)


def peaks_of(gpu: Capabilities) -> list[Peak]:
    has: dict[Peak, object] = {"float32": True, "float16": gpu.f16}
    has |= {"float32_matrices": _unit("f32", gpu), "float16_matrices": gpu.f16 and _unit("f16", gpu)}
    return [peak for peak, present in has.items() if present]


def arithmetic_program(peak: Peak, flops: float, gpu: Capabilities) -> tuple[Program, int]:
    """With the FLOPs that it does: as many as whole workgroups can without passing `flops`, but one's at least."""
    term, threads = "f16" if peak.startswith("float16") else "f32", min(_ARITHMETIC_THREADS, gpu.max_workgroup_size)
    shader, constants, each_turn = "arithmetic.wgsl", dict[str, Any](), 2 * _FMAS * threads
    if peak.endswith("matrices") and (unit := _unit(term, gpu)):
        shader, each_turn = "matrices.wgsl", 2 * _MATRIX_PRODUCTS * unit.m * unit.n * unit.k
        constants = {"sum": unit.result, "M": unit.m, "N": unit.n, "K": unit.k, "PRODUCTS": _MATRIX_PRODUCTS}
    # Few turns waste time on starting threads, and few workgroups leave part of the GPU idle at the end.
    turns = 1 << max(0, round(math.log2(max(1, flops / each_turn / 512)) / 2))
    if gpu.software:
        # A loop halves the rate of lavapipe in Mesa 22, so the roof would change with the size of the case.
        turns = 1
    groups = max(1, int(flops // (each_turn * turns)))
    step = dispatch(shader, [write("sink")], groups=groups, threads=threads, term=term, TURNS=turns, **constants)
    return lower(peak, Plan([step]), own_shaders(), _ONE_WORD, gpu), groups * turns * each_turn


def _unit(term: str, gpu: Capabilities) -> SubgroupMatrix | None:
    """The largest, and one that sums in float32 if there is any."""
    units = [each for each in gpu.subgroup_matrices if each.component == term and each.result in ("f32", term)]
    return max(units, key=lambda each: (each.result == "f32", each.m * each.n * each.k), default=None)


@cache
def own_shaders() -> Source:
    paths = (Path(__file__).parent / "shaders").glob("*.wgsl")
    return Source("shaders", {f"shaders/{path.name}": path.read_text(encoding="utf-8") for path in paths})
