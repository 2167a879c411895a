"""Looks up ONNX's operators. The `onnx` package is slow to import, so only what needs it does so."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnx.defs import OpSchema


@cache
def onnx_schemas() -> dict[str, "OpSchema"]:
    """The latest version of each standard operator."""
    from onnx import defs

    names = {each.name for each in defs.get_all_schemas() if not each.domain}
    return {name: defs.get_schema(name) for name in sorted(names) if defs.has(name)}


def marked(formal: "OpSchema.FormalParameter") -> str:
    """An input's or an output's name as an Operator takes it."""
    option = type(formal.option)
    return formal.name + {option.Optional: "?", option.Variadic: "*"}.get(formal.option, "")
