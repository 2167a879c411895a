"""One node of a model, as a case."""

from typing import Any

import onnx

from farm.cases.fields import validate
from farm.cases.fit import check_case
from farm.cases.from_model.graph import Graph
from farm.model.case import Case
from farm.model.tensor import ITEM_BYTES
from farm.ops.loader import load_operator
from farm.ops.onnx_operator import plain_attribute
from farm.ops.operator import Operator
from farm.ops.signature import ROLES
from farm.ops.source import Source

# WGSL has no int64, so such tensors are narrowed, and the case says so.
_DTYPES = {"float": "float32", "int64": "int32"} | {name: name for name in ITEM_BYTES if name != "int64"}
# The name's other part, which tells alike cases apart, has to fit too.
_MAX_STEM = 120


class NotCovered(Exception):
    """No case can stand for the node. The message says why."""


def node_case(graph: Graph, node: onnx.NodeProto, source: Source) -> Case:
    operator = load_operator(source)
    inputs, outputs = _places(graph, node, operator)
    tensors = {name: _tensor(graph, tensor) for name, tensor in inputs.items() if name not in operator.parameters}
    parameters = {name: _parameter(graph, name, inputs[name]) for name in operator.parameters if inputs.get(name)}
    attrs = _attributes(graph, node, operator)
    entry = {
        "name": _name(tensors, attrs | {name: spec["data"] for name, spec in parameters.items()}),
        "attrs": attrs,
        "inputs": tensors | parameters,
        "outputs": {name: _tensor(graph, tensor) for name, tensor in outputs.items()},
    }
    if any(graph.dtype(name) == "int64" for name in (*(inputs[each] for each in tensors), *outputs.values())):
        entry["provenance"] = {"notes": "The model's int64 tensors are int32 here, because WGSL has no int64."}
    case, flaws = validate(Case, entry)
    if case is None or (flaws := list(check_case(source, operator, case))):
        raise NotCovered(str(flaws[0]).replace(", ignored", ""))
    return case


def _places(graph: Graph, node: onnx.NodeProto, operator: Operator) -> tuple[dict[str, str], dict[str, str]]:
    """The node's inputs and its outputs, by the names that a case gives them."""
    schema, found = graph.schema(node), []
    for role, given in zip(ROLES, (node.input, node.output), strict=True):
        names = list(operator.signature.names(role))
        # A parameter may come between two tensors.
        for place, formal in enumerate(schema.inputs if schema and role == "inputs" else ()):
            if formal.name in operator.parameters:
                names.insert(place, names.pop(names.index(formal.name)))
        if group := operator.signature.variadic(role):
            place = names.index(group)
            names[place : place + 1] = [f"{group}_{n}" for n in range(max(1, len(given) - len(names) + 1))]
        if any(given[len(names) :]):
            raise NotCovered(f"it has more inputs or outputs than {operator.name} takes")
        found.append({name: tensor for name, tensor in zip(names, given, strict=False) if tensor})
    return found[0], found[1]


def _tensor(graph: Graph, name: str) -> dict[str, Any]:
    if (shape := graph.shape(name)) is None:
        raise NotCovered("a shape is not known until the model runs")
    if (dtype := graph.dtype(name)) not in _DTYPES:
        raise NotCovered(f"WGSL has no {dtype}")
    return {"dtype": _DTYPES[dtype], "shape": shape}


def _parameter(graph: Graph, role: str, name: str) -> dict[str, Any]:
    if (value := graph.value(name)) is None:
        raise NotCovered(f"{role} is not known until the model runs")
    return {"dtype": value.dtype.name, "shape": list(value.shape), "data": value.ravel().tolist()}


def _attributes(graph: Graph, node: onnx.NodeProto, operator: Operator) -> dict[str, Any]:
    """The node's attributes, and those defaults of the model's opset that differ from the operator's."""
    schema = graph.schema(node)
    defaults = {
        name: plain_attribute(each.default_value) for name, each in (schema.attributes if schema else {}).items()
    }
    given = defaults | {attribute.name: plain_attribute(attribute) for attribute in node.attribute}
    # Leaving out what the operator assumes anyway lets nodes merge whether or not they spell it out.
    assumed = defaults | operator.attrs
    return {name: value for name, value in sorted(given.items()) if value not in (None, assumed.get(name))}


def _name(tensors: dict[str, Any], settings: dict[str, Any]) -> str:
    parts = [
        *dict.fromkeys(spec["dtype"].replace("float", "f") for spec in tensors.values()),
        *("x".join(map(str, spec["shape"])) or "scalar" for spec in tensors.values()),
        *(name + (".".join(map(str, v)) if isinstance(v, list) else str(v)) for name, v in settings.items()),
    ]
    return "_".join(parts)[:_MAX_STEM]
