"""The JSON Schema that editors use to complete and check case files."""

from typing import Any

from farm.model.case import DTYPE_ALIASES, CaseFile


def case_file_schema() -> dict[str, Any]:
    schema = CaseFile.model_json_schema()
    schema["$defs"]["TensorSpec"]["properties"]["dtype"]["enum"] += DTYPE_ALIASES
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "farm case file",
        # VS Code reads these two.
        "allowComments": True,
        "allowTrailingCommas": True,
    }
