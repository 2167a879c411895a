"""Cases and operator folders, kept by the hash of their content."""

from collections.abc import Iterable

from farm.model.base import content_hash
from farm.model.errors import InputError
from farm.store.database import Store


def add_blobs(store: Store, contents: Iterable[bytes]) -> None:
    store.execute_many("INSERT OR IGNORE INTO blobs VALUES (?, ?)", ((content_hash(c), c) for c in contents))


def missing_blobs(store: Store, hashes: Iterable[str]) -> list[str]:
    return [name for name in hashes if not store.query("SELECT 1 FROM blobs WHERE hash = ?", [name])]


def load_blob(store: Store, name: str) -> bytes:
    rows = store.query("SELECT content FROM blobs WHERE hash = ?", [name])
    if not rows:
        raise InputError(f"the store has no case or operator folder with hash {name}")
    return bytes(rows[0][0])
