"""What `farm ops` says of each operator."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import JsonValue

from farm.model.base import Model
from farm.ops.loader import load_operator
from farm.ops.source import Source, find_sources


class Listing(Model):
    op: str
    # The user's folder; None for a built-in operator.
    folder: str | None
    inputs: list[str]
    outputs: list[str]
    # Optional inputs whose values shape the plan.
    parameters: list[str]
    # Each attribute's default, or None where it has none.
    attributes: dict[str, JsonValue]
    variants: list[str]
    tunables: dict[str, list[JsonValue]]

    def lines(self) -> Iterator[str]:
        inputs = [*self.inputs, *(f"[{name}]" for name in self.parameters)]
        yield f"{self.op}({', '.join(inputs)}) -> {', '.join(self.outputs)}"
        facts = {
            "folder": [self.folder] if self.folder else [],
            "attributes": [
                name + f"={json.dumps(value)}" * (value is not None) for name, value in self.attributes.items()
            ],
            "variants": self.variants,
            "tunables": [f"{name}={json.dumps(values)}" for name, values in self.tunables.items()],
        }
        yield from (f"  {what}: {', '.join(values)}" for what, values in facts.items() if values)


def list_operators(kernels: Path | None) -> list[Listing]:
    return [_listing(source) for _, source in sorted(find_sources(kernels).items())]


def _listing(source: Source) -> Listing:
    operator = load_operator(source)
    return Listing(
        op=source.name,
        folder=source.folder and source.shown(source.name),
        inputs=list(operator.inputs),
        outputs=list(operator.outputs),
        parameters=list(operator.parameters),
        # A default may be any Python value. Infinities become text too, since JSON has none.
        attributes=json.loads(json.dumps(operator.attrs, default=str), parse_constant=str),
        variants=list(operator.hooks.variants),
        tunables=json.loads(json.dumps(operator.tunables), parse_constant=str),
    )
