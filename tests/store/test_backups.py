import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from farm.model.errors import InputError
from farm.store.backups import back_up, restore
from farm.store.claims import claim_run
from farm.store.database import Store
from farm.store.runs import list_runs, run_ids
from tests.support.results import result, store_run


@pytest.fixture
def backup(tmp_path):
    with Store(tmp_path / "source" / "farm.sqlite") as source:
        store_run(source, "saved", [result(f"case{number}") for number in range(30)])
        back_up(source, tmp_path / "backups" / "a #1?.sqlite")
    [only_file] = (tmp_path / "backups").iterdir()
    return only_file


def runs_in(path):
    with Store(path) as store:
        return run_ids(store)


def test_a_backup_is_taken_while_another_writes(store, tmp_path):
    store_run(store, "committed", [result()])
    with store.transaction():
        store_run(store, "unfinished", [result()])
        back_up(store, tmp_path / "copy")
    assert runs_in(tmp_path / "copy") == ["committed"]


def test_a_backup_never_replaces_the_store(store, tmp_path):
    (tmp_path / "link").symlink_to(store.path)
    for path in (store.path, tmp_path / "link", Path(f"{store.path}-wal"), tmp_path):
        with pytest.raises(InputError, match="name a"):
            back_up(store, path)


def test_the_replaced_store_is_kept_and_an_open_connection_sees_the_new(store, backup):
    store_run(store, "replaced", [result()])
    kept = restore(backup, store.path)
    assert (run_ids(store), runs_in(kept)) == (["saved"], ["replaced"])
    store_run(store, "later", [result()])
    assert runs_in(store.path) == ["later", "saved"]


@pytest.mark.parametrize("present", [None, b"", b"rubbish" * 1000, "whole", "half"], ids=lambda each: str(each)[:9])
def test_whatever_is_there_with_a_stale_log_is_replaced(store, backup, tmp_path, present):
    store_run(store, "stale", [result()])
    store.query("PRAGMA wal_checkpoint(TRUNCATE)")
    store_run(store, "logged", [result()])
    path = tmp_path / "farm.sqlite"
    shutil.copy(f"{store.path}-wal", f"{path}-wal")
    whole = store.path.read_bytes()
    if present is not None:
        path.write_bytes({"whole": whole, "half": whole[: len(whole) // 2]}.get(present, present))
    assert (restore(backup, path) is None) == (present is None)
    with Store(path) as restored:
        assert (run_ids(restored), restored.query("PRAGMA integrity_check")) == (["saved"], [("ok",)])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: b"",
        lambda whole: b"{}" * 5000,
        lambda whole: whole[:-1],
        lambda whole: whole[:-4096],
        lambda whole: whole[:-8192] + bytes(8192),
        lambda whole: whole.replace(b'"median_us":', b'"median_us" ', 1),
        lambda whole: whole[:60] + bytes([0, 0, 0, 99]) + whole[64:],
        lambda whole: whole[:60] + bytes(4) + whole[64:],
    ],
)
def test_a_bad_file_changes_nothing(store, backup, spoil):
    store_run(store, "present", [result()])
    before = sorted(store.path.parent.iterdir())
    backup.write_bytes(spoil(backup.read_bytes()))
    with pytest.raises(InputError, match="#1"):
        restore(backup, store.path)
    assert (run_ids(store), sorted(store.path.parent.iterdir())) == (["present"], before)


def test_format_1_is_migrated_and_its_file_is_left_alone(tmp_path):
    released = gzip.decompress((Path(__file__).parent / "released" / "format-1.sqlite.gz").read_bytes())
    (tmp_path / "old").write_bytes(released)
    restore(tmp_path / "old", tmp_path / "farm.sqlite")
    with closing(sqlite3.connect(tmp_path / "farm.sqlite")) as restored:
        assert restored.execute("SELECT count(*) > 0 FROM results WHERE method NOT NULL").fetchall() == [(1,)]
    assert (tmp_path / "old").read_bytes() == released


def test_a_live_run_stops_a_restore_and_is_incomplete_in_a_backup(store, backup, tmp_path):
    claim_run(store, store_run(store, "live", [result()], state="running"))
    with pytest.raises(InputError, match="live is still going"):
        restore(backup, store.path)
    back_up(store, backup)
    restore(backup, tmp_path / "other.sqlite")
    with Store(tmp_path / "other.sqlite") as other:
        assert [run.state for run in list_runs(other)] == ["incomplete"]
