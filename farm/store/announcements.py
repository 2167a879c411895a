"""Webhook calls, kept until they are made."""

from datetime import datetime
from typing import NamedTuple

from pydantic import JsonValue, RootModel

from farm.store.database import Store


class Announcement(NamedTuple):
    sweep: str
    body: str
    attempts: int


def add_announcement(store: Store, sweep: str, body: str) -> None:
    store.query("INSERT INTO announcements (sweep, body) VALUES (?, ?)", [sweep, body])


def next_announcement(store: Store, now: datetime) -> Announcement | None:
    rows = store.query(
        "SELECT sweep, body, attempts FROM announcements WHERE state = 'waiting' AND attempt_at <= ?"
        " ORDER BY rowid LIMIT 1",
        [now.timestamp()],
    )
    for sweep, body, attempts in rows:
        if store.parse_readable(RootModel[JsonValue], [[body]], "announcements"):
            return Announcement(sweep, body, attempts)
        record_failure(store, sweep, retry_at=None)
    return None


def record_delivery(store: Store, sweep: str) -> None:
    store.query("UPDATE announcements SET state = 'delivered', attempts = attempts + 1 WHERE sweep = ?", [sweep])


def record_failure(store: Store, sweep: str, retry_at: datetime | None) -> None:
    """Count a failed attempt. With no time for another, the announcement is abandoned."""
    store.query(
        "UPDATE announcements SET state = ?, attempt_at = ?, attempts = attempts + 1 WHERE sweep = ?",
        ["waiting", retry_at.timestamp(), sweep] if retry_at else ["abandoned", 0, sweep],
    )


def announcement_counts(store: Store) -> dict[str, int]:
    counts = store.query("SELECT state, count(*) FROM announcements GROUP BY state")
    return {"waiting": 0, "delivered": 0, "abandoned": 0} | dict(counts)
