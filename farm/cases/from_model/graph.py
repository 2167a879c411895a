"""Every tensor's shape in an ONNX model, and the values of those that are fixed before it runs.

Exported models compute their shapes with small tensors, which ONNX's own inference does not always follow.
So nodes are inferred one at a time, and those with small known inputs are evaluated.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from farm.cases.from_model.loading import Node, nested_nodes
from farm.ops.operator import Array

# Enough for shapes and position ids. Weights are never needed.
_MAX_EVALUATED = 1 << 16


class Typed(NamedTuple):
    # ONNX's name in lower case, such as `float`.
    dtype: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


# Gives a node's outputs in their order, as far as it knows them. It may raise anything.
Rule = Callable[["Graph", Node], Sequence[Typed | None]]


class Graph:
    def __init__(self, model: onnx.ModelProto, nodes: Sequence[Node], folder: Path, rules: Sequence[Rule]) -> None:
        """`rules` are tried in turn where ONNX has no answer. `folder` holds any external data."""
        graph, self.nodes = model.graph, nodes
        self._folder = folder
        self._types = {value.name: value.type for value in (*graph.value_info, *graph.output, *graph.input)}
        self._values: dict[str, onnx.TensorProto] = {}
        # For each tensor whose shape is not known: why.
        self._hidden: dict[str, str] = {}
        # For each small tensor whose value is not known for want of external data: why.
        self._unread: dict[str, str] = {}
        self.weights = {each.name for each in (*graph.initializer, *(s.values for s in graph.sparse_initializer))}
        # Weights that a caller may feed instead. The first versions of the format listed all weights as inputs.
        self.replaceable = self.weights & {each.name for each in graph.input if model.ir_version >= 4}
        for sparse in graph.sparse_initializer:
            self._types[sparse.values.name] = helper.make_tensor_type_proto(sparse.values.data_type, sparse.dims)
        for tensor in graph.initializer:
            self._keep(tensor.name, tensor)
        for node in nodes:
            self._follow(node, rules)

    def typed(self, name: str) -> Typed | None:
        kind = self._types[name].tensor_type if name in self._types else None
        if kind is None or not kind.elem_type or not kind.HasField("shape"):
            return None
        if not all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in kind.shape.dim):
            return None
        dtype = str(onnx.TensorProto.DataType.Name(kind.elem_type)).lower()
        return Typed(dtype, tuple(dim.dim_value for dim in kind.shape.dim))

    def __getitem__(self, name: str) -> Typed:
        if (typed := self.typed(name)) is None:
            raise KeyError(name)
        return typed

    def value(self, name: str) -> Array | None:
        return numpy_helper.to_array(self._values[name]) if name in self._values else None

    def why_no_shape(self, name: str) -> str:
        return self._hidden.get(name, f"the model gives {name!r} none")

    def why_no_value(self, name: str) -> str | None:
        """None if only running the model would tell."""
        return self._unread.get(name)

    def _keep(self, name: str, tensor: onnx.TensorProto) -> None:
        self._types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if math.prod(tensor.dims) > _MAX_EVALUATED:
            return
        if external_data_helper.uses_external_data(tensor):
            try:
                external_data_helper.load_external_data_for_tensor(tensor, str(self._folder))
            except (OSError, ValueError, onnx.checker.ValidationError):
                file = next((each.value for each in tensor.external_data if each.key == "location"), "")
                self._unread[name] = f"{name!r} is in {file}, which cannot be read as a plain file beside the model"
                return
            tensor.data_location = tensor.DEFAULT
        self._values[name] = tensor

    def _follow(self, node: Node, rules: Sequence[Rule]) -> None:
        inputs, outputs = ([name for name in names if name] for names in (node.proto.input, node.proto.output))
        if node.kind == "Constant" and outputs and (held := [a.t for a in node.proto.attribute if a.HasField("t")]):
            self._keep(outputs[0], held[0])
            return
        # ONNX raises many kinds of error. The node's outputs then stay unknown, which is reported where it matters.
        with suppress(Exception):
            self._learn(self._by_schema(node))
        if not all(map(self.typed, outputs)):
            with suppress(Exception):
                self._learn(self._by_body(node))
        for rule in rules:
            if not all(map(self.typed, outputs)):
                with suppress(Exception):
                    found = zip(node.proto.output, rule(self, node), strict=False)
                    self._learn({name: _proto(typed) for name, typed in found if typed and not self.typed(name)})
        with suppress(Exception):
            self._evaluate(node, inputs, outputs)
        unread = next(filter(None, map(self._unread.get, inputs)), None)
        earlier = next((self.why_no_shape(name) for name in inputs if not self.typed(name)), None)
        for name in outputs:
            if unread and name not in self._values:
                self._unread[name] = unread
            if not self.typed(name):
                self._hidden[name] = earlier or f"{node.label} hides it" + f", since {unread}" * bool(unread)

    def _learn(self, types: Mapping[str, onnx.TypeProto]) -> None:
        """What the model declares stands only until something better is known."""
        for name, kind in types.items():
            declared, self._types[name] = self._types.get(name), kind
            if declared is not None and not self.typed(name):
                self._types[name] = declared

    def _by_schema(self, node: Node) -> Mapping[str, onnx.TypeProto]:
        if not (schema := node.schema):
            return {}
        types = {name: self._types[name] for name in node.proto.input if name}
        values = {name: self._values[name] for name in node.proto.input if name in self._values}
        return onnx.shape_inference.infer_node_outputs(schema, node.proto, types, values, opset_imports=_imports(node))

    def _by_body(self, node: Node) -> Mapping[str, onnx.TypeProto]:
        """Only the inference of a whole model looks into branches, and into an operator that is a function."""
        used = {name for each in (node.proto, *nested_nodes(node.proto)) for name in each.input} & self._types.keys()
        inputs = [helper.make_value_info(name, self._types[name]) for name in used - self._values.keys()]
        alone = helper.make_graph([node.proto], "node", inputs, [])
        for name in used & self._values.keys():
            alone.initializer.append(self._values[name])
            alone.initializer[-1].name = name
        inferred = onnx.shape_inference.infer_shapes(helper.make_model(alone, opset_imports=_imports(node)))
        return {each.name: each.type for each in inferred.graph.value_info}

    def _evaluate(self, node: Node, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        if any(nested_nodes(node.proto)) or node.is_random:
            return
        if any(not (typed := self.typed(name)) or typed.size > _MAX_EVALUATED for name in outputs):
            return
        feeds = {name: self.value(name) for name in inputs}
        if node.kind in ("Shape", "Size"):
            feeds = {inputs[0]: np.broadcast_to(np.False_, self[inputs[0]].shape)}
        if any(value is None for value in feeds.values()):
            return
        declare = helper.make_empty_tensor_value_info
        alone = helper.make_graph([node.proto], "node", list(map(declare, feeds)), list(map(declare, outputs)))
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(alone, opsets=dict(node.opsets)).run(None, feeds)
        for name, result in zip(outputs, results, strict=True):
            self._values[name] = numpy_helper.from_array(np.asarray(result), name)


def _imports(node: Node) -> list[onnx.OperatorSetIdProto]:
    return [helper.make_opsetid(domain, version) for domain, version in node.opsets.items()]


def _proto(typed: Typed) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(onnx.TensorProto.DataType.Value(typed.dtype.upper()), typed.shape)
