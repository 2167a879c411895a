"""One node of a model, as a case."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx

from farm.cases.fields import validate
from farm.cases.fit import FAILS_ON_IT, check_case
from farm.cases.from_model.graph import Graph, Typed
from farm.cases.from_model.loading import Node
from farm.cases.from_model.meanings import Meaning, NotCovered, meaning_of
from farm.model.base import content_hash
from farm.model.case import Case
from farm.model.tensor import ITEM_BYTES
from farm.ops.loader import load_operator
from farm.ops.operator import Operator
from farm.ops.problem import output_tensors, pose
from farm.ops.signature import ROLES
from farm.ops.source import Source

NO_OPERATOR = "no such operator"
# WGSL has no int64, so such tensors are narrowed, and the case says so.
_DTYPES = {"float": "float32", "int64": "int32"} | {name: name for name in ITEM_BYTES if name != "int64"}
_MAX_NAME = 120


class OperatorFails(NotCovered):
    """The code of a user's operator raised an error."""


class NodeCase(NamedTuple):
    op: str
    case: Case
    # The model's name for each of the case's tensors.
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]


def node_case(graph: Graph, node: Node, sources: Mapping[str, Source]) -> NodeCase:
    """Raises NotCovered."""
    meaning, operator = _understood(graph, node, sources)
    inputs, outputs = _places(node, meaning, operator)
    entry = _entry(graph, meaning, operator, inputs)
    entry["outputs"] = {name: _tensor(graph, meaning, tensor) for name, tensor in outputs.items()}
    data = [tensor for name, tensor in (inputs | outputs).items() if name not in operator.parameters]
    if wide := [tensor for tensor in data if (typed := graph.typed(tensor)) and typed.dtype == "int64"]:
        entry["provenance"] = {"notes": "The model's int64 tensors are int32 here, because WGSL has no int64."}
        _narrow(entry, operator, [name for name, tensor in outputs.items() if tensor in wide])
    case, flaws = validate(Case, {**entry, "name": _name(entry, operator)})
    if case is None or (flaws := list(check_case(sources[meaning.op], operator, case))):
        own_fault = sources[meaning.op].folder and flaws[0].cause.startswith(f"{operator.name} {FAILS_ON_IT}")
        raise (OperatorFails if own_fault else NotCovered)(str(flaws[0]).replace(", ignored", ""))
    return NodeCase(meaning.op, case, inputs, outputs)


def own_outputs(sources: Mapping[str, Source], graph: Graph, node: Node) -> list[Typed | None]:
    """By the rule of the operator that stands for the node."""
    meaning, operator = _understood(graph, node, sources)
    inputs, outputs = _places(node, meaning, operator)
    first = graph[node.input(0)].dtype
    asked = {name: {"dtype": _DTYPES[first], "shape": []} for name in outputs}
    case = Case.model_validate({**_entry(graph, meaning, operator, inputs), "name": "node", "outputs": asked})
    made = {outputs[name]: tensor for name, tensor in output_tensors(operator, pose(operator, case)).items()}
    back = {"float32": "float", _DTYPES[first]: first}
    return [Typed(back.get(t.dtype, t.dtype), t.shape) if (t := made.get(name)) else None for name in node.proto.output]


def _understood(graph: Graph, node: Node, sources: Mapping[str, Source]) -> tuple[Meaning, Operator]:
    if (meaning := meaning_of(graph, node, sources)) is None:
        raise NotCovered(NO_OPERATOR)
    return meaning, load_operator(sources[meaning.op])


def _places(node: Node, meaning: Meaning, operator: Operator) -> tuple[dict[str, str], dict[str, str]]:
    """The node's inputs and its outputs, by the names that a case gives them."""
    found = []
    for role, given in zip(ROLES, (meaning.inputs, meaning.outputs), strict=True):
        names = list(operator.signature.names(role))
        # A parameter may come between two tensors.
        formals = onnx.defs.get_schema(node.proto.op_type, node.domain).inputs if node.schema else ()
        for place, formal in enumerate(formals if role == "inputs" else ()):
            if formal.name in operator.parameters:
                names.insert(place, names.pop(names.index(formal.name)))
        if group := operator.signature.variadic(role):
            place = names.index(group)
            names[place : place + 1] = [f"{group}_{n}" for n in range(max(1, len(given) - len(names) + 1))]
        if any(given[len(names) :]):
            raise NotCovered(f"it has more inputs or outputs than {operator.name} takes")
        found.append({name: tensor for name, tensor in zip(names, given, strict=False) if tensor})
    return found[0] | meaning.parameters, found[1]


