"""Reads one case file, and finds everything that is wrong with it."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from farm.cases import document, fields, oversize
from farm.cases.fit import check_case, check_metrics, check_requirements
from farm.cases.flaws import Flaw, field_name
from farm.cases.naming import find_operator, infer_operator, operator_named, unknown_operator
from farm.cases.numbers import conform_case, conform_space
from farm.cases.references import resolve_references
from farm.cases.tunables import check_file_tunables, tunables_of
from farm.cases.values import check_values, misfits_of
from farm.model.case import PRESETS, Case, CaseFile, TunableSpace
from farm.model.limits import MAX_NAME_LENGTH
from farm.model.paths import shipped
from farm.ops.loader import load_operator
from farm.ops.source import Source


@dataclass
class ReadFile:
    """A file's content. A case may be run only if every flaw of its own and of the file is a warning."""

    path: Path
    op: str | None = None
    tunable_space: TunableSpace = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    flaws: list[Flaw] = field(default_factory=list)
    # The tunables that its operator has.
    tunables: Container[str] = ()
    # Every case as it was written, by its name or else its place.
    entries: dict[str | int, Any] = field(default_factory=dict)

    def space_of(self, case: Case) -> TunableSpace:
        """A case's own value pins a tunable, but is only the first to try where the case has a space for it too."""
        own = {name: [value] for name, value in case.tunables.items()}
        own |= {name: [*own.get(name, []), *values] for name, values in case.tunable_space.items()}
        # A value listed twice would run twice under one name.
        return {k: list(dict.fromkeys(v)) for k, v in (self.tunable_space | own).items() if k in self.tunables}

    def may_be_in(self, suite: str | None, label: str | int) -> bool:
        """For a case that could not be read."""
        match suite, self.entries.get(label):
            case "primary", dict(entry):
                return not isinstance(bench := entry.get("bench", {}), dict) or bench.get("primary", False) is not False
            case _, dict(entry) if suite in PRESETS and suite != "all":
                return entry.get("preset") == suite or entry.get("preset") not in (None, *PRESETS)
        return True

    def note(self, flaws: Iterable[Flaw], case: str | int | None = None) -> None:
        self.flaws += [replace(flaw, case=case, file=str(self.path)) for flaw in flaws]


def read_case_file(path: Path, sources: Mapping[str, Source], ops: Sequence[str] = ()) -> ReadFile | None:
    """None if the file is for an operator other than `ops`, which are names in `sources`."""
    read_file = ReadFile(path)
    try:
        return _read(read_file, _parsed(path), sources, ops)
    except document.Unreadable as error:
        read_file.note([Flaw("", str(error))])
        return read_file


def read_entries(path: Path, entries: list[Any], source: Source) -> ReadFile:
    """Cases that are in no file. `path` says where they are from."""
    read_file = _read(ReadFile(path), {"op": source.name, "cases": entries}, {source.name: source}, ())
    assert read_file
    return read_file


def _parsed(path: Path) -> dict[str, Any]:
    text = document.read_text(path)
    oversize.refuse_too_many_cases(text)
    if not isinstance(data := document.parse(text), dict):
        raise document.Unreadable('should be an object, like {"cases": [...]}')
    return data


def _read(
    read_file: ReadFile, data: dict[str, Any], sources: Mapping[str, Source], ops: Sequence[str]
) -> ReadFile | None:
    header, entries = _read_header(read_file, data)
    if (name := operator_named(read_file.path, header.op, sources)) is not None:
        read_file.op = find_operator(name, sources)
        if ops and read_file.op not in ops:
            return None
        if read_file.op is None:
            read_file.note([Flaw("op", unknown_operator(name, sources))])
    tunables = tunables_of(sources[read_file.op]) if read_file.op else None
    oversize.refuse_large_matrix(read_file.tunable_space, entries, tunables)
    sound = _sound_entries(read_file, data, entries)
    for index, flaws in resolve_references(sound, header.fixture_arrays).items():
        read_file.note(flaws, _label(sound.pop(index), index))
    _read_cases(read_file, sound)
    if name is None and read_file.cases:
        read_file.op, doubts = infer_operator(read_file.cases, sources, ops)
        if ops and read_file.op and read_file.op not in ops:
            return None
        read_file.note(doubts)
    _check(read_file, sources[read_file.op] if read_file.op else None)
    if read_file.op and not sources[read_file.op].folder and (read_file.path.parent / "op.py").is_file():
        cause = f"runs on the built-in {read_file.op}; for the op.py beside it, add --kernels {read_file.path.parent}"
        read_file.note([Flaw("", cause, warning=True)])
    return read_file


