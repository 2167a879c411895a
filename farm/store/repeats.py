"""Times of the very same measurement in different runs."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from farm.model.result import Result
from farm.store.database import POSSIBLE_TIME, Store

# Enough to know a case's noise, and few enough to follow a machine whose noise changes.
WINDOW = 12


class Series(NamedTuple):
    """Everything that two measurements must share for their difference to be noise."""

    adapter: str
    op: str
    case: str
    kernel_hash: str | None
    case_hash: str
    cache: str | None
    timer: str | None

    @classmethod
    def of(cls, result: Result) -> Self:
        how = (result.kernel_hash, result.case_hash, result.cache, result.timer)
        return cls(result.adapter.id, result.op, result.case, *how)


# Times by run, oldest first.
Repeats = Mapping[Series, Mapping[str, float]]


def stored_repeats(store: Store, results: Iterable[Result], without_run: str | None = None) -> Repeats:
    """The latest times, one per run, of each of these measurements."""
    repeats = {}
    for series in {Series.of(result) for result in results if result.median_us and result.kernel_hash}:
        rows = store.query(
            "SELECT run, median_us FROM results INDEXED BY results_by_repeat WHERE adapter = ? AND case_name = ?"
            f" AND method = ? AND median_us {POSSIBLE_TIME} AND run IS NOT ? ORDER BY measured_at DESC LIMIT ?",
            [series.adapter, series.case, json.dumps(series[3:], separators=(",", ":")), without_run, WINDOW],
        )
        repeats[series] = dict(reversed(rows))
    return repeats
