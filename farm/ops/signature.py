"""An operator's tensors, and the names that they answer to."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from farm.ops.onnx_schemas import marked, onnx_schemas

T = TypeVar("T")
Role = Literal["inputs", "outputs"]
ROLES: tuple[Role, ...] = ("inputs", "outputs")


@dataclass(frozen=True)
class Signature:
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    parameters: tuple[str, ...]
    attributes: tuple[str, ...]
    # `?` or `*`, for each tensor that has one.
    marks: Mapping[str, str]
    packed: frozenset[str]
    # Whether the names are ONNX's, which other people's case files often do not use.
    lenient: bool = False

    @classmethod
    def of(
        cls,
        operator: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        parameters: Sequence[str],
        attributes: Iterable[str],
        packed: Sequence[str],
    ) -> Self:
        for names in (inputs, outputs):
            if sum(name.endswith("*") for name in names) > 1:
                raise ValueError(f"only one of {', '.join(names)} may end with *")
        marks = {name[:-1]: name[-1] for name in (*inputs, *outputs) if name.endswith(("?", "*"))}
        inputs, outputs = ([name.rstrip("?*") for name in names] for names in (inputs, outputs))
        if unknown := {*packed} - {*inputs, *outputs}:
            raise ValueError(f"`packed` names {min(unknown)!r}, which is none of {', '.join([*inputs, *outputs])}")
        return cls(operator, (*inputs,), (*outputs,), (*parameters,), (*attributes,), marks, frozenset(packed))

    def names(self, role: Role) -> tuple[str, ...]:
        return (*self.inputs, *self.parameters) if role == "inputs" else self.outputs

    def spelt(self, names: Iterable[str]) -> list[str]:
        return [name + self.marks.get(name, "") for name in names]

    def variadic(self, role: Role) -> str | None:
        return next((name for name in self.names(role) if self.marks.get(name) == "*"), None)

    def own_name(self, name: str) -> str | None:
        """Of the tensor that has this name in any letter case, here or in ONNX's operator."""
        own = (*self.names("inputs"), *self.outputs)
        if found := name if name in own else _in_any_case(name, own):
            return found
        return next((each for each, (theirs, _) in self._in_onnx.items() if theirs.casefold() == name.casefold()), None)

    def is_optional(self, name: str) -> bool:
        return name in self.parameters or (self.marks.get(name) or self._in_onnx.get(name, ("", ""))[1]) == "?"

    def match(self, role: Role, given: Collection[str]) -> dict[str, str]:
        """A case's name for each tensor that has a place, by the name that the operator sees, and in its order."""
        places, variadic = self.names(role), self.variadic(role)
        found = {name: name for name in given if name in places and name != variadic}
        for name in [name for name in given if name not in found]:
            # One of the variadic tensors may happen to have ONNX's name for another.
            own = _in_any_case(name, places) if variadic else self.own_name(name)
            if own in places and own != variadic:
                found.setdefault(own, name)
        rest = sorted((name for name in given if name not in found.values()), key=_naturally)
        if variadic:
            found |= {name: name for name in rest}
        elif self.lenient:
            found |= self._guessed([place for place in places if place not in found], rest)
        order = [name for place in places for name in (rest if place == variadic else [place])]
        return {name: found[name] for name in order if name in found}

    def _guessed(self, free: Sequence[str], names: Sequence[str]) -> dict[str, str]:
        """A name may be the start of one free place's. A last name that fits nothing takes a last place."""
        found: dict[str, str] = {}
        for name in names:
            longer = [place for place in free if place not in found and _plain(place).startswith(_plain(name))]
            if len(longer) == 1:
                found[longer[0]] = name
        unplaced = [name for name in names if name not in found.values()]
        if len(unplaced) == 1:
            free = [place for place in free if place not in found]
            wanting = [place for place in free if not self.is_optional(place)] or free
            if len(wanting) == 1:
                found[wanting[0]] = unplaced[0]
        return found

    @cached_property
    def _in_onnx(self) -> dict[str, tuple[str, str]]:
        """The name and the mark that each tensor has in ONNX's operator, which they follow in order."""
        if (schema := onnx_schemas().get(self.operator)) is None:
            return {}
        inputs = [each for each in schema.inputs if each.name not in (*self.parameters, *self.attributes)]
        pairs = [*zip(self.inputs, inputs, strict=False), *zip(self.outputs, schema.outputs, strict=False)]
        return {name: (formal.name, marked(formal).removeprefix(formal.name)) for name, formal in pairs}


class ByName(dict[str, T]):
    """Tensors or their values, under every name that each answers to."""

    def __init__(self, items: Mapping[str, T], own_name: Callable[[str], str | None]) -> None:
        super().__init__(items)
        self._own_name = own_name

    def __missing__(self, name: str) -> T:
        if name not in self:
            raise KeyError(f"{name!r} is not among this case's {', '.join(self) or 'tensors'}")
        return self[self._own_name(name) or name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or (isinstance(name, str) and super().__contains__(self._own_name(name)))

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _in_any_case(name: str, known: Iterable[str]) -> str | None:
    return next((each for each in known if each.casefold() == name.casefold()), None)


def _plain(name: str) -> str:
    return name.casefold().replace("_", "")


def _naturally(name: str) -> list[str | int]:
    """Puts y2 before y10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d{1,9})", name))]
