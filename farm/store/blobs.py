"""Cases and operator folders, kept by the hash of their content."""

from collections.abc import Iterable

from farm.model.base import content_hash
from farm.model.errors import InputError
from farm.store.database import Store


def add_blobs(store: Store, contents: Iterable[bytes]) -> None:
    """This also mends a damaged one."""
    store.execute_many(
        "INSERT INTO blobs VALUES (?1, ?2) ON CONFLICT (hash) DO UPDATE SET content = ?2 WHERE content != ?2",
        ((content_hash(content), content) for content in contents),
    )


def missing_blobs(store: Store, hashes: Iterable[str]) -> list[str]:
    """Those that are absent or damaged."""
    return [name for name in hashes if (content := _stored(store, name)) is None or content_hash(content) != name]


def load_blob(store: Store, name: str) -> bytes:
    content = _stored(store, name)
    if content is None:
        raise InputError(f"the store has no case or operator folder with hash {name}")
    if content_hash(content) != name:
        raise store.damaged("blobs", None, f"{name} does not match its hash; running the same files again mends it")
    return content


def _stored(store: Store, name: str) -> bytes | None:
    rows = store.query("SELECT CAST(content AS BLOB) FROM blobs WHERE hash = ?", [name])
    return rows[0][0] if rows else None
