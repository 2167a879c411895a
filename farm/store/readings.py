"""What the metrics are made of. Only a few fields of each result are read: all would take most of a scrape's time."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, TypeAdapter, ValidationError

from farm.model.adapter import Adapter
from farm.model.base import Hash
from farm.model.moments import usable_timestamp
from farm.model.network import Covered
from farm.model.result import Microseconds, Rate, TimerName
from farm.store.claims import abandoned_runs
from farm.store.database import POSSIBLE_TIME, Store
from farm.store.guests import trust_in

_READING = (
    "results.run, results.adapter, results.op, results.case_name, status, measured_at, median_us,"
    f" iif(json_valid(document) AND (median_us IS NULL OR median_us {POSSIBLE_TIME}),"
    " json_extract(document, '$.gbps', '$.roof_us', '$.round_us', '$.case_hash', '$.cache', '$.timer',"
    " '$.gflops', '$.model.covered'), '')"
)
# Two times are of the same thing only if these are the same.
_ALIKE = "'$.case_hash', '$.cache', '$.timer', '$.model.selection'"
_Extracted = tuple[
    Rate | None,
    Microseconds | None,
    list[Microseconds],
    Hash,
    Literal["cold", "hot"] | None,
    TimerName | None,
    Rate | None,
    Covered | None,
]


class Reading(NamedTuple):
    """The result that stands for a case on an adapter."""

    adapter: str
    op: str
    case: str
    status: str
    measured_at: float
    median_us: float | None
    gbps: float | None
    roof_us: float | None
    round_us: list[float]
    case_hash: str
    cache: str | None
    timer: str | None
    gflops: float | None = None
    # Of a whole model.
    covered: Covered | None = None
    wrong_since: float | None = None
    # The time of the baseline, if there is one that was measured in the same way.
    baseline_us: float | None = None

    @property
    def extent(self) -> str:
        return "whole" if self.covered and self.covered.nodes == 1 else "partial"


class MeasuredAdapter(NamedTuple):
    adapter: Adapter
    first_at: float
    last_at: float


def latest_readings(store: Store, limit: int) -> list[Reading]:
    """Newest run first. The baseline is the adapter's own or else the inherited one, as in `baselines_for`."""
    rows = store.query(
        f"""
        SELECT {_READING}, wrong_since, iif(json_valid(document), (
            SELECT median_us FROM results AS base
            WHERE median_us {POSSIBLE_TIME} AND base.id = coalesce(
                (
                    SELECT result FROM baselines
                    WHERE adapter = latest.adapter AND op = latest.op AND case_name = latest.case_name
                    ORDER BY id DESC LIMIT 1
                ),
                (
                    SELECT result FROM baselines
                    WHERE card = results.card AND op = latest.op AND case_name = latest.case_name
                        AND backend = json_extract(results.document, '$.adapter.backend') || coalesce(
                            ' under ' || nullif(json_extract(results.document, '$.adapter.runtime'), 'wgpu'), ''
                        )
                        AND vendor = json_extract(results.document, '$.adapter.vendor')
                    ORDER BY id DESC LIMIT 1
                )
            )
            AND iif(json_valid(base.document), json_extract(base.document, {_ALIKE}), NULL)
                = json_extract(results.document, {_ALIKE})
        ), NULL)
        FROM (SELECT * FROM case_latest ORDER BY run_created_at DESC LIMIT ?) AS latest
        JOIN results ON results.id = latest.result ORDER BY run_created_at DESC
        """,
        [limit],
    )
    # A reading cannot be labelled without its adapter.
    known = {each.adapter.id for each in measured_adapters(store)}
    return [reading for reading in _readings(store, rows) if reading.adapter in known]


def latest_count(store: Store) -> int:
    return int(store.query("SELECT count(*) FROM case_latest")[0][0])


def reading_history(store: Store, adapter: str, since: float) -> list[Reading]:
    rows = store.query(
        f"SELECT {_READING} FROM case_history JOIN results ON results.id = result"
        " WHERE case_history.adapter = ? AND settled AND measured_at >= ?",
        [adapter, since],
    )
    return list(_readings(store, rows))


def _readings(store: Store, rows: Iterable[Any]) -> Iterator[Reading]:
    parse = _extracted().validate_json
    for row in rows:
        try:
            yield Reading(*row[1:5], usable_timestamp(row[5]), row[6], *parse(row[7]), *row[8:])  # type: ignore[call-arg]
        except ValidationError:
            store.damaged("results", row[0], "the metrics leave it out").warn()


@cache
def _extracted() -> TypeAdapter[_Extracted]:
    return TypeAdapter(_Extracted, config=ConfigDict(allow_inf_nan=False))


def measured_adapters(store: Store) -> list[MeasuredAdapter]:
    """Without the guests that are not trusted, who so have no metrics."""
    is_trusted = trust_in(store)
    rows = store.query("SELECT document, first_at, last_at FROM measured_adapters ORDER BY adapter")
    return [
        MeasuredAdapter(adapter, *times)
        for document, *times in rows
        for adapter in store.parse_readable(Adapter, [[document]], "measured_adapters")
        if is_trusted(adapter)
    ]


def job_totals(store: Store) -> dict[str, int]:
    return dict(store.query("SELECT status, count FROM job_totals"))


def queue_size(store: Store) -> tuple[int, int]:
    """How many runs are queued or running, and how many jobs they have left."""
    left = dict(
        store.query(
            "SELECT run, (SELECT count(*) FROM jobs WHERE jobs.run = runs.run AND done = 0)"
            " FROM runs WHERE state IN ('queued', 'running')"
        )
    )
    live = left.keys() - abandoned_runs(store, by_head=False)
    return len(live), sum(left[run_id] for run_id in live)
