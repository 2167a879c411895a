"""Removes runs, and leaves what was derived from them as if they had never been."""

import json
import sqlite3
from collections.abc import Iterable

from farm.model.errors import InputError
from farm.model.result import standing
from farm.model.run import UNFINISHED, Run
from farm.store.database import DamagedRow, Store, StoreError
from farm.store.runs import find_run, find_run_id, listed_run

_WRONG, _TIMED, _UNTIMED = standing("wrong", timed=False), standing("ok", timed=True), standing("ok", timed=False)
# Statements that use these take the runs' ids as one JSON list.
_RUNS = "(SELECT value FROM json_each(?1))"
_RESULTS = f"(SELECT id FROM results WHERE run IN {_RUNS})"


def delete_runs(store: Store, references: Iterable[str], *, with_baselines: bool = False) -> list[Run]:
    """Delete all of them, or none. Blobs stay, for schedules and uploads name them too; so do the metrics' counters.

    A run that holds current baselines goes only `with_baselines`, and those that they replaced then hold again.
    """
    references = list(references)
    try:
        return _delete(store, references, with_baselines)
    except StoreError as error:
        if getattr(error.__cause__, "sqlite_errorcode", None) != sqlite3.SQLITE_CORRUPT_INDEX:
            raise
    # A row that was damaged on the disk no longer leads to its own entries in the indexes.
    for table in ("runs", "jobs", "results"):
        store.query(f"REINDEX {table}")
    return _delete(store, references, with_baselines)


def _delete(store: Store, references: list[str], with_baselines: bool) -> list[Run]:
    with store.transaction():
        ids = list(dict.fromkeys(find_run_id(store, reference) for reference in references))
        runs = [listed_run(store, run_id) for run_id in ids]
        for run in runs:
            _refuse_if_needed(store, run, with_baselines)
        named = [json.dumps(ids)]
        adapters = store.query(f"SELECT DISTINCT adapter, card FROM results WHERE run IN {_RUNS}", named)
        cases = store.query(f"DELETE FROM case_history WHERE run IN {_RUNS} RETURNING adapter, op, case_name", named)
        lost_winners = store.query(f"DELETE FROM winners WHERE result IN {_RESULTS} RETURNING 1", named)
        store.query(
            f"UPDATE last_deleted_job SET id = max(id, coalesce((SELECT max(id) FROM jobs WHERE run IN {_RUNS}), 0))",
            named,
        )
        for table in ("samples", "baselines"):
            store.query(f"DELETE FROM {table} WHERE result IN {_RESULTS}", named)
        for table in ("results", "jobs", "run_adapters", "claims", "runs"):
            store.query(f"DELETE FROM {table} WHERE run IN {_RUNS}", named)
        for field in ("$.run", "$.confirmation"):
            store.query(
                "UPDATE sweeps SET document = json_set(document, ?2, NULL)"
                f" WHERE iif(json_valid(document), json_extract(document, ?2), NULL) IN {_RUNS}",
                [*named, field],
            )

        for case in set(cases):
            _derive_latest(store, *case)
        for adapter, card in adapters:
            _derive_measured_adapter(store, adapter, card)
        if lost_winners:
            _derive_winners(store)
    return runs


def _refuse_if_needed(store: Store, run: Run, with_baselines: bool) -> None:
    # A run whose record is damaged can be neither worked on nor cancelled.
    if run.state in UNFINISHED and not _is_damaged(store, run.run):
        raise InputError(f"run {run.run} is {run.state}; `farm cancel {run.run}` stops it. Nothing was deleted.")
    for (schedule,) in store.query(
        "SELECT schedule FROM sweeps WHERE NOT finished AND instr(document, json_quote(?))", [run.run]
    ):
        raise InputError(
            f"a sweep of schedule {schedule!r} still needs run {run.run}; wait for it to end. Nothing was deleted."
        )
    [(held,)] = store.query(
        f"SELECT count(*) FROM current_baselines WHERE result IN {_RESULTS}", [json.dumps([run.run])]
    )
    if held and not with_baselines:
        raise InputError(
            f"run {run.run} holds {held} current baseline(s); accept another run's first,"
            " or delete them too with --with-baselines. Nothing was deleted."
        )


def _is_damaged(store: Store, run_id: str) -> bool:
    try:
        find_run(store, run_id)
    except DamagedRow:
        return True
    return False


def _derive_latest(store: Store, *case: str) -> None:
    """Go through the case's runs by the rules of the trigger publish_result. None before its last time matters."""
    history = (
        "FROM runs INDEXED BY runs_by_time CROSS JOIN case_history USING (run)"
        " WHERE (adapter, op, case_name) = (?1, ?2, ?3) AND settled"
    )
    rows = store.query(
        f"SELECT created_at, standing, result, (SELECT measured_at FROM results WHERE id = result) {history}"
        f" AND created_at >= coalesce((SELECT created_at {history} AND standing = {_TIMED}"
        " ORDER BY created_at DESC LIMIT 1), -9e999) ORDER BY created_at, result",
        case,
    )
    latest, wrong_since = None, None
    for created_at, place, result, measured_at in rows:
        if place in (_TIMED, _UNTIMED):
            wrong_since = None
        elif place == _WRONG and wrong_since is None:
            wrong_since = measured_at
        if not (latest and latest[1] == _TIMED and place == _UNTIMED):
            latest = (created_at, place, result)
    store.query("DELETE FROM case_latest WHERE (adapter, op, case_name) = (?, ?, ?)", case)
    if latest:
        store.query("INSERT INTO case_latest VALUES (?, ?, ?, ?, ?, ?, ?)", [*case, *latest, wrong_since])


def _derive_measured_adapter(store: Store, adapter: str, card: str) -> None:
    known = store.query("SELECT first_at, last_at FROM measured_adapters WHERE adapter = ?", [adapter])
    if not known:
        return
    # Case by case, because that is how results are indexed by time.
    ends = sorted(
        end
        for op, case in store.query("SELECT DISTINCT op, case_name FROM case_history WHERE adapter = ?", [adapter])
        for order in ("ASC", "DESC")
        for end in store.query(
            "SELECT measured_at, id FROM results INDEXED BY results_by_series CROSS JOIN runs USING (run)"
            " WHERE (card, op, case_name, adapter) = (?, ?, ?, ?) AND measured_at BETWEEN ? AND ?"
            f" AND NOT experiment AND kind = 'measure' ORDER BY measured_at {order}, id {order} LIMIT 1",
            [card, op, case, adapter, *known[0]],
        )
    )
    if not ends:
        store.query("DELETE FROM measured_adapters WHERE adapter = ?", [adapter])
        return
    store.query(
        "UPDATE measured_adapters SET first_at = ?, last_at = ?, document = coalesce((SELECT"
        " json_extract(document, '$.adapter') FROM results WHERE id = ? AND json_valid(document)), document)"
        " WHERE adapter = ?",
        [ends[0][0], *ends[-1], adapter],
    )


def _derive_winners(store: Store) -> None:
    store.query(
        "INSERT OR IGNORE INTO winners SELECT adapter, json_extract(results.document, '$.case_hash'),"
        " json_extract(results.document, '$.source_hash'), id FROM runs CROSS JOIN results USING (run)"
        " WHERE kind = 'tune' AND status = 'ok' AND json_valid(results.document) ORDER BY id DESC"
    )
