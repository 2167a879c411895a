"""Which of a model's nodes do work on the device, and which tensors pass between them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from farm.cases.from_model.costs import rough_cost
from farm.cases.from_model.graph import Graph
from farm.cases.from_model.loading import Node, nested_nodes
from farm.cases.from_model.nodes import NodeCase
from farm.cases.from_model.reading import INSIDE, ReadModel
from farm.model.base import content_hash
from farm.model.case import Case
from farm.model.errors import InputError
from farm.model.limits import MAX_NAME_LENGTH
from farm.model.network import Network, Uncovered, WiredNode, merged

# Their first output is their first input's memory.
_VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout")
# They never read their input's values.
_MEASURING = ("Shape", "Size")
# They make a tensor out of a shape alone.
_FROM_SHAPES = (*_MEASURING, "ConstantOfShape", "Range", "EyeLike")
# Floats up to so many are sizes and scales, which a runtime works out on the processor.
_FEW = 8


class Wired(NamedTuple):
    name: str
    network: Network
    # The operator and the case behind each of the network's.
    cases: list[tuple[str, Case]]


def wire_all(models: Sequence[ReadModel]) -> list[Wired]:
    """A file that is given twice counts once. Different ones of one name are told apart by their content."""
    wired = {(each.name, each.network.model_dump_json()): each for each in (_wire(model) for model in models)}
    uses = Counter(name for name, _ in wired)
    return [
        each._replace(name=f"{name} {content_hash(content.encode())[:6]}") if uses[name] > 1 else each
        for (name, content), each in wired.items()
    ]


def _wire(model: ReadModel) -> Wired:
    graph, kinds = model.graph, _Kinds(model.graph)
    cases: dict[bytes, tuple[int, str, Case]] = {}
    wires: dict[str, int] = {}
    nodes, uncovered = [], []

    def wire_of(tensor: str) -> int:
        return wires.setdefault(kinds.viewed.get(tensor, tensor), len(wires))

    for node, made in zip(graph.nodes, model.cases, strict=True):
        if not kinds.works(node):
            continue
        if isinstance(made, str):
            cost = None if any(nested_nodes(node.proto)) else rough_cost(graph, node)
            nbytes, flops = cost or (None, None)
            uncovered.append(Uncovered(op=node.kind, reason=made, nodes=1, bytes=nbytes, flops=flops))
            inner = (Node(each, node.opsets).kind for each in nested_nodes(node.proto))
            uncovered += [Uncovered(op=kind, reason=INSIDE, nodes=1) for kind in inner if _may_work(kind)]
            continue
        place, *_ = cases.setdefault(made.op.encode() + made.case.to_blob(), (len(cases), made.op, made.case))
        passed = {name: tensor for name, tensor in made.inputs.items() if graph.typed(tensor)}
        nodes.append(
            WiredNode(
                case=place,
                inputs={name: wire_of(tensor) for name, tensor in passed.items() if tensor not in kinds.fixed},
                outputs={name: wire_of(tensor) for name, tensor in made.outputs.items()},
                scalars=_scalars(graph, made),
            )
        )
    own = [(op, case) for _, op, case in cases.values()]
    if not (nodes or uncovered):
        raise InputError(f"{model.path}: none of its nodes does any work on the device")
    hashes = [(op, content_hash(case.to_blob())) for op, case in own]
    return Wired(_name(model), Network(cases=hashes, nodes=nodes, uncovered=merged(uncovered)), own)


class _Kinds:
    """Learns of each tensor as the nodes go by in order."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._constant = graph.weights - graph.replaceable
        # The constants, and what follows from them and from shapes.
        self.fixed = set(graph.weights)
        # For a view: the tensor whose memory it is.
        self.viewed: dict[str, str] = {}

    def works(self, node: Node) -> bool:
        inputs, outputs = ({name for name in names if name} for names in (node.proto.input, node.proto.output))
        if any(nested_nodes(node.proto)) or node.is_random:
            return True
        if inputs <= self._constant and (inputs or node.kind == "Constant"):
            self._constant |= outputs
        elif node.kind in _VIEWS and not self._drops(node):
            for name in node.proto.output[:1]:
                self.viewed[name] = self.viewed.get(node.input(0), node.input(0))
            if node.input(0) not in self.fixed:
                return False
        elif node.kind not in _MEASURING:
            bookkeeping = node.kind in _FROM_SHAPES or all(map(self._is_bookkeeping, outputs))
            if not (inputs and inputs <= self.fixed and bookkeeping):
                return True
        self.fixed |= outputs
        return False

    def _drops(self, node: Node) -> bool:
        """Dropout does, unless it is known not to be training."""
        training = self._graph.value(node.input(2))
        return node.kind == "Dropout" and bool(node.input(2)) and (training is None or bool(training.any()))

    def _is_bookkeeping(self, name: str) -> bool:
        """A few numbers, or a list of whole ones."""
        if (typed := self._graph.typed(name)) is None:
            return False
        return typed.size <= _FEW or (typed.dtype in ("int64", "int32", "bool") and typed.size in typed.shape)


def _may_work(kind: str) -> bool:
    return kind not in (*_VIEWS, *_FROM_SHAPES, "Constant")


def _scalars(graph: Graph, made: NodeCase) -> dict[str, float]:
    """An exponent or a divisor that was drawn at random would fill the rest of the replay with NaN."""
    small = {name: tensor for name, tensor in made.inputs.items() if made.case.inputs[name].tensor.size == 1}
    values = {name: graph.value(tensor) for name, tensor in small.items()}
    return {
        name: value.item()
        for name, value in values.items()
        if value is not None and value.dtype.kind == "f" and abs(value.item()) < float("inf")
    }


def _name(model: ReadModel) -> str:
    """The file's name and the sizes. Many exports are called model.onnx, and those take their folder's name too."""
    path = model.path.absolute()
    folders = [each.name for each in path.parents if not re.fullmatch(r"onnx|snapshots|[0-9a-f]{40}", each.name)]
    shown = Path(folders[0].rpartition("--")[2], path.name).as_posix() if path.stem.startswith("model") else path.name
    name = " ".join([shown, *(f"{name}={size}" for name, size in model.sizes.items())])
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", name)[: MAX_NAME_LENGTH - 10]
