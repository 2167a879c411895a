"""BatchNormalization at inference, by statistics that are given for each channel."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import INVERSE_SQRT, ULP, stored
from .._lib.builtin.probes import make_positive
from .._lib.builtin.tensors import dispatch, reads, writes
from .._lib.builtin.validation import FLOATS, real, typed
from .revealing import MAX_PROBED

_PER_CHANNEL = ("scale", "b", "inputMean", "inputVar")
# From this many elements on, a thread takes more of them.
_LARGE = 1 << 20

op = ops.Operator(
    "BatchNormalization",
    inputs=["x", *_PER_CHANNEL],
    outputs=["y", "runningMean?", "runningVar?"],
    attrs={"epsilon": 1e-5, "momentum": 0.9, "training_mode": 0},
    tunables={"WORKGROUP_SIZE": [256, 128, 64], "VECTORS_PER_THREAD": [0, 1, 2, 4]},
)


@op.shapes
def _shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    x = typed(problem, "x", FLOATS)
    real(problem, "epsilon")
    if not x.shape:
        raise ops.Invalid("inputs.x.shape", "needs at least one axis")
    channels = x.shape[1:2] or (1,)
    for name in _PER_CHANNEL:
        if typed(problem, name, FLOATS).shape != channels:
            raise ops.Invalid(f"inputs.{name}.shape", f"must be {list(channels)}, one for each channel")
    if not problem.flag("training_mode") and ("runningMean" in problem or "runningVar" in problem):
        raise ops.Invalid("outputs", "has running statistics, which need training_mode")
    return {"y": x, "runningMean": problem["inputMean"], "runningVar": problem["inputVar"]}


def _require_inference(problem: ops.Problem) -> None:
    ops.require(not problem.flag("training_mode"), "does not take training_mode")


def _terms(problem: ops.Problem, inputs: ops.Arrays) -> tuple[ops.Array, ops.Array, ops.Array]:
    """Each channel's mean, factor and bias, shaped to broadcast against x."""
    _require_inference(problem)
    shape = (-1, *[1] * len(problem["x"].shape[2:]))
    scale, bias, mean, variance = (inputs[name].astype(np.float64).reshape(shape) for name in _PER_CHANNEL)
    return mean, scale / np.sqrt(variance + real(problem, "epsilon")), bias


@op.reference
def _normalised(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    mean, factor, bias = _terms(problem, inputs)
    return {"y": (inputs["x"] - mean) * factor + bias}


@op.tolerance
def _of_a_root_and_four_roundings(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    """It also admits a kernel that folds the mean into the bias."""
    mean, factor, _ = _terms(problem, inputs)
    error = (np.abs(inputs["x"]) + np.abs(mean)) * ((INVERSE_SQRT + 4) * ULP * np.abs(factor))
    return stored(problem["x"].dtype, absolute=error)


op.plant(lambda problem, inputs, rng: make_positive(inputs["inputVar"]))


@op.probes
def _small_variances(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    if problem["x"].size <= MAX_PROBED and (epsilon := real(problem, "epsilon")) > 0:
        shape = problem["scale"].shape
        drawn = {"inputVar": rng.uniform(0, 2 * epsilon, shape), "scale": rng.uniform(1, 2, shape) * math.sqrt(epsilon)}
        yield ops.Probe("a variance near epsilon", drawn)


@op.peer("torch")
def _torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    _require_inference(problem)
    alike = len({each.dtype for each in problem.inputs.values()}) == 1
    ops.require(alike and problem["x"].shape[1:], "only tensors of one type, with a channel axis, are compared")
    function, epsilon = torch.nn.functional.batch_norm, real(problem, "epsilon")
    return lambda x, scale, bias, mean, variance: function(x, mean, variance, scale, bias, eps=epsilon)


@op.variant
def vectors(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    _require_inference(problem)
    x, threads = problem["x"], tunables["WORKGROUP_SIZE"]
    channels, inner = problem["scale"].size, math.prod(x.shape[2:])
    steps = tunables["VECTORS_PER_THREAD"] or (2 if x.size >= _LARGE else 1)
    tensors = {name: reads(name, problem[name], aligned=inner == 1 and channels % 4 == 0) for name in _PER_CHANNEL}
    only = dispatch(
        "batch.wgsl",
        gpu,
        {"x": reads("x", x, aligned=True), **tensors, "y": writes("y", x, aligned=True)},
        groups=ops.ceil_div(x.size, 4 * threads * steps),
        threads=threads,
        CHANNELS=channels,
        INNER=inner,
        EPSILON=real(problem, "epsilon"),
        STEPS=steps,
        LAST=(x.size - 1) // 4 * 4,
    )
    return ops.Plan([only])
