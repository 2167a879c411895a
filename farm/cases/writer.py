"""Writes case files in a layout that people can read: a line for each field of a case."""

import json
from collections.abc import Sequence

from farm.model.case import Case


def case_file_text(op: str, cases: Sequence[Case]) -> str:
    entries = ",\n".join(f"    {{\n{_fields(case)}\n    }}" for case in cases)
    return f'{{\n  "op": {json.dumps(op)},\n  "cases": [\n{entries}\n  ]\n}}\n'


def _fields(case: Case) -> str:
    fields = case.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return ",\n".join(f"      {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
