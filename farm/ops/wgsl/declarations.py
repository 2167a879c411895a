"""Splits a module into its top-level declarations."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

_STRUCTURE = re.compile(r"[{};]")
_ATTRIBUTE = re.compile(r"\s*@\s*(\w+)\s*")
_HEAD = re.compile(r"\s*(fn|struct|alias|const|override|var)\b\s*(?:<([^>]*)>)?\s*(\w+)")
# Not a member, nor an attribute.
_NAME = re.compile(r"(?<![\w.@])[^\W\d]\w*")
_LOCAL = re.compile(r"\b(?:let|var|const)\b\s*(?:<[^>]*>\s*)?(\w+)|[(,]\s*(?:@\w+\s*(?:\([^)]*\))?\s*)*(\w+)\s*:")

Attributes = Mapping[str, list[str]]


@dataclass(frozen=True)
class Declaration:
    # Its keyword; for a variable, its address space.
    kind: str
    name: str
    writable: bool
    # Each one's arguments, as they are written.
    attributes: Attributes
    # All that follows the name.
    rest: str

    @property
    def type(self) -> str:
        return " ".join(self._sides[0].strip().removeprefix(":").split())

    @property
    def value(self) -> str:
        return self._sides[1].strip()

    @property
    def _sides(self) -> tuple[str, str]:
        """Of the sign of assignment. One in round brackets is part of a comparison in the type."""
        depth = 0
        for mark in re.finditer(r"[()=]", self.rest):
            depth += {"(": 1, ")": -1}.get(mark[0], 0)
            if mark[0] == "=" and not depth:
                return self.rest[: mark.start()], self.rest[mark.end() :]
        return self.rest, ""

    @cached_property
    def mentions(self) -> set[str]:
        """The module's own names that it may use."""
        arguments = " ".join(each for own in self.attributes.values() for each in own)
        hidden = local_names(self.rest) if self.kind == "fn" else set()
        return names_in(self.rest) - hidden | names_in(arguments)


def names_in(code: str) -> set[str]:
    return set(_NAME.findall(code))


def local_names(function: str) -> set[str]:
    """The parameters, variables and constants that this text of a function declares."""
    return {name for match in _LOCAL.findall(function) for name in match if name}


def declarations_in(code: str) -> dict[str, Declaration]:
    """By name. The code has no comments."""
    found = {}
    for text in _top_level(code):
        attributes, text = take_attributes(text)
        if head := _HEAD.match(text):
            space, *access = split_arguments(head[2] or "") or [head[1]]
            found[head[3]] = Declaration(space, head[3], access == ["read_write"], attributes, text[head.end() :])
    return found


def used_by(name: str, declarations: Mapping[str, Declaration]) -> list[Declaration]:
    """All that a declaration uses, however indirectly, in the module's order."""
    reached, waiting = {name}, [name]
    while waiting:
        new = declarations[waiting.pop()].mentions & declarations.keys() - reached
        reached |= new
        waiting += new
    return [each for each in declarations.values() if each.name in reached]


def take_attributes(text: str) -> tuple[Attributes, str]:
    """Those that the text starts with, and what follows them."""
    attributes: dict[str, list[str]] = {}
    while found := _ATTRIBUTE.match(text):
        text, depth, end = text[found.end() :], 0, 0
        for bracket in re.finditer(r"[()]", text) if text.startswith("(") else ():
            depth, end = depth + (1 if bracket[0] == "(" else -1), bracket.end()
            if not depth:
                break
        attributes[found[1]], text = split_arguments(text[1 : max(1, end - 1)]), text[end:]
    return attributes, text


def split_arguments(text: str) -> list[str]:
    """At the commas outside all brackets."""
    parts, start, round_depth, angle_depth = [], 0, 0, 0
    for mark in re.finditer(r"<<|[(),<>]", text):
        round_depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if not round_depth:
            angle_depth = max(0, angle_depth + {"<": 1, ">": -1}.get(mark[0], 0))
            if mark[0] == "," and not angle_depth:
                parts.append(text[start : mark.start()])
                start = mark.end()
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


def _top_level(code: str) -> Iterator[str]:
    start = depth = 0
    for mark in _STRUCTURE.finditer(code):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if not depth:
            yield code[start : mark.start()]
            start = mark.end()
