"""The health of a head's adapters, kept so that it can be read with no head running."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from farm.model.fleet import AdapterHealth
from farm.store.database import Store

# A head rewrites the fleet every few seconds, so an older row was left by one that has stopped.
STALE_AFTER = timedelta(seconds=60)


def save_fleet(store: Store, fleet: Iterable[AdapterHealth]) -> None:
    rows = [(health.offer.adapter.id, health.offer.adapter.host, health.model_dump_json()) for health in fleet]
    with store.transaction():
        store.query("DELETE FROM fleet")
        store.execute_many("INSERT INTO fleet VALUES (?, ?, ?)", rows)


def last_saved_fleet(store: Store) -> list[AdapterHealth]:
    rows = store.query("SELECT document FROM fleet ORDER BY host, adapter")
    return store.parse_readable(AdapterHealth, rows, "fleet")


def list_fleet(store: Store) -> list[AdapterHealth]:
    """Every known adapter as it is now."""
    oldest = datetime.now(UTC) - STALE_AFTER
    return [
        health.model_copy(update={"state": "offline", "reason": "the head is not running"})
        if health.state != "offline" and health.last_seen < oldest
        else health
        for health in last_saved_fleet(store)
    ]
