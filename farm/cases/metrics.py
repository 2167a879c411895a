"""How much work a case says that it does."""

from typing import NamedTuple

from farm.model.case import Case
from farm.model.formula import evaluate
from farm.ops.operator import Operator
from farm.ops.problem import demand, pose


class Work(NamedTuple):
    bytes: float
    flops: float | None


def declared_work(operator: Operator, case: Case) -> Work:
    """What the case's formulas give, and for want of one what its operator states."""
    counts = {
        metric.type: evaluate(metric.value, with_defaults(operator, case)) for metric in reversed(case.bench.metrics)
    }
    stated = demand(operator, pose(operator, case))
    return Work(float(counts.get("bandwidth", stated.traffic)), counts.get("flops", stated.flops or None))


def with_defaults(operator: Operator, case: Case) -> Case:
    """A formula may read an attribute that the case leaves to its operator."""
    return case.model_copy(update={"attrs": operator.attrs | case.attrs})
