"""Every tensor's shape in an ONNX model, and the values of those that are fixed before it runs.

Exported models compute their shapes with small tensors, which ONNX's own inference does not always follow.
So nodes are inferred one at a time, and those with small known inputs are evaluated.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from farm.model.errors import InputError
from farm.ops.operator import Array

# Enough for shapes and position ids. Weights are never needed.
_MAX_EVALUATED = 1 << 16


def load_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except DecodeError as error:
        raise InputError(f"{path}: is not an ONNX model (is it cut short, or a Git LFS pointer?)") from error
    if not model.graph.node:
        raise InputError(f"{path}: is not an ONNX model, or has no nodes")
    return onnx.inliner.inline_local_functions(model) if model.functions else model


def nested_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The nodes in the branches and loop bodies of this one."""
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            for inner in graph.node:
                yield inner
                yield from nested_nodes(inner)


class Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        self._imports = list(model.opset_import)
        self._opsets = {_domain(each.domain): each.version for each in self._imports}
        self._types = {value.name: value.type for value in (*graph.value_info, *graph.output, *graph.input)}
        self._values: dict[str, onnx.TensorProto] = {}
        for tensor in graph.initializer:
            self._types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
            if math.prod(tensor.dims) <= _MAX_EVALUATED and tensor.data_location != tensor.EXTERNAL:
                self._values[tensor.name] = tensor
        for node in graph.node:
            # ONNX raises many kinds of error. The node's outputs then stay unknown, which is reported where it matters.
            with suppress(Exception):
                self._infer(node)
            with suppress(Exception):
                self._evaluate(node)

    def schema(self, node: onnx.NodeProto) -> onnx.defs.OpSchema | None:
        domain = _domain(node.domain)
        with suppress(onnx.defs.SchemaError, KeyError):
            return onnx.defs.get_schema(node.op_type, self._opsets[domain], domain)
        return None

    def shape(self, name: str) -> list[int] | None:
        return _known_shape(self._types[name]) if name in self._types else None

    def dtype(self, name: str) -> str:
        return str(onnx.TensorProto.DataType.Name(self._types[name].tensor_type.elem_type)).lower()

    def value(self, name: str) -> Array | None:
        return numpy_helper.to_array(self._values[name]) if name in self._values else None

    def _infer(self, node: onnx.NodeProto) -> None:
        if schema := self.schema(node):
            types = {name: self._types[name] for name in node.input if name}
            values = {name: self._values[name] for name in node.input if name in self._values}
            inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, values, opset_imports=self._imports)
            self._types |= {n: t for n, t in inferred.items() if n not in self._types or _known_shape(t) is not None}

    def _evaluate(self, node: onnx.NodeProto) -> None:
        inputs, outputs = [name for name in node.input if name], [name for name in node.output if name]
        shapes = [self.shape(name) for name in outputs]
        if any(shape is None or math.prod(shape) > _MAX_EVALUATED for shape in shapes) or any(nested_nodes(node)):
            return
        feeds = {name: self.value(name) for name in inputs}
        if node.op_type in ("Shape", "Size") and (shape := self.shape(inputs[0])) is not None:
            feeds = {inputs[0]: np.broadcast_to(np.False_, shape)}
        if any(value is None for value in feeds.values()):
            return
        declare = helper.make_empty_tensor_value_info
        alone = helper.make_graph([node], "node", list(map(declare, feeds)), list(map(declare, outputs)))
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(alone, opsets=self._opsets).run(None, feeds)
        for name, result in zip(outputs, results, strict=True):
            self._values[name] = numpy_helper.from_array(np.asarray(result), name)


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _known_shape(kind: onnx.TypeProto) -> list[int] | None:
    dims = kind.tensor_type.shape.dim
    known = kind.tensor_type.HasField("shape") and all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in dims)
    return [dim.dim_value for dim in dims] if known else None
