"""From a case to the problem that its operator sees, and what its hooks say of that problem, checked."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from farm.model.case import Case, TensorSpec
from farm.model.limits import MAX_FIGURE
from farm.model.spelling import suggestion
from farm.model.tensor import ITEM_BYTES, PACKED_BYTES, Tensor
from farm.ops.blame import Mistake, about
from farm.ops.buffers import Buffers
from farm.ops.given import given_values
from farm.ops.operator import Invalid, Operator, Problem
from farm.ops.signature import ROLES, ByName, Role

# Parameters index a tensor's axes, so a handful is all that any case needs.
MAX_PARAMETER_VALUES = 1024


class Demand(NamedTuple):
    """What any kernel has to do for a case."""

    read: int
    written: int
    flops: int = 0
    # Whether its first float input is float16.
    half: bool = False

    @property
    def traffic(self) -> int:
        return self.read + self.written


def specs_of(operator: Operator, case: Case, role: Role) -> dict[str, TensorSpec]:
    """A case's tensors, by the names that its operator sees."""
    specs: Mapping[str, TensorSpec] = getattr(case, role)
    return {own: specs[name] for own, name in operator.signature.match(role, specs).items()}


def missing_tensors(operator: Operator, role: Role, present: Iterable[str]) -> list[str]:
    signature, present = operator.signature, set(present)
    places = signature.names(role)
    filled = present | ({signature.variadic(role)} if present - {*places} else set())
    return [name for name in places if name not in filled and not signature.is_optional(name)]


def pose(operator: Operator, case: Case) -> Problem:
    """Raises Invalid if the case lacks an input, or gives a parameter no fixed values."""
    signature, specs = operator.signature, {role: specs_of(operator, case, role) for role in ROLES}
    for name in missing_tensors(operator, "inputs", specs["inputs"]):
        raise Invalid("inputs", f"{operator.name} needs an input named {name!r}")
    known = {*operator.attrs, *operator.parameters}
    attrs: dict[str, Any] = dict.fromkeys(operator.parameters) | operator.attrs
    attrs |= {name: value for name, value in case.args.items() if name in known} | case.attrs
    attrs |= {name: _values(name, spec) for name, spec in specs["inputs"].items() if name in operator.parameters}
    sections: dict[str, Mapping[str, Any]] = {"args": case.args, "attrs": case.attrs, "inputs": specs["inputs"]}
    given_in = {name: section for section, names in sections.items() for name in names}
    inputs, outputs = (
        {
            name: _as_stored(operator, role, name, spec.tensor)
            for name, spec in specs[role].items()
            if name not in operator.parameters
        }
        for role in ROLES
    )
    variadic = {
        group: [name for name in specs[role] if name == group or name not in signature.names(role)]
        for role in ROLES
        if (group := signature.variadic(role))
    }
    own_name = signature.own_name
    return Problem(ByName(inputs, own_name), attrs, given_in, ByName(outputs, own_name), ByName(variadic, own_name))


def output_tensors(operator: Operator, problem: Problem) -> dict[str, Tensor]:
    """Those that the case asks for. One that declares none asks for all that are not marked."""
    names = list(problem.outputs) or [name for name in operator.outputs if name not in operator.signature.marks]
    with about(operator.hooks.shapes):
        return _checked(operator, picked(operator, _shapes(operator, problem), names, "@op.shapes"))


def buffers_of(operator: Operator, problem: Problem) -> Buffers:
    outputs, signature = output_tensors(operator, problem), operator.signature
    small = Tensor(next(iter({**problem.inputs, **outputs}.values())).dtype, (4,))
    absent = {name: small for name in operator.inputs if name not in problem and signature.marks.get(name) != "*"}
    if unasked := [name for name in operator.outputs if name not in outputs and signature.marks.get(name) != "*"]:
        with about(operator.hooks.shapes):
            shapes = _shapes(operator, problem)
            absent |= _checked(operator, {name: shapes.get(name, small) for name in unasked})
    return Buffers(problem.inputs, outputs, absent, rename=signature.own_name)


def picked(operator: Operator, answer: Any, names: Iterable[str], hook: str) -> dict[str, Any]:
    """What a hook has answered for each of these tensors."""
    answer = by_own_names(operator, answer, hook)
    for name in names:
        if name not in answer:
            raise Mistake(f"{hook} gives nothing for {name!r}, only for {list(answer)}")
    return {name: answer[name] for name in names}


