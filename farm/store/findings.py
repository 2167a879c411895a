"""The findings that sweeps hold open."""

from collections.abc import Iterable

from farm.model.schedule import Finding
from farm.store.database import Store


def open_findings(store: Store, schedule: str | None = None) -> list[Finding]:
    rows = store.query("SELECT document FROM findings WHERE ?1 IS NULL OR schedule = ?1", [schedule])
    return store.parse_readable(Finding, rows, "findings")


def settle_adapters(store: Store, adapters: Iterable[str]) -> None:
    """Close the findings about these adapters as a whole, whose new times have been accepted."""
    store.execute_many("DELETE FROM findings WHERE adapter = ? AND op = ''", ([adapter] for adapter in adapters))


def replace_findings(store: Store, schedule: str, findings: Iterable[Finding]) -> None:
    with store.transaction():
        store.query("DELETE FROM findings WHERE schedule = ?", [schedule])
        store.execute_many(
            "INSERT INTO findings VALUES (?, ?, ?, ?, ?)",
            ((schedule, each.adapter.id, each.op, each.case, each.model_dump_json()) for each in findings),
        )
