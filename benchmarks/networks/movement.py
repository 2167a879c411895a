"""Heads parted and joined, layouts changed, caches grown, tables looked up, and images padded and shuffled."""

from collections.abc import Sequence
from random import Random
from typing import Any

from benchmarks.networks.drawing import (
    BATCHES,
    HIDDEN,
    TOKENS,
    VOCABULARIES,
    Draw,
    Drawn,
    a_float,
    activations,
    heads,
    images,
    logits,
    tensor,
)


def _integers(values: Sequence[int]) -> dict[str, Any]:
    return tensor("int32", [len(values)], data=list(values))


def _slice(rng: Random) -> Drawn:
    tokens, head, first, last = activations(rng), heads(rng), images(rng), images(rng, channels_last=True)
    shape, axis, start, end, step = rng.choice(
        [
            (head, 3, head[3] // 2, head[3], 1),
            (head, 3, 1, head[3], 2),
            ([*head[:2], head[2] + 1, head[3]], 2, 1, head[2] + 1, 1),
            ([*tokens[:2], 3 * tokens[2]], 2, tokens[2], 2 * tokens[2], 1),
            (first, 3, 1, -1, 1),
            (first, 2, 0, first[2], 2),
            (first, 3, -1, -first[3] - 1, -1),
            ([*last[:3], 3], 3, -1, -4, -1),
            (logits(rng), 1, 0, -7, 1),
        ]
    )
    bounds = {"starts": start, "ends": end, "axes": axis, "steps": step}
    return Drawn({"data": tensor(a_float(rng), shape), **{name: _integers([each]) for name, each in bounds.items()}})


def _space_to_depth(rng: Random) -> Drawn:
    block, channels, side = rng.choice(
        [(2, 3, 640), (2, 64, 56), (2, 96, 56), (2, 16, 128), (4, 3, 224), (8, 3, 512), (14, 3, 336), (16, 3, 224)]
    )
    shape = [rng.choice(BATCHES), channels, side, side]
    return Drawn({"input": tensor(a_float(rng), shape)}, {"blocksize": block, "mode": rng.choice(["DCR", "CRD"])})


def _depth_to_space(rng: Random) -> Drawn:
    block, channels, side = rng.choice(
        [(2, 64, 128), (2, 3, 360), (3, 3, 170), (3, 64, 85), (4, 3, 256), (8, 1, 60), (14, 3, 16), (16, 3, 14)]
    )
    shape = [rng.choice(BATCHES), channels * block * block, side, side]
    return Drawn({"input": tensor(a_float(rng), shape)}, {"blocksize": block, "mode": rng.choice(["DCR", "CRD"])})


def _transpose(rng: Random) -> Drawn:
    batch, count, tokens, size = heads(rng)
    shape, perm = rng.choice(
        [
            ([batch, tokens, count, size], [0, 2, 1, 3]),
            ([batch, tokens, count, size], [0, 2, 3, 1]),
            ([batch, count, tokens, size], [0, 1, 3, 2]),
            ([batch, tokens, 3, count, size], [2, 0, 3, 1, 4]),
            (images(rng), [0, 2, 3, 1]),
            (images(rng, channels_last=True), [0, 3, 1, 2]),
            (activations(rng), [0, 2, 1]),
            ([rng.choice(VOCABULARIES), rng.choice(HIDDEN)], [1, 0]),
            ([batch, 8, 7, 8, 7, 96], [0, 1, 3, 2, 4, 5]),
            ([batch, 3, 16, 14, 16, 14], [0, 2, 4, 1, 3, 5]),
        ]
    )
    return Drawn({"x": tensor(a_float(rng), shape)}, {"perm": perm})


def _parts(rng: Random) -> tuple[list[int], int, list[int]]:
    """A shape, an axis, and the lengths that take that axis's place."""
    tokens, head, first, last = activations(rng), heads(rng), images(rng), images(rng, channels_last=True)
    return rng.choice(
        [
            (head, 2, [head[2], 1]),
            (head, 3, [head[3] // 2] * 2),
            (tokens, 1, [1, tokens[1]]),
            (tokens, 2, [tokens[2]] * 3),
            (tokens, 2, [tokens[2], 128, 128]),
            (first, 1, [first[1]] * rng.choice([2, 4])),
            (last, 3, [last[3]] * 2),
            (last, 3, [3, 1]),
            ([tokens[0], 25200, 85], 2, [2, 2, 81]),
        ]
    )


def _concat(rng: Random) -> Drawn:
    dtype, (shape, axis, sizes) = a_float(rng), _parts(rng)
    parts = [tensor(dtype, [*shape[:axis], size, *shape[axis + 1 :]]) for size in sizes]
    return Drawn(dict(zip("abde", parts, strict=False)), {"axis": axis})


def _split(rng: Random) -> Drawn:
    shape, axis, sizes = _parts(rng)
    whole = tensor(a_float(rng), [*shape[:axis], sum(sizes), *shape[axis + 1 :]])
    return Drawn({"input": whole, "split": _integers(sizes)}, {"axis": axis}, [f"y{n}" for n in range(len(sizes))])


def _expand(rng: Random) -> Drawn:
    (batch, count, tokens, size), first = heads(rng), images(rng)
    shape, wanted = rng.choice(
        [
            ([batch, 8, 1, tokens, size], [batch, 8, 4, tokens, size]),
            ([batch, 1, 1, tokens], [batch, count, tokens, tokens]),
            ([1, tokens, count * size], [batch, tokens, count * size]),
            ([batch, tokens, 1], [batch, tokens, count * size]),
            ([*first[:2], 1, 1], first),
            ([first[0], *first[2:], 1], [first[0], *first[2:], 3]),
        ]
    )
    return Drawn({"input": tensor(a_float(rng), shape), "shape": _integers(wanted)})


def _gather(rng: Random) -> Drawn:
    tokens, head = activations(rng), heads(rng)
    shape, axis, indices = rng.choice(
        [
            ([rng.choice(VOCABULARIES), tokens[2]], 0, tokens[:2]),
            ([rng.choice(VOCABULARIES), rng.choice(HIDDEN[:4])], 0, tokens[:2]),
            ([8192, head[3]], 0, [head[0], rng.choice(TOKENS)]),
            (tokens, 1, [tokens[1] // 4 + 1]),
            (head, 0, head[:1]),
            ([3, *head], 0, []),
            ([head[1], 732], 1, [197, 197]),
        ]
    )
    return Drawn({"data": tensor(a_float(rng), shape), "indices": tensor("int32", indices)}, {"axis": axis})


def _pad(rng: Random) -> Drawn:
    width, mode = rng.choice([1, 1, 3]), rng.choice(["constant", "constant", "reflect", "edge", "wrap"])
    shape, pads, mode = rng.choice(
        [
            (images(rng), [0, 0, width, width] * 2, mode),
            (images(rng, channels_last=True), [0, width, width, 0] * 2, mode),
            (images(rng), [0, 0, 0, 0, 0, 0, 1, 1], "constant"),
            (activations(rng), [0, 0, 0, 0, 59, 0], "constant"),
            (logits(rng), [0, 0, 0, 47], "constant"),
            ([rng.choice(BATCHES), 1, 480000], [0, 0, 200] * 2, "reflect"),
        ]
    )
    return Drawn({"data": tensor(a_float(rng), shape)}, {"pads": pads, "mode": mode})


DRAW: dict[str, Draw] = {
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "DepthToSpace": _depth_to_space,
    "Transpose": _transpose,
    "Concat": _concat,
    "Split": _split,
    "Expand": _expand,
    "Gather": _gather,
    "Pad": _pad,
}
