"""A shader's `enable` and `requires` directives: which it gets, and which of them wgpu must not see."""

import re
from collections.abc import Collection, Sequence

from farm.model.adapter import Capabilities
from farm.ops.plan import require
from farm.ops.subgroup_values import SUBGROUP_VALUES
from farm.ops.wgsl.comments import without_comments

F16 = "enable f16;"
SUBGROUPS = "enable subgroups;"
MATRICES = "enable chromium_experimental_subgroup_matrix;"
# Standard WGSL that wgpu rejects, although it has these features.
_NOT_FOR_WGPU = (SUBGROUPS, "requires subgroup_id;", "requires subgroup_uniformity;")

_DIRECTIVE = re.compile(r"\b(enable|requires)\s+(\w+(?:\s*,\s*\w+)*)\s*,?\s*;")
_USES = {
    F16: re.compile(r"f16|vec[234]h|mat[234]x[234]h"),
    SUBGROUPS: re.compile("|".join([r"subgroup[A-Z]\w+|quadBroadcast|quadSwap(X|Y|Diagonal)", *SUBGROUP_VALUES])),
    MATRICES: re.compile(r"subgroup_matrix_(left|right|result)"),
}


def take_directives(wgsl: str, origins: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The shader with blanks in their place, and the origin of each, spelt as a line with one name in it.

    WGSL wants them before all else, and an included file cannot know where it stands.
    """
    code, written = without_comments(wgsl), dict[str, str]()
    for found in _DIRECTIVE.finditer(code):
        for name in re.findall(r"\w+", found[2]):
            written.setdefault(f"{found[1]} {name};", origins[code.count("\n", 0, found.start())])
        wgsl = wgsl[: found.start()] + re.sub(r"[^\n]", " ", found[0]) + wgsl[found.end() :]
    return wgsl, written


def directives_for(words: Collection[str], written: Collection[str], gpu: Capabilities) -> list[str]:
    """Those of a shader with these words in its code. Raises Unsupported if the adapter lacks what it needs."""
    used = [directive for directive, use in _USES.items() if any(map(use.fullmatch, words))]
    wanted = list(dict.fromkeys([*used, *written]))
    require(
        gpu.subgroup_matrices or MATRICES not in wanted,
        "needs subgroup matrices, which the adapter lacks; only Dawn and Chromium offer them",
    )
    require(gpu.subgroups or SUBGROUPS not in used, "needs the subgroup feature, which the adapter lacks")
    require(gpu.f16 or F16 not in wanted, "needs the shader-f16 feature, which the adapter lacks")
    # A template may leave its directive outside `{% if SUBGROUPS %}`.
    return [directive for directive in wanted if gpu.subgroups or directive not in _NOT_FOR_WGPU]


def for_wgpu(wgsl: str) -> str:
    """With every line where it was."""
    for found in reversed(list(_DIRECTIVE.finditer(without_comments(wgsl)))):
        names = re.findall(r"\w+", found[2])
        if (kept := [name for name in names if f"{found[1]} {name};" not in _NOT_FOR_WGPU]) != names:
            text = f"{found[1]} {', '.join(kept)};" * bool(kept) + "\n" * found[0].count("\n")
            wgsl = wgsl[: found.start()] + text + wgsl[found.end() :]
    return wgsl
