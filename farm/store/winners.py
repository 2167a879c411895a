"""What `farm tune` found, by adapter, case and kernel source."""

from farm.model.job import Job
from farm.model.result import Result
from farm.store.database import Store


def find_winner(store: Store, adapter_id: str, job: Job) -> Result | None:
    rows = store.query(
        "SELECT document, run FROM winners JOIN results ON results.id = winners.result"
        " WHERE winners.adapter = ? AND case_hash = ? AND source_hash = ?",
        [adapter_id, job.case_hash, job.candidates[0].source_hash],
    )
    return store.parse(Result, rows[0][0], "results", rows[0][1]) if rows else None


def has_any_winner(store: Store, adapter_id: str, job: Job) -> bool:
    """For any version of the operator's files."""
    return bool(
        store.query(
            "SELECT 1 FROM winners JOIN results ON results.id = winners.result"
            " WHERE winners.adapter = ? AND case_hash = ? AND op = ? LIMIT 1",
            [adapter_id, job.case_hash, job.op],
        )
    )


def tuned_adapters(store: Store) -> list[str]:
    return [adapter for (adapter,) in store.query("SELECT DISTINCT adapter FROM winners ORDER BY adapter")]
