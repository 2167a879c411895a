"""Projections and scores, 4-bit decoders, and the convolutions of image and speech models."""

from random import Random

from benchmarks.networks.drawing import (
    HEAD_SIZES,
    HEADS,
    HIDDEN,
    MAPS,
    TOKENS,
    VOCABULARIES,
    Draw,
    Drawn,
    a_float,
    tensor,
)


def _projection(rng: Random) -> tuple[int, int, int]:
    """Rows, depth and columns. Decoding has one row."""
    hidden = rng.choice(HIDDEN)
    depth, columns = rng.choice([(hidden, hidden), (hidden, 3 * hidden), (hidden, 4 * hidden), (4 * hidden, hidden)])
    rows = rng.choice([1, rng.choice(TOKENS[:-2]), rng.choice(TOKENS[:-2])])
    return (1, hidden, rng.choice(VOCABULARIES)) if rng.random() < 0.1 else (rows, depth, columns)


def _matmul(rng: Random) -> Drawn:
    dtype, (rows, depth, columns) = a_float(rng), _projection(rng)
    heads, tokens, size = rng.choice(HEADS), rng.choice(TOKENS[2:-3]), rng.choice(HEAD_SIZES)
    of_heads = [
        ([1, heads, tokens, size], [1, heads, size, tokens]),
        ([1, heads, tokens, tokens], [1, heads, tokens, size]),
    ]
    a, b = rng.choice([([1, rows, depth], [depth, columns])] * 4 + of_heads)
    return Drawn({"a": tensor(dtype, a), "b": tensor(dtype, b)})


def _gemm(rng: Random) -> Drawn:
    dtype, (rows, depth, columns), turned = a_float(rng), _projection(rng), rng.randrange(2)
    b = tensor(dtype, [columns, depth] if turned else [depth, columns])
    return Drawn({"a": tensor(dtype, [rows, depth]), "b": b, "bias": tensor(dtype, [columns])}, {"transB": turned})


def _quantised(rng: Random) -> Drawn:
    dtype, (rows, depth, columns) = a_float(rng), _projection(rng)
    bits, block = rng.choice([4, 4, 4, 8]), rng.choice([32, 32, 128])
    inputs = {
        "aT": tensor(dtype, [1, rows, depth]),
        "bT": tensor("uint8", [columns, depth // block, block * bits // 8]),
        "scalesT": tensor(dtype, [columns, depth // block], scale=0.02),
    }
    if rng.random() < 0.3:
        inputs["zeroPointsT"] = tensor("uint8", [columns, -(-depth // block * bits // 8)])
    return Drawn(inputs, {"K": depth, "N": columns, "bits": bits, "block_size": block})


def _convolution(rng: Random) -> Drawn:
    dtype, batch, (channels, side) = a_float(rng), rng.choice([1, 1, 1, 4, 8]), rng.choice(MAPS)
    made, taps, stride, groups = rng.choice(
        [(64, 7, 2, 1), (32, 3, 2, 1), (768, 16, 16, 1)]
        if channels == 3
        else [
            (channels, 3, 1, 1),
            (2 * channels, 3, 2, 1),
            (4 * channels, 1, 1, 1),
            (channels // 4, 1, 1, 1),
            (channels, 3, 1, channels),
            (channels, 3, 2, channels),
            (channels, 7, 1, channels),
        ]
    )
    sides = [side * side] if channels > 3 and rng.random() < 0.15 else [side, side]
    shapes = {"x": [batch, channels, *sides], "w": [made, channels // groups, *[taps] * len(sides)], "bias": [made]}
    attrs = {"strides": [stride] * len(sides), "pads": [taps // 2 * (taps % 2)] * 2 * len(sides), "group": groups}
    return Drawn({name: tensor(dtype, shape) for name, shape in shapes.items()}, attrs)


DRAW: dict[str, Draw] = {"MatMul": _matmul, "Gemm": _gemm, "MatMulNBits": _quantised, "Conv": _convolution}
