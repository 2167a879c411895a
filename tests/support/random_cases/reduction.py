from tests.support.bench import make_case
from tests.support.random_cases.shapes import ALL, NUMBERS, either_sign, shape


def cum_sum(rng):
    x = shape(rng, lowest_rank=1)
    axis = x.index(max(x)) if rng.random() < 0.7 else rng.randrange(len(x))
    flags = {"exclusive": rng.randrange(2), "reverse": rng.randrange(2)}
    return make_case("CumSum", {"x": (rng.choice(NUMBERS), x)}, axis=either_sign(rng, [axis], len(x))[0], **flags)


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


RANDOM_CASE = {"CumSum": cum_sum, "ReduceMin": reduce_min}
