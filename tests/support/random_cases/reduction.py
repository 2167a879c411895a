from functools import partial

from tests.support.bench import make_case
from tests.support.random_cases.shapes import ALL, FLOATS, NUMBERS, either_sign, shape


def an_axis(rng, x):
    axis = x.index(max(x)) if rng.random() < 0.7 else rng.randrange(len(x))
    return either_sign(rng, [axis], len(x))[0]


def flags(rng, *names):
    return {name: rng.randrange(2) for name in names}


def cum_sum(rng):
    x = shape(rng, lowest_rank=1)
    inputs = {"x": (rng.choice(NUMBERS), x)}
    return make_case("CumSum", inputs, axis=an_axis(rng, x), **flags(rng, "exclusive", "reverse"))


def narrow_scan(rng):
    """What CumSum's `narrow` variant takes."""
    outer, length = rng.choice([1, 1, 3]), rng.randint(1, rng.choice([9, 600]))
    x = [outer, length + -length % rng.choice([1, 4]), rng.choice([2, 3])]
    return make_case("CumSum", {"x": (rng.choice(NUMBERS), x)}, axis=1, **flags(rng, "exclusive", "reverse"))


def reduction(op, dtypes, rng):
    x = shape(rng)
    axes = rng.sample(range(len(x)), rng.randint(0, len(x))) if rng.random() < 0.5 or not x else [x.index(max(x))]
    inputs = {"x": (rng.choice(dtypes), x)}
    return make_case(op, inputs, axes=either_sign(rng, axes, len(x)), **flags(rng, "keepdims", "noop_with_empty_axes"))


def arg_max(rng):
    x = shape(rng, lowest_rank=1)
    axis = an_axis(rng, x)
    x[axis] = x[axis] or 1
    inputs = {"x": (rng.choice([each for each in ALL if each != "bool"]), x)}
    return make_case("ArgMax", inputs, axis=axis, **flags(rng, "keepdims", "select_last_index"))


def global_average_pool(rng):
    x = [rng.choice([1, 2]), rng.choice([1, 3]), *shape(rng)[:3]]
    return make_case("GlobalAveragePool", {"x": (rng.choice(FLOATS), x)})


def pool(op, dtypes, flag, rng):
    rank = rng.choice([1, 2, 2, 2, 3])
    if rng.random() < 0.2:
        taps = [rng.choice([2, 3, 4, 7, 8, 9]) for _ in range(rank)]
        lengths, attrs = [n * rng.choice([1, 1, 2, 3]) for n in taps], {"strides": taps}
    else:
        taps, strides, dilations = ([rng.choice(some) for _ in range(rank)] for some in SLIDES)
        spare = [rng.randrange([200, 24, 5][rank - 1]) for _ in taps]
        lengths = [(n - 1) * apart + 1 + more for n, apart, more in zip(taps, dilations, spare, strict=True)]
        lengths[-1] += -lengths[-1] % rng.choice([1, 4 * strides[-1]])
        paddings = [{"auto_pad": how} for how in ("VALID", "SAME_UPPER", "SAME_LOWER")]
        paddings += [{"pads": [rng.randrange(3) for _ in range(2 * rank)]}, {"pads": [n // 2 for n in taps] * 2}] * 2
        attrs = {"strides": strides, "dilations": dilations, **rng.choice(paddings)}
    inputs = {"x": (rng.choice(dtypes), [rng.choice([1, 2]), rng.choice([1, 3]), *lengths])}
    outputs = ["y", "indices"] if op == "MaxPool" and rng.random() < 0.4 else ["y"]
    return make_case(op, inputs, outputs=outputs, kernel_shape=taps, **attrs, **flags(rng, "ceil_mode", flag))


def long_rows(op, rng, threads):
    """What the `wide` variant takes on an adapter with workgroups of so many threads."""
    dtype = rng.choice(FLOATS if op == "GlobalAveragePool" else NUMBERS)
    length = rng.randint(9 * threads, 18 * threads)
    attrs = {"ArgMax": {"axis": 2}, "GlobalAveragePool": {}}.get(op, {"axes": [2]})
    return make_case(op, {"x": (dtype, [1, threads // 16 + rng.randrange(2), length])}, **attrs)


# Taps, strides and dilations.
SLIDES = [1, 2, 3, 3, 5, 5], [1, 1, 2, 2, 3], [1, 1, 1, 2]
RANDOM_CASE = {
    "CumSum": cum_sum,
    **{op: partial(reduction, op, ALL) for op in ("ReduceMin", "ReduceMax")},
    **{op: partial(reduction, op, NUMBERS) for op in ("ReduceSum", "ReduceMean")},
    "ArgMax": arg_max,
    "GlobalAveragePool": global_average_pool,
    "MaxPool": partial(pool, "MaxPool", [*FLOATS, *FLOATS, "int8", "uint8"], "storage_order"),
    "AveragePool": partial(pool, "AveragePool", FLOATS, "count_include_pad"),
}
