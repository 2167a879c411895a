"""Makes an elementwise operator from its reference and its WGSL expression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.layout import broadcast_axes, broadcast_shape
from .._lib.builtin.sizing import bindings_for
from .._lib.builtin.tensors import Access, dispatch, views, writes
from .._lib.builtin.validation import require_one_dtype, typed

# 0 leaves the choice to the planner.
TUNABLES = {"WORKGROUP_SIZE": [256, 128, 64], "VECTORS_PER_THREAD": [0, 1, 2, 4]}
# From this many results on, a thread takes more of them.
_LARGE = 1 << 20


@dataclass(frozen=True)
class Formula:
    """An expression over the inputs' names, each of which is a vector of four."""

    expression: str
    # The tensors that come and go as their bits, and not as numbers.
    bits: Sequence[str] = ()


def elementwise(
    name: str,
    inputs: Sequence[str],
    output: str,
    dtypes: Sequence[str],
    formula: Callable[[ops.Problem], Formula],
    *,
    unlike: Mapping[str, Sequence[str]] | None = None,
    result: Callable[[ops.Problem], Any] | None = None,
    attrs: Mapping[str, Any] | None = None,
) -> ops.Operator:
    """The inputs share one of `dtypes`, but for those that are `unlike` the rest. So does the `result`, by default."""
    op = ops.Operator(name, inputs=inputs, outputs=[output], attrs=attrs, tunables=TUNABLES)

    @op.shapes
    def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
        whole = broadcast_inputs(problem, dtypes, unlike or {})
        # It refuses wrong attributes.
        formula(problem)
        return {output: ops.Tensor(result(problem), whole.shape) if result else whole}

    @op.variant
    def vectors(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        tensor, chosen = shapes(problem)[output], formula(problem)
        operands = {
            _in_wgsl(each): _operand(each, problem[each], tensor, each in chosen.bits) for each in problem.inputs
        }
        sink = writes(output, tensor, aligned=True, bits=output in chosen.bits)
        return ops.Plan([_mapped(chosen.expression, operands, sink, gpu, tunables)])

    return op


def broadcast_inputs(problem: ops.Problem, dtypes: Sequence[str], unlike: Mapping[str, Sequence[str]]) -> ops.Tensor:
    """The dtype that the inputs share, with the shape that they broadcast to."""
    alike = [name for name in problem.inputs if name not in unlike]
    dtype = typed(problem, alike[0], dtypes).dtype
    require_one_dtype(problem, alike)
    for name, allowed in unlike.items():
        typed(problem, name, allowed)
    return ops.Tensor(dtype, broadcast_shape({name: tensor.shape for name, tensor in problem.inputs.items()}))


def plan_sum(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables, output: ops.Tensor) -> ops.Plan:
    """Terms that one dispatch cannot bind are added in further ones, with the sum so far kept in float32."""
    terms, steps, scratch = dict(problem.inputs), list[ops.Dispatch](), dict[str, ops.Tensor]()
    most = max(2, gpu.max_bindings // bindings_for(4 * output.size, gpu) - 1)
    while terms:
        taken = {name: terms.pop(name) for name in list(terms)[:most]}
        name, tensor = (f"sum{len(steps)}", ops.Tensor("float32", output.shape)) if terms else ("y", output)
        operands = {f"term{n}": _operand(each, taken[each], output, False) for n, each in enumerate(taken)}
        steps.append(_mapped(" + ".join(operands), operands, writes(name, tensor, aligned=True), gpu, tunables))
        if terms:
            scratch[name], terms = tensor, {name: tensor, **terms}
    return ops.Plan(steps, scratch)


def wrapped(expression: str, dtype: str) -> str:
    """An integer's value at its own width, though it is stored in 32 bits."""
    forms = {"int8": "signed_bits({}, 8u)", "int16": "signed_bits({}, 16u)", "uint8": "({}) & vec4(255u)"}
    return forms.get(dtype, "{}").format(expression)


def widened(inputs: ops.Arrays) -> list[ops.Array]:
    return [each.astype(np.float64) if each.dtype.kind == "f" else each for each in inputs.values()]


def _operand(name: str, tensor: ops.Tensor, output: ops.Tensor, bits: bool) -> Access:
    return views(name, tensor, broadcast_axes(tensor.shape, output.shape), bits=bits)


def _in_wgsl(name: str) -> str:
    """Clip's bounds would hide two of WGSL's functions."""
    return {"min": "low", "max": "high"}.get(name, name)


def _mapped(
    expression: str, operands: dict[str, Access], sink: Access, gpu: ops.Capabilities, tunables: ops.Tunables
) -> ops.Dispatch:
    count, threads = sink.tensor.size, tunables["WORKGROUP_SIZE"]
    # A GPU is busiest with sixteen bytes in flight for each thread.
    read = sum(each.tensor.nbytes for each in operands.values())
    steps = tunables["VECTORS_PER_THREAD"] or (2 if count >= _LARGE and read < 4 * count else 1)
    return dispatch(
        "map.wgsl",
        gpu,
        {**operands, "result": sink},
        groups=ops.ceil_div(count, 4 * threads * steps),
        threads=threads,
        operands=list(operands),
        expression=expression,
        STEPS=steps,
        LAST=(count - 1) // 4 * 4,
    )
