from datetime import UTC, datetime
from pathlib import Path

import pytest

from farm.model.errors import InputError, UnknownRun
from farm.model.filters import RunFilter
from farm.model.job import Checkout, Origin
from farm.model.parsing import parse_json
from farm.reports.archive import read_archive
from farm.store.database import Store, StoreError
from farm.store.runs import find_run, run_ids
from farm.store.summaries import summarize_runs
from farm.store.transfer import Archive, pack_runs, unpack_runs
from tests.support.results import adapter, result, store_run

ORIGIN = {"title": "Größe 100%", "tags": {"pr": "12", "a.b": "x=y"}, "user": "ada", "commit": "abc123", "dirty": True}


@pytest.fixture
def stored(store):
    store_run(store, "old", [result()], created_at=datetime(2025, 1, 1, tzinfo=UTC), **ORIGIN)
    store_run(store, "mid", [result(on=adapter(vendor="Other"))], tags={"pr": ""}, kind="tune", state="cancelled")
    store_run(store, "new", [result()], schedule="nightly")
    return store


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"limit": 10**40}, "new mid old"),
        ({"limit": 0}, ""),
        ({"tag": ["pr"]}, "mid old"),
        ({"tag": ["pr"], "limit": 1}, "mid"),
        ({"tag": ["pr="]}, "mid"),
        ({"tag": ["pr=12", "a.b=x=y"]}, "old"),
        ({"title": "GRÖSSE 100%"}, "old"),
        ({"user": "ada", "commit": "ABC"}, "old"),
        ({"user": "ad"}, ""),
        ({"kind": "tune", "state": "cancelled"}, "mid"),
        ({"schedule": "nightly"}, "new"),
        ({"since": "2025-01-02T00:00:00Z"}, "new mid"),
        ({"since": "0001-01-01T00:00:00+23:00"}, "new mid old"),
        ({"adapter": ["vendor=other", "nothing"]}, "mid"),
    ],
)
def test_filters(stored, wanted, expected):
    assert [each.run for each in summarize_runs(stored, RunFilter(**wanted))] == expected.split()


def test_runs_before_the_latest(stored):
    assert [find_run(stored, f"latest~{back}").run for back in range(3)] == ["new", "mid", "old"]
    for back in ("3", "9" * 18, "9" * 5000, "-1", "", "x"):
        with pytest.raises(UnknownRun):
            find_run(stored, f"latest~{back}")
    with pytest.raises(InputError, match="not valid text"):
        find_run(stored, "\udcff")


def test_an_origin_survives_export_and_import(tmp_path):
    archive = read_archive(Path(__file__).parent / "released" / "format-1.json.gz")
    [packed, *_] = archive.runs
    checkout = Checkout(first_commit=None, folder="kernels", ops=["Op"], committed_at=0, depth=1)
    origin = ORIGIN | {"title": "long " * 20_000, "checkout": checkout}
    archive.runs[0] = packed.model_copy(update={"run": packed.run.model_copy(update=origin)})
    with Store(tmp_path / "one") as one, Store(tmp_path / "other") as other:
        unpack_runs(one, archive)
        unpack_runs(other, parse_json(Archive, pack_runs(one, [packed.run.run]).model_dump_json().encode()))
        assert {
            name: getattr(find_run(other, "latest"), name) for name in Origin.model_fields.keys() - {"schedule"}
        } == origin


def test_a_snapshot_stands_still_and_holds_up_no_writer(stored):
    with stored.transaction(), stored.snapshot() as view:
        store_run(stored, "uncommitted", [result()])
        assert run_ids(view) == ["new", "mid", "old"]
    with stored.snapshot() as view:
        store_run(stored, "later", [result()])
        assert "later" not in run_ids(view)
        with pytest.raises(StoreError, match="not written"):
            store_run(view, "never", [result()])
