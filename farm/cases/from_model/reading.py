"""A model file, with its open sizes fixed and each node made a case where that can be done."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from farm.cases.from_model.contrib import contrib_outputs
from farm.cases.from_model.dimensions import fix_dimensions
from farm.cases.from_model.graph import Graph
from farm.cases.from_model.loading import Node, flat_nodes, load_model
from farm.cases.from_model.meanings import NotCovered
from farm.cases.from_model.nodes import NodeCase, OperatorFails, node_case, own_outputs
from farm.model.base import content_hash
from farm.model.errors import InputError
from farm.ops.source import Source

INSIDE = "it is inside a branch or a loop"


class ReadModel(NamedTuple):
    path: Path
    sizes: Mapping[str, int]
    graph: Graph
    # For each of the graph's nodes: its case, or why it has none.
    cases: Sequence[NodeCase | str]


def read_models(
    paths: Sequence[Path], dimensions: Sequence[str], sources: Mapping[str, Source], *, strict: bool = False
) -> list[ReadModel]:
    """Each of `dimensions` goes to the models that have it. If `strict`, a fault in a user's operator is an error."""
    models, path, read = [load_model(path) for path in paths], paths[0], []
    names: dict[tuple[str, str], bytes] = {}
    try:
        sizes = fix_dimensions([model.graph for model in models], dimensions)
        for path, model, own in zip(paths, models, sizes, strict=True):
            graph = Graph(model, flat_nodes(model), path.parent, [partial(own_outputs, sources), contrib_outputs])
            cases: list[NodeCase | str] = []
            for node in graph.nodes:
                _require_same_count(path, graph, node)
                try:
                    cases.append(_named_apart(node_case(graph, node, sources), names))
                except NotCovered as reason:
                    if strict and isinstance(reason, OperatorFails):
                        raise InputError(f"{path}: {node.label}: {reason}") from None
                    cases.append(str(reason))
            read.append(ReadModel(path, own, graph, cases))
    except (TypeError, ValueError, LookupError) as error:
        # Protobuf accepts names that are not text, and types that ONNX does not have.
        raise InputError(f"{path}: is a damaged ONNX model: {error}") from error
    return read


def _require_same_count(path: Path, graph: Graph, node: Node) -> None:
    """ONNX's inference lets this pass, and all that follows would then be timed at the size that the export fixed."""
    given, made = graph.typed(node.input(0)), graph.typed(next(iter(node.proto.output), ""))
    if node.kind == "Reshape" and given and made and given.size != made.size:
        shapes = f"{list(given.shape)} to {list(made.shape)}"
        raise InputError(f"{path}: {node.label} cannot reshape {shapes}; the model does not run at these sizes")


def _named_apart(made: NodeCase, names: dict[tuple[str, str], bytes]) -> NodeCase:
    """`names` holds the case that has each name so far."""
    blob = made.case.to_blob()
    if names.setdefault((made.op, made.case.name), blob) == blob:
        return made
    return made._replace(case=made.case.model_copy(update={"name": f"{made.case.name}_{content_hash(blob)[:6]}"}))
