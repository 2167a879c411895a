"""The SQLite file: opening, migrating, transactions and snapshots."""

import codecs
import copy
import logging
import sqlite3
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from farm.model.errors import FarmError, InputError
from farm.model.limits import MAX_FIGURE, MIN_TIME_US
from farm.model.parsing import first_problem
from farm.model.paths import store_path

# schema/<n>/*.sql takes a store from format n - 1 to format n. A released folder never changes.
SCHEMA = Path(__file__).parent / "schema"
FORMAT_VERSION = 2

# An SQL condition. Earlier releases stored times that no ratio can be taken of.
POSSIBLE_TIME = f"BETWEEN {MIN_TIME_US} AND {MAX_FIGURE}"

_CANNOT_WRITE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

# Bytes that are not UTF-8 become a character that JSON forbids, which spoils their own row and not the whole query.
codecs.register_error("farm.substitute", lambda error: ("\x1a", error.end))

M = TypeVar("M", bound=BaseModel)


class StoreError(FarmError):
    """The store cannot be read or written. Whatever was committed earlier is still there."""


class DamagedRow(StoreError):
    """One row cannot be read. The rest of the store may be sound."""

    def warn(self) -> None:
        _warn_once(str(self))


class Store:
    """One connection, which threads may share. A store that cannot be written is opened for reading."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or store_path()
        self._lock = threading.RLock()
        self._uri = self.path.absolute().as_uri()
        self._is_snapshot = False
        # Why nothing can be written, if that was clear on opening.
        self._unwritable: str | None = None
        self._cleanup = ExitStack()
        with self._explained(), self._cleanup:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._open()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF not in _CANNOT_WRITE:
                    raise
                self._cleanup.close()
                self._open_for_reading()
                self._unwritable = str(error)
            self._cleanup = self._cleanup.pop_all()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run one statement and return its rows."""
        with self._lock, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self._explained():
            self._connection.executemany(sql, rows)

    def parse(self, kind: type[M], document: str, table: str, run: str | None = None) -> M:
        """The model in a row's `document`."""
        try:
            return kind.model_validate_json(document)
        except ValidationError as error:
            raise self.damaged(table, run, first_problem(error)) from error

    def parse_readable(self, kind: type[M], rows: Iterable[Sequence[Any]], table: str) -> list[M]:
        """For listings, which leave a damaged row out with a warning. Each row is a document, and perhaps its run."""
        models = []
        for document, *run in rows:
            try:
                models.append(self.parse(kind, document, table, *run))
            except DamagedRow as damage:
                damage.warn()
        return models

    def damaged(self, table: str, run: str | None, cause: str) -> DamagedRow:
        whose, remedy = (f" of run {run}", f"; `farm delete {run} --yes` removes the run") if run else ("", "")
        return DamagedRow(f"the store {self.path} has a damaged row{whose} in table {table} ({cause}){remedy}")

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

    @contextmanager
    def snapshot(self) -> Iterator[Self]:
        """What is committed now, to read for as long as it takes. It neither waits for writers nor holds them up."""
        if self._is_snapshot:
            yield self
            return
        view = copy.copy(self)
        view._lock, view._is_snapshot, view._cleanup = threading.RLock(), True, ExitStack()
        with view:
            with self._explained():
                view._connect()
            # The first read fixes what the transaction sees.
            for statement in ("PRAGMA query_only = ON", "BEGIN", "PRAGMA user_version"):
                view.query(statement)
            yield view

    def copy_to(self, path: Path) -> None:
        """Write what is committed now into a new file that needs no other beside it."""
        with self.snapshot() as view, closing(sqlite3.connect(path)) as target:
            view._connection.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        with self._lock:
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _connect(self) -> None:
        self._connection = self._cleanup.enter_context(closing(connect(self._uri)))

    def _open(self) -> None:
        self._connect()
        if self._version() != FORMAT_VERSION:
            self._migrate()
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            self._connection.execute(f"PRAGMA {pragma}").fetchall()
        self._version()

    def _open_for_reading(self) -> None:
        self._uri = reading_uri(self.path) if self.path.exists() else ":memory:"
        self._connect()
        if self._version() != FORMAT_VERSION:
            private = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory())) / self.path.name
            self.copy_to(private)
            self._uri = private.as_uri()
            self._open()
        self._connection.execute("PRAGMA query_only = ON")

    def _version(self) -> int:
        found = int(self._connection.execute("PRAGMA user_version").fetchall()[0][0])
        if found > FORMAT_VERSION:
            raise StoreError(f"{self.path} has format {found}; this farm reads up to {FORMAT_VERSION}. Upgrade it.")
        return found

    def _migrate(self) -> None:
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            for version in range(self._version() + 1, FORMAT_VERSION + 1):
                for script in sorted((SCHEMA / str(version)).glob("*.sql")):
                    for statement in _statements(script.read_text(encoding="utf-8")):
                        connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!a} is not valid text") from error
        except (sqlite3.DatabaseError, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY:
                cause = self._unwritable or error
                raise StoreError(f"the store {self.path} can be read but not written: {cause}") from error
            raise StoreError(f"cannot use the store {self.path}: {error}") from error


def connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=60, isolation_level=None, check_same_thread=False)
    connection.text_factory = partial(str, encoding="utf-8", errors="farm.substitute")
    if "-none" in uri.partition("?")[2]:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def reading_uri(path: Path) -> str:
    """How to read a store where SQLite cannot make the -shm file through which its users share the -wal file."""
    uri = f"{path.absolute().as_uri()}?mode=ro"
    if not Path(f"{path.resolve()}-wal").exists():
        return f"{uri}&immutable=1"
    try:
        with closing(connect(uri)) as shared:
            shared.execute("PRAGMA user_version")
    except sqlite3.OperationalError:
        # Nobody has it open, or there would be an -shm file. Without locks, SQLite indexes the log in memory.
        return f"{uri}&vfs={'win32' if path.drive else 'unix'}-none"
    return uri


@lru_cache(maxsize=10_000)
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning("%s", message)


def _statements(script: str) -> Iterator[str]:
    # executescript() would commit first, and a migration has to be all or nothing.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
