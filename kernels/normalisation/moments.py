"""LayerNormalization and RMSNormalization, over the axes from `axis` on. They differ in whether a row is centred."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, INVERSE_SQRT, SUM, ULP, stored
from .._lib.builtin.layout import broadcast_shape
from .._lib.builtin.validation import FLOATS, real, typed
from .lines import TUNABLES, Lines, add_variants
from .revealing import MAX_PROBED, add_peaks

# In ULP. A root halves the error of the squares, their sum, its quotient and the added epsilon.
_OF_FACTOR = (3 + SUM + DIVISION + 1) / 2 + INVERSE_SQRT


def _outputs(problem: ops.Problem, centred: bool) -> dict[str, ops.Tensor]:
    x, axis = typed(problem, "x", FLOATS), problem.axis("axis", "x")
    real(problem, "epsilon")
    for name in problem.inputs:
        shape = typed(problem, name, [x.dtype] if centred else FLOATS).shape
        if broadcast_shape({"x": x.shape, name: shape}) != x.shape:
            raise ops.Invalid(f"inputs.{name}.shape", f"{list(shape)} does not broadcast to {list(x.shape)}")
    statistic = ops.Tensor("float32", (*x.shape[:axis], *[1] * len(x.shape[axis:])))
    if statistic.size > x.size and ("mean" in problem or "invStdDev" in problem):
        raise ops.Invalid("inputs.x.shape", "has empty rows, which have no mean and no deviation")
    y = ops.Tensor(problem["scale"].dtype, x.shape)
    return {"y": y, "mean": statistic, "invStdDev": statistic} if centred else {"y": y}


def _row_shape(problem: ops.Problem) -> tuple[int, ...]:
    return problem["x"].shape[problem.axis("axis", "x") :]


def _lines(problem: ops.Problem, centred: bool) -> Lines:
    ops.require(problem.integer("stash_type") == 1, "takes only stash_type 1, which is float32")
    constants = {"rule": "moments.wgsl", "CENTRED": centred, "EPSILON": real(problem, "epsilon")}
    return Lines(math.prod(_row_shape(problem)), 1, _outputs(problem, centred), constants)


def _row_means(problem: ops.Problem, values: ops.Array) -> ops.Array:
    row = _row_shape(problem)
    return np.asarray(values.sum(tuple(range(-len(row), 0)), np.float64, keepdims=True) / math.prod(row))


def _standardised(problem: ops.Problem, x: ops.Array, centred: bool) -> dict[str, ops.Array]:
    y = x.astype(np.float64)
    mean = _row_means(problem, y) if centred else np.zeros(())
    y -= mean
    factor = 1 / np.sqrt(_row_means(problem, y * y) + real(problem, "epsilon"))
    y *= factor
    return {"y": y, "mean": mean, "invStdDev": factor}


def _reference(problem: ops.Problem, inputs: ops.Arrays, centred: bool) -> ops.Arrays:
    """ONNX rounds to a float16 input's type before it scales, and again before it adds the bias."""
    results = _standardised(problem, inputs["x"], centred)
    stage = np.float16 if problem["x"].dtype == "float16" else np.float64
    y = results["y"].astype(stage, copy=False) * inputs["scale"].astype(np.float64)
    return results | {"y": y.astype(stage, copy=False) + inputs["b"].astype(np.float64) if "b" in inputs else y}


def _tolerance(problem: ops.Problem, inputs: ops.Arrays, centred: bool) -> dict[str, ops.Tolerance]:
    """The mean's error shifts each result by `drift`, and changes the deviation by about that share of itself."""
    x, limits = inputs["x"], np.finfo(inputs["x"].dtype)
    results = _standardised(problem, x, centred)
    of_mean = (SUM / 2 + DIVISION) * ULP * _row_means(problem, np.abs(x)) if centred else np.zeros(())
    drift = of_mean * results["invStdDev"]
    of_factor = _OF_FACTOR * ULP + drift * (1 + drift)
    # Each of ONNX's two roundings may go one way in the shader, and the other in the reference.
    error = np.abs(results["y"], out=results["y"])
    error *= of_factor + 3 * float(limits.eps)
    error += drift + float(limits.smallest_normal)
    error *= np.abs(inputs["scale"].astype(np.float64))
    error += float(limits.smallest_normal) * ("b" in inputs)
    tolerances = {
        "y": stored(problem["scale"].dtype, absolute=error),
        "mean": stored("float32", absolute=of_mean),
        "invStdDev": stored("float32", absolute=of_factor * results["invStdDev"]),
    }
    return {name: tolerances[name] for name in _outputs(problem, centred)}


def _probes(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator, centred: bool) -> Iterator[ops.Probe]:
    length = math.prod(_row_shape(problem))
    x = inputs["x"].reshape(-1, length, 1).copy()
    add_peaks(x, 2 + math.sqrt(length), rng)
    yield ops.Probe("a few dominant entries", {"x": x})
    if x.size <= MAX_PROBED:
        noise = rng.uniform(-2, 2, x.shape)
        if centred:
            yield ops.Probe("a large mean", {"x": noise + 1000})
        if real(problem, "epsilon") > 0:
            yield ops.Probe("a variance near epsilon", {"x": noise * math.sqrt(real(problem, "epsilon"))})


def _torch(torch: Any, problem: ops.Problem, centred: bool) -> Callable[..., Any]:
    row, epsilon = _row_shape(problem), real(problem, "epsilon")
    weights = [each for name, each in problem.inputs.items() if name != "x"]
    alike = all((each.dtype, each.shape) == (problem["x"].dtype, row) for each in weights)
    ops.require(alike, "PyTorch takes only weights of a row's type and shape")
    ops.require("mean" not in problem and "invStdDev" not in problem, "only y is compared")
    function = torch.nn.functional.layer_norm if centred else torch.nn.functional.rms_norm
    return lambda x, *given: function(x, row, *given, eps=epsilon)


def by_moments(name: str, inputs: Sequence[str], outputs: Sequence[str], *, centred: bool) -> None:
    attrs = {"axis": -1, "epsilon": 1e-5, "stash_type": 1}
    op = ops.Operator(name, inputs=inputs, outputs=outputs, attrs=attrs, tunables=TUNABLES)
    op.shapes(lambda problem: _outputs(problem, centred))
    op.reference(lambda problem, arrays: _reference(problem, arrays, centred))
    op.tolerance(lambda problem, arrays: _tolerance(problem, arrays, centred))
    op.probes(lambda problem, arrays, rng: _probes(problem, arrays, rng, centred))
    op.peer("torch")(lambda torch, problem: _torch(torch, problem, centred))
    add_variants(op, partial(_lines, centred=centred))


by_moments("LayerNormalization", ["x", "scale", "b?"], ["y", "mean?", "invStdDev?"], centred=True)
by_moments("RMSNormalization", ["x", "scale"], ["y"], centred=False)
