"""Reads one case file, and finds everything that is wrong with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from farm.cases import document, fields, oversize
from farm.cases.checks import check_case, check_metrics, check_tunables
from farm.cases.findings import Finding, field_name
from farm.cases.naming import find_operator, infer_operator, operator_named, unknown_operator
from farm.cases.numbers import conform_case, conform_space
from farm.cases.values import check_values
from farm.model.case import Case, CaseFile, TunableSpace
from farm.model.limits import MAX_NAME_LENGTH
from farm.ops.loader import load_operator
from farm.ops.source import Source


@dataclass
class Reading:
    """A file's content. It may be run only if every finding is a warning."""

    path: Path
    op: str | None = None
    tunable_space: TunableSpace = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def note(self, findings: Iterable[Finding], case: str | int | None = None) -> None:
        self.findings += [replace(finding, case=case, file=str(self.path)) for finding in findings]


def read_case_file(path: Path, sources: Mapping[str, Source], ops: Sequence[str] = ()) -> Reading | None:
    """None if the file is for an operator other than `ops`, which are names in `sources`."""
    reading = Reading(path)
    try:
        header, entries = _read_outline(reading)
    except document.Unreadable as error:
        reading.note([Finding("", str(error))])
        return reading
    if (name := operator_named(path, header.op, sources)) is not None:
        reading.op = find_operator(name, sources)
        if ops and reading.op not in ops:
            return None
        if reading.op is None:
            reading.note([Finding("op", unknown_operator(name, sources))])
    _read_cases(reading, entries)
    if name is None and reading.cases:
        reading.op, doubts = infer_operator(reading.cases, sources, ops)
        if ops and reading.op and reading.op not in ops:
            return None
        reading.note(doubts)
    _check(reading, sources[reading.op] if reading.op else None)
    return reading


def _read_outline(reading: Reading) -> tuple[CaseFile, dict[int, Any]]:
    """The file's own fields, and by their place the cases that are worth validating."""
    text = document.read_text(reading.path)
    oversize.refuse_too_many_cases(text)
    data = document.parse(text)
    if not isinstance(data, dict):
        raise document.Unreadable('should be an object, like {"cases": [...]}')
    listed = isinstance(data.get("cases"), list)
    entries = data["cases"] if listed else []
    own = {**data, "cases": []} if listed else dict(data)
    header, findings = (None, []) if any(document.faults(own)) else fields.validate(CaseFile, own)
    reading.note(findings)
    if header is None:
        stated = data.get("op")
        header = CaseFile.model_construct(op=stated if isinstance(stated, str) else None, cases=[])
    # A value listed twice would run twice under one name.
    reading.tunable_space = {name: list(dict.fromkeys(values)) for name, values in header.tunable_space.items()}
    oversize.refuse_large_matrix(reading.tunable_space, entries)
    if listed and not entries:
        reading.note([Finding("cases", "is empty")])
    sound = dict(enumerate(entries))
    faults = document.faults(data)
    if (place := oversize.first_oversize_case(entries)) is not None:
        reading.note([Finding("cases", "one is past a limit, so the others were not checked")])
        sound, faults = {place: entries[place]}, document.faults(entries[place], ("cases", place))
    for location, cause in faults:
        match location:
            case ("cases", int(index), *inside):
                reading.note([Finding(field_name(tuple(inside)), cause)], _label(entries[index], index))
                if cause != document.DUPLICATE_KEY:
                    sound.pop(index, None)
            case _:
                reading.note([Finding(field_name(location), cause)])
    return header, sound


def _read_cases(reading: Reading, entries: Mapping[int, Any]) -> None:
    places: dict[str | int, int] = {}
    for index, entry in entries.items():
        label = _label(entry, index)
        if (first := places.setdefault(label, index)) != index:
            reading.note([Finding("name", f"duplicate case name: cases {first + 1} and {index + 1} have it")], label)
        case, findings = fields.validate(Case, entry)
        reading.note(findings, label)
        if case:
            reading.cases.append(case)


def _check(reading: Reading, source: Source | None) -> None:
    """With no operator, it checks what can be checked without one."""
    operator = load_operator(source) if source else None
    if operator:
        reading.tunable_space = conform_space(operator, reading.tunable_space)
        reading.cases = [conform_case(operator, case) for case in reading.cases]
        reading.note(check_tunables(operator, reading.tunable_space, "tunableSpace"))
    for case in reading.cases:
        findings = check_case(source, operator, case) if source and operator else check_metrics(case, None)
        reading.note([*check_values(case), *findings], case.name)


def _label(entry: Any, index: int) -> str | int:
    name = entry.get("name") if isinstance(entry, dict) else None
    return name if isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH else index + 1
