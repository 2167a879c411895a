"""Comparisons, and the operators that choose or convert values without arithmetic."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import stored
from .._lib.builtin.probes import random_bits
from .._lib.builtin.validation import ANY, FLOATS, NUMBERS
from .mapping import Formula, elementwise, widened, wrapped
from .revealing import convertible, near_misses, plant_matches

# The sign's bit, and the bits of infinity.
_FLOAT_BITS = {"float32": ("0x80000000u", "0x7f800000u"), "float16": ("0x8000u", "0x7c00u")}
# By ONNX's number for each.
_DTYPES = {1: "float32", 2: "uint8", 3: "int8", 5: "int16", 6: "int32", 9: "bool", 10: "float16", 12: "uint32"}


def comparison(name: str, sign: str, compare: Callable[[Any, Any], Any], dtypes: Sequence[str]) -> ops.Operator:
    def formula(problem: ops.Problem) -> Formula:
        if problem["a"].dtype not in FLOATS:
            return Formula(f"Result(a {sign} b)")
        bit, infinity = _FLOAT_BITS[problem["a"].dtype]
        holds = f"are_numbers(a, b, {bit}, {infinity}) & (order(a, {bit}) {sign} order(b, {bit}))"
        return Formula(f"Result({holds})", bits=["a", "b"])

    op = elementwise(name, ["a", "b"], "c", dtypes, formula, result=lambda problem: "bool")
    op.reference(lambda problem, inputs: {"c": compare(inputs["a"], inputs["b"])})
    op.plant(lambda problem, inputs, rng: plant_matches(inputs["a"], inputs["b"], rng))
    op.probes(lambda problem, inputs, rng: near_misses(inputs["a"], inputs["b"], rng))
    op.peer("torch")(op.peer("cupy")(lambda library, problem: compare))
    return op


comparison("Equal", "==", lambda a, b: a == b, ANY)
comparison("Less", "<", lambda a, b: a < b, NUMBERS)
comparison("Greater", ">", lambda a, b: a > b, NUMBERS)

where = elementwise(
    "Where",
    ["condition", "x", "y"],
    "output",
    ANY,
    lambda problem: Formula("select(y, x, condition != vec4(0u))", bits=("x", "y", "output")),
    unlike={"condition": ("bool", "uint32")},
)
where.reference(lambda problem, inputs: {"output": np.where(*inputs.values())})
where.probes(lambda problem, inputs, rng: random_bits({name: inputs[name] for name in ("x", "y")}, rng))
where.peer("torch")(lambda torch, problem: torch.where)


def _clipping(problem: ops.Problem) -> Formula:
    floats, low = problem["input"].dtype in FLOATS, "low" if "min" in problem else "input"
    if "max" in problem:
        return Formula(f"clipped(input, {low}, high)" if floats else f"min(max(input, {low}), high)")
    return Formula(f"select(input, {low}, input < {low})" if floats else f"max(input, {low})")


clip = elementwise("Clip", ["input", "min?", "max?"], "output", NUMBERS, _clipping)
clip.tolerance(lambda problem, inputs: stored(problem["input"].dtype) if problem["input"].dtype in FLOATS else None)


@clip.reference
def _clipped(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    raised = np.maximum(inputs["input"], inputs.get("min", inputs["input"]))
    return {"output": np.minimum(raised, inputs.get("max", raised))}


@clip.plant
def _bounds_that_both_matter(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> None:
    sample = np.sort(inputs["input"].reshape(-1)[:1024])
    for name, quarter in (("min", 1), ("max", 3)):
        if name in inputs and inputs[name].flags.writeable and sample.size:
            inputs[name][...] = sample[quarter * sample.size // 4]


@clip.peer("torch")
def _torch_clip(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    names = list(problem.inputs)[1:]
    return lambda x, *bounds: torch.clamp(x, **dict(zip(names, bounds, strict=True))) if bounds else x.clone()


def _target(problem: ops.Problem) -> str:
    if (number := problem.integer("to")) not in _DTYPES:
        known = ", ".join(f"{number} ({dtype})" for number, dtype in _DTYPES.items())
        raise ops.Invalid(problem.place("to"), f"must be one of {known}, not {number}")
    return _DTYPES[number]


def _conversion(problem: ops.Problem) -> Formula:
    source, target = problem["x"].dtype, _target(problem)
    if target == "bool" and source in FLOATS:
        return Formula(f"Result(order(x, {_FLOAT_BITS[source][0]}) != vec4(0))", bits=["x"])
    if target == "bool":
        return Formula("Result(vec4<bool>(x))")
    return Formula("x", bits=["x", "y"]) if source == target else Formula(wrapped("Result(x)", target))


cast = elementwise("Cast", ["x"], "y", ANY, _conversion, result=_target, attrs={"to": None, "saturate": 1})
cast.tolerance(lambda problem, inputs: stored(target) if (target := _target(problem)) in FLOATS else None)
cast.ranges(lambda problem: {"x": (-65504, 65504)} if _target(problem) == "float16" else {})
cast.probes(lambda problem, inputs, rng: convertible(inputs["x"], _target(problem), rng))
cast.peer("torch")(lambda torch, problem: partial(torch.Tensor.to, dtype=getattr(torch, _target(problem)), copy=True))


@cast.reference
def _converted(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    """ONNX does not define a float that an integer cannot hold. Here it saturates in 32 bits, as in WGSL."""
    [x], target = widened(inputs), _target(problem)
    if x.dtype.kind == "f" and "int" in target:
        limits = np.iinfo("uint32" if target.startswith("u") else "int32")
        x = np.clip(x, limits.min, limits.max).astype(np.int64)
    return {"y": x.astype(np.float64 if target in FLOATS else target)}
