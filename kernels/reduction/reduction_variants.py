"""The variants of every reduction."""

from collections.abc import Callable
from typing import Any, NamedTuple

from farm import ops

from .._lib.builtin.mailbox import patience_on
from .._lib.builtin.tensors import Access, reads, writes
from .rules import Rule
from .seating import Seating
from .sets import Sets
from .teams import Shares, alone, cooperating, gathering, widest

# 0 leaves the choice to the planner.
TUNABLES = {"WORKGROUP_SIZE": [256, 128, 64], "LOADS_PER_THREAD": [0, 2, 8], "LINES_PER_GROUP": [0, 2, 32]}
# Beyond this many parts for each thread to gather, a further pass is cheaper.
_MOST_GATHERED = 4
_MOST_IN_FLIGHT = 16


class Reduction(NamedTuple):
    sets: Sets
    rule: Rule
    y: ops.Tensor


def add_variants(op: ops.Operator, reduction_of: Callable[[ops.Problem], Reduction]) -> None:
    @op.variant
    def copy(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        reduction = reduction_of(problem)
        ops.require(reduction.sets.count == 1, "there is something to reduce")
        return plan_passes(reduction, alone(reduction.sets, tunables["WORKGROUP_SIZE"]), gpu)

    @op.variant
    def wide(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        reduction = reduction_of(problem)
        return plan_passes(reduction, widest(reduction.sets, gpu), gpu)

    @op.variant
    def posting(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        reduction, patience = reduction_of(problem), patience_on(gpu, tunables)
        seating, _ = shares = cooperating(reduction.sets, tunables)
        ops.require(seating.parts > 1 and seating.team > 1, "no line is cut into parts for teams")
        ops.require(seating.parts - 1 <= _MOST_GATHERED * seating.team, "a line has too many parts")
        mailbox = seating.mailbox(seating.parts * reduction.rule.planes, patience)
        step = _first_pass("post_parts.wgsl", reduction, shares, gpu, _result(reduction, seating), **mailbox.options)
        return ops.Plan([step], state=mailbox.state)

    @op.variant
    def subgroups(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        reduction = reduction_of(problem)
        ops.require(gpu.subgroups, "the adapter has no subgroups")
        return plan_passes(reduction, cooperating(reduction.sets, tunables), gpu)

    @op.variant
    def teams(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        reduction = reduction_of(problem)
        return plan_passes(reduction, cooperating(reduction.sets, tunables), gpu, shuffles=False)

    @op.variant
    def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        reduction = reduction_of(problem)
        return plan_passes(reduction, alone(reduction.sets, tunables["WORKGROUP_SIZE"]), gpu, shuffles=False)


def plan_passes(reduction: Reduction, shares: Shares, gpu: ops.Capabilities, *, shuffles: bool = True) -> ops.Plan:
    """One pass, and one more if lines are cut into parts."""
    (sets, rule, _), seating = reduction, shares.seating
    if seating.parts == 1:
        sink = _result(reduction, seating)
        return ops.Plan([_first_pass("reduce_lines.wgsl", reduction, shares, gpu, sink, shuffles=shuffles)])
    parts = ops.Tensor(rule.term.dtype, (seating.parts, rule.planes, sets.lines))
    sink = {"parts": writes("parts", parts, aligned=seating.columns and seating.aligned and sets.lines % 4 == 0)}
    second = gathering(seating, min(256, gpu.max_workgroup_size))
    tensors = {"parts": reads("parts", parts, aligned=second.aligned), **_result(reduction, second)}
    constants = {"GATHERED": seating.parts, "COUNT": sets.count, **rule.constants}
    passes = [
        _first_pass("reduce_lines.wgsl", reduction, shares, gpu, sink, shuffles=shuffles),
        second.dispatch("gather_parts.wgsl", gpu, tensors, shuffles=shuffles, **constants),
    ]
    return ops.Plan(passes, {"parts": parts})


def _result(reduction: Reduction, seating: Seating) -> dict[str, Access]:
    return {"y": writes("y", reduction.y, aligned=seating.columns and seating.aligned, bits=reduction.rule.bits)}


def _first_pass(
    shader: str, reduction: Reduction, shares: Shares, gpu: ops.Capabilities, sink: dict[str, Access], **options: Any
) -> ops.Dispatch:
    sets, rule, _ = reduction
    # A ranked turn keeps its elements in registers until it knows their winner.
    turns = ops.ceil_div(shares.loads, _MOST_IN_FLIGHT // (rule.planes if sets.aligned else 4))
    return shares.seating.dispatch(
        shader,
        gpu,
        {"x": reads("x", sets.x, aligned=sets.aligned, bits=rule.bits), **sink},
        kept_axes=sets.kept,
        run_axes=sets.run_axes,
        RUN=sets.run,
        CELLS=sets.cells,
        STEPS=sets.steps,
        COUNT=sets.count,
        TURNS=turns if sets.count else 0,
        LOADS=ops.ceil_div(shares.loads, turns),
        **rule.constants,
        **options,
    )
