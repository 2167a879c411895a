"""Schedules and their sweeps."""

from typing import Any

from farm.model.errors import InputError
from farm.model.schedule import Schedule, Sweep
from farm.store.database import Store


def insert_schedule(store: Store, schedule: Schedule) -> None:
    added = store.query(
        "INSERT OR IGNORE INTO schedules VALUES (?, ?) RETURNING name", [schedule.name, schedule.model_dump_json()]
    )
    if not added:
        raise InputError(f"there is a schedule named {schedule.name!r} already; remove it first")


def list_schedules(store: Store) -> list[Schedule]:
    rows = store.query("SELECT document FROM schedules ORDER BY name")
    return store.parse_readable(Schedule, rows, "schedules")


def find_schedule(store: Store, name: str) -> Schedule:
    rows = store.query("SELECT document FROM schedules WHERE name = ?", [name])
    if not rows:
        raise _unknown(store, name)
    return store.parse(Schedule, rows[0][0], "schedules")


def update_schedule(store: Store, name: str, **changes: Any) -> Schedule:
    with store.transaction():
        schedule = find_schedule(store, name).model_copy(update=changes)
        store.query("UPDATE schedules SET document = ? WHERE name = ?", [schedule.model_dump_json(), name])
    return schedule


def remove_schedule(store: Store, name: str) -> None:
    """Remove a schedule with its sweeps and findings. Its runs stay."""
    if not store.query("DELETE FROM schedules WHERE name = ? RETURNING name", [name]):
        raise _unknown(store, name)


def _unknown(store: Store, name: str) -> InputError:
    return InputError(f"no schedule is named {name!r} in {store.path}; `farm schedule list` lists them")


def save_sweep(store: Store, sweep: Sweep) -> None:
    with store.transaction():
        if not last_sweep(store, sweep.schedule, finished=False):
            # A damaged sweep cannot go on, and must not hold up the next for ever.
            store.query("DELETE FROM sweeps WHERE schedule = ? AND NOT finished", [sweep.schedule])
        store.query(
            "INSERT INTO sweeps VALUES (?, ?, ?, ?) ON CONFLICT (sweep) DO UPDATE"
            " SET finished = excluded.finished, document = excluded.document",
            [sweep.sweep, sweep.schedule, sweep.finished_at is not None, sweep.model_dump_json()],
        )


def last_sweep(store: Store, schedule: str, *, finished: bool) -> Sweep | None:
    """The schedule's latest finished sweep, or the one in progress."""
    rows = store.query(
        "SELECT document FROM sweeps WHERE schedule = ? AND finished = ? ORDER BY rowid DESC LIMIT 1",
        [schedule, finished],
    )
    return next(iter(store.parse_readable(Sweep, rows, "sweeps")), None)


def latest_sweeps(store: Store, schedule: str, count: int) -> list[Sweep]:
    """Newest first."""
    rows = store.query("SELECT document FROM sweeps WHERE schedule = ? ORDER BY rowid DESC LIMIT ?", [schedule, count])
    return store.parse_readable(Sweep, rows, "sweeps")


def sweep_counts(store: Store, schedule: str) -> dict[str, int]:
    counts = store.query(
        "SELECT iif(json_valid(document), json_extract(document, '$.state'), NULL) AS state, count(*) FROM sweeps"
        " WHERE schedule = ? AND finished AND state IN ('succeeded', 'failed') GROUP BY state",
        [schedule],
    )
    return {"succeeded": 0, "failed": 0} | dict(counts)


def run_titled(store: Store, title: str) -> str | None:
    """The id of the run that a schedule submitted under this title."""
    rows = store.query(
        "SELECT run FROM runs WHERE schedule IS NOT NULL"
        " AND iif(json_valid(document), json_extract(document, '$.title'), NULL) = ?",
        [title],
    )
    return str(rows[0][0]) if rows else None


def cases_of_run(store: Store, run: str) -> set[tuple[str, str]]:
    """The operator and name of each case that the run has jobs for, done or not."""
    return set(store.query("SELECT DISTINCT op, case_name FROM jobs WHERE run = ?", [run]))
