"""Which cases a command runs."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from farm.cases.flaws import Flaw, raise_errors, warning_lines
from farm.cases.gathering import Gathered, read_case_files
from farm.cases.locations import operators_in
from farm.cases.oversize import configurations
from farm.cases.reader import ReadFile
from farm.model.case import Case, TunableSpace
from farm.model.defaults import SUITES
from farm.model.errors import InputError
from farm.model.filters import case_matches
from farm.model.limits import MAX_MATRIX_JOBS
from farm.model.paths import shipped
from farm.model.spelling import suggestion
from farm.ops.source import Source

# After the name of a case that `ab` runs a second time.
REDEFINED = " (as B defines it)"


class Selected(NamedTuple):
    op: str
    case: Case
    # Of the operator's own tunables, with those that the case pins.
    tunable_space: TunableSpace


class Selection(NamedTuple):
    cases: list[Selected]
    warnings: list[str]


class Offered(NamedTuple):
    """The cases that --case chooses among, by operator and name."""

    cases: dict[tuple[str, str], tuple[ReadFile, Selected]]
    read_files: list[ReadFile]
    flaws: list[Flaw]
    # Where they were looked for, in words.
    among: str


def select_cases(
    sources: Mapping[str, Source],
    paths: Sequence[Path] = (),
    suite: str | None = None,
    ops: Sequence[str] = (),
    globs: Sequence[str] = (),
    kernels: Sequence[Path] = (),
) -> Selection:
    """The checked cases that the arguments ask for. Raises one InputError that lists every problem."""
    if globs and not paths:
        # Checking every shipped file would slow the start. An error is worded from all of them, below.
        with suppress(InputError):
            offered = offer_cases(sources, paths, suite, ops, kernels, globs, partial(_may_match, globs))
            return choose_cases([offered], globs)[0]
    return choose_cases([offer_cases(sources, paths, suite, ops, kernels, globs)], globs)[0]


def offer_cases(
    sources: Mapping[str, Source],
    paths: Sequence[Path],
    suite: str | None,
    ops: Sequence[str],
    kernels: Sequence[Path],
    globs: Sequence[str],
    may_matter: Callable[[Path], bool] = lambda path: True,
) -> Offered:
    """With no paths, cases come from the shipped files and from those in the `kernels` folders.

    A folder's case replaces a shipped one of its name. With neither a suite nor operators, `kernels` picks its own.
    A case that cannot be read is an error only if the suite and the globs might select it.
    """
    if suite is not None and suite not in SUITES:
        raise InputError(f"--suite: unknown suite {suite!r}; {suggestion(suite, SUITES)}")
    if not (paths or suite or ops):
        ops = operators_in(sources, kernels)
    suite = suite or (None if paths else "all")
    gathered = read_case_files(sources, paths, suite, ops, kernels, may_matter)
    read_files, flaws = gathered.read_files, _that_matter(gathered, suite, globs)
    raise_errors(flaws)
    unread = {(flaw.file, flaw.case) for flaw in gathered.flaws if not flaw.warning}
    cases = {
        (read_file.op, case.name): (read_file, Selected(read_file.op, case, read_file.space_of(case)))
        for read_file in read_files
        for case in read_file.cases
        if read_file.op
        and _in_suite(case, suite)
        and unread.isdisjoint((str(read_file.path), n) for n in (case.name, None))
    }
    among = f"suite {suite}" if suite else "the files given"
    return Offered(cases, read_files, flaws, among + (f" for {', '.join(dict.fromkeys(ops))}" if ops else ""))


def choose_cases(offers: Sequence[Offered], globs: Sequence[str]) -> list[Selection]:
    """What the globs select of each offer. Each glob must match in one of them."""
    cases, among = [key for offered in offers for key in offered.cases], offers[-1].among
    if not cases:
        notes = [str(flaw) for offered in offers for flaw in offered.flaws if not flaw.file]
        raise InputError("\n  ".join([f"there is no case in {among}", *notes]))
    for glob in globs:
        if not any(_matches(op, name, [glob]) for op, name in cases):
            hint = suggestion(glob, (name for _, name in cases))
            raise InputError(f"--case {glob!r} matches no case in {among}; {hint}")
    return [_chosen(offered, globs) for offered in offers]


def _chosen(offered: Offered, globs: Sequence[str]) -> Selection:
    chosen = [each for (op, name), each in offered.cases.items() if not globs or _matches(op, name, globs)]
    if sum(configurations(each.tunable_space) for _, each in chosen) > MAX_MATRIX_JOBS:
        raise InputError(f"cases times tunables is past the limit of {MAX_MATRIX_JOBS:,} jobs; select fewer")

    # Warnings about cases that will not run would bury the others.
    running = {(str(read_file.path), label) for read_file, each in chosen for label in (each.case.name, None)}
    read = {str(read_file.path) for read_file in offered.read_files}
    relevant = [each for each in offered.flaws if (each.file, each.case) in running or each.file not in read]
    return Selection([each for _, each in chosen], warning_lines(relevant))


def _that_matter(gathered: Gathered, suite: str | None, globs: Sequence[str]) -> list[Flaw]:
    """Without the errors of unselected cases. In upstream's collection, an error only leaves its case out."""
    read_files, flaws = {str(each.path): each for each in gathered.read_files}, []
    left_out: dict[object, Flaw] = {}
    for flaw in gathered.flaws:
        if flaw.is_inherited:
            continue
        if not flaw.warning and flaw.case is not None:
            read_file = read_files[flaw.file]
            named = not globs or (isinstance(flaw.case, str) and _matches(read_file.op or "", flaw.case, globs))
            if not (named and read_file.may_be_in(suite, flaw.case)):
                continue
        if flaw.warning or flaw.file not in gathered.collected:
            flaws.append(flaw)
        else:
            left_out.setdefault((flaw.file, flaw.case), Flaw("", f"left out: {flaw}", warning=True))
    return [*flaws, *left_out.values()]


def _in_suite(case: Case, suite: str | None) -> bool:
    return case.bench.primary if suite == "primary" else suite in (None, "all", "founding", "conformance", case.preset)


def _may_match(globs: Sequence[str], path: Path) -> bool:
    """Only a shipped file is known to be plain JSON, in a folder of its operator's name."""
    if not path.is_relative_to(shipped("cases")):
        return True
    with suppress(ValueError, KeyError, TypeError, OSError):
        return any(_matches(path.parent.name, case["name"], globs) for case in json.loads(path.read_bytes())["cases"])
    return True


def _matches(op: str, name: str, globs: Sequence[str]) -> bool:
    return any(case_matches(op, name, glob.removesuffix(REDEFINED)) for glob in globs)