def _read_header(read_file: ReadFile, data: dict[str, Any]) -> tuple[CaseFile, list[Any]]:
    """The file's own fields, and its cases as they are written."""
    listed = isinstance(data.get("cases"), list)
    entries = data["cases"] if listed else []
    own = {**data, "cases": []} if listed else dict(data)
    header, flaws = (None, []) if any(document.faults(own)) else fields.validate(CaseFile, own)
    read_file.note(flaws)
    if header is None:
        stated, arrays = data.get("op"), data.get("fixtureArrays")
        header = CaseFile.model_construct(
            op=stated if isinstance(stated, str) else None,
            fixture_arrays=arrays if isinstance(arrays, dict) else {},
            cases=[],
        )
    read_file.tunable_space = {name: list(dict.fromkeys(values)) for name, values in header.tunable_space.items()}
    if listed and not entries:
        read_file.note([Flaw("cases", "is empty")])
    return header, entries


def _sound_entries(read_file: ReadFile, data: dict[str, Any], entries: list[Any]) -> dict[int, Any]:
    """By their place, the cases that are worth validating."""
    read_file.entries = {_label(entry, index): entry for index, entry in enumerate(entries)}
    sound = dict(enumerate(entries))
    faults = document.faults(data)
    if (place := oversize.first_oversize_case(entries)) is not None:
        read_file.note([Flaw("cases", "one is past a limit, so the others were not checked")])
        sound, faults = {place: entries[place]}, document.faults(entries[place], ("cases", place))
    for location, cause in faults:
        match location:
            case ("cases", int(index), *inside):
                read_file.note([Flaw(field_name(tuple(inside)), cause)], _label(entries[index], index))
                if cause != document.DUPLICATE_KEY:
                    sound.pop(index, None)
            case _:
                read_file.note([Flaw(field_name(location), cause)])
    return sound


def _read_cases(read_file: ReadFile, entries: Mapping[int, Any]) -> None:
    places: dict[str | int, int] = {}
    for index, entry in entries.items():
        label = _label(entry, index)
        if (first := places.setdefault(label, index)) != index:
            read_file.note([Flaw("name", f"duplicate case name: cases {first + 1} and {index + 1} have it")], label)
        case, flaws = fields.validate(Case, entry)
        read_file.note(flaws, label)
        if case:
            read_file.cases.append(case)


def _check(read_file: ReadFile, source: Source | None) -> None:
    """With no operator, it checks what can be checked without one."""
    operator = load_operator(source) if source else None
    if source and operator:
        read_file.tunable_space = conform_space(operator, read_file.tunable_space)
        read_file.cases = [conform_case(operator, case) for case in read_file.cases]
        read_file.tunables = tunables_of(source)
        # Whoever replaces a built-in kernel cannot edit the shipped cases.
        quiet = read_file.path.is_relative_to(shipped("cases"))
        for flaw in check_file_tunables(operator, read_file.tunables, read_file.tunable_space, read_file.cases):
            read_file.note([] if quiet and flaw.warning else [flaw], flaw.case)
    for case in read_file.cases:
        if case.why_never_run:
            continue
        flaws = [*check_values(case), *check_requirements(case)]
        misfits = misfits_of(case) if flaws else set()
        flaws += check_case(source, operator, case, misfits) if source and operator else check_metrics(case, None)
        read_file.note(flaws, case.name)


def _label(entry: Any, index: int) -> str | int:
    name = entry.get("name") if isinstance(entry, dict) else None
    return name if isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH else index + 1
