"""What `farm ops` says of each operator."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import JsonValue

from farm.cases.gathering import known_operator
from farm.model.base import Model
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.source import Source


class Listing(Model):
    op: str
    # The user's folder; None for a built-in operator.
    folder: str | None
    # The built-in family that it is of.
    family: str | None
    inputs: list[str]
    outputs: list[str]
    # Of those: the ones that a case may leave out, that stand for any number of tensors, and that are packed.
    optional: list[str]
    variadic: list[str]
    packed: list[str]
    # Optional inputs whose values shape the plan.
    parameters: list[str]
    # Each attribute's default, or None where it has none.
    attributes: dict[str, JsonValue]
    variants: list[str]
    tunables: dict[str, list[JsonValue]]

    def signature(self) -> str:
        def spelt(names: list[str]) -> list[str]:
            return [name + "?" * (name in self.optional) + "*" * (name in self.variadic) for name in names]

        inputs = [*spelt(self.inputs), *(f"[{name}]" for name in self.parameters)]
        return f"{self.op}({', '.join(inputs)}) -> {', '.join(spelt(self.outputs))}"

    def lines(self) -> Iterator[str]:
        yield self.signature()
        facts = {
            "folder": [self.folder] if self.folder else [],
            "attributes": [
                name + f"={json.dumps(value)}" * (value is not None) for name, value in self.attributes.items()
            ],
            "packed": self.packed,
            "variants": self.variants,
            "tunables": [f"{name}={json.dumps(values)}" for name, values in self.tunables.items()],
        }
        yield from (f"  {what}: {', '.join(values)}" for what, values in facts.items() if values)


def list_operators(kernels: Path | None, ops: Sequence[str] = ()) -> list[Listing]:
    sources = find_sources(kernels)
    return [_listing(sources[name]) for name in sorted({known_operator(name, sources) for name in ops} or sources)]


def overview(listings: Sequence[Listing]) -> Iterator[str]:
    """A line for each built-in operator, under its family, and then all there is to say of the user's own."""
    built_in = [each for each in listings if not each.folder]
    for family in sorted({each.family or "other" for each in built_in}):
        yield f"{family}:"
        yield from (f"  {each.signature()}" for each in built_in if (each.family or "other") == family)
    yield "`farm ops --op OP` gives an operator's attributes, variants and tunables."
    for own in (each for each in listings if each.folder):
        yield from ("", *own.lines())


def _listing(source: Source) -> Listing:
    operator = load_operator(source)
    return Listing(
        op=source.name,
        folder=source.folder and source.shown(source.home),
        family=source.home if source.home != source.name and source.origin == "built-in" else None,
        inputs=list(operator.inputs),
        outputs=list(operator.outputs),
        optional=[name for name, mark in operator.signature.marks.items() if mark == "?"],
        variadic=[name for name, mark in operator.signature.marks.items() if mark == "*"],
        packed=sorted(operator.signature.packed),
        parameters=list(operator.parameters),
        # A default may be any Python value. Infinities become text too, since JSON has none.
        attributes=json.loads(json.dumps(operator.attrs, default=str), parse_constant=str),
        variants=list(operator.hooks.variants),
        tunables=json.loads(json.dumps(operator.tunables), parse_constant=str),
    )
