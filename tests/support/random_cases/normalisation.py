import math

from tests.support.bench import make_case
from tests.support.random_cases.shapes import FLOATS, either_sign, shape


def with_axis(rng):
    x = shape(rng, lowest_rank=1)
    axis = x.index(max(x)) if rng.random() < 0.6 else rng.randrange(len(x))
    return x, either_sign(rng, [axis], len(x))[0]


def weights(rng, x, axis):
    """A row's shape, or any other that broadcasts."""
    return x[axis:] if rng.random() < 0.6 else [rng.choice([n, 1]) for n in x[rng.randint(0, len(x)) :]]


def softmax(rng):
    x, axis = with_axis(rng)
    return make_case("Softmax", {"x": (rng.choice(FLOATS), x)}, axis=axis)


def layer(rng):
    (x, axis), dtype = with_axis(rng), rng.choice(FLOATS)
    inputs = {"x": (dtype, x)} | {name: (dtype, weights(rng, x, axis)) for name in ["scale", "b"][: rng.randint(1, 2)]}
    outputs = ["y", *(name for name in ("mean", "invStdDev") if math.prod(x) and rng.random() < 0.4)]
    return make_case("LayerNormalization", inputs, outputs=outputs, axis=axis, epsilon=rng.choice([1e-5, 1e-12, 0.1]))


def root_mean_square(rng):
    x, axis = with_axis(rng)
    inputs = {"x": (rng.choice(FLOATS), x), "scale": (rng.choice(FLOATS), weights(rng, x, axis))}
    return make_case("RMSNormalization", inputs, axis=axis, epsilon=rng.choice([1e-5, 1e-6, 0.1]))


def batch(rng):
    x = shape(rng, lowest_rank=1)
    inputs = {"x": (rng.choice(FLOATS), x)}
    for pair in (("scale", "b"), ("inputMean", "inputVar")):
        inputs |= dict.fromkeys(pair, (rng.choice(FLOATS), x[1:2] or [1]))
    return make_case("BatchNormalization", inputs, epsilon=rng.choice([1e-5, 1e-3]))


def rotary(rng):
    dtype, size = rng.choice(FLOATS), rng.choice([2, 6, 7, 8, 20, 24, 64, 64, 80])
    batches, heads, tokens = rng.randint(1, 3), rng.randint(1, 4), rng.choice([0, 1, 1, 2, 3, 5, 5, 6, 7])
    turned = rng.choice([size // 2, rng.randint(1, size // 2), min(4, size // 2)])
    x = rng.choice([[batches, heads, tokens, size], [batches, tokens, heads * size]])
    by_token = [rng.choice([batches, batches, 1]), tokens]
    positions = rng.choice([None, None, "uint32", "int32", "int64"])
    table = (dtype, [rng.randint(1, 40), turned] if positions else [*by_token, turned])
    inputs = {"x": (dtype, x), "cos": table, "sin": table} | (
        {"positionIds": (positions, by_token)} if positions else {}
    )
    rotated = 0 if 2 * turned == size else 2 * turned
    return make_case(
        "RotaryEmbedding", inputs, interleaved=rng.randrange(2), num_heads=heads, rotary_embedding_dim=rotated
    )


RANDOM_CASE = {
    "Softmax": softmax,
    "LayerNormalization": layer,
    "RMSNormalization": root_mean_square,
    "BatchNormalization": batch,
    "RotaryEmbedding": rotary,
}
