"""Which cases an `ab` run has, when its folders differ in their operators or their case files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from farm.cases.naming import find_operator
from farm.cases.selection import REDEFINED, Offered, Selected, Selection, choose_cases, offer_cases
from farm.model.defaults import BUILT_IN, FOUNDING
from farm.model.errors import InputError
from farm.model.job import Side
from farm.model.request import Request
from farm.ops.source import Source


class SidedCase(NamedTuple):
    selected: Selected
    name: str
    # Set where the other side lacks the operator, or has been allowed to drop the case.
    only: Side | None = None
    redefined: bool = False


class Folder(NamedTuple):
    # None for the built-in kernels.
    path: Path | None
    sources: Mapping[str, Source]

    @property
    def paths(self) -> list[Path]:
        return [self.path] if self.path else []


def cases_of_both(a: Folder, b: Folder, request: Request) -> tuple[list[SidedCase], list[str]]:
    """The cases, and warnings. A's cases are among its checks, so B escapes them only with `accept_checks`."""
    a, b = _without_stand_ins(a, b), _without_stand_ins(b, a)
    paths, suite, globs = request.paths, request.suite, request.cases
    own = list(dict.fromkeys(name for side in (a, b) for name, source in side.sources.items() if source.folder))
    wanted = request.ops if request.ops or paths else own
    known = {**a.sources, **b.sources}
    # Beside the built-in kernels, a namesake still has only its own cases.
    known |= {op: source for op, source in a.sources.items() if b.path is None and _is_namesake(source)}
    of_b = offer_cases(known, paths, suite, wanted, b.paths, globs)
    of_a, unread = ([], {}) if paths else _offers_of_base(a, b, suite, wanted, globs)
    offered = {op for offer in (*of_a, of_b) for op, _ in offer.cases}
    # A new operator must be verified, even if all that it has is its conformance cases.
    untried = [] if suite or request.ops or paths else [op for op in own if op not in a.sources and op not in offered]
    of_new = [offer_cases(known, (), "conformance", untried, b.paths, globs)] if untried else []

    selections = choose_cases([*of_a, *of_new, of_b], globs)
    old, new = _by_name(selections[: len(of_a)]), _by_name(selections[len(of_a) :])
    chosen = {op for op, _ in old | new}
    if chosen.isdisjoint(own):
        raise InputError(f"neither {a.path or BUILT_IN} nor {b.path or BUILT_IN} has kernels for the selected cases")
    warnings = [line for selection in selections for line in selection.warnings]
    warnings += [f"B is not held to A's cases of {op}, which cannot be read: {why}" for op, why in unread.items()]
    lone = a.sources.keys() ^ b.sources.keys()
    warnings += [
        f"{op} is in only one of the folders and has no selected case, so it is not verified"
        for op in sorted(lone - chosen)
    ]

    cases, accept = [], request.settings.accept_checks
    with_cases_in_b = {op for op, _ in of_b.cases}
    for op, name in new | old:
        before, after = old.get((op, name)), new.get((op, name))
        if op in lone:
            cases.append(SidedCase(after or old[op, name], name, "a" if op in a.sources else "b"))
        elif after is None:
            dropped = op in with_cases_in_b
            cases.append(SidedCase(old[op, name], name, "a" if dropped and accept else None, redefined=dropped))
        elif before is None or before.case.to_blob() == after.case.to_blob():
            cases.append(SidedCase(after, name, redefined=op in unread))
        elif accept:
            cases.append(SidedCase(after, name, redefined=True))
        else:
            held = before._replace(tunable_space=after.tunable_space)
            cases += [SidedCase(held, name, redefined=True), SidedCase(after, name + REDEFINED)]
    return cases, list(dict.fromkeys(warnings))


def _is_namesake(source: Source) -> bool:
    """Whether it may be older than the built-in operator of its name, if there is one."""
    return source.origin == "own" and source.name not in FOUNDING


def _without_stand_ins(side: Folder, other: Folder) -> Folder:
    """A built-in operator does not stand in for a namesake that only the other folder has."""
    namesakes = {op for op, source in other.sources.items() if _is_namesake(source)} if side.path else set()
    return side._replace(sources={op: each for op, each in side.sources.items() if each.folder or op not in namesakes})


def _offers_of_base(
    a: Folder, b: Folder, suite: str | None, ops: Sequence[str], globs: Sequence[str]
) -> tuple[list[Offered], dict[str, str]]:
    """One operator at a time, with the reason for each whose cases cannot be read: B may be what repairs it."""
    offers, unread = [], {}
    for op in filter(None, dict.fromkeys(find_operator(name, a.sources) for name in ops)):
        if a.path is None and _is_namesake(b.sources[op]):
            continue
        try:
            offers.append(offer_cases(a.sources, (), suite, [op], a.paths, globs))
        except InputError as error:
            if op not in b.sources:
                raise
            unread[op] = str(error)
    return offers, unread


def _by_name(selections: Sequence[Selection]) -> dict[tuple[str, str], Selected]:
    return {(each.op, each.case.name): each for selection in selections for each in selection.cases}
