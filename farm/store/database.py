"""The SQLite file: opening, migrating and transactions."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from farm.model.errors import FarmError
from farm.model.paths import home

# schema/<n>/*.sql takes a store from format n - 1 to format n. A released folder never changes.
SCHEMA = Path(__file__).parent / "schema"
FORMAT_VERSION = 2


class StoreError(FarmError):
    """The store cannot be read or written. Whatever was committed earlier is still there."""


class Store:
    """One connection, which threads may share."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or home() / "farm.sqlite"
        self._lock = threading.RLock()
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
        if self._version() != FORMAT_VERSION:
            self._migrate()
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            self.query(f"PRAGMA {pragma}")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run one statement and return its rows."""
        with self._lock, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self._explained():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit everything inside, or nothing. An inner transaction joins the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
            except BaseException:
                self._connection.rollback()
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        with self.transaction():
            found = self._version()
            if found > FORMAT_VERSION:
                raise StoreError(f"{self.path} has format {found}; this farm reads up to {FORMAT_VERSION}. Upgrade it.")
            for version in range(found + 1, FORMAT_VERSION + 1):
                for script in sorted((SCHEMA / str(version)).glob("*.sql")):
                    for statement in _statements(script.read_text(encoding="utf-8")):
                        self.query(statement)
            self.query(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreError(f"cannot use the store {self.path}: {error}") from error


def _statements(script: str) -> Iterator[str]:
    # executescript() would commit first, and a migration has to be all or nothing.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
