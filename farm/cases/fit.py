"""Checks a case against its operator. None of it needs a GPU or allocates a tensor."""

from collections.abc import Collection, Iterator
from typing import Any

from farm.cases.flaws import FAR_OFF, Flaw
from farm.cases.metrics import with_defaults
from farm.model.adapter import LIMITS
from farm.model.case import Case
from farm.model.formula import FormulaError, arguments_used, evaluate
from farm.model.spelling import suggestion
from farm.ops.blame import KernelError, blamed_on
from farm.ops.given import given_values
from farm.ops.operator import Invalid, Operator
from farm.ops.plan import Unsupported
from farm.ops.problem import MAX_PARAMETER_VALUES, Demand, demand, missing_tensors, output_tensors, pose, specs_of
from farm.ops.signature import ROLES
from farm.ops.source import Source

FAILS_ON_IT = "fails on it"


def check_case(source: Source, operator: Operator, case: Case, misfits: Collection[str] = ()) -> Iterator[Flaw]:
    """`misfits` are the tensors whose values are wrong, and so cannot be read."""
    misnamed = list(check_tensor_names(operator, case))
    yield from misnamed
    yield from check_attribute_names(operator, case)
    names = {role: operator.signature.match(role, getattr(case, role)) for role in ROLES}
    readable = not any(names["inputs"].get(name) in misfits for name in operator.parameters)
    yield from _check_given_once(operator, case) if readable else ()
    stated = None
    if readable and not misnamed:
        try:
            with blamed_on(source):
                problem = pose(operator, case)
                outputs = output_tensors(operator, problem)
                stated = demand(operator, problem)
        except Invalid as invalid:
            yield Flaw(invalid.field, invalid.cause)
        except Unsupported as reason:
            yield Flaw("", f"{operator.name} does not support it: {reason}", warning=True)
        except KernelError as error:
            yield Flaw("", f"{operator.name} {FAILS_ON_IT}: {error}")
        else:
            for own, name in names["outputs"].items():
                declared, made = case.outputs[name], outputs[own]
                if declared.dtype != made.dtype:
                    yield Flaw(f"outputs.{name}.dtype", f"{operator.name} gives {made.dtype}, not {declared.dtype}")
                if declared.shape != made.shape:
                    shapes = f"{list(made.shape)}, not {list(declared.shape)}"
                    yield Flaw(f"outputs.{name}.shape", f"{operator.name} gives {shapes}")
    yield from check_metrics(with_defaults(operator, case), stated)


def check_tensor_names(operator: Operator, case: Case) -> Iterator[Flaw]:
    for role in ROLES:
        given = getattr(case, role)
        matched = operator.signature.match(role, given)
        for name in given:
            if name not in matched.values():
                hint = suggestion(name, operator.signature.names(role))
                yield Flaw(f"{role}.{name}", f"{operator.name} has no such {role[:-1]}; {hint}")
        missing = missing_tensors(operator, role, matched)
        for name in missing or (operator.outputs[:1] if role == "outputs" and not matched else ()):
            yield Flaw(f"{role}.{name}", f"is missing; {operator.name} needs it")


def check_attribute_names(operator: Operator, case: Case) -> Iterator[Flaw]:
    known = (*operator.attrs, *operator.parameters)
    in_formulas = {name for metric in case.bench.metrics for name in arguments_used(metric.value)}
    for group, names in (("attrs", case.attrs), ("args", [name for name in case.args if name not in in_formulas])):
        for name in names:
            if name not in known:
                cause = f"unknown to {operator.name}, ignored; {suggestion(name, known)}"
                yield Flaw(f"{group}.{name}", cause, warning=True)


def check_requirements(case: Case) -> Iterator[Flaw]:
    for name in case.requires.limits if case.requires else ():
        if name not in LIMITS:
            yield Flaw(f"requires.limits.{name}", f"unknown limit, ignored; {suggestion(name, LIMITS)}", warning=True)


def check_metrics(case: Case, stated: Demand | None) -> Iterator[Flaw]:
    """`stated` is what its operator says of the case, if that is known."""
    moved, flops = (stated.traffic, stated.flops) if stated else (0, 0)
    counts: dict[str, float] = {}
    for n, metric in enumerate(case.bench.metrics):
        field = f"bench.metrics[{n}].value"
        try:
            count = evaluate(metric.value, case)
        except FormulaError as error:
            yield Flaw(field, str(error))
            continue
        if counts.setdefault(metric.type, count) != count:
            # One with a name is meant as a second way to count.
            if metric.name is None:
                yield Flaw(field, f"is ignored, because an earlier metric gives the {metric.type}", warning=True)
        elif metric.type == "bandwidth" and moved and count and not 1 / FAR_OFF < count / moved < FAR_OFF:
            cause = (
                f"declares {count:,.0f} bytes but must move {moved:,}, so its GB/s is {count / moved:.2g}x the truth"
            )
            yield Flaw(field, cause, warning=True)
        elif metric.type == "flops" and flops and count and not 1 / FAR_OFF < count / flops < FAR_OFF:
            cause = f"declares {count:,.0f} FLOPs but needs {flops:,}, so its GFLOP/s is {count / flops:.2g}x the truth"
            yield Flaw(field, cause, warning=True)


def _check_given_once(operator: Operator, case: Case) -> Iterator[Flaw]:
    specs = specs_of(operator, case, "inputs") if operator.parameters else {}
    for name in (*operator.attrs, *operator.parameters):
        places: dict[str, Any] = {"args": case.args.get(name), "attrs": case.attrs.get(name)}
        if (spec := specs.get(name)) and spec.given and spec.tensor.size <= MAX_PARAMETER_VALUES:
            places["inputs"] = given_values(spec).ravel().tolist()
        given = [(group, v if isinstance(v, list) else [v]) for group, v in places.items() if v is not None]
        for group, value in given[1:]:
            if value != given[0][1]:
                yield Flaw(f"{group}.{name}", f"disagrees with {given[0][0]}.{name}; give it once")
