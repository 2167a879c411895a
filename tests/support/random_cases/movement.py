import math

from tests.support.bench import make_case
from tests.support.random_cases.shapes import ALL, either_sign, shape

DTYPES = [*ALL, "float16", "int64"]


def integers(values):
    return {"dtype": "int64", "shape": [len(values)], "data": list(values)}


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
    indices = {name: integers(v) for name, v in values.items()}
    return make_case("Slice", {"data": (rng.choice([*ALL, "int64"]), data), **indices})


def space_to_depth(rng):
    block = rng.choice([1, 2, 2, 3, 4, 6, 8, 14])
    rows, columns = rng.choice([(1, 1), (rng.randint(1, 4), rng.randint(1, 8))])
    channels = rng.randint(0, max(1, 3000 // (rows * columns * block * block)))
    inputs = {"input": (rng.choice(DTYPES), [rng.randint(1, 2), channels, rows * block, columns * block])}
    return make_case("SpaceToDepth", inputs, blocksize=block, mode=rng.choice(["DCR", "CRD"]))


def depth_to_space(rng):
    block, rows, columns = rng.choice([1, 2, 2, 3, 4, 14]), rng.randint(1, 4), rng.choice([1, 3, 4, 6, 16])
    channels = rng.randint(0, max(1, 2000 // (rows * columns * block * block)))
    inputs = {"input": (rng.choice(DTYPES), [rng.randint(1, 2), channels * block * block, rows, columns])}
    return make_case("DepthToSpace", inputs, blocksize=block, mode=rng.choice(["DCR", "CRD"]))


def transpose(rng):
    x = rng.choice([shape(rng), [rng.choice([1, 2, 3]), rng.randint(2, 70), rng.choice([3, 14, 20, 33, 36, 64])]])
    attrs = {"perm": rng.sample(range(len(x)), len(x))} if rng.random() < 0.8 else {}
    return make_case("Transpose", {"x": (rng.choice(DTYPES), x)}, **attrs)


def expand(rng):
    whole = shape(rng)
    x = [n if rng.random() < 0.6 else 1 for n in whole[rng.randint(0, len(whole)) // 2 :]]
    wanted = [
        1 if own == n and rng.random() < 0.3 else n
        for own, n in zip([None] * (len(whole) - len(x)) + x, whole, strict=True)
    ]
    return make_case("Expand", {"input": (rng.choice(DTYPES), x), "shape": integers(wanted)})


def parted(rng):
    """A dtype, a shape, an axis, and the lengths of some parts of that axis."""
    dtype, whole = rng.choice(DTYPES), shape(rng, lowest_rank=1)
    axis, grain = rng.choice([rng.randrange(len(whole)), whole.index(max(whole))]), rng.choice([1, 1, 2, 4, 8])
    # Both the whole and its parts must fit in a few lowered bindings.
    dtype = "int32" if dtype == "int64" and math.prod(whole) > 2000 else dtype
    cuts = sorted(rng.randint(0, whole[axis]) // grain * grain for _ in range(rng.choice([0, 1, 1, 2, 3, 11])))
    return dtype, whole, axis, [b - a for a, b in zip([0, *cuts], [*cuts, whole[axis]], strict=True)]


def concat(rng):
    dtype, whole, axis, sizes = parted(rng)
    inputs = {f"x{n}": (dtype, [*whole[:axis], size, *whole[axis + 1 :]]) for n, size in enumerate(sizes)}
    return make_case("Concat", inputs, axis=either_sign(rng, [axis], len(whole))[0])


def split(rng):
    dtype, whole, axis, sizes = parted(rng)
    inputs, attrs = {"input": (dtype, whole), "split": integers(sizes)}, {}
    if len(sizes) <= 2 and rng.random() < 0.5:
        inputs, attrs = {"input": (dtype, whole)}, {"num_outputs": len(sizes)}
    outputs = [f"y{n}" for n in range(len(sizes))]
    return make_case("Split", inputs, outputs=outputs, axis=either_sign(rng, [axis], len(whole))[0], **attrs)


def gather(rng):
    data = shape(rng, lowest_rank=1)
    axis = rng.randrange(len(data))
    most = max(1, 3000 // max(1, math.prod(data[:axis] + data[axis + 1 :])))
    indices = rng.choice([[], [rng.randint(0, most)], [rng.randint(1, most)], [2, rng.randint(1, most) // 2]])
    inputs = {"data": (rng.choice(DTYPES), data), "indices": (rng.choice(["int32", "int64", "uint32"]), indices)}
    return make_case("Gather", inputs, axis=either_sign(rng, [axis], len(data))[0])


def pad(rng):
    dtype, mode = rng.choice(DTYPES), rng.choice(["constant", "constant", "reflect", "edge", "wrap"])
    while True:
        data = shape(rng)
        axes = rng.sample(range(len(data)), rng.randint(min(1, len(data)), min(3, len(data))))
        widths = rng.choice([[0, 1, 2, 3, 9, -1, -2], [0, 2, 4, -2], [0, 4, 8, -4]])
        pads = {axis: (rng.choice(widths), rng.choice(widths)) for axis in axes}
        output = [n + sum(pads.get(axis, ())) for axis, n in enumerate(data)]
        kept = [n + sum(min(each, 0) for each in pads.get(axis, ())) for axis, n in enumerate(data)]
        if min([0, *output]) == 0 and math.prod(output) <= 6000 and (mode == "constant" or min([1, *kept]) == 1):
            break
    inputs = {"data": (dtype, data), "axes": integers(either_sign(rng, axes, len(data)))}
    inputs |= {"constant_value": (dtype, [])} if rng.random() < 0.6 else {}
    return make_case("Pad", inputs, pads=[pads[axis][end] for end in (0, 1) for axis in axes], mode=mode)


RANDOM_CASE = {
    "Slice": slice_,
    "SpaceToDepth": space_to_depth,
    "DepthToSpace": depth_to_space,
    "Transpose": transpose,
    "Concat": concat,
    "Split": split,
    "Expand": expand,
    "Gather": gather,
    "Pad": pad,
}
