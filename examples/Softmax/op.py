"""Softmax along one axis, in two passes, so that a long axis is shared among workgroups."""

import math
from collections.abc import Iterator

import numpy as np

from farm.ops import Arrays, Capabilities, Invalid, Operator, Plan, Probe, Problem, Tensor, Tolerance, Tunables
from farm.ops import ceil_div, dispatch, read, write

op = Operator("Softmax", inputs=["x"], outputs=["y"], attrs={"axis": -1}, tunables={"WORKGROUP_SIZE": [128, 64, 256]})


@op.shapes
def shapes(p: Problem) -> dict[str, Tensor]:
    if p["x"].dtype not in ("float32", "float16"):
        raise Invalid("inputs.x.dtype", "must be float32 or float16")
    p.axis("axis", "x")
    return {"y": p["x"]}


@op.reference
def reference(p: Problem, inputs: Arrays) -> Arrays:
    x, axis = inputs["x"].astype(np.float64), p.axis("axis", "x")
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return {"y": powers / powers.sum(axis, keepdims=True)}


@op.tolerance
def tolerance(p: Problem, inputs: Arrays) -> Tolerance:
    # WGSL's exp(x) may be off by 3 + 2|x| ulp, and a float32 too small to be normal may be flushed to zero.
    return Tolerance(2e-3, absolute=2**-24) if p["x"].dtype == "float16" else Tolerance(5e-5, absolute=2**-126)


@op.probes
def probes(p: Problem, inputs: Arrays, rng: np.random.Generator) -> Iterator[Probe]:
    # One term of a long sum hides in the tolerance, unless it is the largest. exp(100) also overflows float32.
    x = inputs["x"].copy()
    np.moveaxis(x, p.axis("axis", "x"), 0)[-1:] = 100
    yield Probe("a peak in the last place", {"x": x})


@op.variant
def two_pass(p: Problem, gpu: Capabilities, tunables: Tunables) -> Plan:
    x, axis = p["x"], p.axis("axis", "x")
    length = x.shape[axis]
    threads = min(tunables["WORKGROUP_SIZE"], ceil_div(length, 4))
    chunks = min(ceil_div(length, 8 * threads), threads)
    groups = x.size // length * chunks
    layout = {"LENGTH": length, "STRIDE": math.prod(x.shape[axis + 1 :]), "CHUNKS": chunks}
    gather, scale = [read("x"), write("parts", "vec2<f32>")], [read("x"), read("parts", "vec2<f32>"), write("y")]
    return Plan(
        [
            dispatch("softmax_parts.wgsl", gather, groups=groups, threads=threads, **layout),
            dispatch("softmax_scale.wgsl", scale, groups=groups, threads=threads, T=x.wgsl, **layout),
        ],
        scratch={"parts": Tensor("float32", (groups, 2))},
    )
