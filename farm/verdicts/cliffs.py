"""Cliffs: cases far below the roof on one adapter but not on the others."""

import statistics
from collections.abc import Iterable

from farm.model.base import Model
from farm.model.result import Result

# Below a third of the roof is far below it, and a third of the others' share is a cliff.
_FAR = 3


class Cliff(Model):
    op: str
    case: str
    adapter: str
    roof_share: float
    # The median over the other adapters.
    others_share: float


def find_cliffs(headlines: Iterable[Result]) -> list[Cliff]:
    """Steepest first."""
    shares: dict[tuple[str, str, str], dict[str, float]] = {}
    for result in headlines:
        if result.roof_share:
            shares.setdefault((result.op, result.case, result.case_hash), {})[result.adapter.id] = result.roof_share
    cliffs = []
    for (op, case, _), by_adapter in shares.items():
        for adapter, share in by_adapter.items():
            if share < 1 / _FAR and len(by_adapter) > 1:
                others = statistics.median(value for name, value in by_adapter.items() if name != adapter)
                if others >= max(1 / _FAR, _FAR * share):
                    cliffs.append(Cliff(op=op, case=case, adapter=adapter, roof_share=share, others_share=others))
    return sorted(cliffs, key=lambda cliff: cliff.roof_share / cliff.others_share)
