"""RotaryEmbedding: rotates pairs of each head's elements by angles that depend on the token's position."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import ULP, stored
from .._lib.builtin.tensors import dispatch, reads, writes
from .._lib.builtin.validation import FLOATS, typed

# From this many float16 elements on, a thread takes more of them.
_LARGE = 1 << 21

op = ops.Operator(
    "RotaryEmbedding",
    inputs=["x", "cos", "sin", "positionIds?"],
    outputs=["y"],
    attrs={"interleaved": 0, "num_heads": 0, "rotary_embedding_dim": 0},
    tunables={"WORKGROUP_SIZE": [256, 128, 64], "VECTORS_PER_THREAD": [0, 2, 4, 8]},
)


class Heads(NamedTuple):
    # Of x, with four axes. The last is a head's.
    shape: tuple[int, ...]
    # Which of them counts the heads: 1 or 2. The other counts the tokens.
    axis: int
    # The pairs in a head that are rotated.
    turned: int
    interleaved: bool

    @property
    def tokens(self) -> int:
        return self.shape[3 - self.axis]

    @property
    def halves(self) -> tuple[slice, slice]:
        """Where a head has each pair's first element, and where its second."""
        end = 2 * self.turned
        return (slice(0, end, 2), slice(1, end, 2)) if self.interleaved else (slice(end // 2), slice(end // 2, end))


def _heads(problem: ops.Problem) -> Heads:
    given, count = typed(problem, "x", FLOATS).shape, problem.integer("num_heads")
    if len(given) not in (3, 4):
        raise ops.Invalid("inputs.x.shape", f"must have 3 or 4 axes, not {len(given)}")
    if len(given) == 3 and (count < 1 or given[2] % count):
        raise ops.Invalid(problem.place("num_heads"), f"must divide the {given[2]} elements of a token, not be {count}")
    shape = given if len(given) == 4 else (*given[:2], count, given[2] // count)
    rotated = problem.integer("rotary_embedding_dim") or shape[3]
    if rotated % 2 or not 0 <= rotated <= shape[3]:
        raise ops.Invalid(problem.place("rotary_embedding_dim"), f"cannot rotate {rotated} of {shape[3]} in pairs")
    return Heads(shape, 1 if len(given) == 4 else 2, rotated // 2, problem.flag("interleaved"))


@op.shapes
def _shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    heads = _heads(problem)
    # One sequence's positions may serve the whole batch.
    tokens: list[tuple[int, ...]] = [(batch, heads.tokens) for batch in (heads.shape[0], 1)]
    allowed = {"sin": [problem["cos"].shape], "cos": [(*each, heads.turned) for each in tokens]}
    if "positionIds" in problem:
        typed(problem, "positionIds", ("uint32", "int32", "int64"))
        allowed |= {"cos": [(max((1, *problem["cos"].shape[:1])), heads.turned)], "positionIds": tokens}
    for name, shapes in allowed.items():
        if problem[name].shape not in shapes:
            raise ops.Invalid(f"inputs.{name}.shape", f"must be {list(shapes[0])}, not {list(problem[name].shape)}")
    for name in ("cos", "sin"):
        typed(problem, name, [problem["x"].dtype])
    return {"y": problem["x"]}


op.ranges(lambda problem: {"positionIds": (0, problem["cos"].shape[0] - 1)})


@op.traffic
def _rows_that_a_sequence_needs(problem: ops.Problem) -> tuple[int, int]:
    """The tables may hold far more positions than a case uses."""
    read = sum(each.nbytes for each in problem.inputs.values())
    if "positionIds" in problem:
        rows = problem["cos"].shape[0]
        read -= 2 * problem["cos"].nbytes // rows * max(0, rows - _heads(problem).tokens)
    return read, problem["x"].nbytes


def _operands(problem: ops.Problem, inputs: ops.Arrays) -> tuple[Heads, ops.Array, ops.Array, ops.Array]:
    """A copy of x with four axes, and cosines and sines that broadcast against half of it."""
    heads, tables = _heads(problem), [inputs["cos"], inputs["sin"]]
    if (positions := inputs.get("positionIds")) is not None:
        if ((positions < 0) | (positions >= len(tables[0]))).any():
            raise ops.Invalid("inputs.positionIds", f"must be from 0 to {len(tables[0]) - 1}")
        tables = [table[positions] for table in tables]
    cos, sin = (np.expand_dims(table, heads.axis).astype(np.float64) for table in tables)
    return heads, inputs["x"].astype(np.float64).reshape(heads.shape), cos, sin


@op.reference
def _rotated(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    heads, y, cos, sin = _operands(problem, inputs)
    a, b = (y[..., half] for half in heads.halves)
    a[...], b[...] = a * cos - b * sin, a * sin + b * cos
    return {"y": y.reshape(problem["x"].shape)}


@op.tolerance
def _of_two_products(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    heads, error, cos, sin = _operands(problem, inputs)
    np.abs(error, out=error)
    (a, b), cos, sin = (error[..., half] for half in heads.halves), ULP * np.abs(cos), ULP * np.abs(sin)
    a[...], b[...] = a * cos + b * sin, a * sin + b * cos
    error[..., 2 * heads.turned :] = 0
    return stored(problem["x"].dtype, 1, error.reshape(problem["x"].shape))


@op.peer("torch")
def _torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    heads = _heads(problem)

    def rotate(x: Any, cos: Any, sin: Any, positions: Any = None) -> Any:
        if positions is not None:
            rows = positions if problem["positionIds"].dtype == "int64" else positions.view(torch.int32)
            cos, sin = cos[rows], sin[rows]
        # In float16, each product would be rounded before the two cancel.
        whole, cos, sin = x.view(heads.shape), cos.unsqueeze(heads.axis).float(), sin.unsqueeze(heads.axis).float()
        y = torch.empty_like(whole) if 2 * heads.turned == heads.shape[3] else whole.clone()
        first, second = heads.halves
        y[..., first] = torch.addcmul(whole[..., first] * cos, whole[..., second], sin, value=-1)
        y[..., second] = torch.addcmul(whole[..., first] * sin, whole[..., second], cos)
        return y.view(x.shape)

    return rotate


@op.variant
def pairs(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    x, heads, threads = problem["x"], _heads(problem), tunables["WORKGROUP_SIZE"]
    count, size = math.prod(heads.shape[:3]), heads.shape[3]
    aligned = size % 8 == 0 and heads.turned % 4 == 0
    steps = ops.ceil_div(tunables["VECTORS_PER_THREAD"], 2) or (2 if x.dtype == "float16" and x.size >= _LARGE else 1)
    tensors = {name: reads(name, problem[name], aligned=aligned) for name in ("x", "cos", "sin")}
    by_token = problem.inputs.get("positionIds", problem["cos"])
    if "positionIds" in problem:
        # Of an int64, the low word is enough.
        tensors["positionIds"] = reads("positionIds", ops.Tensor("uint32", (by_token.nbytes // 4,)), aligned=False)
    only = dispatch(
        "rotary.wgsl",
        gpu,
        {**tensors, "y": writes("y", x, aligned=aligned)},
        groups=ops.ceil_div(count * ops.ceil_div(size, 2), 4 * threads * steps),
        threads=threads,
        ALL_HEADS=count,
        HEADS=heads.shape[heads.axis],
        TOKENS=heads.tokens,
        HEADS_FIRST=heads.axis == 1,
        HEAD_SIZE=size,
        PAIRS=ops.ceil_div(size, 2),
        TURNED=heads.turned,
        INTERLEAVED=heads.interleaved,
        GIVEN_TOKENS=math.prod(by_token.shape[:2]),
        POSITION_WORDS=2 if by_token.dtype == "int64" else 1,
        ALIGNED=aligned,
        STEPS=steps,
    )
    return ops.Plan([only])
