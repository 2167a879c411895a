"""Which operator a name, or a file that gives no name, stands for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from farm.cases.fit import check_attribute_names, check_case, check_tensor_names
from farm.cases.flaws import Flaw
from farm.cases.locations import upstream_operator
from farm.cases.numbers import conform_case
from farm.cases.values import misfits_of
from farm.model.case import Case
from farm.model.defaults import FOUNDING
from farm.model.spelling import suggestion
from farm.ops.loader import load_operator
from farm.ops.onnx_schemas import onnx_schemas
from farm.ops.source import Source

# A file's first cases say as much about its operator as all of them.
_CASES_COMPARED = 50
_CONTRIB = "com.microsoft."


def find_operator(name: str, known: Iterable[str]) -> str | None:
    """The known operator that `name` spells, in any letter case and with or without ONNX's domain."""
    matches = [each for each in known if _plain(each) in (_plain(name), _plain(name).removeprefix(_CONTRIB))]
    # ONNX Runtime's own operators are known by their bare names, but some of those are other operators in ONNX.
    matches = [each for each in matches if _plain(each) == _plain(name) or each not in onnx_schemas()]
    return name if name in matches else next(iter(matches), None)


def unknown_operator(name: str, known: Iterable[str]) -> str:
    bare = name.rpartition(".")[2]
    hint = f"`farm new {bare} --shader FILE` starts one" if bare in onnx_schemas() else suggestion(bare, known)
    return f"unknown operator {name!r} (add your own with --kernels DIR); {hint}"


def operator_named(path: Path, stated: str | None, known: Mapping[str, Source]) -> str | None:
    """The name that a file's `op`, its folder or its own name gives, whether or not that operator is known."""
    folder = path.absolute().parent
    if stated is not None:
        return stated
    if (folder / "op.py").is_file():
        at_home = [name for name, source in known.items() if source.folder and source.home == folder.name]
        at_home = at_home or [folder.name]
        return at_home[0] if len(at_home) == 1 else find_operator(path.stem, at_home)
    return upstream_operator(path) or find_operator(folder.name, known) or find_operator(path.stem, known)


def infer_operator(
    cases: Sequence[Case], sources: Mapping[str, Source], asked: Sequence[str]
) -> tuple[str | None, list[Flaw]]:
    """The operator that the cases fit best. A tie goes to --op, then to the user's own, then to a founding one."""
    fits = {name: _fit(source, cases[:_CASES_COMPARED]) for name, source in sources.items()}
    best = [name for name, fit in fits.items() if fit == max(fits.values()) and fit[0]]
    chosen = [name for name in best if name in asked]
    if not chosen:
        best = [name for name in best if sources[name].folder] or best
        chosen = [name for name in best if name in FOUNDING and sources[name].origin == "built-in"] or best
        chosen = chosen or list(asked)
    if len(chosen) == 1:
        guess = Flaw("op", f"not given; taken as {chosen[0]} from the tensor names and attributes", warning=True)
        return chosen[0], [] if chosen[0] in asked else [guess]
    doubt = f"fit {' and '.join(best)} alike" if best else "fit none of the operators that `farm ops` lists"
    return None, [Flaw("op", f'not given, and the tensor names and attributes {doubt}; add "op" or pass --op')]


def _fit(source: Source, cases: Sequence[Case]) -> tuple[int, int, int]:
    """How many cases have the operator's tensors; of those, how many have only its attributes, and are valid."""
    operator = load_operator(source)
    named = [conform_case(operator, case) for case in cases if not any(check_tensor_names(operator, case))]
    return (
        len(named),
        sum(not any(check_attribute_names(operator, case)) for case in named),
        sum(all(flaw.warning for flaw in check_case(source, operator, case, misfits_of(case))) for case in named),
    )


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold()).removeprefix("ai.onnx.")
