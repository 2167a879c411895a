"""A case as an ONNX model, for ONNX Runtime."""

from collections.abc import Sequence

import numpy as np
from onnx import NodeProto, defs, helper, numpy_helper

from farm.measure.checks import CaseChecks
from farm.ops.onnx_operator import in_order, typed_attribute
from farm.ops.operator import Array, Arrays
from farm.ops.plan import Unsupported

# The WebGPU provider is behind on later versions, so a model has the first from here on that can say the case.
_FIRST_OPSET = 18
# ONNX Runtime's own operators have no schema in ONNX. These are their inputs in order.
_CONTRIB = {
    "MatMulNBits": ["aT", "bT", "scalesT", "zeroPointsT", "", "biasT"],
    "GroupQueryAttention": [
        *("queryT", "keyT", "valueT", "pastKeyT", "pastValueT", "seqlensKT", "totalSequenceLengthT"),
        *("cosCacheT", "sinCacheT", "", "attentionBiasT"),
    ],
}
# In a model these are weights, which ONNX Runtime may rearrange once and not at every run.
_WEIGHTS = {"Conv": ("w", "bias"), "Gemm": ("b", "bias"), "MatMul": ("b",), "MatMulNBits": _CONTRIB["MatMulNBits"][1:]}


def one_node_model(checks: CaseChecks) -> tuple[bytes, dict[str, Array]]:
    """The model and its inputs. The operator's parameters are constants, as they are for our kernels."""
    operator, problem, attrs = checks.operator, checks.problem, checks.problem.attrs
    changed = {name: attrs[name] for name, default in operator.attrs.items() if attrs[name] != default}
    if operator.name in _CONTRIB:
        given = {
            name: np.array(problem.integers(name), np.int32) for name in operator.parameters if attrs[name] is not None
        }
        order = in_order(_CONTRIB[operator.name], problem, [*checks.timed.inputs, *given])
        outputs = in_order(list(operator.outputs), problem, list(checks.outputs))
        contrib = helper.make_node(operator.name, order, outputs, domain="com.microsoft", **changed)
        return _model(contrib, checks.timed.inputs, given, _FIRST_OPSET)
    opset, schema = _version_with(operator.name, list(changed))
    tensors = iter(operator.inputs)
    formals = {each.name if each.name in operator.parameters else next(tensors, ""): each for each in schema.inputs}
    places = [*formals]
    constants = {name: np.array(attrs[name], np.int64) for name in operator.parameters if attrs[name] is not None}
    # ONNX has some indices only in 64 bits, which WGSL lacks.
    widened = [name for name, formal in formals.items() if "tensor(int64)" in formal.types]
    inputs = {
        name: values.astype(np.int64) if name in widened and _is_refused(values, formals[name]) else values
        for name, values in checks.timed.inputs.items()
    }
    node = helper.make_node(
        operator.name,
        in_order(places, problem, [*inputs, *constants]),
        in_order(list(operator.outputs), problem, list(checks.outputs)),
    )
    known = schema.attributes
    node.attribute.extend(typed_attribute(known[name], changed[name], problem) for name in changed if name in known)
    return _model(node, inputs, constants, opset)


def _model(node: NodeProto, inputs: Arrays, constants: Arrays, opset: int) -> tuple[bytes, dict[str, Array]]:
    weights = {name: values for name, values in inputs.items() if name in _WEIGHTS.get(node.op_type, ())}
    fed = {name: values for name, values in inputs.items() if name not in weights}
    typed = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)
        for name, values in fed.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    fixed = [numpy_helper.from_array(values, name) for name, values in {**weights, **constants}.items()]
    graph = helper.make_graph([node], node.op_type, typed, outputs, fixed)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()), fed


def _version_with(op: str, attrs: Sequence[str]) -> tuple[int, defs.OpSchema]:
    """An attribute that no version has is the operator's own."""
    schemas = {n: defs.get_schema(op, n) for n in range(_FIRST_OPSET, defs.onnx_opset_version() + 1) if defs.has(op, n)}
    if not schemas:
        raise Unsupported(f"ONNX has no operator {op}")
    return max(schemas.items(), key=lambda version: len({*attrs} & {*version[1].attributes}))


def _is_refused(values: Array, formal: defs.OpSchema.FormalParameter) -> bool:
    return values.dtype.kind in "iu" and f"tensor({values.dtype})" not in formal.types
