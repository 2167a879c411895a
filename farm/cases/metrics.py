"""How much work a case says that it does."""

from typing import NamedTuple

from farm.model.case import Case
from farm.model.formula import evaluate
from farm.ops.operator import Operator
from farm.ops.problem import pose, traffic


class Work(NamedTuple):
    bytes: float
    flops: float | None


def declared_work(operator: Operator, case: Case) -> Work:
    """What the case's formulas give. With no `bandwidth` metric, the bytes are those that it must move."""
    counts = {
        metric.type: evaluate(metric.value, with_defaults(operator, case)) for metric in reversed(case.bench.metrics)
    }
    moved = counts["bandwidth"] if "bandwidth" in counts else sum(traffic(operator, pose(operator, case)))
    return Work(float(moved), counts.get("flops"))


def with_defaults(operator: Operator, case: Case) -> Case:
    """A formula may read an attribute that the case leaves to its operator."""
    return case.model_copy(update={"attrs": operator.attrs | case.attrs})
