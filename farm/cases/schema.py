"""The JSON Schema that editors use to complete and check case files."""

from typing import Any

from farm.model.case import DTYPE_ALIASES, CaseFile


def case_file_schema() -> dict[str, Any]:
    schema = CaseFile.model_json_schema()
    tensor, pattern, metric = (schema["$defs"][name]["properties"] for name in ("TensorSpec", "Pattern", "Metric"))
    # Spellings and forms that are converted before the models see them.
    tensor["dtype"]["enum"] += DTYPE_ALIASES
    tensor["dist"]["anyOf"][0]["enum"].extend(["linearMod", "uniformBits"])
    metric["type"]["enum"].append("gflops")
    pattern["values"]["anyOf"] += [
        {"type": "object", "properties": {"$ref": {"type": "string"}}, "required": ["$ref"]},
        {"type": "array", "items": {"type": "string", "pattern": "^[+-]?[0-9]+$"}},
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "farm case file",
        # VS Code reads these two.
        "allowComments": True,
        "allowTrailingCommas": True,
    }