def by_own_names(operator: Operator, answer: Any, hook: str) -> dict[str, Any]:
    if not isinstance(answer, Mapping):
        raise Mistake(f"{hook} should give a dictionary by the tensors' names, not {type(answer).__name__}")
    if operator.signature.variadic("inputs") or operator.signature.variadic("outputs"):
        return dict(answer)
    return {operator.signature.own_name(str(name)) or name: value for name, value in answer.items()}


def traffic(operator: Operator, problem: Problem) -> tuple[int, int]:
    """The bytes that the operator must read, and must write."""
    whole = _total_bytes(problem.inputs), _total_bytes(output_tensors(operator, problem))
    if not (hook := operator.hooks.traffic):
        return whole
    with about(hook):
        read, written = hook(problem)
        for claimed, limit, what in (
            (read, whole[0], "read, but the inputs"),
            (written, whole[1], "written, but the outputs"),
        ):
            if not 0 <= claimed <= limit:
                raise Mistake(f"@op.traffic claims {claimed:,} bytes {what} hold {limit:,}")
        return int(read), int(written)


def flops(operator: Operator, problem: Problem) -> int:
    """0 for an operator that states none, which is then held to the memory roof alone."""
    if not (hook := operator.hooks.flops):
        return 0
    with about(hook):
        if not isinstance(count := hook(problem), Real) or not 0 <= float(count) <= MAX_FIGURE:
            raise Mistake(f"@op.flops should give a number from 0 to {MAX_FIGURE:g}, not {count!r}")
        return round(float(count))


def demand(operator: Operator, problem: Problem) -> Demand:
    floats = [each.dtype for each in problem.inputs.values() if each.dtype.startswith("float")]
    return Demand(*traffic(operator, problem), flops(operator, problem), half=floats[:1] == ["float16"])


def integer_ranges(operator: Operator, problem: Problem) -> dict[str, tuple[int, int]]:
    """The ranges that the operator declares, cut to their dtypes. One for an input of another type is ignored."""
    if not (hook := operator.hooks.ranges):
        return {}
    ranges = {}
    with about(hook):
        for name, (low, high) in by_own_names(operator, hook(problem), "@op.ranges").items():
            if name not in problem.inputs and name not in operator.inputs:
                raise Mistake(f"@op.ranges names {name!r}, which is no input; {suggestion(name, problem.inputs)}")
            if name in problem and "int" in problem[name].dtype and problem[name].size:
                limits = np.iinfo(problem[name].dtype)
                ranges[name] = math.ceil(max(low, limits.min)), math.floor(min(high, limits.max))
                if ranges[name][0] > ranges[name][1]:
                    raise Mistake(f"@op.ranges gives {name} {low} to {high}, which holds no {limits.dtype}")
    return ranges


def _shapes(operator: Operator, problem: Problem) -> dict[str, Any]:
    assert operator.hooks.shapes
    return by_own_names(operator, operator.hooks.shapes(problem), "@op.shapes")


def _checked(operator: Operator, outputs: Mapping[str, Any]) -> dict[str, Tensor]:
    checked = {}
    for name, given in outputs.items():
        if not isinstance(given, Tensor) or given.dtype not in ITEM_BYTES:
            raise Mistake(f"@op.shapes should give {name} a Tensor of one of {', '.join(ITEM_BYTES)}, not {given!r}")
        checked[name] = _as_stored(operator, "outputs", name, Tensor(given.dtype, tuple(map(int, given.shape))))
    return checked


def _as_stored(operator: Operator, role: Role, name: str, tensor: Tensor) -> Tensor:
    signature = operator.signature
    place = name if name in signature.names(role) else signature.variadic(role)
    return replace(tensor, packed=True) if place in signature.packed and tensor.dtype in PACKED_BYTES else tensor


def _total_bytes(tensors: Mapping[str, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors.values())


def _values(name: str, spec: TensorSpec) -> Any:
    if not spec.given:
        raise Invalid(f"inputs.{name}", "shapes the plan, so it needs `data` or a constant `value`")
    if spec.tensor.size > MAX_PARAMETER_VALUES:
        raise Invalid(f"inputs.{name}.shape", f"has more than {MAX_PARAMETER_VALUES} values")
    return given_values(spec).tolist()