def _entry(graph: Graph, meaning: Meaning, operator: Operator, inputs: Mapping[str, str]) -> dict[str, Any]:
    """A case without its name and outputs."""
    specs = {name: _tensor(graph, meaning, each) for name, each in inputs.items() if name not in operator.parameters}
    specs |= {name: _parameter(graph, name, inputs[name]) for name in operator.parameters if name in inputs}
    # Leaving out what the operator assumes anyway lets nodes merge whether or not they spell it out.
    given, assumed = meaning.defaults | meaning.attrs, meaning.defaults | operator.attrs
    attrs = {name: value for name, value in sorted(given.items()) if not _is_usual(value, assumed.get(name))}
    return {"attrs": attrs, "inputs": specs}


def _is_usual(value: Any, usual: Any) -> bool:
    """A model keeps its floats in 32 bits."""
    rounded = float(np.float32(usual)) if isinstance(usual, float) else usual
    return value in (None, usual, rounded)


def _tensor(graph: Graph, meaning: Meaning, name: str) -> dict[str, Any]:
    if name in meaning.literals:
        dtype = _tensor(graph, meaning, meaning.inputs[0])["dtype"]
        largest = float(np.finfo(dtype if dtype.startswith("float") else "float32").max)
        return {"dtype": dtype, "shape": [], "data": [float(np.clip(meaning.literals[name], -largest, largest))]}
    if (typed := graph.typed(name)) is None:
        raise NotCovered(f"a shape is not known until the model runs: {graph.why_no_shape(name)}")
    if typed.dtype not in _DTYPES:
        raise NotCovered(f"WGSL has no {typed.dtype}")
    return {"dtype": _DTYPES[typed.dtype], "shape": list(meaning.shapes.get(name, typed.shape))}


def _parameter(graph: Graph, role: str, name: str) -> dict[str, Any]:
    if (value := graph.value(name)) is None:
        raise NotCovered(graph.why_no_value(name) or f"{role} is not known until the model runs")
    return {"dtype": value.dtype.name, "shape": list(value.shape), "data": value.ravel().tolist()}


def _narrow(entry: dict[str, Any], operator: Operator, outputs: list[str]) -> None:
    """An int64 output becomes whichever 32-bit integer the operator gives."""
    if outputs and entry["attrs"].get("to") == onnx.TensorProto.INT64:
        entry["attrs"]["to"] = onnx.TensorProto.INT32
    case, _ = validate(Case, {**entry, "name": "node"})
    try:
        made = output_tensors(operator, pose(operator, case)) if case and outputs else {}
    except Exception:
        # Checking the case says what is wrong with it.
        return
    for name in outputs:
        if name in made and made[name].dtype == "uint32":
            entry["outputs"][name]["dtype"] = "uint32"


def _name(entry: Mapping[str, Any], operator: Operator) -> str:
    """One name means one case, whichever model it comes from."""
    tensors = {name: spec for name, spec in entry["inputs"].items() if "data" not in spec}
    settings = entry["attrs"] | {name: spec["data"] for name, spec in entry["inputs"].items() if "data" in spec}
    dtypes = dict.fromkeys(spec["dtype"].replace("float", "f") for spec in tensors.values())
    parts = [
        *dtypes,
        *("x".join(map(str, spec["shape"])) or "scalar" for spec in tensors.values()),
        *(name + (".".join(map(str, v)) if isinstance(v, list) else str(v)) for name, v in settings.items()),
    ]
    name = "_".join(parts)
    plain = len(dtypes) == len(entry["outputs"]) == 1 and (*tensors,) == operator.inputs[: len(tensors)]
    if plain and len(name) <= _MAX_NAME:
        return name
    return f"{name[:_MAX_NAME]}_{content_hash(repr([entry['inputs'], entry['attrs'], entry['outputs']]).encode())[:6]}"
