"""The farm's own programs: copies and reads for the roof and for eviction, a spin for the clocks, and arithmetic."""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from farm.model.adapter import Capabilities
from farm.model.tensor import Tensor
from farm.ops.buffers import Buffers
from farm.ops.lowering import lower
from farm.ops.plan import Plan, ceil_div, dispatch, read, write
from farm.ops.program import Program
from farm.ops.source import Source

Motion = Literal["copy", "read"]
ARITHMETIC_FLOPS = 1024 * 64 * 128 * 32
_ONE_WORD = Buffers({}, {"sink": Tensor("uint32", (1,))})


class Layout(NamedTuple):
    threads: int
    steps: int


def plain_program(motion: Motion, nbytes: int, layout: Layout, gpu: Capabilities) -> Program:
    """A program that reads `nbytes`, rounded up to whole vectors, and for a copy writes them too."""
    vectors = max(1, ceil_div(nbytes, 16))
    source = Tensor("uint32", (vectors, 4))
    step = dispatch(
        f"{motion}.wgsl",
        [read("source", "vec4<u32>"), write("sink", "vec4<u32>")],
        groups=ceil_div(vectors, layout.threads * layout.steps),
        threads=layout.threads,
        STEPS=layout.steps,
        COUNT=vectors,
    )
    sink = source if motion == "copy" else Tensor("uint32", (4,))
    return lower(motion, Plan([step]), own_shaders(), Buffers({"source": source}, {"sink": sink}), gpu)


def spin_program(turns: int, gpu: Capabilities) -> Program:
    """Arithmetic whose duration depends on the card's clock alone."""
    step = dispatch("spin.wgsl", [write("sink")], groups=1, threads=1, TURNS=turns)
    return lower("spin", Plan([step]), own_shaders(), _ONE_WORD, gpu)


def arithmetic_program(gpu: Capabilities) -> Program:
    """It does ARITHMETIC_FLOPS operations."""
    step = dispatch("arithmetic.wgsl", [write("sink")], groups=1024, threads=64, TURNS=128)
    return lower("arithmetic", Plan([step]), own_shaders(), _ONE_WORD, gpu)


@cache
def own_shaders() -> Source:
    paths = (Path(__file__).parent / "shaders").glob("*.wgsl")
    return Source("shaders", {f"shaders/{path.name}": path.read_text(encoding="utf-8") for path in paths})
