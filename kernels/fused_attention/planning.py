"""The passes of an attention: one that joins past and new keys, the attention itself, and one that merges its parts."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from farm import ops

from .._lib.builtin.layout import strides_of
from .._lib.builtin.sizing import power_of_two_above, power_of_two_below, tuned
from .._lib.builtin.tensors import Access, dispatch, reads, writes
from .attending import Attending, Cache, Heads

# 0 leaves the choice to the planner.
TUNABLES = {
    "WORKGROUP_SIZE": [0, 64, 128, 256],
    "TILE_ROWS": [0, 4, 8, 16, 32, 64],
    "THREAD_ROWS": [0, 4, 8],
    "THREAD_KEYS": [0, 1, 2, 4, 8],
    "PARTS": [0, 1, 2, 4, 8, 16, 32],
}
# Up to so many queries for each head of keys, the work is to read the keys.
_FEW_ROWS = 16
# About so many workgroups keep a large GPU busy.
_BUSY = 256
_MOST_PARTS = 64
# llvmpipe silently ends a thread's loops after 65,535 turns.
_MOST_PART_KEYS = 8192


class Layout(NamedTuple):
    workgroup_size: int
    tile_rows: int
    thread_rows: int
    thread_keys: int


def add_variants(op: ops.Operator, attending_of: Callable[[ops.Problem], Attending]) -> None:
    @op.variant
    def decode(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        attending = attending_of(problem)
        attending.require_usual()
        ops.require(_rows(attending) <= _FEW_ROWS, "each head of keys has many queries")
        return _plan(attending, gpu, Layout(16 if gpu.software else 128, 4, 4, 1), tunables)

    @op.variant
    def tiles(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        attending = attending_of(problem)
        attending.require_usual()
        rows = math.prod(attending.queries.shape[:3])
        if gpu.software:
            wish = Layout(16, 16, 8, 4)
        elif rows < 8 * _BUSY:
            wish = Layout(128, 4, 4, 1)
        elif rows < 32 * _BUSY:
            wish = Layout(128, 8, 4, 2)
        else:
            wish = Layout(128, 16, 4, 4)
        return _plan(attending, gpu, wish, tunables)


def _rows(attending: Attending) -> int:
    """The queries of all heads that share a head of keys."""
    return attending.queries.tokens * attending.queries.heads // attending.keys.new.heads


def _plan(attending: Attending, gpu: ops.Capabilities, wish: Layout, tunables: ops.Tunables) -> ops.Plan:
    queries, y, caches = attending.queries, attending.y, (attending.keys, attending.values)
    copied = [cache for cache in caches if cache.past or cache.kept]
    scratch = {cache.present.name: cache.present.tensor for cache in copied if not cache.kept}
    keys, values = (cache.present if cache in copied else cache.new for cache in caches)
    # Each cache takes three bindings, and the lengths take one.
    if copied and gpu.max_bindings >= 7 and keys.shape == values.shape and keys.tensor.nbytes < gpu.max_binding_bytes:
        passes = [_join(attending, copied, gpu)]
    else:
        passes = [_join(attending, [cache], gpu) for cache in copied]

    sizes = _fitted(attending, gpu, tuned(wish, tunables))
    tiles = queries.shape[0] * keys.heads * ops.ceil_div(_rows(attending), sizes["TILE_ROWS"])
    turns = max(1, ops.ceil_div(attending.total, sizes["TILE_KEYS"]))
    parts = tunables["PARTS"] or (
        1 if gpu.software or turns <= 2 or 2 * tiles > _BUSY else min(_MOST_PARTS, _BUSY // tiles)
    )
    parts = max(parts, ops.ceil_div(attending.total, _MOST_PART_KEYS) if gpu.software else 1)
    part_turns = ops.ceil_div(turns, parts)
    parts = ops.ceil_div(turns, part_turns)

    tensors = {name: _reads(each) for name, each in (("queries", queries), ("keys", keys), ("values", values))}
    tensors |= _lengths(attending)
    if attending.mask:
        tensors["mask"] = reads(*attending.mask, aligned=False)
    shared = _shared_constants(attending, parts)
    constants = sizes | shared | _constants(attending, keys, values) | {"PART_KEYS": part_turns * sizes["TILE_KEYS"]}
    result = {"y": writes(y.name, y.tensor, aligned=y.size % 4 == 0)}
    if parts == 1:
        return ops.Plan([*passes, dispatch("attend.wgsl", gpu, tensors | result, groups=tiles, **constants)], scratch)
    # A query's sums are followed by its greatest score and the sum of its weights.
    rows, fours = math.prod(y.shape[:3]), ops.ceil_div(y.size, 4)
    partial = scratch["partial"] = ops.Tensor("float32", (parts, rows, fours + 1, 4))
    tensors["partial"] = writes("partial", partial, aligned=True)
    passes.append(dispatch("attend.wgsl", gpu, tensors, groups=tiles * parts, **constants))
    tensors = {"partial": reads("partial", partial, aligned=True), **result}
    passes.append(dispatch("merge.wgsl", gpu, tensors, groups=ops.ceil_div(rows * fours, 64), threads=64, **shared))
    return ops.Plan(passes, scratch)


def _fitted(attending: Attending, gpu: ops.Capabilities, wish: Layout) -> dict[str, Any]:
    """The nearest layout whose queries and weights fit the workgroup's memory."""
    threads = power_of_two_below(min(wish.workgroup_size, gpu.max_workgroup_size))
    rows = max(4, power_of_two_below(min(wish.tile_rows, power_of_two_above(_rows(attending)), 2 * threads)))
    keys, depth = wish.thread_keys, 4 * ops.ceil_div(max(1, attending.queries.size), 4)
    while True:
        thread_rows = min(rows, 8 if wish.thread_rows >= 8 else 4)
        team = threads * thread_rows // rows
        # Besides the queries: the weights or the sums of all threads, and the team's fold.
        if 4 * rows * depth + 4 * threads * thread_rows * max(keys, 4) + 16 * threads <= gpu.max_workgroup_bytes:
            break
        if rows == 4 and keys <= 4:
            break
        rows, keys = (rows, 4) if keys > 4 else (rows // 2, keys)
    return {
        "threads": threads,
        "shuffles": gpu.subgroups,
        # A software driver takes long to compile more, and gains nothing.
        "BATCH": 1 if gpu.software else 8,
        "TILE_ROWS": rows,
        "THREAD_KEYS": keys,
        "THREAD_FOURS": thread_rows // 4,
        "TILE_KEYS": team * keys,
        "TEAM": team,
        "TEAM_STRIDE": threads // team,
        "COLUMN_THREADS": min(team, power_of_two_above(ops.ceil_div(attending.y.size, 4))),
    }


def _shared_constants(attending: Attending, parts: int) -> dict[str, Any]:
    y = attending.y
    sizes = {"BATCHES": y.shape[0], "HEADS": y.heads, "TOKENS": y.tokens, "VALUE_SIZE": y.size, "PARTS": parts}
    return sizes | {"y_strides": y.strides}


def _constants(attending: Attending, keys: Heads, values: Heads) -> dict[str, Any]:
    shape, everything = attending.mask_shape, attending.total + attending.queries.tokens
    mask_strides = [stride * (n > 1) for n, stride in zip(shape[:3], strides_of(shape), strict=False)]
    return {
        "strides": {
            "QUERY": attending.queries.strides,
            "KEY": keys.strides,
            "VALUE": values.strides,
            "MASK": mask_strides,
        },
        "KEY_HEADS": keys.heads,
        "KEY_SIZE": keys.size,
        "TOTAL": min(attending.total, shape[3]) if attending.mask else attending.total,
        "OFFSET": attending.offset,
        "BEFORE": everything if attending.before is None else min(everything, attending.before),
        "AFTER": everything if attending.after is None else min(everything, attending.after),
        "SCALE": attending.scale,
        "SOFTCAP": attending.softcap,
    }


def _join(attending: Attending, caches: Sequence[Cache], gpu: ops.Capabilities) -> ops.Dispatch:
    """The caches have one shape."""
    tensors, (new, past, present, _) = _lengths(attending), caches[0]
    for n, cache in enumerate(caches):
        tensors[f"new{n}"] = _reads(cache.new)
        tensors[f"present{n}"] = writes(cache.present.name, cache.present.tensor, aligned=new.size % 4 == 0)
        if cache.past:
            tensors[f"past{n}"] = _reads(cache.past)
    fours = math.prod(present.shape[:3]) * ops.ceil_div(new.size, 4)
    threads = min(256, gpu.max_workgroup_size)
    return dispatch(
        "join.wgsl",
        gpu,
        tensors,
        groups=ops.ceil_div(fours, threads),
        threads=threads,
        caches=caches,
        FOURS=fours,
        PRESENT=present.tokens,
        TOTAL=attending.total,
        HEADS=new.heads,
        SIZE=new.size,
        NEW=new.tokens,
        PAST=past.tokens if past else 0,
    )


def _reads(heads: Heads) -> Access:
    return reads(heads.name, heads.tensor, aligned=heads.size % 4 == 0)


def _lengths(attending: Attending) -> dict[str, Access]:
    if not attending.lengths:
        return {}
    return {"lengths": reads(attending.lengths, ops.Tensor("uint32", attending.y.shape[:1]), aligned=False)}
