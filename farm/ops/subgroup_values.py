"""Brings WGSL's built-in subgroup values from the generated entry point to the functions that name them.

Dawn takes whatever is read from a private variable to differ between threads, and would refuse a barrier in a loop
over `num_subgroups`. So a value that threads share travels as a parameter.
"""

import re

from farm.ops.wgsl.comments import without_comments

SUBGROUP_VALUES = ("subgroup_id", "num_subgroups", "subgroup_size", "subgroup_invocation_id")
_SHARED = SUBGROUP_VALUES[:3]


def pass_as_parameters(wgsl: str) -> tuple[str, list[str]]:
    """The shader with every line where it was, and the values that `main` now takes before its own parameters."""
    passed: list[str] = []
    for value in reversed(_SHARED):
        code = without_comments(wgsl)
        # An author's own variable of that name would clash with the parameter.
        if value not in code or re.search(rf"\b(let|var|const)\b\s*(<\w+>\s*)?{value}\b|\b{value}\s*:", code):
            continue
        users = _users(code, value)
        if "main" in users:
            passed.insert(0, value)
            for found in reversed(list(re.finditer(rf"(\bfn\s+)?(?<![\w@])(?:{'|'.join(users)})\s*\(", code))):
                wgsl = f"{wgsl[: found.end()]}{value}{': u32' if found[1] else ''}, {wgsl[found.end() :]}"
    return wgsl, passed


def _users(code: str, value: str) -> set[str]:
    """The functions that name the value, and all that call them."""
    _, *parts = re.split(r"\bfn\s+(\w+)", code)
    words = {name: set(re.findall(r"\w+", rest)) for name, rest in zip(parts[::2], parts[1::2], strict=True)}
    users: set[str] = set()
    while more := {name for name, own in words.items() if own & {value, *users}} - users:
        users |= more
    return users
