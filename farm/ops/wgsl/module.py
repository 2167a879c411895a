"""A module's entry points, and what each needs from whoever launches it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from farm.ops.wgsl.comments import without_comments
from farm.ops.wgsl.constants import Constants, Unreadable
from farm.ops.wgsl.declarations import Declaration, declarations_in
from farm.ops.wgsl.layout import Type, Types

_cached_declarations = lru_cache(maxsize=64)(lambda wgsl: declarations_in(without_comments(wgsl)))


class Module:
    def __init__(self, wgsl: str, overrides: Mapping[str, Any] | None = None) -> None:
        self.wgsl = wgsl
        self.declarations: dict[str, Declaration] = _cached_declarations(wgsl)
        self._constants = Constants(self.declarations, overrides or {})
        self._types = Types(self.declarations, self._constants)

    @property
    def entry_points(self) -> list[str]:
        return [name for name, each in self.declarations.items() if "compute" in each.attributes]

    def of_kind(self, *kinds: str) -> dict[str, Declaration]:
        return {name: each for name, each in self.declarations.items() if each.kind in kinds}

    def type_of(self, variable: Declaration) -> Type:
        return self._types.named(variable.type)

    def type_of_override(self, override: Declaration) -> str:
        if override.type:
            return self._types.named(override.type).name
        default = self._constants.value(override.value)
        return {bool: "bool", float: "f32"}.get(type(default), "u32" if override.value.endswith("u") else "i32")

    def number(self, declared: Declaration, attribute: str) -> int:
        return self._constants.integer("".join(declared.attributes.get(attribute, [f"@{attribute}"])))

    def workgroup_size(self, entry: str) -> tuple[int, int, int]:
        sides = self.declarations[entry].attributes.get("workgroup_size", [])
        x, y, z = [*map(self._constants.integer, sides), 1, 1, 1][:3]
        return x, y, z

    def workgroup_bytes(self, used: Iterable[Declaration]) -> int:
        """A lower bound: a variable whose size cannot be worked out counts as nothing."""
        total = 0
        for each in used:
            with suppress(Unreadable):
                total += self.type_of(each).size if each.kind == "workgroup" else 0
        return total

    def spelt(self, declared: Declaration) -> str:
        """For an error's list of what there is."""
        if declared.kind == "override":
            return f"override {declared.name}" + f": {declared.type}" * bool(declared.type)
        kind: Type | str = declared.type
        with suppress(Unreadable):
            kind = self.type_of(declared)
        return f"var<{declared.kind}{', read_write' * declared.writable}> {declared.name}: {kind}"
