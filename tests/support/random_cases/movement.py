from tests.support.bench import make_case
from tests.support.random_cases.shapes import ALL, either_sign, shape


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


RANDOM_CASE = {"Slice": slice_, "SpaceToDepth": space_to_depth}
