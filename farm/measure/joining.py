"""The programs of a model's nodes as one, in which each node reads what the nodes before it wrote."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from farm.measure.checks import CaseChecks
from farm.measure.tensors import as_stored
from farm.model.adapter import Capabilities
from farm.model.network import WiredNode
from farm.model.tensor import Tensor
from farm.ops.blame import blamed_on
from farm.ops.lowering import build_program
from farm.ops.operator import Array, Tunables
from farm.ops.problem import Demand, demand, integer_ranges
from farm.ops.program import Program, Step
from farm.ops.signature import ROLES


class PlannedCase(NamedTuple):
    """One of a model's distinct cases, planned for an adapter."""

    op: str
    program: Program
    demand: Demand
    # The operator's name for each of the case's tensors.
    own_names: Mapping[str, str]
    # Inputs that hold indices or lengths. What earlier nodes make of generated data would be out of their range.
    ranged: frozenset[str]


def plan_case(checks: CaseChecks, gpu: Capabilities, tunables: Tunables, variant: str | None) -> PlannedCase:
    operator, problem = checks.operator, checks.problem
    program = build_program(checks.source, problem, gpu, tunables, variant)
    matches = [operator.signature.match(role, getattr(checks.case, role)) for role in ROLES]
    own_names = {name: own for match in matches for own, name in match.items()}
    with blamed_on(checks.source):
        return PlannedCase(
            checks.source.name,
            program,
            demand(operator, problem),
            own_names,
            frozenset(integer_ranges(operator, problem)),
        )


class Feed(NamedTuple):
    """A buffer that no node writes: a weight, or an input of the model."""

    buffer: str
    # The input of the node's case whose generated values it gets.
    name: str
    node: WiredNode
    is_weight: bool


class Joined:
    def __init__(self, nodes: Sequence[WiredNode], cases: Mapping[int, PlannedCase]) -> None:
        self._cases = cases
        self._tensors: dict[str, dict[str, Tensor]] = {role: {} for role in (*ROLES, "scratch", "state")}
        self._wires: dict[int, tuple[str, Tensor]] = {}
        self.feeds: dict[int, list[Feed]] = {place: [] for place in cases}
        self._steps = [(cases[node.case].op, step) for n, node in enumerate(nodes) for step in self._add(n, node)]
        self.program = Program("replay", steps=[step for _, step in self._steps], **self._tensors)
        works = [cases[node.case].demand for node in nodes]
        # However its nodes were fused, a model would have to read its weights and do its arithmetic.
        read = sum(self._read_of(feed) for feeds in self.feeds.values() for feed in feeds)
        half = max(works, key=lambda each: each.flops).half
        self.demand = Demand(read, 0, sum(each.flops for each in works), half)

    def steps_of(self, op: str) -> list[Step]:
        return [step for own, step in self._steps if own == op]

    def values(self, feed: Feed, generated: Mapping[str, Array]) -> Array:
        """Weights are scaled down by the terms that each result sums, or a deep model would overflow."""
        planned, values = self._cases[feed.node.case], generated[feed.name]
        scalars = {planned.own_names[name]: value for name, value in feed.node.scalars.items()}
        if feed.name in scalars:
            values = np.full_like(values, scalars[feed.name])
        elif feed.is_weight and values.dtype.kind == "f" and planned.demand.flops:
            terms = planned.demand.flops / 2 / max(1, next(iter(planned.program.outputs.values())).size)
            values = values / values.dtype.type(math.sqrt(max(1, terms)))
        return as_stored(values, planned.program.inputs[feed.name])

    def _read_of(self, feed: Feed) -> int:
        """A lookup reads only some of its table."""
        return min(self.program.inputs[feed.buffer].nbytes, self._cases[feed.node.case].demand.read)

    def _add(self, number: int, node: WiredNode) -> Iterator[Step]:
        planned = self._cases[node.case]
        program = planned.program
        wires = {planned.own_names[name]: wire for name, wire in (node.inputs | node.outputs).items()}
        buffers = {name: f"{number} {name}" for name in program.buffers}
        for name, tensor in program.inputs.items():
            wire = None if name in planned.ranged else wires.get(name)
            if wire is not None and wire in self._wires:
                source, held = self._wires[wire]
                # A buffer that a shader may write to cannot be bound twice.
                if held.nbytes == tensor.nbytes and not (program.exposed_inputs and source in buffers.values()):
                    buffers[name] = source
                    continue
            self._tensors["inputs"][buffers[name]] = tensor
            self.feeds[node.case].append(Feed(buffers[name], name, node, is_weight=name not in wires))
            if wire is not None:
                self._wires.setdefault(wire, (buffers[name], tensor))
        for role in ("outputs", "scratch", "state"):
            self._tensors[role] |= {buffers[name]: tensor for name, tensor in getattr(program, role).items()}
        self._wires |= {wires[name]: (buffers[name], tensor) for name, tensor in program.outputs.items()}
        for step in program.steps:
            yield replace(step, views=[view._replace(buffer=buffers[view.buffer]) for view in step.views])
