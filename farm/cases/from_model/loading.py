"""Reads an ONNX file into one list of nodes, with its functions written out."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError

from farm.model.errors import InputError

_MAX_NODES = 200_000
_MAX_CALL_DEPTH = 64


class Node(NamedTuple):
    proto: onnx.NodeProto
    # The version of each domain where the node was written: a function has opsets of its own.
    opsets: Mapping[str, int]

    @property
    def domain(self) -> str:
        return _plain(self.proto.domain)

    @property
    def kind(self) -> str:
        """Its operator, with any domain but ONNX's own."""
        return f"{self.domain}.{self.proto.op_type}".removeprefix(".")

    @property
    def opset(self) -> int:
        return self.opsets.get(self.domain, 0)

    @property
    def schema(self) -> onnx.defs.OpSchema | None:
        known = onnx.defs.has(self.proto.op_type, self.opset, self.domain)
        return onnx.defs.get_schema(self.proto.op_type, self.opset, self.domain) if known else None

    @property
    def is_random(self) -> bool:
        return self.kind.startswith(("Random", "Bernoulli", "Multinomial"))

    @property
    def label(self) -> str:
        """To find it by in the model."""
        return f"{self.kind} {self.proto.name or next(iter(self.proto.output), '')!r}"

    def input(self, place: int) -> str:
        """Empty if it is left out."""
        return str(self.proto.input[place]) if place < len(self.proto.input) else ""


def load_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except DecodeError as error:
        raise InputError(f"{path}: is not an ONNX model (is it cut short, or a Git LFS pointer?)") from error
    if not model.graph.node:
        raise InputError(f"{path}: is not an ONNX model, or has no nodes")
    return model


def flat_nodes(model: onnx.ModelProto) -> list[Node]:
    """Raises ValueError. ONNX's own inliner drops a function's defaults, and leaves one of another opset alone."""
    functions = {(_plain(each.domain), each.name, each.overload): each for each in model.functions}
    calls = itertools.count()

    def written_out(protos: Iterable[onnx.NodeProto], opsets: Mapping[str, int], depth: int) -> Iterator[Node]:
        for proto in protos:
            if (function := functions.get((_plain(proto.domain), proto.op_type, proto.overload))) is None:
                yield Node(proto, opsets)
            elif depth == _MAX_CALL_DEPTH or (call := next(calls)) > _MAX_NODES:
                raise ValueError(f"the function {proto.op_type} is called without end")
            else:
                body = _body(function, proto, f"{proto.name or proto.op_type}#{call}/")
                yield from written_out(body, {**opsets, **_opsets(function.opset_import)}, depth + 1)

    nodes = list(itertools.islice(written_out(model.graph.node, _opsets(model.opset_import), 0), _MAX_NODES + 1))
    if len(nodes) > _MAX_NODES:
        raise ValueError(f"it has more than {_MAX_NODES:,} nodes")
    return nodes


def nested_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The nodes in the branches and loop bodies of this one."""
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            for inner in graph.node:
                yield inner
                yield from nested_nodes(inner)


def _body(function: onnx.FunctionProto, call: onnx.NodeProto, prefix: str) -> Iterator[onnx.NodeProto]:
    names = {"": "", **dict.fromkeys(function.input, ""), **dict(zip(function.input, call.input, strict=False))}
    names |= {own: given for own, given in zip(function.output, call.output, strict=False) if given}
    given = {each.name: each for each in (*function.attribute_proto, *call.attribute)}

    def adopt(node: onnx.NodeProto) -> None:
        for tensors in (node.input, node.output):
            tensors[:] = [names.get(name, prefix + name) for name in tensors]
        for attribute in list(node.attribute):
            if not (reference := attribute.ref_attr_name):
                for graph in filter(onnx.GraphProto.ByteSize, (attribute.g, *attribute.graphs)):
                    adopt_graph(graph)
            elif reference in given:
                name = attribute.name
                attribute.CopyFrom(given[reference])
                attribute.name = name
            else:
                node.attribute.remove(attribute)

    def adopt_graph(graph: onnx.GraphProto) -> None:
        named: list[Any] = [*graph.input, *graph.output, *graph.value_info, *graph.initializer]
        for each in named:
            each.name = names.get(each.name, prefix + each.name)
        for node in graph.node:
            adopt(node)

    for proto in function.node:
        copy = onnx.NodeProto()
        copy.CopyFrom(proto)
        copy.name = prefix + proto.name
        adopt(copy)
        yield copy


def _opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_plain(each.domain): each.version for each in imports}


def _plain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain
