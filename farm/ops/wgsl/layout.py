"""WGSL's rules for laying a type out in memory, and values packed by them."""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from farm.model.spelling import suggestion
from farm.ops.plan import ceil_div
from farm.ops.wgsl.constants import Constants, Unreadable
from farm.ops.wgsl.declarations import Declaration, split_arguments, take_attributes

_FORMATS = {"u32": "<I", "i32": "<i", "f32": "<f", "f16": "<e", "bool": "<I"}
_SUFFIXES = {"u": "u32", "i": "i32", "f": "f32", "h": "f16"}
_GENERIC = re.compile(r"(\w+)\s*(?:<(.*)>)?", re.DOTALL)
_DEEPEST = 64


class Misfit(Exception):
    """A value that is not of its type."""


@dataclass(frozen=True)
class Type:
    # As the shader spells it.
    name: str
    size: int
    align: int
    # Of a vector, a matrix or an array. An array whose length the binding sets has one element and no `count`.
    element: "Type | None" = None
    count: int | None = None
    # Of a struct: each member's offset and type.
    members: Mapping[str, tuple[int, "Type"]] = field(default_factory=dict)

    @property
    def stride(self) -> int:
        """From one to the next in an array."""
        return _rounded_up(self.size, self.align)

    @property
    def scalars(self) -> set[str]:
        parts = [self.element] if self.element else [member for _, member in self.members.values()]
        return set().union(*(part.scalars for part in parts)) if parts else {self.name}

    def __str__(self) -> str:
        members = ", ".join(f"{name}: {member}" for name, (_, member) in self.members.items())
        return f"{self.name} {{ {members} }}" if members else self.name


class Types:
    def __init__(self, declarations: Mapping[str, Declaration], constants: Constants) -> None:
        self._declarations = declarations
        self._constants = constants
        self._declared: dict[str, Type] = {}

    def named(self, spelling: str, depth: int = 0) -> Type:
        if depth > _DEEPEST or not (generic := _GENERIC.fullmatch(spelling.strip())):
            raise Unreadable(f"`{spelling}` is no type that the farm knows")
        name, arguments = generic[1], split_arguments(generic[2] or "")
        if name in self._declarations:
            if name not in self._declared:
                declared = self._declarations[name]
                is_struct = declared.kind == "struct"
                self._declared[name] = (
                    self._struct(declared, depth) if is_struct else self.named(declared.value, depth + 1)
                )
            return self._declared[name]
        if name in _FORMATS:
            return Type(name, size := struct.calcsize(_FORMATS[name]), size)
        element = self.named(arguments[0] if arguments else _SUFFIXES.get(name[-1], ""), depth + 1)
        if name == "atomic":
            # Any bits may be kept in one, as in a u32.
            return Type("u32", 4, 4)
        if name == "array":
            count = self._constants.integer(arguments[1]) if arguments[1:] else None
            return Type(spelling, (count or 1) * element.stride, element.align, element, count)
        if vector := re.fullmatch(r"vec([234])[iufh]?", name):
            return _vector(spelling, element, int(vector[1]))
        if matrix := re.fullmatch(r"mat([234])x([234])[fh]?", name):
            column = _vector(f"vec{matrix[2]}<{element.name}>", element, int(matrix[2]))
            return Type(spelling, int(matrix[1]) * column.stride, column.align, column, int(matrix[1]))
        raise Unreadable(f"`{spelling}` is no type that the farm knows")

    def _struct(self, declared: Declaration, depth: int) -> Type:
        members, end, widest = {}, 0, 1
        for text in split_arguments(declared.rest.partition("{")[2]):
            attributes, text = take_attributes(text)
            name, _, spelling = text.partition(":")
            member = self.named(" ".join(spelling.split()), depth + 1)
            given = {
                key: self._constants.integer("".join(attributes[key])) for key in {"align", "size"} & {*attributes}
            }
            align = given.get("align") or member.align
            members[name.strip()] = (offset := _rounded_up(end, align)), member
            end, widest = offset + given.get("size", member.size), max(widest, align)
        return Type(declared.name, _rounded_up(end, widest), widest, members=members)


def packed(kind: Type, value: Any, path: str) -> bytes:
    """What is left out is zero. `path` names the value in a Misfit."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    content = bytearray(kind.size)
    if kind.members:
        if not isinstance(value, Mapping):
            raise Misfit(f"{path} is a struct, so it takes a dictionary, not {value!r}")
        for name, part in value.items():
            if name not in kind.members:
                raise Misfit(f"{path} has no field {name!r} ({suggestion(str(name), kind.members)})")
            offset, member = kind.members[name]
            content[offset : offset + member.size] = packed(member, part, f"{path}.{name}")
    elif element := kind.element:
        if not isinstance(value, list | tuple | range):
            raise Misfit(f"{path} is {kind.name}, so it takes a list, not {value!r}")
        if element.count and all(isinstance(each, Real) for each in value):
            value = [value[start : start + element.count] for start in range(0, len(value), element.count)]
        if len(value) > (kind.count or len(value)):
            raise Misfit(f"{path} is {kind.name}, which has no room for {len(value)} elements")
        parts = [packed(element, each, f"{path}[{n}]").ljust(element.stride, b"\0") for n, each in enumerate(value)]
        content[: element.stride * len(parts)] = b"".join(parts)
    else:
        return struct.pack(_FORMATS[kind.name], scalar(kind.name, value, path))
    return bytes(content)


def scalar(name: str, value: Any, path: str) -> Any:
    """As that type holds it. A boolean may stand for an integer, and 0 or 1 for a boolean."""
    value = value.item() if isinstance(value, np.generic) else value
    try:
        held = value if name.startswith("f") else int(value)
        struct.pack(_FORMATS[name], held)
        if name.startswith("f") and not isinstance(value, bool):
            return float(held)
        if not name.startswith("f") and held == value and (name != "bool" or held <= 1):
            return held
    except (struct.error, ArithmeticError, TypeError, ValueError):
        pass
    raise Misfit(f"{path} is {name}, which cannot hold {value!r}")


def _vector(name: str, element: Type, lanes: int) -> Type:
    return Type(name, lanes * element.size, (2 if lanes == 2 else 4) * element.size, element, lanes)


def _rounded_up(size: int, step: int) -> int:
    return ceil_div(size, step) * step
