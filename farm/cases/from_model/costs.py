"""Roughly what a node that has no case would cost, from its tensors alone."""

import math
from collections.abc import Sequence

from onnx import TensorProto, helper

from farm.cases.from_model.graph import Graph, Typed
from farm.cases.from_model.loading import Node

# By operator, in any domain: the place of the weights, where those have a line for each output channel.
_CONVOLUTIONS = {"Conv": 1, "FusedConv": 1, "ConvInteger": 1, "DeformConv": 1, "QLinearConv": 3}
_RECURRENT = ("LSTM", "GRU", "RNN")


def rough_cost(graph: Graph, node: Node) -> tuple[int, int] | None:
    """Bytes and FLOPs. None if an input's shape is not known. Outputs whose shapes are not known count for nothing."""
    inputs = {place: graph.typed(name) for place, name in enumerate(node.proto.input) if name}
    known = {place: typed for place, typed in inputs.items() if typed}
    if len(known) < len(inputs):
        return None
    outputs = [typed for name in node.proto.output if (typed := graph.typed(name))]
    sizes = [_bytes(each) for each in (*known.values(), *outputs)]
    if "Gather" in node.kind and outputs and known:
        sizes[0] = min(sizes[0], _bytes(outputs[0]))
    try:
        products = _multiplications(node, known, outputs)
    except (LookupError, ArithmeticError):
        products = 0
    return sum(sizes), max(2 * products, sum(each.size for each in outputs or known.values()))


def _bytes(typed: Typed) -> int:
    return typed.size * int(helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(typed.dtype.upper())).itemsize)


def _multiplications(node: Node, inputs: dict[int, Typed], outputs: Sequence[Typed]) -> int:
    op, attrs = node.proto.op_type, {each.name: each for each in node.proto.attribute}
    if op in _CONVOLUTIONS:
        return outputs[0].size * math.prod(inputs[_CONVOLUTIONS[op]].shape[1:])
    if op == "ConvTranspose":
        return inputs[0].size * math.prod(inputs[1].shape[1:])
    if "MatMul" in op or "Gemm" in op:
        return outputs[0].size * inputs[0].shape[-2 if "transA" in attrs and attrs["transA"].i else -1]
    if op in _RECURRENT:
        return math.prod(inputs[0].shape[:2]) * (inputs[1].size + inputs[2].size)
    if op.endswith("Attention") and len(inputs[1].shape) == 2:
        return math.prod(inputs[0].shape[:2]) * inputs[1].size + 2 * outputs[0].size * inputs[0].shape[1]
    if op.endswith("Attention"):
        return 2 * outputs[0].size * inputs[1].shape[-2]
    if op == "Einsum":
        terms = attrs["equation"].s.replace(b" ", b"").partition(b"->")[0].split(b",")
        sides = (zip(term[::-1], inputs[place].shape[::-1], strict=False) for place, term in enumerate(terms))
        return math.prod({letter: size for pairs in sides for letter, size in pairs}.values())
    return 0
