"""From JSON data to models, with pydantic's complaints put in the file's terms."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import ValidationError

from farm.cases.flaws import Flaw, Location, field_name
from farm.model.base import Model
from farm.model.case import (
    DATA_FORMS,
    Bench,
    Case,
    CaseFile,
    Metric,
    Pattern,
    Provenance,
    Requirements,
    Skip,
    TensorSpec,
)
from farm.model.spelling import suggestion

M = TypeVar("M", Case, CaseFile)

_EXPECTED = {
    "dict_type": "an object",
    "model_type": "an object",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
}
# A field that takes several types fails once for each, with the type's name added to its location.
_UNIONS = (
    (
        re.compile(r"(?:inputs|outputs)\..*\.(?:value|(?:data|values)\[\d+\])"),
        'a number, "NaN", "Infinity" or "-Infinity"',
    ),
    (re.compile(r"(?:inputs|outputs)\..*\.(?:min|max)"), "a number"),
    (re.compile(r"bench\.metrics\[\d+\]\.value"), "a formula or a number"),
    (re.compile(r"tunables\..*|tunableSpace\..*\[\d+\]"), "a number, a boolean or text"),
)


def validate(model: type[M], data: Any) -> tuple[M | None, list[Flaw]]:
    """The model, or None if the data is wrong. Unknown fields are warned of, and taken out of `data`."""
    try:
        return model.model_validate(data), []
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
    for error in errors:
        if error["loc"][2:4] in [("data", form) for form in DATA_FORMS]:
            error["loc"] = error["loc"][:3] + error["loc"][4:]
    unknown: list[Location] = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
    if not unknown:
        return None, list(dict.fromkeys(map(_explained, errors)))
    for *parents, name in unknown:
        holder = data
        for key in parents:
            holder = holder[key]
        del holder[name]
    warnings = [_unknown(_owner(model, location), location) for location in unknown]
    valid, flaws = validate(model, data)
    return valid, flaws + warnings


def _owner(root: type[Model], location: Location) -> type[Model]:
    match location:
        case ("inputs" | "outputs", _, _):
            return TensorSpec
        case ("inputs" | "outputs", _, "data", _):
            return Pattern
        case ("requires", _):
            return Requirements
        case ("skipGpu", _):
            return Skip
        case ("bench", "metrics", _, _):
            return Metric
        case ("bench", _):
            return Bench
        case ("provenance", _):
            return Provenance
    return root


@lru_cache(maxsize=1024)
def _unknown(owner: type[Model], location: Location) -> Flaw:
    known = [field.alias or name for name, field in owner.model_fields.items()]
    return Flaw(field_name(location), f"unknown field, ignored; {suggestion(str(location[-1]), known)}", True)


def _explained(error: Mapping[str, Any]) -> Flaw:
    kind, field = error["type"], field_name(error["loc"])
    if kind == "missing":
        return Flaw(field, "is missing")
    if kind == "value_error":
        return Flaw(field, str(error["ctx"]["error"]))
    if kind in ("too_long", "string_too_long"):
        return Flaw(field, f"is longer than the limit of {error['ctx']['max_length']}")
    if kind in ("too_short", "string_too_short"):
        return Flaw(field, "is empty")
    parent = field_name(error["loc"][:-1])
    for pattern, expected in _UNIONS:
        if pattern.fullmatch(parent):
            return Flaw(parent, f"should be {expected}, not {_shown(error['input'])}")
    wanted = f"should be {_EXPECTED[kind]}" if kind in _EXPECTED else error["msg"].removeprefix("Input ")
    return Flaw(field, f"{wanted}, not {_shown(error['input'])}")


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:37] + "..."
