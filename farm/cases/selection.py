"""Which cases a command runs."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from farm.cases.flaws import Flaw, raise_errors, warning_lines
from farm.cases.locations import default_files, is_conformance, named_files, operator_folders
from farm.cases.naming import find_operator, unknown_operator
from farm.cases.oversize import configurations
from farm.cases.reader import ReadFile, read_case_file
from farm.model.case import Case, TunableSpace
from farm.model.defaults import SUITES
from farm.model.errors import InputError
from farm.model.limits import MAX_MATRIX_JOBS
from farm.model.spelling import suggestion
from farm.ops.source import Source


class Selected(NamedTuple):
    op: str
    case: Case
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
    return choose_cases([offer_cases(sources, paths, suite, ops, kernels)], globs)[0]


def offer_cases(
    sources: Mapping[str, Source], paths: Sequence[Path], suite: str | None, ops: Sequence[str], kernels: Sequence[Path]
) -> Offered:
    """With no paths, cases come from the shipped files and from those in the `kernels` folders.

    A folder's case replaces a shipped one of its name. With neither a suite nor operators, `kernels` picks its own.
    """
    if suite is not None and suite not in SUITES:
        raise InputError(f"--suite: unknown suite {suite!r}; {suggestion(suite, SUITES)}")
    if not (paths or suite or ops):
        changed = [name for name, source in sources.items() if source.folder]
        ops = [*changed, *(name for name, _ in operator_folders(sources, kernels))]
    suite = suite or (None if paths else "all")
    read_files, flaws = read_case_files(sources, paths, suite, ops, kernels)
    raise_errors(flaws)
    cases = {
        (read_file.op, case.name): (read_file, Selected(read_file.op, case, read_file.tunable_space))
        for read_file in read_files
        for case in read_file.cases
        if read_file.op and _in_suite(case, suite)
    }
    among = f"suite {suite}" if suite else "the files given"
    return Offered(cases, read_files, flaws, among + (f" for {', '.join(dict.fromkeys(ops))}" if ops else ""))


def choose_cases(offers: Sequence[Offered], globs: Sequence[str]) -> list[Selection]:
    """What the globs select of each offer. Each glob must match in one of them."""
    names, among = [name for offered in offers for _, name in offered.cases], offers[-1].among
    if not names:
        raise InputError(f"there is no case in {among}")
    for glob in globs:
        if not any(_matches(name, glob) for name in names):
            raise InputError(f"--case {glob!r} matches no case in {among}; {suggestion(glob, names)}")
    return [_chosen(offered, globs) for offered in offers]


def _chosen(offered: Offered, globs: Sequence[str]) -> Selection:
    chosen = [each for (_, name), each in offered.cases.items() if not globs or any(_matches(name, g) for g in globs)]
    if sum(configurations(each.tunable_space, each.case.tunables) for _, each in chosen) > MAX_MATRIX_JOBS:
        raise InputError(f"cases times tunables is past the limit of {MAX_MATRIX_JOBS:,} jobs; select fewer")

    # Warnings about cases that will not run would bury the others.
    running = {(str(read_file.path), label) for read_file, each in chosen for label in (each.case.name, None)}
    read = {str(read_file.path) for read_file in offered.read_files}
    relevant = [each for each in offered.flaws if (each.file, each.case) in running or each.file not in read]
    return Selection([each for _, each in chosen], warning_lines(relevant))


def read_case_files(
    sources: Mapping[str, Source],
    paths: Sequence[Path] = (),
    suite: str | None = None,
    ops: Sequence[str] = (),
    kernels: Sequence[Path] = (),
) -> tuple[list[ReadFile], list[Flaw]]:
    """The files that may hold the suite's cases (with no suite, every file), and all that is wrong with them."""
    names = [_known_operator(name, sources) for name in ops]
    if paths:
        files, flaws = named_files(paths)
    else:
        files, flaws = [path for op, path in default_files(sources, kernels) if not names or op in names], []
    wanted = [path for path in files if suite is None or is_conformance(path) == (suite == "conformance")]
    read_files = [read_file for path in wanted if (read_file := read_case_file(path, sources, names))]
    flaws += [flaw for read_file in read_files for flaw in read_file.flaws]
    return read_files, flaws + (_shared_names(read_files) if paths else [])


def _known_operator(name: str, sources: Mapping[str, Source]) -> str:
    if known := find_operator(name, sources):
        return known
    raise InputError(f"--op: {unknown_operator(name, sources)}")


def _shared_names(read_files: Sequence[ReadFile]) -> list[Flaw]:
    """Results are known by operator and case name, so two files cannot both use one."""
    homes: dict[tuple[str, str], Path] = {}
    return [
        Flaw("name", f"duplicate case name: {home} has it too", case=case.name, file=str(read_file.path))
        for read_file in read_files
        for case in read_file.cases
        if read_file.op and (home := homes.setdefault((read_file.op, case.name), read_file.path)) != read_file.path
    ]


def _in_suite(case: Case, suite: str | None) -> bool:
    return case.bench.primary if suite == "primary" else suite in (None, "all", "conformance", case.preset)


def _matches(name: str, glob: str) -> bool:
    # A name with brackets in it does not match itself as a pattern.
    return name == glob or fnmatchcase(name, glob)
