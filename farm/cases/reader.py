"""Reads one case file, and finds everything that is wrong with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from farm.cases import document, fields, oversize
from farm.cases.fit import check_case, check_metrics, check_tunables
from farm.cases.flaws import Flaw, field_name
from farm.cases.naming import find_operator, infer_operator, operator_named, unknown_operator
from farm.cases.numbers import conform_case, conform_space
from farm.cases.values import check_values
from farm.model.case import Case, CaseFile, TunableSpace
from farm.model.limits import MAX_NAME_LENGTH
from farm.ops.loader import load_operator
from farm.ops.source import Source


@dataclass
class ReadFile:
    """A file's content. It may be run only if every flaw is a warning."""

    path: Path
    op: str | None = None
    tunable_space: TunableSpace = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    flaws: list[Flaw] = field(default_factory=list)

    def note(self, flaws: Iterable[Flaw], case: str | int | None = None) -> None:
        self.flaws += [replace(flaw, case=case, file=str(self.path)) for flaw in flaws]


def read_case_file(path: Path, sources: Mapping[str, Source], ops: Sequence[str] = ()) -> ReadFile | None:
    """None if the file is for an operator other than `ops`, which are names in `sources`."""
    read_file = ReadFile(path)
    try:
        header, entries = _read_outline(read_file)
    except document.Unreadable as error:
        read_file.note([Flaw("", str(error))])
        return read_file
    if (name := operator_named(path, header.op, sources)) is not None:
        read_file.op = find_operator(name, sources)
        if ops and read_file.op not in ops:
            return None
        if read_file.op is None:
            read_file.note([Flaw("op", unknown_operator(name, sources))])
    _read_cases(read_file, entries)
    if name is None and read_file.cases:
        read_file.op, doubts = infer_operator(read_file.cases, sources, ops)
        if ops and read_file.op and read_file.op not in ops:
            return None
        read_file.note(doubts)
    _check(read_file, sources[read_file.op] if read_file.op else None)
    return read_file


def _read_outline(read_file: ReadFile) -> tuple[CaseFile, dict[int, Any]]:
    """The file's own fields, and by their place the cases that are worth validating."""
    text = document.read_text(read_file.path)
    oversize.refuse_too_many_cases(text)
    data = document.parse(text)
    if not isinstance(data, dict):
        raise document.Unreadable('should be an object, like {"cases": [...]}')
    listed = isinstance(data.get("cases"), list)
    entries = data["cases"] if listed else []
    own = {**data, "cases": []} if listed else dict(data)
    header, flaws = (None, []) if any(document.faults(own)) else fields.validate(CaseFile, own)
    read_file.note(flaws)
    if header is None:
        stated = data.get("op")
        header = CaseFile.model_construct(op=stated if isinstance(stated, str) else None, cases=[])
    # A value listed twice would run twice under one name.
    read_file.tunable_space = {name: list(dict.fromkeys(values)) for name, values in header.tunable_space.items()}
    oversize.refuse_large_matrix(read_file.tunable_space, entries)
    if listed and not entries:
        read_file.note([Flaw("cases", "is empty")])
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
    return header, sound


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
    if operator:
        read_file.tunable_space = conform_space(operator, read_file.tunable_space)
        read_file.cases = [conform_case(operator, case) for case in read_file.cases]
        read_file.note(check_tunables(operator, read_file.tunable_space, "tunableSpace"))
    for case in read_file.cases:
        flaws = check_case(source, operator, case) if source and operator else check_metrics(case, None)
        read_file.note([*check_values(case), *flaws], case.name)


def _label(entry: Any, index: int) -> str | int:
    name = entry.get("name") if isinstance(entry, dict) else None
    return name if isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH else index + 1
