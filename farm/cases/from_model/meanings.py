"""Says a node in the words of today's ONNX, where its own opset or domain has others for the same thing."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from farm.cases.from_model.graph import Graph
from farm.cases.from_model.loading import Node
from farm.cases.naming import find_operator
from farm.ops.onnx_operator import plain_attribute

# Before these opsets, the operator meant something that today's cannot say.
_CHANGED_IN = {
    **{"Resize": 11, "RoiAlign": 16, "DFT": 20, "GridSample": 20, "GroupNormalization": 21, "Tile": 6},
    **{"PRelu": 7, "Dropout": 7, "GRU": 7, "LSTM": 7, "RNN": 7, "Pad": 2, "Split": 2},
}
_ROWS_FROM_AXIS = ("Softmax", "LogSoftmax", "Hardmax")
# Hints and switches of the first opsets, which change no result.
_IDLE_ATTRIBUTES = ("consumed_inputs", "broadcast", "is_test")


class NotCovered(Exception):
    """No case can stand for the node. The message says why."""


@dataclass
class Meaning:
    op: str
    # The model's tensors in the operator's order. An empty name is one that is left out.
    inputs: list[str]
    outputs: list[str]
    # As the node gives them, and as its schema fills them in.
    attrs: dict[str, Any]
    defaults: dict[str, Any]
    # Another shape for a tensor's elements.
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    # Inputs that were attributes, under names that stand in `inputs`.
    literals: dict[str, float] = field(default_factory=dict)
    # Parameters that have no place in a schema: the model's tensor for each.
    parameters: dict[str, str] = field(default_factory=dict)

    def attr(self, name: str) -> Any:
        return self.attrs.get(name, self.defaults.get(name))


def meaning_of(graph: Graph, node: Node, known: Collection[str]) -> Meaning | None:
    """None if no known operator can stand for it. Raises NotCovered."""
    formals = node.schema.attributes if node.schema else {}
    meaning = Meaning(
        find_operator(node.kind, known) or "",
        list(node.proto.input),
        list(node.proto.output),
        {each.name: plain_attribute(each) for each in node.proto.attribute},
        {name: plain_attribute(each.default_value) for name, each in formals.items()},
    )
    if not meaning.op and node.kind in _SYNONYMS:
        meaning.op, respell = _SYNONYMS[node.kind]
        respell(graph, meaning)
    if meaning.op not in known:
        return None
    if node.kind in _INPUT_ORDERS:
        _INPUT_ORDERS[node.kind](graph, meaning)
    if node.schema and not node.domain:
        _modernise(graph, node, meaning)
    return meaning


def _modernise(graph: Graph, node: Node, meaning: Meaning) -> None:
    op, opset, attrs = node.kind, node.opset, meaning.attrs
    if opset < _CHANGED_IN.get(op, 0):
        raise NotCovered(f"in opset {opset} it has another meaning than today's {op}")
    first, second = (graph.typed(node.input(place)) for place in range(2))
    if op in _ROWS_FROM_AXIS and opset < 13 and first and first.shape[meaning.attr("axis") :][1:]:
        axis = meaning.attr("axis")
        rows = math.prod(first.shape[:axis]), math.prod(first.shape[axis:])
        meaning.shapes, attrs["axis"] = dict.fromkeys([node.input(0), *meaning.outputs], rows), -1
    if "broadcast" in meaning.defaults and (axis := attrs.pop("axis", None)) is not None and first and second:
        # The second input lined up with the first from this axis on, and not with its end.
        meaning.shapes[node.input(1)] = (*second.shape, *[1] * (len(first.shape[axis:]) - len(second.shape)))
    if op == "Clip" and opset < 11:
        meaning.inputs += [_as_input(meaning, "min"), _as_input(meaning, "max")]
    if op == "Pad" and opset < 11:
        # Today's `pads` comes between them. As an attribute it is taken all the same.
        meaning.inputs += ["", _as_input(meaning, "value")]
    if op == "Concat" and opset < 4:
        attrs.setdefault("axis", 1)
    for name in _IDLE_ATTRIBUTES:
        attrs.pop(name, None)


def _as_input(meaning: Meaning, attr: str) -> str:
    """Takes an attribute away, and gives the name under which it is an input. Empty if the node leaves it out."""
    meaning.defaults.pop(attr, None)
    if attr not in meaning.attrs:
        return ""
    meaning.literals[f"<{attr}>"] = meaning.attrs.pop(attr)
    return f"<{attr}>"


def _refuse(meaning: Meaning, place: int, name: str) -> None:
    if any(meaning.inputs[place : place + 1]):
        raise NotCovered(f"{meaning.op} takes no {name}")
    del meaning.inputs[place : place + 1]


def _as_gelu_by_tanh(graph: Graph, meaning: Meaning) -> None:
    _refuse(meaning, 1, "bias")
    meaning.attrs["approximate"] = "tanh"


def _as_rotation(graph: Graph, meaning: Meaning) -> None:
    x, positions, cos, sin = meaning.inputs
    meaning.inputs, attrs = [x, cos, sin, positions], meaning.attrs
    if attrs.pop("scale", 1) != 1 or attrs.pop("is_packed_batching", 0):
        raise NotCovered("RotaryEmbedding takes no scale and no packed batches")
    heads, table = graph.typed(x), graph.typed(cos)
    if heads and (first := graph.typed(positions)) and len(first.shape) < 2:
        # Only the first token's position is given, and the others follow it.
        meaning.shapes[positions] = (1, heads.shape[-2])
    if heads and table and len(heads.shape) == 3 and not attrs.get("num_heads"):
        attrs["num_heads"] = heads.shape[2] // max(1, 2 * table.shape[-1])


def _grouped_attention(graph: Graph, meaning: Meaning) -> None:
    _refuse(meaning, 9, "position_ids")
    total = meaning.inputs.pop(6)
    past, present = graph.typed(meaning.inputs[3]), graph.typed([*meaning.outputs, ""][1])
    if graph.value(total) is not None:
        meaning.parameters["totalSequenceLengthT"] = total
    elif past and past == present:
        # A shared cache is taken to be full. Any other grows by the new keys, which needs no saying.
        meaning.attrs["totalSequenceLengthT"] = past.shape[2]


Respelling = Callable[[Graph, Meaning], None]
# ONNX Runtime's operators that are one of ONNX's under another name.
_SYNONYMS: dict[str, tuple[str, Respelling]] = {
    "SimplifiedLayerNormalization": ("RMSNormalization", lambda graph, meaning: None),
    "com.microsoft.Gelu": ("Gelu", lambda graph, meaning: None),
    "com.microsoft.FastGelu": ("Gelu", _as_gelu_by_tanh),
    "com.microsoft.RotaryEmbedding": ("RotaryEmbedding", _as_rotation),
}
# Those whose inputs the built-in operators have in other places.
_INPUT_ORDERS: dict[str, Respelling] = {
    "com.microsoft.MatMulNBits": lambda graph, meaning: _refuse(meaning, 4, "g_idx"),
    "com.microsoft.GroupQueryAttention": _grouped_attention,
}
