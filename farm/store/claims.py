"""Which process works on a run, so that a killed run can be told from a live one."""

import os

import psutil

from farm.model.errors import InputError
from farm.store.database import Store

UNFINISHED_CLAIMS = (
    "SELECT run, pid, started_at, by_head FROM claims JOIN runs USING (run) WHERE state IN ('queued', 'running')"
)


def claim_run(store: Store, run_id: str, *, by_head: bool = False) -> None:
    """Make this process the one that works on the run."""
    with store.transaction():
        refuse_if_live(store, run_id)
        store.query(
            "INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?)",
            [run_id, os.getpid(), psutil.Process().create_time(), by_head],
        )


def refuse_if_live(store: Store, run_id: str) -> None:
    for _, pid, started_at, _ in store.query(f"{UNFINISHED_CLAIMS} AND run = ?", [run_id]):
        if pid != os.getpid() and is_alive(pid, started_at):
            raise InputError(f"run {run_id} is still going, in process {pid}; `farm watch {run_id}` follows it")


def runs_of_head(store: Store) -> list[str]:
    """The unfinished runs that a head has claimed, oldest first."""
    return [run_id for run_id, *_ in store.query(f"{UNFINISHED_CLAIMS} AND by_head ORDER BY created_at")]


def abandoned_runs(store: Store, *, by_head: bool) -> list[str]:
    """Unfinished runs whose process is gone."""
    rows = store.query(f"{UNFINISHED_CLAIMS} AND by_head = ?", [by_head])
    return [run_id for run_id, pid, started_at, _ in rows if not is_alive(pid, started_at)]


def is_alive(pid: int, started_at: float) -> bool:
    try:
        process = psutil.Process(pid)
        # Process ids are reused. Start times follow the wall clock, which may have been nudged since.
        return bool(abs(process.create_time() - started_at) < 2 and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
