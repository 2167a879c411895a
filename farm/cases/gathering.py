"""Reads all the case files that a command names, or else those of its operators."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from farm.cases.flaws import Flaw
from farm.cases.locations import default_files, is_conformance, is_founding, named_files, upstream_operator
from farm.cases.naming import find_operator, unknown_operator
from farm.cases.reader import ReadFile, read_case_file
from farm.model.case import Case
from farm.model.errors import InputError
from farm.model.limits import MAX_NAME_LENGTH
from farm.ops.loader import load_operator
from farm.ops.source import Source


class Gathered(NamedTuple):
    read_files: list[ReadFile]
    flaws: list[Flaw]
    # The files from a checkout of upstream's collection.
    collected: set[str]


def read_case_files(
    sources: Mapping[str, Source],
    paths: Sequence[Path] = (),
    suite: str | None = None,
    ops: Sequence[str] = (),
    kernels: Sequence[Path] = (),
    may_matter: Callable[[Path], bool] = lambda path: True,
) -> Gathered:
    """The files that may hold the suite's cases (with no suite, every file), and all that is wrong with them."""
    names = [known_operator(name, sources) for name in ops]
    own = [] if paths else [(op, path) for op, path in default_files(sources, kernels) if not names or op in names]
    files, collected, flaws = named_files(paths) if paths else (list(dict.fromkeys(path for _, path in own)), set(), [])
    wanted = [path for path in files if _may_hold(path, suite) and may_matter(path)]
    foreign = {path: op for path in collected if (op := upstream_operator(path)) and not find_operator(op, sources)}
    if (left_out := sorted({foreign[path] for path in wanted if path in foreign})) and not names:
        listed = ", ".join(op.removeprefix("ai.onnx.") for op in left_out)
        flaws.append(Flaw("", f"left out, for want of an operator ({len(left_out)}): {listed}", warning=True))
    read_files = [each for path in wanted if path not in foreign and (each := read_case_file(path, sources, names))]
    if not paths and suite != "founding":
        supplied = {op for op, path in own if suite != "conformance" or is_conformance(path)}
        read_files += _from_onnx([sources[op] for op in names or sources if op not in supplied])
    flaws += [flaw for read_file in read_files for flaw in read_file.flaws]
    return Gathered(read_files, flaws + (_shared_names(read_files) if paths else []), set(map(str, collected)))


def _may_hold(path: Path, suite: str | None) -> bool:
    if suite == "founding":
        return is_founding(path)
    return suite is None or is_conformance(path) == (suite == "conformance")


def _from_onnx(without_cases: Sequence[Source]) -> list[ReadFile]:
    borrowers = [each for each in without_cases if each.folder and load_operator(each).signature.lenient]
    if not borrowers:
        return []
    from farm.cases.node_tests import read_node_tests

    return list(map(read_node_tests, borrowers))


def known_operator(name: str, sources: Mapping[str, Source]) -> str:
    if known := find_operator(name, sources):
        return known
    raise InputError(f"--op: {unknown_operator(name, sources)}")


def _shared_names(read_files: Sequence[ReadFile]) -> list[Flaw]:
    """Results are known by operator and case name, so two files can share one only for the very same case.

    A folder's test gives way.
    """
    taken = {(each.op, case.name) for each in read_files for case in each.cases}
    firsts: dict[tuple[str | None, str], tuple[Path, Case]] = {}
    flaws = []
    for read_file in sorted(read_files, key=lambda each: is_conformance(each.path)):
        op, path = read_file.op, read_file.path
        for index, case in enumerate(read_file.cases if op else ()):
            first_path, first = firsts.setdefault((op, case.name), (path, case))
            beside = first_path.parent == path.parent
            if first_path == path or (not beside and first.to_blob() == case.to_blob()):
                continue
            if not (beside and is_conformance(path)):
                flaws.append(Flaw("name", f"duplicate case name: {first_path} has it too", False, case.name, str(path)))
            elif all(flaw.warning for flaw in read_file.flaws if flaw.case == case.name):
                name = next(name for name in _test_names(case.name) if (op, name) not in taken)
                taken.add((op, name))
                read_file.cases[index] = case.model_copy(update={"name": name})
    return flaws


def _test_names(name: str) -> Iterator[str]:
    first = f"{name[: MAX_NAME_LENGTH - 10]}_test"
    yield first
    yield from (f"{first}{number}" for number in itertools.count(2))
