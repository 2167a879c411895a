"""Puts a file's `fixtureArrays` where its cases refer to them."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from farm.cases.document import Unreadable
from farm.cases.flaws import Flaw
from farm.model.limits import MAX_REFERENCED_VALUES
from farm.model.spelling import suggestion

_PREFIX = "#/fixtureArrays/"
# An array may stand for another, so many times over.
_MAX_HOPS = 16


class _Broken(Exception):
    """The reference leads to no list."""


def resolve_references(entries: Mapping[int, Any], arrays: Mapping[str, Any]) -> dict[int, list[Flaw]]:
    """Changes the entries, which are not validated yet. Gives the flaws of those with a broken reference."""
    flaws: dict[int, list[Flaw]] = {}
    total = 0
    for index, entry in entries.items():
        for field, data in _referring(entry):
            try:
                data["values"] = _followed(data["values"], arrays)
            except _Broken as cause:
                flaws.setdefault(index, []).append(Flaw(f"{field}.data.values", str(cause)))
            else:
                total += len(data["values"])
    # Each use is checked, stored and sent as if it were written out.
    if total > MAX_REFERENCED_VALUES:
        raise Unreadable(f"its references stand for {total:,} values, past the limit of {MAX_REFERENCED_VALUES:,}")
    return flaws


def _referring(entry: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    for group in ("inputs", "outputs"):
        tensors = entry.get(group) if isinstance(entry, dict) else None
        for name, tensor in tensors.items() if isinstance(tensors, dict) else ():
            match tensor:
                case {"data": {"values": dict()} as data}:
                    yield f"{group}.{name[:80]}", data


def _followed(reference: Any, arrays: Mapping[str, Any]) -> list[Any]:
    for _ in range(_MAX_HOPS):
        match reference:
            case {"$ref": str(pointer), **rest} if pointer.startswith(_PREFIX) and not rest:
                key = unquote(pointer.removeprefix(_PREFIX)).replace("~1", "/").replace("~0", "~")
            case _:
                raise _Broken(f'should be a list, or {{"$ref": "{_PREFIX}KEY"}} for one in this file')
        if key not in arrays:
            raise _Broken(f"fixtureArrays has no {key[:80]!r}; {suggestion(key, arrays)}")
        if isinstance(reference := arrays[key], list):
            return reference
    raise _Broken(f"its references go round in a circle, or on for more than {_MAX_HOPS} steps")
