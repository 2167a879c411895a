"""Which cases an `ab` run has, when its folders differ in their operators or their case files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from farm.cases.selection import Offered, Selected, choose_cases, offer_cases
from farm.model.errors import InputError
from farm.model.job import Side
from farm.ops.source import Source

_REDEFINED = " (as B defines it)"


class SidedCase(NamedTuple):
    selected: Selected
    name: str
    # Set where the other side lacks the operator, or has been allowed to drop the case.
    only: Side | None = None
    redefined: bool = False


class Folder(NamedTuple):
    path: Path
    sources: Mapping[str, Source]


def cases_of_both(
    a: Folder,
    b: Folder,
    paths: Sequence[Path],
    suite: str | None,
    ops: Sequence[str],
    globs: Sequence[str],
    accept: bool,
) -> tuple[list[SidedCase], list[str]]:
    """The cases, and warnings. A's cases are among its checks, so B escapes them only if `accept` is set."""
    own = [name for side in (a, b) for name, source in side.sources.items() if source.folder]
    ops = ops if ops or paths else list(dict.fromkeys(own))
    of_b, warnings = offer_cases({**a.sources, **b.sources}, paths, suite, ops, [b.path]), []
    of_a: Offered = of_b
    if not paths:
        try:
            of_a = offer_cases({**b.sources, **a.sources}, paths, suite, ops, [a.path])
        except InputError as error:
            if not of_b.cases:
                raise
            warnings.append(f"only B's cases are run, because A's cannot be read: {error}")
    selections = choose_cases([of_a, of_b], globs)
    old, new = ({(each.op, each.case.name): each for each in selection.cases} for selection in selections)
    if not any(op in own for op, _ in old | new):
        raise InputError(f"neither {a.path} nor {b.path} has kernels for the selected cases")

    cases = []
    for op, name in new | old:
        before, after = old.get((op, name)), new.get((op, name))
        if op not in a.sources or op not in b.sources:
            cases.append(SidedCase((old | new)[op, name], name, "a" if op in a.sources else "b"))
        elif after is None:
            dropped = any(offered == op for offered, _ in of_b.cases)
            cases.append(SidedCase(old[op, name], name, "a" if dropped and accept else None, redefined=dropped))
        elif before is None or before.case.to_blob() == after.case.to_blob():
            cases.append(SidedCase(after, name))
        elif accept:
            cases.append(SidedCase(after, name, redefined=True))
        else:
            held = before._replace(tunable_space=after.tunable_space)
            cases += [SidedCase(held, name, redefined=True), SidedCase(after, name + _REDEFINED)]
    return cases, list(dict.fromkeys([*warnings, *(line for each in selections for line in each.warnings)]))
