"""MatMul and Gemm."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.dot_products import exact, multiplied, norms, signs, summed
from .._lib.builtin.layout import Axis, broadcast_axes, broadcast_shape
from .._lib.builtin.validation import WORDS, real, typed
from .product import Bias, Dense, Product
from .variants import TUNABLES, add_variants

matmul = ops.Operator("MatMul", inputs=["a", "b"], outputs=["y"], tunables=TUNABLES)
# M, inFeatures and outFeatures only repeat the shapes, as upstream's cases do.
gemm = ops.Operator(
    "Gemm",
    inputs=["a", "b", "bias?"],
    outputs=["y"],
    attrs={"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0, "M": None, "inFeatures": None, "outFeatures": None},
    tunables=TUNABLES,
)


def _operands(problem: ops.Problem) -> tuple[ops.Tensor, ops.Tensor]:
    dtype = typed(problem, "a", WORDS).dtype
    for name in problem.inputs:
        if not typed(problem, name, [dtype]).shape and name != "bias":
            raise ops.Invalid(f"inputs.{name}.shape", "must have an axis at least")
    return problem["a"], problem["b"]


def _require_depth(depth: int, other: int) -> None:
    if depth != other:
        raise ops.Invalid("inputs.b.shape", f"has {other} terms for each result, but a has {depth}")


def _matmul(problem: ops.Problem) -> Product:
    a, b = _operands(problem)
    # A vector is a matrix with one line, and the result lacks that axis.
    *own_a, rows, depth = a.shape if len(a.shape) > 1 else (1, *a.shape)
    *own_b, other, columns = b.shape if len(b.shape) > 1 else (*b.shape, 1)
    _require_depth(depth, other)
    batch = broadcast_shape({"a": own_a, "b": own_b})
    y = ops.Tensor(a.dtype, (*batch, *[rows] * (len(a.shape) > 1), *[columns] * (len(b.shape) > 1)))
    if math.prod(own_b) == 1:
        # Weights that the whole batch shares make one tall product.
        rows, batch, own_a, own_b = rows * math.prod(batch), (), [], []

    def batch_axes(own: list[int], size: int) -> list[Axis]:
        return [Axis(length, stride * size) for length, stride in broadcast_axes(own, batch)]

    left = Dense("a", a, batch_axes(own_a, rows * depth), Axis(rows, depth), Axis(depth, 1))
    right = Dense("b", b, batch_axes(own_b, depth * columns), Axis(columns, 1), Axis(depth, columns))
    return Product(math.prod(batch), rows, columns, depth, left, right, y)


def _gemm(problem: ops.Problem) -> Product:
    a, b = _operands(problem)
    if len(b.shape) != 2:
        raise ops.Invalid("inputs.b.shape", f"must have two axes, not {list(b.shape)}")
    if len(a.shape) > 1 and problem.flag("transA"):
        *batch, depth, rows = a.shape
        left = Dense("a", a, [Axis(math.prod(batch), depth * rows)], Axis(rows, 1), Axis(depth, rows))
        lines = (*batch, rows)
    else:
        batch, lines, depth = [], a.shape[:-1], a.shape[-1]
        left = Dense("a", a, [Axis(1, 0)], Axis(math.prod(lines), depth), Axis(depth, 1))
    down, across = Axis(b.shape[0], b.shape[1]), Axis(b.shape[1], 1)
    right = Dense("b", b, [Axis(1, 0)], *((down, across) if problem.flag("transB") else (across, down)))
    _require_depth(depth, right.depth.length)
    y, bias = ops.Tensor(a.dtype, (*lines, right.lines.length)), None
    alpha, beta = (_factor(problem, name) for name in ("alpha", "beta"))
    if given := problem.inputs.get("bias"):
        if broadcast_shape({"a": y.shape, "bias": given.shape}) != y.shape:
            raise ops.Invalid("inputs.bias.shape", f"{list(given.shape)} does not broadcast to {list(y.shape)}")
        *tall, wide = given.shape or (1,)
        by_line = [Axis(length, stride * wide) for length, stride in broadcast_axes(tall, lines)]
        bias = Bias("bias", given, by_line, int(wide > 1), beta) if beta else None
    return Product(math.prod(batch), left.lines.length, y.shape[-1], depth, left, right, y, bias, alpha)


def _factor(problem: ops.Problem, name: str) -> float:
    value, dtype = real(problem, name), problem["a"].dtype
    if "int" in dtype and (value % 1 or not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max):
        raise ops.Invalid(problem.place(name), f"must be an {dtype} like the tensors, but as a float32 it is {value}")
    return value


def _turned(problem: ops.Problem, inputs: Any) -> tuple[Any, Any]:
    """NumPy's or PyTorch's."""
    a, b = inputs["a"], inputs["b"]
    return a.swapaxes(-1, -2) if problem.flag("transA") and a.ndim > 1 else a, b.T if problem.flag("transB") else b


matmul.reference(lambda problem, inputs: {"y": multiplied(inputs["a"], inputs["b"])})
matmul.peer("torch")(lambda torch, problem: torch.matmul)
matmul.peer("cupy")(lambda cupy, problem: cupy.matmul)


@matmul.tolerance
def _of_a_sum(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance | None:
    a, b = inputs["a"], inputs["b"]
    if a.dtype.kind != "f":
        return None
    return summed(a.dtype.name, a.shape[-1], norms(a, -1) @ norms(b, -min(2, b.ndim)))


@gemm.reference
def _scaled_and_shifted(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    product, y = _gemm(problem), multiplied(*_turned(problem, inputs))
    y *= y.dtype.type(product.factor)
    if product.bias:
        y += inputs["bias"].astype(y.dtype) * y.dtype.type(product.bias.factor)
    return {"y": y}


@gemm.tolerance
def _of_a_sum_and_a_bias(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance | None:
    product, (a, b) = _gemm(problem), _turned(problem, inputs)
    if a.dtype.kind != "f":
        return None
    magnitudes = abs(product.factor) * norms(a, -1) * norms(b, 0)[0]
    if product.bias:
        magnitudes += abs(product.bias.factor) * np.abs(inputs["bias"], dtype=np.float64)
    return summed(a.dtype.name, product.depth, magnitudes)


@gemm.peer("torch")
def _torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    product = _gemm(problem)
    ops.require(len(problem["a"].shape) == 2, "PyTorch's addmm takes only matrices")

    def multiply(a: Any, b: Any, bias: Any = None) -> Any:
        a, b = _turned(problem, {"a": a, "b": b})
        shift, beta = (bias, product.bias.factor) if product.bias else (a.new_empty(1), 0)
        return torch.addmm(shift, a, b, alpha=product.factor, beta=beta)

    return multiply


def _signs(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    if (dtype := problem["a"].dtype).startswith("float"):
        terms = {name: signs(values, rng) * (name != "bias") for name, values in inputs.items()}
        yield ops.Probe("terms of ±1", terms, exact(dtype))


def _complete(op: ops.Operator, product_of: Callable[[ops.Problem], Product]) -> None:
    op.shapes(lambda problem: {"y": product_of(problem).y})
    op.probes(_signs)
    add_variants(op, product_of)


_complete(matmul, _matmul)
_complete(gemm, _gemm)
