"""Accepted baselines: for each case and adapter, the result that later ones are held to."""

import time
from collections.abc import Callable, Iterable
from datetime import datetime

from farm.model.base import Model
from farm.model.moments import moment_at
from farm.model.result import Result, headlines
from farm.store.database import Store
from farm.store.guests import trust_in
from farm.store.history import load_result
from farm.store.runs import unfinished_cases


class Baseline(Model):
    run: str
    result: Result
    accepted_at: datetime
    note: str


def accept_baselines(
    store: Store, run_id: str, wanted: Callable[[Result], bool] = lambda _: True, note: str = ""
) -> list[Result]:
    """Make the run's verified and timed headlines the baselines of their cases, and return them.

    A half-run case is left out: the best of its first configurations would flatter every later run. So is a
    guest that is not trusted.
    """
    unfinished = unfinished_cases(store, run_id)
    rows = store.query("SELECT id, document FROM results WHERE run = ? ORDER BY id", [run_id])
    stored = [(row, store.parse(Result, document, "results", run_id)) for row, document in rows]
    row_of = {id(result): row for row, result in stored}
    is_trusted = trust_in(store)
    best = headlines(
        result for _, result in stored if _own_key(result) not in unfinished and is_trusted(result.adapter)
    )
    accepted = [result for result in best if result.median_us and not result.side and wanted(result)]
    now = time.time()
    store.execute_many(
        "INSERT INTO baselines (adapter, card, backend, vendor, op, case_name, result, accepted_at, note)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((result.adapter.id, *_inherited_key(result), row_of[id(result)], now, note) for result in accepted),
    )
    return accepted


def list_baselines(store: Store, *, replaced: bool = False) -> list[Baseline]:
    """In the order of their acceptance; with `replaced`, those that no longer hold too."""
    rows = store.query(
        f"SELECT run, document, accepted_at, note FROM {'baselines' if replaced else 'current_baselines'} AS accepted"
        " JOIN results ON results.id = accepted.result ORDER BY accepted.id"
    )
    return [
        Baseline(run=run, result=result, accepted_at=moment_at(at), note=note)
        for run, document, at, note in rows
        for result in store.parse_readable(Result, [(document, run)], "results")
    ]


def baselines_for(store: Store, results: Iterable[Result]) -> dict[tuple[str, str, str], Result]:
    """Baselines by these results' adapter id, operator and case.

    An adapter with none of its own inherits the newest from the same card, runtime, back end and vendor,
    so that a new driver is held to the old one's times.
    """
    own, inherited = {}, {}
    for adapter, card, backend, vendor, op, case, row in store.query(
        "SELECT adapter, card, backend, vendor, op, case_name, result FROM current_baselines ORDER BY id"
    ):
        own[adapter, op, case] = inherited[card, backend, vendor, op, case] = row
    rows = {_own_key(result): own.get(_own_key(result)) or inherited.get(_inherited_key(result)) for result in results}
    return {key: load_result(store, row) for key, row in rows.items() if row}


def _own_key(result: Result) -> tuple[str, str, str]:
    return result.adapter.id, result.op, result.case


def _inherited_key(result: Result) -> tuple[str, str, str, str, str]:
    # The `backend` column names the runtime too, as `latest_readings` expects.
    adapter = result.adapter
    return adapter.card, adapter.with_runtime(adapter.backend), adapter.vendor, result.op, result.case
