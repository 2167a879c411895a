"""Seeded cases on the shapes that networks have, for every built-in operator."""

from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.networks.drawing import Draw, completed, largest_bytes
from farm.model.errors import InputError
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator

_MAX_DRAWS_PER_CASE = 1000


@cache
def families() -> dict[str, dict[str, Draw]]:
    """Each family's DRAW, by the name of its module here."""
    modules = {
        path.stem: import_module(f"{__package__}.{path.stem}") for path in Path(__file__).parent.glob("[!_]*.py")
    }
    return {name: module.DRAW for name, module in sorted(modules.items()) if hasattr(module, "DRAW")}


def drawn_cases(op: str, seed: int, count: int, max_bytes: int, draw: Draw | None = None) -> list[dict[str, Any]]:
    """As a case file has them. None has a tensor above `max_bytes`, and a larger `count` only adds to them."""
    draw = draw or next(draws[op] for draws in families().values() if op in draws)
    operator, rng = load_operator(find_sources()[op]), Random(f"{op} {seed}")
    cases: list[dict[str, Any]] = []
    for _ in range(count * _MAX_DRAWS_PER_CASE):
        if largest_bytes(case := completed(operator, f"drawn_{len(cases)}", *draw(rng))) <= max_bytes:
            cases.append(case)
        if len(cases) == count:
            return cases
    raise InputError(f"{op}: only {len(cases)} of {count} drawn cases are within {max_bytes:,} bytes")
