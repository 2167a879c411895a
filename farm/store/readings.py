"""What the metrics are made of. Rows are read without pydantic, which would take most of a scrape's time."""

import json
from typing import NamedTuple

from farm.model.adapter import Adapter
from farm.store.database import Store

_READING = (
    "results.adapter, results.op, results.case_name, status, measured_at, median_us,"
    " json_extract(document, '$.gbps', '$.roof_us', '$.round_us', '$.case_hash', '$.cache', '$.timer')"
)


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
    wrong_since: float | None = None
    # The time of the baseline, if there is one that was measured in the same way.
    baseline_us: float | None = None


class MeasuredAdapter(NamedTuple):
    adapter: Adapter
    first_at: float
    last_at: float


def latest_readings(store: Store, limit: int) -> list[Reading]:
    """Newest run first. The baseline is the adapter's own or else the inherited one, as in `baselines_for`."""
    rows = store.query(
        f"""
        SELECT {_READING}, wrong_since, (
            SELECT median_us FROM results AS base
            WHERE base.id = coalesce(
                (
                    SELECT result FROM baselines
                    WHERE adapter = latest.adapter AND op = latest.op AND case_name = latest.case_name
                    ORDER BY id DESC LIMIT 1
                ),
                (
                    SELECT result FROM baselines
                    WHERE card = results.card AND op = latest.op AND case_name = latest.case_name
                        AND backend = json_extract(results.document, '$.adapter.backend')
                        AND vendor = json_extract(results.document, '$.adapter.vendor')
                    ORDER BY id DESC LIMIT 1
                )
            )
            AND json_extract(base.document, '$.case_hash', '$.cache', '$.timer')
                = json_extract(results.document, '$.case_hash', '$.cache', '$.timer')
        )
        FROM (SELECT * FROM case_latest ORDER BY run_created_at DESC LIMIT ?) AS latest
        JOIN results ON results.id = latest.result ORDER BY run_created_at DESC
        """,
        [limit],
    )
    return [Reading(*row[:6], *json.loads(row[6]), *row[7:]) for row in rows]


def latest_count(store: Store) -> int:
    return int(store.query("SELECT count(*) FROM case_latest")[0][0])


def reading_history(store: Store, adapter: str, since: float) -> list[Reading]:
    rows = store.query(
        f"SELECT {_READING} FROM case_history JOIN results ON results.id = result"
        " WHERE case_history.adapter = ? AND settled AND measured_at >= ?",
        [adapter, since],
    )
    return [Reading(*row[:6], *json.loads(row[6])) for row in rows]


def measured_adapters(store: Store) -> list[MeasuredAdapter]:
    rows = store.query("SELECT document, first_at, last_at FROM measured_adapters ORDER BY adapter")
    return [MeasuredAdapter(Adapter.model_validate_json(document), *times) for document, *times in rows]


def job_totals(store: Store) -> dict[str, int]:
    return dict(store.query("SELECT status, count FROM job_totals"))


def queue_size(store: Store) -> tuple[int, int]:
    """How many runs are queued or running, and how many jobs they have left."""
    runs, jobs = store.query(
        "SELECT count(*), total((SELECT count(*) FROM jobs WHERE jobs.run = runs.run AND done = 0))"
        " FROM runs WHERE state IN ('queued', 'running')"
    )[0]
    return runs, int(jobs)
