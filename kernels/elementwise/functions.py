"""Functions of one input."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, EXP, INVERSE_SQRT, ULP, stored
from .._lib.builtin.probes import make_positive
from .._lib.builtin.validation import FLOATS, NUMBERS
from .mapping import Formula, elementwise, widened, wrapped
from .revealing import MAX_PROBED

Function = Callable[[ops.Array], ops.Array]


def function(
    name: str, wgsl: str, reference: Function, error: Function, dtypes: Sequence[str] = FLOATS, reach: float = 30
) -> ops.Operator:
    """`error` is the most that a float32 result may be off, in ULP of 1. Inputs are probed up to ± `reach`."""
    op = elementwise(name, ["x"], "y", dtypes, lambda problem: Formula(wrapped(wgsl, problem["x"].dtype)))
    op.reference(lambda problem, inputs: {"y": reference(*widened(inputs))})
    op.tolerance(lambda problem, inputs: _tolerance(inputs, error))
    op.probes(lambda problem, inputs, rng: _over_magnitudes(inputs["x"], reach, rng))
    op.peer("torch")(lambda torch, problem: getattr(torch, name.lower()))
    return op


def _tolerance(inputs: ops.Arrays, error: Function) -> ops.Tolerance | None:
    x = inputs["x"]
    return stored(x.dtype.name, absolute=ULP * error(*widened(inputs))) if x.dtype.kind == "f" else None


def _over_magnitudes(x: ops.Array, reach: float, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """Values near 1 would pass an approximation that is good only there."""
    if x.dtype.kind == "f" and x.size <= MAX_PROBED:
        values = rng.choice([-reach, reach], x.shape) * np.exp(-12 * rng.random(x.shape) ** 3)
        yield ops.Probe("small and large values", {"x": values})


def _positive(probe: ops.Probe) -> ops.Probe:
    return ops.Probe(probe.name, {"x": np.abs(probe.inputs["x"])})


def _erf(x: ops.Array) -> ops.Array:
    from scipy.special import erf

    return np.asarray(erf(x))


def _sigmoid(x: ops.Array) -> ops.Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _exp_error(x: ops.Array) -> ops.Array:
    return np.asarray(EXP + 2 * np.abs(x))


def _gelu(x: ops.Array, by_tanh: bool) -> ops.Array:
    gate = _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)) if by_tanh else (1 + _erf(x / math.sqrt(2))) / 2
    return np.asarray(x * gate)


def _by_tanh(problem: ops.Problem) -> bool:
    if (kind := problem.attrs["approximate"]) not in ("none", "tanh"):
        raise ops.Invalid(problem.place("approximate"), f"must be none or tanh, not {kind!r}")
    return bool(kind == "tanh")


def _torch_gelu(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    return lambda x: torch.nn.functional.gelu(x, approximate=problem.attrs["approximate"])


# A sigmoid's or a tanh's error is that of exp, a sum and a quotient. That of erf is its polynomial's and its formula's.
function("Abs", "abs(x)", np.abs, np.zeros_like, NUMBERS)
function("Relu", "select(x, Result(), x < Result())", lambda x: np.maximum(x, 0), np.zeros_like, NUMBERS)
function("Exp", "exp(x)", np.exp, lambda x: _exp_error(x) * np.exp(x), reach=11)
function("Sigmoid", "sigmoid(x)", _sigmoid, lambda x: (_exp_error(x) + 1 + DIVISION) * _sigmoid(x))
function("Tanh", "safe_tanh(x)", np.tanh, lambda x: np.minimum(EXP + 2 + DIVISION, 48 * np.abs(x)))
function("Erf", "erf(x)", _erf, lambda x: np.full_like(x, 16))
sqrt = function("Sqrt", "sqrt(x)", np.sqrt, lambda x: (INVERSE_SQRT + DIVISION) * np.sqrt(np.abs(x)))
# WGSL does not define the root of a negative number.
sqrt.plant(lambda problem, inputs, rng: make_positive(inputs["x"]))
sqrt.probes(lambda problem, inputs, rng: map(_positive, _over_magnitudes(inputs["x"], 6e4, rng)))

gelu = elementwise(
    "Gelu",
    ["x"],
    "y",
    FLOATS,
    lambda problem: Formula("gelu_by_tanh(x)" if _by_tanh(problem) else "gelu(x)"),
    attrs={"approximate": "none"},
)
gelu.reference(lambda problem, inputs: {"y": _gelu(widened(inputs)[0], _by_tanh(problem))})
gelu.tolerance(lambda problem, inputs: _tolerance(inputs, lambda x: 12 * np.abs(x)))
gelu.probes(lambda problem, inputs, rng: _over_magnitudes(inputs["x"], 30, rng))
gelu.peer("torch")(_torch_gelu)
