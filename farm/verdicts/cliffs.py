"""Finds the cases that are far below the roof on one adapter, but not on the others."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from farm.model.adapter import Adapter
from farm.model.base import Model
from farm.model.result import Result

# Below a third of the roof is far below it, and a third of the others' share is a cliff.
_FAR = 3


class Cliff(Model):
    op: str
    case: str
    adapter: str
    roof_share: float
    # The median over the adapters that it is held against.
    others_share: float


class _Share(NamedTuple):
    adapter: str
    runtime: str
    setup: tuple[str, str, str]
    of_roof: float


def setup_of(adapter: Adapter) -> tuple[str, str, str]:
    """All of an adapter but its runtime."""
    return adapter.card, adapter.backend, adapter.lasting_driver


def find_cliffs(headlines: Sequence[Result]) -> list[Cliff]:
    """Steepest first."""
    adapters = {result.adapter.id: result.adapter for result in headlines}
    identities = {name: (name, adapter.runtime, setup_of(adapter)) for name, adapter in adapters.items()}
    shares: dict[tuple[str, str, str], list[_Share]] = defaultdict(list)
    for result in headlines:
        if of_roof := result.roof_share:
            shares[result.op, result.case, result.case_hash].append(_Share(*identities[result.adapter.id], of_roof))
    cliffs = []
    for (op, case, _), of_case in shares.items():
        for own in of_case:
            if own.of_roof < 1 / _FAR and len(of_case) > 1:
                others = _others_share(own, [each for each in of_case if each.adapter != own.adapter])
                if others >= max(1 / _FAR, _FAR * own.of_roof):
                    cliff = Cliff(op=op, case=case, adapter=own.adapter, roof_share=own.of_roof, others_share=others)
                    cliffs.append(cliff)
    return sorted(cliffs, key=lambda cliff: cliff.roof_share / cliff.others_share)


def _others_share(own: _Share, others: Sequence[_Share]) -> float:
    """A driver's slow path shows among the adapters of one runtime, and a runtime's among those of one driver."""
    same_runtime = [other.of_roof for other in others if other.runtime == own.runtime]
    same_driver = [other.of_roof for other in others if other.setup == own.setup]
    groups = list(filter(None, [same_runtime, same_driver])) or [[other.of_roof for other in others]]
    return max(map(statistics.median, groups))
