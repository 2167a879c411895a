"""The output shapes of ONNX Runtime's own operators, which its optimiser and its exporters leave in models."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx

from farm.cases.from_model.graph import Graph, Typed
from farm.cases.from_model.loading import Node
from farm.ops.onnx_operator import plain_attribute

# A node's inputs by their places, and its attributes.
Inputs = Mapping[int, Typed]
Attrs = Mapping[str, Any]
Outputs = list[Typed | None]

_LIKE_THE_INPUT = (
    *("Gelu", "FastGelu", "BiasGelu", "QuickGelu", "BiasAdd", "BiasSoftmax", "BiasDropout", "RotaryEmbedding"),
    *("GroupNorm", "SkipGroupNorm", "SimplifiedLayerNormalization", "MoE", "QMoE", "Trilu", "Inverse"),
    *("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"),
)


def contrib_outputs(graph: Graph, node: Node) -> Outputs:
    inputs = {place: graph[name] for place, name in enumerate(node.proto.input) if name}
    op, attrs = node.proto.op_type, {each.name: plain_attribute(each) for each in node.proto.attribute}
    if node.domain != "com.microsoft" and (node.domain or node.schema):
        return []
    return [inputs[0]] if op in _LIKE_THE_INPUT else _RULES[op](inputs, attrs) if op in _RULES else []


def _ending(like: Typed, size: int, dtype: str = "") -> Typed:
    return Typed(dtype or like.dtype, (*like.shape[:-1], size))


def _skip_norm(inputs: Inputs, attrs: Attrs) -> Outputs:
    return [inputs[0], *[_ending(inputs[0], 1, "float")] * 2, inputs[0]]


def _embedding_norm(inputs: Inputs, attrs: Attrs) -> Outputs:
    embedded = Typed(inputs[2].dtype, (*inputs[0].shape, inputs[2].shape[1]))
    return [embedded, Typed("int32", inputs[0].shape[:1]), embedded]


def _projected_attention(inputs: Inputs, attrs: Attrs, past: int = 4, typed_as: int = 0) -> Outputs:
    """Its weights make the queries, keys and values."""
    (batch, tokens, _), dtype, heads = inputs[0].shape, inputs[typed_as].dtype, attrs["num_heads"]
    size = attrs.get("qkv_hidden_sizes", [inputs[1].shape[1] // 3])[-1]
    held = inputs[past].shape[3] if past in inputs else 0
    total = held if attrs.get("past_present_share_buffer") else held + tokens
    return [Typed(dtype, (batch, tokens, size)), Typed(dtype, (2, batch, heads, total, size // heads))]


def _multi_head_attention(inputs: Inputs, attrs: Attrs) -> Outputs:
    queries, heads = inputs[0], attrs["num_heads"]
    keys, values = inputs.get(1, queries), inputs.get(2, inputs.get(1, queries))
    tokens = keys.shape[2 if len(keys.shape) == 4 else 1] + (inputs[6].shape[2] if 6 in inputs else 0)
    sizes = [each.shape[-1] // (heads if len(each.shape) == 3 else 1) for each in (keys, values)]
    presents = [Typed(queries.dtype, (queries.shape[0], heads, tokens, size)) for size in sizes]
    return [Typed(queries.dtype, (*queries.shape[:2], heads * sizes[1])), *presents]


def _product(inputs: Inputs, attrs: Attrs, dtype: str = "") -> Outputs:
    shapes = []
    for side, shape in zip("AB", (inputs[0].shape, inputs[1].shape), strict=True):
        shape = (*shape[1:-1], shape[0], shape[-1]) if attrs.get(f"transBatch{side}") else shape
        shapes.append((*shape[:-2], *shape[:-3:-1]) if attrs.get(f"trans{side}") else shape)
    a, b = shapes
    shape = (*np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:])
    return [Typed(dtype or inputs[0].dtype, shape)]


def _fused_convolution(inputs: Inputs, attrs: Attrs) -> Outputs:
    schema = onnx.defs.get_schema("Conv")
    node = onnx.helper.make_node("Conv", "xw", "y", **{k: v for k, v in attrs.items() if k in schema.attributes})
    types = {name: onnx.helper.make_tensor_type_proto(1, inputs[place].shape) for place, name in enumerate("xw")}
    made = onnx.shape_inference.infer_node_outputs(schema, node, types)["y"].tensor_type.shape
    return [Typed(inputs[0].dtype, tuple(dim.dim_value for dim in made.dim))]


def _quantised_gather(inputs: Inputs, attrs: Attrs) -> Outputs:
    table, axis = inputs[0], attrs.get("gather_axis", 0) % len(inputs[0].shape)
    shape = _ending(table, table.shape[-1] * (8 // attrs.get("bits", 4) if table.dtype == "uint8" else 1)).shape
    return [Typed(inputs[2].dtype, (*shape[:axis], *inputs[1].shape, *shape[axis + 1 :]))]


def _quantised_pair(inputs: Inputs, attrs: Attrs) -> Outputs:
    return [Typed(inputs[0].dtype, np.broadcast_shapes(inputs[0].shape, inputs[3].shape))]


_RULES: dict[str, Callable[[Inputs, Attrs], Outputs]] = {
    **dict.fromkeys(("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"), _skip_norm),
    **dict.fromkeys(("FusedMatMul", "TransposeMatMul", "FusedGemm", "GemmFastGelu", "DynamicQuantizeMatMul"), _product),
    **dict.fromkeys(("MatMulNBits", "MatMulBnb4"), lambda inputs, attrs: [_ending(inputs[0], attrs["N"])]),
    **dict.fromkeys(("QLinearAdd", "QLinearMul"), _quantised_pair),
    "MatMulIntegerToFloat": lambda inputs, attrs: _product(inputs, attrs, inputs[2].dtype),
    "EmbedLayerNormalization": _embedding_norm,
    "Attention": _projected_attention,
    "QAttention": lambda inputs, attrs: _projected_attention(inputs, attrs, past=8, typed_as=2),
    "MultiHeadAttention": _multi_head_attention,
    "FusedConv": _fused_convolution,
    "GatherBlockQuantized": _quantised_gather,
    "BiasSplitGelu": lambda inputs, attrs: [_ending(inputs[0], inputs[0].shape[-1] // 2)],
    "DequantizeLinear": lambda inputs, attrs: [Typed(inputs[1].dtype, inputs[0].shape)],
    "QuantizeLinear": lambda inputs, attrs: [Typed(inputs[2].dtype if 2 in inputs else "uint8", inputs[0].shape)],
}
