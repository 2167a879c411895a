"""Seeded random cases for the built-in operators."""

import math

from tests.support.bench import make_case

NUMBERS = ["float32", "float16", "int32", "uint32"]
ALL = [*NUMBERS, *NUMBERS, "bool", "int8", "uint8", "int16"]


def shape(rng, lowest_rank=0):
    """Up to rank 8 and about 6,000 elements: mostly short axes, often one long one, sometimes an empty one."""
    lengths = [rng.choice([1, 1, 2, 3, 4, 5, 8]) for _ in range(rng.choice([lowest_rank, 1, 2, 2, 2, 3, 3, 4, 5, 8]))]
    while math.prod(lengths) > 400:
        lengths[rng.randrange(len(lengths))] = 1
    if lengths and rng.random() < 0.8:
        axis = rng.randrange(len(lengths))
        lengths[axis] *= rng.randint(1, 6000 // math.prod(lengths))
    if lengths and rng.random() < 0.06:
        lengths[rng.randrange(len(lengths))] = 0
    return lengths


def either_sign(rng, axes, rank):
    return [axis - rank * rng.randrange(2) for axis in axes]


def cum_sum(rng):
    x = shape(rng, lowest_rank=1)
    axis = x.index(max(x)) if rng.random() < 0.7 else rng.randrange(len(x))
    flags = {"exclusive": rng.randrange(2), "reverse": rng.randrange(2)}
    return make_case("CumSum", {"x": (rng.choice(NUMBERS), x)}, axis=either_sign(rng, [axis], len(x))[0], **flags)


def equal(rng):
    whole, dtype = shape(rng), rng.choice(ALL)

    def operand():
        return dtype, [n if rng.random() < 0.7 else 1 for n in whole[rng.choice([0, 0, rng.randint(0, len(whole))]) :]]

    return make_case("Equal", {"a": operand(), "b": operand()})


def reduce_min(rng):
    x = shape(rng)
    axes = rng.sample(range(len(x)), rng.randint(0, len(x))) if rng.random() < 0.5 or not x else [x.index(max(x))]
    flags = {"keepdims": rng.randrange(2), "noop_with_empty_axes": rng.randrange(2)}
    inputs = {"x": (rng.choice(ALL), x)}
    return make_case("ReduceMin", inputs, axes=either_sign(rng, axes, len(x)), **flags)


def long_rows(rng, threads):
    """What ReduceMin's `wide` variant takes on an adapter with workgroups of so many threads."""
    dtype = rng.choice(ALL)
    x = [threads // 16 + rng.randrange(2), rng.randint(13 * threads, 18 * threads) * (2 if dtype == "float16" else 1)]
    return make_case("ReduceMin", {"x": (dtype, x)}, axes=[1])


def slice_(rng):
    data = shape(rng, lowest_rank=1)
    axes = rng.sample(range(len(data)), rng.randint(1, min(3, len(data))))
    steps = [rng.choice([1, 1, 1, -1, -1, 2, -3, 7]) for _ in axes]
    bounds = [
        [rng.choice([0, 0, 1, 4, -data[axis] - 5, -(2**63)]), rng.choice([data[axis], -1, -4, 2**63 - 1])][
            :: step // abs(step)
        ]
        for axis, step in zip(axes, steps, strict=True)
    ]
    starts, ends = zip(*bounds, strict=True)
    values = {"starts": starts, "ends": ends, "axes": either_sign(rng, axes, len(data)), "steps": steps}
    indices = {name: {"dtype": "int64", "shape": [len(axes)], "data": list(v)} for name, v in values.items()}
    return make_case("Slice", {"data": (rng.choice([*ALL, "int64"]), data), **indices})


def space_to_depth(rng):
    block = rng.choice([1, 2, 2, 3, 4, 6, 8])
    rows, columns = rng.choice([(1, 1), (rng.randint(1, 4), rng.randint(1, 8))])
    channels = rng.randint(0, max(1, 3000 // (rows * columns * block * block)))
    inputs = {"input": (rng.choice(ALL), [rng.randint(1, 2), channels, rows * block, columns * block])}
    return make_case("SpaceToDepth", inputs, blocksize=block, mode=rng.choice(["DCR", "CRD"]))


RANDOM_CASE = {
    "CumSum": cum_sum,
    "Equal": equal,
    "ReduceMin": reduce_min,
    "Slice": slice_,
    "SpaceToDepth": space_to_depth,
}
