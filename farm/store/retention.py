"""Thins raw samples. A result's summary, with each round's median, is stored apart and never removed."""

from datetime import datetime

from farm.store.database import Store

# Small enough that a batch never keeps the coordinator from storing results for long.
BATCH = 2000


def thin_samples(store: Store, before: datetime, after_result: int = 0) -> int | None:
    """Thin the next batch, and return where to go on from; None after the last.

    Baselines, present and past, and each case's latest result keep their samples.
    """
    [(last,)] = store.query(
        "SELECT max(result) FROM (SELECT result FROM samples WHERE result > ? ORDER BY result LIMIT ?)",
        [after_result, BATCH],
    )
    if last is None:
        return None
    store.query(
        "DELETE FROM samples WHERE result > ? AND result <= ?"
        " AND (SELECT measured_at FROM results WHERE id = samples.result) < ?"
        " AND result NOT IN (SELECT result FROM baselines UNION ALL SELECT result FROM case_latest)",
        [after_result, last, before.timestamp()],
    )
    return int(last)
