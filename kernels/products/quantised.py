"""MatMulNBits of com.microsoft: a product with weights of 2, 4 or 8 bits, in blocks that each have a scale."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.dot_products import exact, multiplied, norms, signs, summed
from .._lib.builtin.layout import Axis
from .._lib.builtin.sizing import power_of_two_above
from .._lib.builtin.validation import FLOATS, typed
from .codes import Codes
from .one_row import plan_one_row
from .product import Bias, Dense, Product
from .variants import TUNABLES, add_variants

# Weights are unpacked so many at a time, to keep them in the processor's cache.
_CHUNK = 1 << 20

op = ops.Operator(
    "MatMulNBits",
    inputs=["aT", "bT", "scalesT", "zeroPointsT?", "biasT?"],
    outputs=["yT"],
    # accuracy_level only permits a less precise product.
    attrs={"K": None, "N": None, "bits": 4, "block_size": None, "accuracy_level": 0},
    tunables=TUNABLES,
    packed=["bT", "zeroPointsT"],
)


def _codes(problem: ops.Problem) -> Codes:
    bits, block = problem.integer("bits"), problem.integer("block_size")
    if bits not in (2, 4, 8):
        raise ops.Invalid(problem.place("bits"), f"must be 2, 4 or 8, not {bits}")
    if block < 16 or block != power_of_two_above(block):
        raise ops.Invalid(problem.place("block_size"), f"must be a power of two from 16 up, not {block}")
    return Codes(problem, bits, block, ops.ceil_div(problem.integer("K"), block))


def _product(problem: ops.Problem) -> Product:
    a, codes, depth, columns = typed(problem, "aT", FLOATS), _codes(problem), problem.integer("K"), problem.integer("N")
    if a.shape[-1:] != (depth,):
        raise ops.Invalid("inputs.aT.shape", f"must end with K, which is {depth}, not be {list(a.shape)}")
    by_block = (a.dtype, (columns, codes.blocks))
    packed_zeros = ("uint8", (columns, ops.ceil_div(codes.blocks * codes.bits, 8)))
    is_packed = "zeroPointsT" in problem and problem["zeroPointsT"].dtype == "uint8"
    wanted = {
        "bT": ("uint8", (columns, codes.blocks, codes.block * codes.bits // 8)),
        "scalesT": by_block,
        "zeroPointsT": packed_zeros if is_packed else by_block,
        "biasT": (a.dtype, (columns,)),
    }
    # Older models keep these flat.
    for name, (dtype, shape) in wanted.items():
        if name in problem and typed(problem, name, [dtype]).size != math.prod(shape):
            raise ops.Invalid(f"inputs.{name}.shape", f"must be {list(shape)}, not {list(problem[name].shape)}")
    rows = math.prod(a.shape[:-1])
    left = Dense("aT", a, [Axis(1, 0)], Axis(rows, depth), Axis(depth, 1))
    bias = Bias("biasT", problem["biasT"], [Axis(1, 0)], 1) if "biasT" in problem else None
    y = ops.Tensor(a.dtype, (*a.shape[:-1], columns))
    return Product(1, rows, columns, depth, left, codes, y, bias, y_buffer="yT")


op.shapes(lambda problem: {"yT": _product(problem).y})
op.ranges(lambda problem: {"bT": (0, 255), "zeroPointsT": (0, 255)})


@op.variant
def one_row(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_one_row(_product(problem), _codes(problem), gpu, tunables)


add_variants(op, _product)


def _unpacked(packed: ops.Array, bits: int) -> ops.Array:
    """Along the last axis. Earlier codes are in the lower bits."""
    codes = np.stack([(packed >> shift) & ((1 << bits) - 1) for shift in range(0, 8, bits)], -1)
    return codes.reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits)


def _in_chunks(problem: ops.Problem, inputs: ops.Arrays) -> Iterator[tuple[ops.Array, ops.Array, ops.Array]]:
    """The codes, zeros and scales of some columns at a time, as [columns, blocks, block] and [columns, blocks, 1]."""
    codes, columns = _codes(problem), problem.integer("N")
    packed = inputs["bT"].reshape(columns, codes.blocks, codes.block * codes.bits // 8)
    scales = inputs["scalesT"].reshape(columns, codes.blocks, 1).astype(np.float64)
    zeros = inputs.get("zeroPointsT", np.full(scales.shape, 2.0 ** (codes.bits - 1)))
    if zeros.dtype == np.uint8:
        zeros = _unpacked(zeros.reshape(columns, zeros.size // max(1, columns)), codes.bits)[:, : codes.blocks]
    zeros, count = zeros.reshape(scales.shape).astype(np.float64), max(1, packed.size // _CHUNK)
    chunks = (np.array_split(each, count) for each in (packed, zeros, scales))
    for some_codes, some_zeros, some_scales in zip(*chunks, strict=True):
        yield _unpacked(some_codes, codes.bits), some_zeros, some_scales


def _lines(blocks: ops.Array, depth: int) -> ops.Array:
    return blocks.reshape(len(blocks), math.prod(blocks.shape[1:]))[:, :depth]


@op.reference
def _with_unpacked_weights(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    a, depth = inputs["aT"].astype(np.float64), problem.integer("K")
    weights = (_lines((codes - zeros) * scales, depth) for codes, zeros, scales in _in_chunks(problem, inputs))
    y = np.concatenate([multiplied(a, some.T) for some in weights], -1)
    return {"yT": y + inputs["biasT"].ravel() if "biasT" in inputs else y}


@op.tolerance
def _of_a_sum_of_rounded_weights(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    """A kernel may sum the codes and the zeros apart. In float16 it may round each weight, as ONNX Runtime does."""
    a, depth, middle = inputs["aT"], problem.integer("K"), 2 ** (problem.integer("bits") - 1)
    sizes = []
    for codes, zeros, scales in _in_chunks(problem, inputs):
        blocks = norms(codes - np.float32(middle), 2) + np.abs(zeros - middle) * math.sqrt(codes.shape[2])
        sizes.append(norms(blocks * scales, 1).ravel())
    magnitudes = norms(a, -1) * np.concatenate(sizes) + np.abs(inputs.get("biasT", np.zeros(1))).ravel()
    return summed(a.dtype.name, depth, magnitudes, 2.0**-11 * (a.dtype == np.float16))


@op.probes
def _signs(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    bits, a = problem.integer("bits"), inputs["aT"]
    # Times a code, this gives a byte that repeats it.
    every, middle = 255 // ((1 << bits) - 1), 1 << (bits - 1)
    terms = {"aT": signs(a, rng)}
    # Each code is one below the middle, or by a random bit one above it.
    raised = rng.integers(256, size=inputs["bT"].shape, dtype=np.uint8) & every
    terms["bT"] = (middle - 1) * every + 2 * raised
    terms["scalesT"] = signs(inputs["scalesT"], rng)
    if (zeros := inputs.get("zeroPointsT")) is not None:
        terms["zeroPointsT"] = np.full_like(zeros, middle * every if zeros.dtype == np.uint8 else middle)
    if "biasT" in inputs:
        terms["biasT"] = signs(inputs["biasT"], rng)
    yield ops.Probe("terms of ±1", terms, exact(a.dtype.name))
    # Small whole weights are exact in float16 too, so this holds the codes' bits and the zeros to the last term.
    terms |= {"bT": inputs["bT"], "scalesT": terms["scalesT"] / 16}
    if zeros is not None:
        terms["zeroPointsT"] = rng.integers(256 if zeros.dtype == np.uint8 else 2 * middle, size=zeros.shape)
        yield ops.Probe("whole weights", terms, exact(a.dtype.name))


@op.peer("torch")
def _torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    """Eager PyTorch has no product for this layout, so it unpacks the weights first."""
    product, codes = _product(problem), _codes(problem)
    shifts = torch.arange(0, 8, codes.bits, dtype=torch.uint8, device="cuda")

    def unpacked(packed: Any) -> Any:
        return ((packed.reshape(product.columns, -1, 1) >> shifts) & (1 << codes.bits) - 1).flatten(1)

    def multiply(*given: Any) -> Any:
        inputs = dict(zip(problem.inputs, given, strict=True))
        a, zeros, by_block = inputs["aT"], inputs.get("zeroPointsT"), (product.columns, codes.blocks, -1)
        if zeros is not None:
            zeros = (unpacked(zeros)[:, : codes.blocks] if zeros.dtype == torch.uint8 else zeros).reshape(by_block)
        weights = unpacked(inputs["bT"]).view(by_block).to(a.dtype) - (1 << codes.bits - 1 if zeros is None else zeros)
        weights = (weights * inputs["scalesT"].view(by_block)).flatten(1)[:, : product.depth]
        return torch.nn.functional.linear(a, weights, inputs.get("biasT"))

    return multiply
