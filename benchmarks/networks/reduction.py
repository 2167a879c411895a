"""Statistics of tokens and channels, pools, greedy choices, and scans over positions, vocabularies and buffers."""

from random import Random

from benchmarks.networks.drawing import (
    BATCHES,
    TOKENS,
    Draw,
    Drawn,
    a_float,
    activations,
    heads,
    images,
    logits,
    scores,
    tensor,
)


def _reduction(rng: Random) -> Drawn:
    batch, channels, side, _ = first = images(rng)
    last, window = images(rng, channels_last=True), rng.choice([2, 2, 4])
    blocks = max(1, side // window)
    shape, axes = rng.choice(
        [
            (activations(rng), [-1]),
            (activations(rng), [1]),
            (heads(rng), [-1]),
            (scores(rng), [-1]),
            (logits(rng), [-1]),
            (first, [2, 3]),
            (first, [0, 2, 3]),
            (first, [1]),
            (last, [1, 2]),
            (last, [0, 1, 2]),
            (last, [3]),
            (activations(rng), [0, 1, 2]),
            ([batch, channels, blocks, window, blocks, window], [3, 5]),
        ]
    )
    return Drawn({"x": tensor(a_float(rng), shape)}, {"axes": axes})


def _arg_max(rng: Random) -> Drawn:
    batch = rng.choice(BATCHES)
    classes = rng.choice([[batch, 21, 520, 520], [batch, 19, 128, 256], [batch, 150, 128, 128], [batch, 80, 8400]])
    labels = rng.choice([[batch, 1000], [batch, rng.choice(TOKENS), 9], [batch, 8400, 80]])
    shape, axis = rng.choice([(logits(rng), -1), (logits(rng), -1), (classes, 1), (labels, -1)])
    return Drawn({"x": tensor(a_float(rng), shape)}, {"axis": axis})


def _scan(rng: Random) -> Drawn:
    batch, tokens = rng.choice(BATCHES), rng.choice(TOKENS[1:])
    shape, axis = rng.choice(
        [
            (logits(rng), -1),
            (logits(rng), -1),
            ([batch, tokens], -1),
            (scores(rng), -1),
            (heads(rng), 2),
            (activations(rng), 1),
            (images(rng), rng.choice([2, 3])),
            ([batch * tokens * 16, rng.choice([3, 8, 16, 64, 128])], 0),
            ([rng.randrange(1 << 20, 1 << 26)], 0),
        ]
    )
    return Drawn({"x": tensor(rng.choice(["float32", "float32", "float16", "int32"]), shape)}, {"axis": axis})


def flat_scan(rng: Random) -> Drawn:
    length = rng.choice([1 << rng.randint(24, 26), rng.randrange(1 << 24, 1 << 26)])
    return Drawn({"x": tensor(rng.choice(["float32", "float32", "float16", "int32"]), [length])}, {"axis": 0})


def _pool(rng: Random) -> Drawn:
    taps, stride, pad = rng.choice([(3, 2, 1), (3, 2, 1), (2, 2, 0), (2, 2, 0), (3, 2, 0), (3, 1, 1), (5, 1, 2)])
    attrs = {"kernel_shape": [taps] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
    return Drawn({"x": tensor(a_float(rng), images(rng))}, attrs, ["y"])


DRAW: dict[str, Draw] = {
    **dict.fromkeys(["ReduceMin", "ReduceMax", "ReduceSum", "ReduceMean"], _reduction),
    "ArgMax": _arg_max,
    "CumSum": _scan,
    "MaxPool": _pool,
    "AveragePool": _pool,
    "GlobalAveragePool": lambda rng: Drawn({"x": tensor(a_float(rng), images(rng))}),
}
