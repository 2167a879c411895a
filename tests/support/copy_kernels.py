"""Operators that copy their input, and can be made really slower or really wrong."""

import json

OPERATOR = """
import time
from pathlib import Path

from farm.ops import Operator, Plan, ceil_div, dispatch, read, require, write

op = Operator({name!r}, inputs=["x"], outputs=["y"], attrs={{"needs_f16": False}})


@op.shapes
def shapes(p):
    return {{"y": p["x"]}}


@op.reference
def reference(p, inputs):
    return {{"y": inputs["x"]}}


op.flops(lambda p: p["x"].size if {name!r} == "Steady" else 0)


@op.variant
def copy(p, gpu, tunables):
    while Path({hold!r}).exists():
        time.sleep(0.05)
    require(gpu.f16 or not p.attrs["needs_f16"], "needs f16")
    groups = ceil_div(p["x"].size, tunables["THREADS"])
    bindings = [read("x"), write("y")]
    return Plan([dispatch("copy.wgsl", bindings, groups=groups, threads=tunables["THREADS"], SIZE=p["x"].size)])
"""
# A xorshift never reaches zero, which the compiler cannot know, so the loop has to run.
SHADER = """
fn main(group: u32, thread: u32) {{
    let i = group * THREADS + thread;
    var state = i + 1u;
    for (var step = 0u; step < {steps}u; step++) {{
        state ^= state << 13u;
        state ^= state >> 17u;
        state ^= state << 5u;
    }}
    if i < SIZE && state != 0u {{
        y[i] = {value};
    }}
}}
"""


def write_copy(kernels, name, *, steps=1, wrong=False, cases=None, threads=(64,)):
    """`cases` maps names to attributes. While `kernels`/<name>.hold exists, the operator's jobs do not end."""
    folder = kernels / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "op.py").write_text(OPERATOR.format(name=name, hold=str(kernels / f"{name}.hold")))
    (folder / "copy.wgsl").write_text(SHADER.format(steps=steps, value="-x[i]" if wrong else "x[i]"))
    tensor = {"dtype": "float32", "shape": [1024]}
    listed = [
        {"name": case, "attrs": attrs, "inputs": {"x": tensor}, "outputs": {"y": tensor}}
        for case, attrs in (cases or {"small": {}}).items()
    ]
    (folder / "bench.json").write_text(json.dumps({"op": name, "tunableSpace": {"THREADS": threads}, "cases": listed}))
