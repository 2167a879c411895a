from tests.support.bench import make_case
from tests.support.random_cases.shapes import FLOATS

SIDES = [1, 1, 2, 3, 4, 5, 8, 9, 12, 17, 32, 33, 40, 64, 70]
DEPTHS = [0, 1, 3, 4, 7, 16, 24, 31, 32, 64, 65, 100, 128]


def matmul(rng):
    dtype = rng.choice([*FLOATS, *FLOATS, *FLOATS, "int32", "uint32"])
    rows, columns, depth = rng.choice([0, *SIDES]), rng.choice(SIDES), rng.choice(DEPTHS)
    batch = [rng.choice([1, 2, 3]) for _ in range(rng.choice([0, 0, 1, 2]))]
    a, b = ([rng.choice([n, n, 1]) for n in batch[rng.randint(0, len(batch)) :]] for _ in range(2))
    a, b = rng.choice([[*a, rows, depth]] * 6 + [[depth]]), rng.choice([[*b, depth, columns]] * 6 + [[depth]])
    return make_case("MatMul", {"a": (dtype, a), "b": (dtype, b)})


def gemm(rng):
    dtype = rng.choice([*FLOATS, *FLOATS, *FLOATS, "int32"])
    rows, columns, depth = rng.choice(SIDES), rng.choice(SIDES), rng.choice(DEPTHS)
    turned = {"transA": rng.randrange(2), "transB": rng.randrange(2)}
    inputs = {
        "a": (dtype, [depth, rows] if turned["transA"] else [rows, depth]),
        "b": (dtype, [columns, depth] if turned["transB"] else [depth, columns]),
    }
    batch = rng.choice([[], [], [], [2], [3, 2]])
    inputs["a"][1][:0] = batch
    biases = [None, [], [1], [columns], [1, columns], [rows, 1], [*batch, rows, columns], [*batch, 1, columns]]
    if (bias := rng.choice(biases)) is not None:
        inputs["bias"] = (dtype, bias)
    factors = [1, 0, -2] if dtype == "int32" else [1, 1, 0.35, -2]
    return make_case("Gemm", inputs, alpha=rng.choice(factors) or 3, beta=rng.choice(factors), **turned)


def quantised(rng, one_row=False):
    dtype, bits, block = rng.choice(FLOATS), rng.choice([2, 4, 4, 8]), rng.choice([16, 32, 32, 128])
    columns, depth = rng.choice(SIDES), rng.choice([1, 17, 32, 64, 96, 100, 128, 260])
    depth += rng.choice([0, 1024]) if one_row else 0
    blocks, rows = -(-depth // block), rng.choice(SIDES[:-2])
    inputs = {
        "aT": (
            dtype,
            [1, depth] if one_row else rng.choice([[rows, depth], [1, rows, depth], [2, -(-rows // 2), depth]]),
        ),
        "bT": ("uint8", [columns, blocks, block * bits // 8]),
        "scalesT": (dtype, rng.choice([[columns, blocks], [columns * blocks]])),
    }
    unpacked = {"dtype": dtype, "shape": [columns, blocks], "dist": "randint", "max": 1 << bits}
    if zeros := rng.choice([None, unpacked, ("uint8", [columns, -(-blocks * bits // 8)])]):
        inputs["zeroPointsT"] = zeros
    if rng.random() < 0.4:
        inputs["biasT"] = (dtype, [columns])
    return make_case("MatMulNBits", inputs, K=depth, N=columns, bits=bits, block_size=block)


def convolution(rng):
    dtype, rank, groups = rng.choice(FLOATS), rng.choice([1, 2, 2, 2, 3]), rng.choice([1, 1, 1, 2, 5])
    pointwise, axes = rng.random() < 0.2, range(rank)
    window = [1 if pointwise else rng.choice([1, 2, 3, 3, 5][: 7 - rank]) for _ in axes]
    attrs = {"group": groups}
    if not pointwise:
        attrs |= {name: [rng.choice([1, 1, 2, 3]) for _ in axes] for name in ("strides", "dilations")}
        attrs |= rng.choice(
            [
                {},
                {"pads": [rng.randint(0, 2) for _ in range(2 * rank)]},
                {"pads": [1] * 2 * rank},
                {"auto_pad": rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])},
            ]
        )
    reaches = [(n - 1) * d + 1 for n, d in zip(window, attrs.get("dilations", [1] * rank), strict=True)]
    channels, made = (
        rng.choice([1, 1, 3, 4, 9][: 6 - rank]),
        rng.choice([1, 2, 4, 9, 16, 34][: 6 if groups == 1 else 4]),
    )
    sides = [reach + rng.choice([0, 1, 3, 6, 7][: 7 - rank]) for reach in reaches]
    inputs = {
        "x": (dtype, [rng.choice([1, 1, 2]), groups * channels, *sides]),
        "w": (dtype, [groups * made, channels, *window]),
    }
    if rng.random() < 0.5:
        inputs["bias"] = (dtype, [groups * made])
    return make_case("Conv", inputs, **attrs)


RANDOM_CASE = {"MatMul": matmul, "Gemm": gemm, "MatMulNBits": quantised, "Conv": convolution}
