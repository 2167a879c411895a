"""One-dispatch operators from a few lines of Python and WGSL, run in this process."""

from farm.model.case import Case
from farm.ops.source import Source
from tests.support.bench import make_job, measurer
from tests.support.clocks import coarse_measurer

OPERATOR = """
import numpy as np
from farm.ops import *

op = Operator("Mine", inputs={inputs!r}, outputs=["y"])
op.shapes(lambda p: {{"y": {output}}})
op.reference(lambda p, i: {{"y": {reference}}})


@op.variant
def only(p, gpu, tunables):
    scratch, state = {scratch}, {state}
    bindings = [*map(read, p.inputs), *map(write, ["y", *scratch, *state])]
    count = op.hooks.shapes(p)["y"].size
    step = dispatch("mine.wgsl", bindings, groups=ceil_div(count, 64), threads=64, COUNT=count)
    return Plan([step], scratch=scratch, state=state)

{more}
"""
SHADER = """
// Takes long and gives 0, which the compiler cannot know.
fn toil(seed: u32) -> u32 {{
    var state = seed + 1u;
    for (var step = 0u; step < 30000u; step++) {{
        state ^= state << 13u;
        state ^= state >> 17u;
        state ^= state << 5u;
    }}
    return u32(state == 0u);
}}

fn main(group: u32, thread: u32) {{
    let i = group * THREADS + thread;
    if i >= COUNT {{ return; }}
    {body}
}}
"""


def floats(count=100, **fields):
    return {"dtype": "float32", "shape": [count], **fields}


def operator(body, reference='i["x"]', *, inputs=("x",), output='p["x"]', scratch="{}", state="{}", more=""):
    """Expressions see the problem as `p` and the inputs as `i`; the shader's `body` runs for each element `i`."""
    python = OPERATOR.format(
        inputs=list(inputs), output=output, reference=reference, scratch=scratch, state=state, more=more
    )
    return Source("Mine", {"Mine/op.py": python, "Mine/mine.wgsl": SHADER.format(body=body)}, "folder")


def job_of(source, check_only=False, budget_s=0.01, **inputs):
    case = Case.model_validate({"name": "case", "inputs": inputs or {"x": floats()}, "outputs": {}})
    return make_job(source, case, check_only=check_only, budget_s=budget_s)


def measure(source, gpu=None, **job):
    """`gpu` overrides capabilities, or asks for `coarse` timestamps, and further keywords are the case's inputs."""
    gpu = dict(gpu or {})
    chosen = coarse_measurer if gpu.pop("coarse", False) else measurer
    [result] = chosen(**gpu).run(job_of(source, **job))
    return result
