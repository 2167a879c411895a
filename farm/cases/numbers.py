"""JSON has one kind of number, so 64.0 may stand for 64 and 2 for 2.0. The operator's default says which is meant."""

from collections.abc import Mapping
from typing import Any

from farm.model.case import Case, TunableSpace
from farm.ops.operator import Operator

# Past this, an integer and its float are not the same number.
_EXACT = 2**53


def conform_case(operator: Operator, case: Case) -> Case:
    groups = {
        "args": _conform(case.args, operator.attrs),
        "attrs": _conform(case.attrs, operator.attrs),
        "tunables": _conform(case.tunables, operator.tunables),
        "tunable_space": _conform(case.tunable_space, operator.tunables),
        "vars": _conform(case.vars, {}),
    }
    return case.model_copy(update=groups)


def conform_space(operator: Operator, space: TunableSpace) -> TunableSpace:
    return _conform(space, operator.tunables)


def _conform(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _number(value, _is_real(defaults.get(name))) for name, value in values.items()}


def _is_real(default: Any) -> bool:
    return any(map(_is_real, default)) if isinstance(default, list | tuple) else isinstance(default, float)


def _number(value: Any, real: bool) -> Any:
    if isinstance(value, list):
        return [_number(item, real) for item in value]
    if type(value) in (int, float) and abs(value) <= _EXACT and value == int(value):
        return float(value) if real else int(value)
    return value
