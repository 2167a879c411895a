"""Arithmetic on two or more inputs."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, EXP, ULP, stored
from .._lib.builtin.probes import make_positive
from .._lib.builtin.validation import FLOATS, NUMBERS
from .mapping import TUNABLES, Formula, broadcast_inputs, elementwise, plan_sum, widened, wrapped
from .revealing import MAX_PROBED

# Up to this exponent, a power is written out as a product.
_MOST_MULTIPLIED = 16


def binary(name: str, sign: str, reference: Callable[..., ops.Array], ulps: float = 0) -> ops.Operator:
    op = elementwise(
        name, ["a", "b"], "c", NUMBERS, lambda problem: Formula(wrapped(f"a {sign} b", problem["a"].dtype))
    )
    op.reference(lambda problem, inputs: {"c": reference(*widened(inputs))})
    op.tolerance(lambda problem, inputs: stored(problem["a"].dtype, ulps) if problem["a"].dtype in FLOATS else None)
    op.peer("torch")(lambda torch, problem: getattr(torch, name.lower()))
    return op


def _quotient(a: ops.Array, b: ops.Array) -> ops.Array:
    """Integers are cut towards zero. ONNX does not define a zero divisor, for which WGSL gives the dividend."""
    if a.dtype.kind == "f":
        return np.asarray(a / b)
    return np.asarray(np.trunc(a / np.where(b == 0, 1, b)).astype(np.int64).astype(a.dtype))


def _torch_quotient(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    ops.require(problem["a"].dtype in FLOATS, "only floats are compared")
    return lambda a, b: a / b


binary("Add", "+", np.add)
binary("Sub", "-", np.subtract)
binary("Mul", "*", np.multiply)
div = binary("Div", "/", _quotient, DIVISION)
div.peer("torch")(_torch_quotient)


@div.plant
def _without_zeros(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> None:
    if (divisor := inputs["b"]).flags.writeable:
        divisor[np.abs(divisor) < 1e-3] = 1


total = ops.Operator("Sum", inputs=["terms*"], outputs=["y"], tunables=TUNABLES)
total.shapes(lambda problem: {"y": broadcast_inputs(problem, FLOATS, {})})
total.reference(lambda problem, inputs: {"y": reduce(np.add, widened(inputs))})
total.peer("torch")(lambda torch, problem: lambda *terms: reduce(torch.add, terms) if terms[1:] else terms[0].clone())


@total.tolerance
def _of_each_addition(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    magnitudes = reduce(np.add, map(np.abs, widened(inputs)))
    return stored(next(iter(inputs.values())).dtype.name, absolute=len(inputs) * ULP * magnitudes)


@total.variant
def vectors(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_sum(problem, gpu, tunables, broadcast_inputs(problem, FLOATS, {}))


def _power(problem: ops.Problem) -> Formula:
    """A case may repeat a whole exponent as `constantY`, which saves the logarithm."""
    x, y = problem["x"].dtype, problem["y"].dtype
    if x not in FLOATS:
        whole = "integer_power(x, vec4i(y))"
        return Formula(f"select(vec4i(float_power(vec4f(x), y)), {whole}, floor(y) == y)" if y in FLOATS else whole)
    if problem.attrs["constantY"] is not None and 1 <= problem.integer("constantY") <= _MOST_MULTIPLIED:
        return Formula(" * ".join(["x"] * problem.integer("constantY")))
    return Formula("float_power(x, vec4f(y))")


power = elementwise(
    "Pow", ["x", "y"], "z", (*FLOATS, "int32"), _power, unlike={"y": NUMBERS}, attrs={"constantY": None}
)
power.ranges(lambda problem: {"y": (-3, 9)})
power.peer("torch")(lambda torch, problem: torch.pow)


@power.reference
def _raised(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    x, y = np.broadcast_arrays(*widened(inputs))
    if x.dtype.kind == "f":
        return {"z": np.power(x, y.astype(np.float64))}
    whole = np.where((y < 0) & (np.abs(x) != 1), 0, np.power(x, np.abs(y).astype(np.int64))).astype(np.int32)
    return {"z": np.where(np.floor(y) == y, whole, np.trunc(np.power(x.astype(np.float64), y)))}


@power.tolerance
def _through_a_logarithm(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance | None:
    """WGSL allows log2 an error of 4 ULP of 1, or 3 of its result. The exponent multiplies that."""
    x, y = (each.astype(np.float64) for each in inputs.values())
    logarithm = np.abs(np.log2(np.where(x == 0, 1, np.abs(x))))
    error = np.nan_to_num(ULP * (EXP + np.abs(y) * (4 + 5 * logarithm)) * np.abs(x) ** y, posinf=0)
    if problem["x"].dtype in FLOATS:
        return stored(problem["x"].dtype, absolute=error)
    return ops.Tolerance(absolute=np.where(np.floor(y) == y, 0, 1 + error)) if problem["y"].dtype in FLOATS else None


@power.plant
def _within_its_domain(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> None:
    x, y = inputs["x"], inputs["y"]
    if problem.attrs["constantY"] is not None and y.flags.writeable:
        y[...] = problem.integer("constantY")
    if x.flags.writeable and y.dtype.kind == "f" and (np.floor(y) != y).any():
        if x.dtype.kind != "f":
            np.clip(x, -1000, 1000, out=x)
        make_positive(x)
    if x.flags.writeable and (y < 0).any():
        x[np.abs(x) < 0.25] = 1


@power.probes
def _negative_bases(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    x, y = inputs["x"], inputs["y"]
    if x.dtype.kind == "f" and max(x.size, y.size) <= MAX_PROBED and problem.attrs["constantY"] is None:
        drawn = {"x": rng.choice([-2.5, -1, -0.5, 0, 1, 3], x.shape), "y": rng.integers(0, 6, y.shape)}
        yield ops.Probe("negative bases and zeros", drawn)
