"""Copies of the whole store: making one while it is in use, and putting one back."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from farm.model.errors import InputError
from farm.store.claims import UNFINISHED_CLAIMS, is_alive
from farm.store.database import FORMAT_VERSION, Store, StoreError, connect, reading_uri

# SQLite keeps recent commits in files beside a store, named like it but for these endings.
_ENDINGS = ("", "-wal", "-shm", "-journal")


def back_up(store: Store, path: Path) -> None:
    """Write one file with everything committed so far. An earlier file of that name survives a failure."""
    try:
        refuse_to_replace_a_store(path, store.path)
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a regular file; name a file to write")
        with _draft(target) as draft:
            store.copy_to(draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    except sqlite3.Error as error:
        raise StoreError(f"cannot copy the store {store.path} to {path}: {error}") from error


def refuse_to_replace_a_store(path: Path, own_store: Path) -> None:
    """Where a backup is about to be written."""
    if path.resolve() in _files(own_store.resolve()) or _same_file(path, own_store):
        raise InputError(f"{path} is this farm's own store, or a part of it; name another file")
    if os.path.exists(f"{path.resolve()}-wal"):  # noqa: PTH110 (Path's raises on a long name)
        raise InputError(f"{path} is some farm's own store, in use or not closed; name another file")


def restore(backup_path: Path, store_path: Path) -> Path | None:
    """Make the backup the store. Returns where the replaced store is kept, if there was one."""
    store_path = store_path.resolve()
    try:
        if not backup_path.is_file():
            raise InputError(f"{backup_path}: there is no such file")
        if _same_file(backup_path, store_path):
            raise InputError(f"{backup_path} is the store itself; name a file from `farm backup`")
        with _draft(store_path) as draft:
            _copy_checked(backup_path, draft)
            with Store(draft) as restored:
                # The processes that had these runs wrote to another store. A head takes its own up again.
                restored.query("UPDATE claims SET started_at = 0")
            return _swap(draft, store_path)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"cannot restore the store {store_path}: {error}") from error


def _copy_checked(backup: Path, draft: Path) -> None:
    try:
        with closing(connect(reading_uri(backup))) as source:
            [(version,)] = source.execute("PRAGMA user_version")
            if version > FORMAT_VERSION:
                raise InputError(f"{backup} has format {version}; this farm reads up to {FORMAT_VERSION}. Upgrade it.")
            tables = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
            if version < 1 or not tables >= {"runs", "jobs", "results", "blobs", "claims", "case_latest"}:
                raise sqlite3.DatabaseError("it is not a farm's store")
            [(pages, page_bytes)] = source.execute("SELECT * FROM pragma_page_count, pragma_page_size")
            if backup.stat().st_size % page_bytes or not pages:
                raise sqlite3.DatabaseError("it is cut short")
            [(verdict,)] = source.execute("PRAGMA integrity_check(1)")
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(f"{backup} is damaged, or is not from `farm backup` ({error}); nothing was changed") from error
    with closing(connect(reading_uri(backup))) as source, closing(sqlite3.connect(draft)) as target:
        source.backup(target)


def _swap(draft: Path, store_path: Path) -> Path | None:
    stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    kept = store_path.with_name(f"{store_path.stem}.replaced-{stamp}{store_path.suffix}")
    if store_path.exists():
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError), closing(connect(store_path.as_uri())) as present:
            _refuse_if_working(present)
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            _overwrite(store_path, draft, kept)
            return kept
    # It is absent or too damaged to open. Its log goes with it, or SQLite would apply that to the new file.
    had_store = store_path.exists()
    for present_file, kept_file in zip(_files(store_path), _files(kept), strict=True):
        with suppress(FileNotFoundError):
            present_file.replace(kept_file)
    draft.replace(store_path)
    return kept if had_store else None


def _overwrite(store_path: Path, draft: Path, kept: Path) -> None:
    """Through SQLite, so that it is one commit, which a process that has the store open sees like any other."""
    with closing(connect(store_path.as_uri())) as present:
        with _draft(kept) as copy:
            with closing(sqlite3.connect(copy)) as target:
                present.backup(target)
            copy.replace(kept)
        with closing(sqlite3.connect(draft)) as source:
            source.backup(present)


def _refuse_if_working(present: sqlite3.Connection) -> None:
    for run_id, pid, started_at, _ in present.execute(UNFINISHED_CLAIMS).fetchall():
        if is_alive(pid, started_at):
            raise InputError(f"run {run_id} is still going, in process {pid}; let it end or cancel it, then restore")


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    draft.touch()
    try:
        yield draft
    finally:
        for file in _files(draft):
            file.unlink(missing_ok=True)


def _same_file(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False


def _files(path: Path) -> list[Path]:
    return [Path(f"{path}{ending}") for ending in _ENDINGS]
