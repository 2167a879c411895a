"""Plans the pools that go across first and then down, so that windows share what they overlap in."""

from typing import Any

from farm import ops

from .._lib.builtin.slides import Slide
from .._lib.builtin.tensors import dispatch, reads, writes
from .pool import Pool

# A thread's loads are unrolled, and kept in registers.
_MOST_LOADS, _LONGEST_SIDE = 256, 40
# About as many threads as a large GPU runs at once.
_ENOUGH_THREADS = 1 << 17


def plan_planes(pool: Pool, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Dispatch:
    down, across = _two_slides(pool)
    longest = max(down.length, down.outputs, across.length, across.outputs)
    ops.require(longest <= _LONGEST_SIDE, "a plane's rows are too long for a thread's registers")
    # Its code grows with a plane, and a cold launch has to fetch it.
    least = 6 if _takes_vectors(across) else 2 if longest <= 16 and pool.y.size >= 8 * _ENOUGH_THREADS else 4
    ops.require(across.taps - across.stride >= least, "the windows overlap too little")
    busy = max(down.length, across.outputs)
    room = gpu.max_workgroup_bytes // (4 * down.length * (across.outputs | 1))
    count = max(1, min(tunables["WORKGROUP_SIZE"] // 2 // busy, room))
    return _pass(
        "planes.wgsl",
        pool,
        gpu,
        loads=4 if across.length % 4 == 0 else 1,
        stores=1,
        groups=ops.ceil_div(pool.planes, count),
        threads=count * busy,
        GROUP_PLANES=count,
    )


def plan_strips(pool: Pool, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Dispatch:
    down, across = _two_slides(pool)
    wide = 4 if _takes_vectors(across) else 1
    most_rows = min(4 if down.stride == 1 else 1, max(1, pool.y.size // wide // _ENOUGH_THREADS))
    strips_down = ops.ceil_div(down.outputs, tunables["ROWS_PER_THREAD"] or most_rows)
    rows, threads = ops.ceil_div(down.outputs, strips_down), tunables["WORKGROUP_SIZE"]
    read_rows = (rows - 1) * down.stride + (down.taps - 1) * down.dilation + 1
    cells = ops.ceil_div((wide - 1) * across.stride + (across.taps - 1) * across.dilation + 1, wide)
    ops.require(read_rows * cells <= _MOST_LOADS, "the windows are too large for a thread's registers")
    groups = ops.ceil_div(pool.planes * strips_down * across.outputs // wide, threads)
    return _pass("strips.wgsl", pool, gpu, loads=wide, stores=wide, groups=groups, threads=threads, ROWS=rows)


def _takes_vectors(across: Slide) -> bool:
    return across.length % 4 == across.outputs % 4 == 0 and across.stride <= 4


def _two_slides(pool: Pool) -> list[Slide]:
    ops.require(pool.rule.planes == 1, "it finds no indices")
    ops.require(len(pool.slides) <= 2, "it is for one or two spatial axes")
    ops.require(all(slide.counts().all() for slide in pool.slides), "a window lies wholly in the padding")
    return [Slide(1, 1, 1, 1, 0, 0, 1), *pool.slides][-2:]


def _pass(shader: str, pool: Pool, gpu: ops.Capabilities, loads: int, stores: int, **options: Any) -> ops.Dispatch:
    for axis, slide in zip("YX", _two_slides(pool), strict=True):
        numbers = {**slide.numbers(pool.counts_padding), "OVERHANGS": bool((slide.counts() < slide.taps).any())}
        options |= {f"{name}_{axis}": value for name, value in numbers.items()}
    x = reads("x", pool.x, aligned=loads == 4, bits=pool.rule.bits)
    y = writes("y", pool.y, aligned=stores == 4, bits=pool.rule.bits, exact=False)
    return dispatch(shader, gpu, {"x": x, "y": y}, PLANES=pool.planes, WIDE=loads, **options, **pool.rule.constants)
