"""Checks a case against its operator. None of it needs a GPU or allocates a tensor."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from farm.cases.flaws import Flaw
from farm.model.case import Case
from farm.model.formula import FormulaError, arguments_used, evaluate
from farm.model.spelling import suggestion
from farm.ops.loader import KernelError, blamed_on
from farm.ops.operator import Invalid, Operator
from farm.ops.plan import Unsupported
from farm.ops.problem import output_tensors, pose, traffic
from farm.ops.source import Source

# Counting a copy's bytes once instead of twice, or taking float16 for float32, is off by 2.
FAR_OFF = 1.5


def check_case(source: Source, operator: Operator, case: Case) -> Iterator[Flaw]:
    misnamed = list(check_tensor_names(operator, case))
    yield from misnamed
    yield from check_attribute_names(operator, case)
    yield from _check_given_once(operator, case)
    yield from check_tunables(operator, {name: [value] for name, value in case.tunables.items()}, "tunables")
    moved = None
    if not misnamed:
        try:
            with blamed_on(source):
                problem = pose(operator, case)
                outputs = output_tensors(operator, problem)
                moved = sum(traffic(operator, problem))
        except Invalid as invalid:
            yield Flaw(invalid.field, invalid.cause)
        except Unsupported as reason:
            yield Flaw("", f"{operator.name} does not support it: {reason}", warning=True)
        except KernelError as error:
            yield Flaw("", f"{operator.name} fails on it: {error}")
        else:
            for name, made in outputs.items():
                declared = case.outputs[name]
                if declared.dtype != made.dtype:
                    yield Flaw(f"outputs.{name}.dtype", f"{operator.name} gives {made.dtype}, not {declared.dtype}")
                if declared.shape != made.shape:
                    shapes = f"{list(made.shape)}, not {list(declared.shape)}"
                    yield Flaw(f"outputs.{name}.shape", f"{operator.name} gives {shapes}")
    yield from check_metrics(case, moved)


def check_tensor_names(operator: Operator, case: Case) -> Iterator[Flaw]:
    for role, given, required, optional in (
        ("input", case.inputs, operator.inputs, operator.parameters),
        ("output", case.outputs, operator.outputs, ()),
    ):
        for name in given:
            if name not in required and name not in optional:
                hint = suggestion(name, (*required, *optional))
                yield Flaw(f"{role}s.{name}", f"{operator.name} has no such {role}; {hint}")
        for name in required:
            if name not in given:
                yield Flaw(f"{role}s.{name}", f"is missing; {operator.name} needs it")


def check_attribute_names(operator: Operator, case: Case) -> Iterator[Flaw]:
    known = (*operator.attrs, *operator.parameters)
    in_formulas = {name for metric in case.bench.metrics for name in arguments_used(metric.value)}
    for group, names in (("attrs", case.attrs), ("args", [name for name in case.args if name not in in_formulas])):
        for name in names:
            if name not in known:
                cause = f"unknown to {operator.name}, ignored; {suggestion(name, known)}"
                yield Flaw(f"{group}.{name}", cause, warning=True)


def check_tunables(operator: Operator, values: Mapping[str, Sequence[Any]], group: str) -> Iterator[Flaw]:
    for name, tried in values.items():
        field = f"{group}.{name}"
        if name not in operator.tunables:
            yield Flaw(field, f"unknown to {operator.name}; {suggestion(name, operator.tunables)}", warning=True)
            continue
        usual = operator.tunables[name]
        kinds = {type(value) for value in usual}
        # A size is never negative, and is 0 only where the operator gives 0 a meaning.
        sizes = all(type(value) is int and value >= 0 for value in usual)
        for value in tried:
            if type(value) not in kinds or (sizes and value <= 0 and value not in usual):
                yield Flaw(field, f"{value!r} does not fit; {operator.name} takes values like {list(usual)}")


def check_metrics(case: Case, moved: int | None) -> Iterator[Flaw]:
    """`moved` is the bytes that the case must move, if they are known."""
    counts: dict[str, float] = {}
    for n, metric in enumerate(case.bench.metrics):
        field = f"bench.metrics[{n}].value"
        try:
            count = evaluate(metric.value, case)
        except FormulaError as error:
            yield Flaw(field, str(error))
            continue
        if counts.setdefault(metric.type, count) != count:
            yield Flaw(field, f"is ignored, because an earlier metric gives the {metric.type}", warning=True)
        elif metric.type == "bandwidth" and moved and not 1 / FAR_OFF < count / moved < FAR_OFF:
            cause = (
                f"declares {count:,.0f} bytes but must move {moved:,}, so its GB/s is {count / moved:.2g}x the truth"
            )
            yield Flaw(field, cause, warning=True)


def _check_given_once(operator: Operator, case: Case) -> Iterator[Flaw]:
    for name in (*operator.attrs, *operator.parameters):
        places: dict[str, Any] = {"args": case.args.get(name), "attrs": case.attrs.get(name)}
        if spec := case.inputs.get(name):
            places["inputs"] = spec.value if spec.data is None else spec.data
        given = [(group, v if isinstance(v, list) else [v]) for group, v in places.items() if v is not None]
        for group, value in given[1:]:
            if value != given[0][1]:
                yield Flaw(f"{group}.{name}", f"disagrees with {given[0][0]}.{name}; give it once")
