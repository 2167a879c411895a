"""A case's results over time or by commit, without reading their documents."""

from typing import NamedTuple

from farm.model.adapter import Adapter
from farm.model.moments import usable_timestamp
from farm.model.result import Result, Status
from farm.model.run import Run
from farm.store.database import POSSIBLE_TIME, Store
from farm.store.runs import listed_run, unfinished_cases


class Entry(NamedTuple):
    id: int
    run: str
    adapter: str
    status: Status
    median_us: float | None
    selection_us: float | None
    measured_at: float


def measured_cases(store: Store) -> list[tuple[str, str, str]]:
    """Every card, operator and case that has a result."""
    return store.query("SELECT DISTINCT card, op, case_name FROM results ORDER BY card, op, case_name")


def known_adapters(store: Store) -> dict[str, Adapter]:
    """Each as its latest run knew it."""
    rows = store.query("SELECT adapter, document, run, max(rowid) FROM run_adapters GROUP BY adapter")
    return {name: store.parse(Adapter, document, "run_adapters", run) for name, document, run, _ in rows}


def case_entries(store: Store, card: str, op: str, case: str, runs: int) -> list[Entry]:
    """The results of the latest `runs` runs of this case on this card, oldest first. A half-run case has no time."""
    rows = store.query(
        "WITH entries AS MATERIALIZED (SELECT id, run, adapter, status, median_us, selection_us, measured_at"
        " FROM results JOIN runs USING (run)"
        " WHERE card = ? AND op = ? AND case_name = ? AND NOT experiment AND status != 'skipped'"
        f" AND (median_us IS NULL OR median_us {POSSIBLE_TIME})"
        " AND NOT (status = 'ok' AND EXISTS (SELECT 1 FROM case_history AS half WHERE NOT settled"
        " AND (half.adapter, half.op, half.case_name, half.run)"
        " = (results.adapter, results.op, results.case_name, results.run))))"
        " SELECT * FROM entries WHERE run IN (SELECT run FROM entries GROUP BY run ORDER BY max(measured_at) DESC"
        " LIMIT ?) ORDER BY measured_at",
        [card, op, case, runs],
    )
    return [Entry._make((*row[:-1], usable_timestamp(row[-1]))) for row in rows]


def runs_of_commits(store: Store) -> list[Run]:
    """The runs that measured a user's kernels just as they were committed."""
    rows = store.query(
        "SELECT run FROM runs WHERE kind = 'measure'"
        " AND CASE WHEN json_valid(document) THEN json_extract(document, '$.checkout') END IS NOT NULL"
    )
    return [listed_run(store, run) for (run,) in rows]


def run_entries(store: Store, run: str) -> dict[tuple[str, str, str], list[Entry]]:
    """By adapter, operator and case. A half-run case has no time."""
    rows = store.query(
        "SELECT op, case_name, id, run, adapter, status, median_us, selection_us, measured_at FROM results"
        f" WHERE run = ? AND status != 'skipped' AND (median_us IS NULL OR median_us {POSSIBLE_TIME})",
        [run],
    )
    half_run = unfinished_cases(store, run)
    entries: dict[tuple[str, str, str], list[Entry]] = {}
    for op, case, *columns, measured_at in rows:
        entry = Entry._make((*columns, usable_timestamp(measured_at)))
        if entry.status != "ok" or (entry.adapter, op, case) not in half_run:
            entries.setdefault((entry.adapter, op, case), []).append(entry)
    return entries


def load_result(store: Store, result_id: int) -> Result:
    [(document, run)] = store.query("SELECT document, run FROM results WHERE id = ?", [result_id])
    return store.parse(Result, document, "results", run)
