"""A user's ONNX model: what a replay is made of, and what its total covers."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from farm.model.base import Hash, Items, Model
from farm.model.limits import MAX_FIGURE

# Stands where an operator would, in the job and the result of a model's total.
WHOLE_MODEL = "model"
# About where a GPU's compute roof meets its memory roof.
_FLOPS_PER_BYTE = 20

Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Cost(NamedTuple):
    bytes: int
    # As its operator states them, but at least one for each element that a node writes.
    flops: int


class Uncovered(Model):
    """Nodes that are left out for one reason. Their bytes and FLOPs are rough, and None where a shape is unknown."""

    op: str
    reason: str
    nodes: Count
    bytes: Count | None = None
    flops: Count | None = None


class WiredNode(Model):
    # Its place in `Network.cases`.
    case: Count
    # The wire behind each of the case's tensors. An input that has none is a weight.
    inputs: dict[str, Count]
    outputs: dict[str, Count]
    # The model's own values of its inputs with one element.
    scalars: dict[str, float]


class Network(Model):
    """The nodes that do work on the device, in the graph's order."""

    # Each distinct case's operator and hash.
    cases: Items[tuple[str, Hash]]
    nodes: Items[WiredNode]
    uncovered: Items[Uncovered]


class Covered(Model):
    """Shares of the whole model's. Bytes and FLOPs are None if those of a node that is left out are unknown."""

    nodes: Share
    bytes: Share | None
    flops: Share | None


class OperatorShare(Model):
    op: str
    nodes: Count
    us: Annotated[float, Field(ge=0, le=MAX_FIGURE)] | None = None


class CaseUse(Model):
    op: str
    case: str
    nodes: Count


class Breakdown(Model):
    """What a model's total on one adapter is made of."""

    covered: Covered
    # Stands for the set of covered nodes. Two totals of a model are of the same work only if it is the same.
    selection: str
    # The longest first.
    operators: Items[OperatorShare]
    cases: Items[CaseUse]
    # The dearest first.
    uncovered: Items[Uncovered]

    @property
    def whole(self) -> bool:
        return not self.uncovered

    @property
    def extent(self) -> str:
        ran, missing = (sum(each.nodes for each in some) for some in (self.cases, self.uncovered))
        return f"{ran} of {ran + missing} nodes"


def merged(uncovered: Iterable[Uncovered]) -> list[Uncovered]:
    """One for each operator and reason, the dearest first. Those of unknown cost come last."""
    groups: dict[tuple[str, str], list[Uncovered]] = {}
    for each in uncovered:
        groups.setdefault((each.op, each.reason), []).append(each)
    sums = [
        Uncovered(
            op=op,
            reason=reason,
            nodes=sum(each.nodes for each in group),
            bytes=_total([each.bytes for each in group]),
            flops=_total([each.flops for each in group]),
        )
        for (op, reason), group in groups.items()
    ]
    return sorted(sums, key=lambda each: (-max(each.bytes or 0, (each.flops or 0) / _FLOPS_PER_BYTE), -each.nodes))


def coverage(nodes: Sequence[Cost], uncovered: Sequence[Uncovered]) -> Covered:
    def share(have: int, lack: int | None) -> float | None:
        if not uncovered:
            return 1.0
        if lack is None:
            return None
        # Only a whole model reaches 1.
        return min(have / max(1, have + lack), math.nextafter(1, 0))

    return Covered(
        nodes=share(len(nodes), sum(each.nodes for each in uncovered)) or 0.0,
        bytes=share(sum(each.bytes for each in nodes), _total([each.bytes for each in uncovered])),
        flops=share(sum(each.flops for each in nodes), _total([each.flops for each in uncovered])),
    )


def _total(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
