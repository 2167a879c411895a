"""Damaged rows, extreme values that an earlier release stored, and stores that cannot be written."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from farm.client.schedules import schedule_detail
from farm.engine.winners import with_winners
from farm.model.filters import RunFilter
from farm.model.job import Candidate, Job
from farm.reports.archive import export_archive
from farm.reports.metrics.exposition import exposition
from farm.store.baselines import accept_baselines, baselines_for, list_baselines
from farm.store.claims import claim_run
from farm.store.database import DamagedRow, Store
from farm.store.deletion import delete_runs
from farm.store.readings import queue_size
from farm.store.repeats import stored_repeats
from farm.store.runs import find_run, run_ids
from farm.store.schedules import list_schedules, remove_schedule
from farm.store.summaries import summarize_runs
from farm.verdicts.history import find_histories
from tests.support.command import farm
from tests.support.results import result, store_run

FORMAT_1 = gzip.decompress((Path(__file__).parent / "released" / "format-1.sqlite.gz").read_bytes())
DAMAGE = ["'{'", "CAST(x'7b22ff223a317d' AS TEXT)", "'[]'", """'{"op": 1, "gbps": "fast", "state": []}'"""]
needs_mounts = pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="mounting needs root")


@pytest.fixture
def released(farm_home):
    farm_home.mkdir()
    (farm_home / "farm.sqlite").write_bytes(FORMAT_1)
    with Store() as store:
        yield store


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("table", ["runs", "jobs", "run_adapters", "results", "samples"])
def test_a_damaged_run_is_named_listed_and_deleted(released, table, damage):
    run = find_run(released, "latest").run
    released.query(f"UPDATE {table} SET document = {damage}")
    store_run(released, "sound", [result("unharmed")])
    with pytest.raises(DamagedRow, match=rf"farm\.sqlite has a damaged row of run {run} in table {table} "):
        export_archive(released, [run])
    assert run in [each.run for each in summarize_runs(released, RunFilter())]
    assert [each.run for each in summarize_runs(released, RunFilter(adapter=["acme"]))] == ["sound"]
    assert b'case="unharmed"' in exposition(released)
    list_baselines(released)
    assert baselines_for(released, [result("unharmed")]) == {}
    delete_runs(released, [run], with_baselines=True)
    assert run not in run_ids(released)


@pytest.mark.parametrize("damage", DAMAGE)
def test_metrics_and_listings_carry_on_with_a_warning(released, caplog, damage):
    released.query(f"INSERT INTO fleet VALUES ('a', 'h', {damage})")
    [schedule] = list_schedules(released)
    released.query(f"INSERT INTO findings VALUES (?, 'a', 'o', 'c', {damage})", [schedule.name])
    for finished in (0, 1):
        released.query(f"INSERT INTO sweeps VALUES (?1, ?2, ?1, {damage})", [finished, schedule.name])
    released.query(f"UPDATE measured_adapters SET document = {damage}")
    assert schedule.name.encode() in exposition(released)
    shown = schedule_detail(released, schedule.name)
    assert (shown.sweeps, shown.findings) == ([], [])
    released.query(f"UPDATE schedules SET document = {damage}")
    assert list_schedules(released) == []
    remove_schedule(released, schedule.name)
    for table in ("fleet", "findings", "sweeps", "measured_adapters", "schedules"):
        assert f"damaged row in table {table} " in caplog.text


def test_a_damaged_winner_of_older_kernels_is_only_stale(store):
    old = result()
    store_run(store, "tuned", [old], kind="tune")
    store.query("UPDATE results SET document = '{'")
    job = Job(op=old.op, case=old.case, case_hash=old.case_hash, candidates=[Candidate(source_hash="0" * 32)])
    [untuned] = with_winners(store, old.adapter, [job])
    assert "winner is stale" in untuned.warnings[0]


def test_a_run_damaged_on_the_disk_is_deleted_with_its_index_entries(farm_home):
    with Store() as store:
        for name in ("bad", "worse", "good"):
            store_run(store, name, [result(variant=f"{name} variant")])
    path = farm_home / "farm.sqlite"
    path.write_bytes(
        path.read_bytes().replace(b'bad variant"', b"bad variant\xff").replace(b'worse variant"', b"-" * 14)
    )
    with Store() as store:
        delete_runs(store, ["bad"])
        assert [list(times) for times in stored_repeats(store, [result()]).values()] == [["good"]]
        assert store.query("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize(
    ("date", "timestamp"), [("0001-01-01T00:00:00+23:59", -62135683140), ("9999-12-31T23:59:59-23:59", 253402387139)]
)
def test_an_extreme_date_that_is_stored_already_can_be_shown(store, date, timestamp):
    accept_baselines(store, store_run(store, "odd", [result()]))
    for table, field in (("runs", "created_at"), ("results", "measured_at")):
        store.query(f"UPDATE {table} SET {field} = ?, document = json_set(document, '$.{field}', ?)", [timestamp, date])
    moments = [find_run(store, "odd").created_at, list_baselines(store)[0].result.measured_at]
    for moment in [*moments, find_histories(store)[0].points[0].measured_at]:
        assert moment.astimezone().year in (1970, 2199, 2200)


@pytest.mark.parametrize("time", [5e-324, 1.7e308])
def test_an_extreme_time_that_is_stored_already_can_be_judged(store, time):
    for name in ("one", "two"):
        store_run(store, name, [result()])
    times = {"median_us": time, "round_us": [time] * 9, "roof_us": time, "roof_round_us": [time] * 9}
    store_run(store, "odd", [result().model_copy(update=times)])
    farm("compare", "one", "odd", "--fail-on", "none")
    assert [point.run for point in find_histories(store)[0].points] == ["one", "two"]
    assert b"farm_case_duration_seconds{" not in exposition(store)


def test_the_run_of_a_dead_process_is_incomplete_unless_a_head_claims_it(store):
    for name, by_head in (("killed", False), ("resumed", True)):
        claim_run(store, store_run(store, name, [result()], state="running"), by_head=by_head)
    assert queue_size(store) == (2, 0)
    store.query("UPDATE claims SET started_at = 0")
    assert [each.run for each in summarize_runs(store, RunFilter(state="incomplete"))] == ["killed"]
    assert (find_run(store, "resumed").state, queue_size(store)) == ("running", (1, 0))


def with_private_mounts(script, **variables):
    environment = {**os.environ, "PYTHON": sys.executable, **variables}
    command = ["unshare", "--mount", "sh", "-ec", f'farm() {{ "$PYTHON" -m farm "$@"; }}\n{script}']
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@needs_mounts
@pytest.mark.parametrize("mounted", ["", "farm.sqlite"], ids=["folder", "file"])
@pytest.mark.parametrize("files", ["format 1", "", "-wal", "-wal -shm"])
def test_a_read_only_store_can_be_read(farm_home, tmp_path, files, mounted):
    farm_home.mkdir()
    (tmp_path / "live").write_bytes(FORMAT_1)
    if files != "format 1":
        with Store(tmp_path / "live") as live:
            store_run(live, "newest", [result("only_in_the_log")])
            for ending in ["", *files.split()]:
                shutil.copy(f"{live.path}{ending}", farm_home / f"farm.sqlite{ending}")
    if "-wal" not in files:
        shutil.copy(tmp_path / "live", farm_home / "farm.sqlite")
    script = 'mount --bind -o ro "$MOUNTED" "$MOUNTED"; farm show --json; farm baseline accept latest'
    done = with_private_mounts(script, MOUNTED=str(farm_home / mounted))
    assert ("rank3_end_past_dim" if files == "format 1" else "only_in_the_log") in done.stdout, done.stderr
    assert (done.returncode, "can be read but not written" in done.stderr) == (3, True), done.stderr


FILL_THE_DISK = """
import os
from farm.store.claims import claim_run
from farm.store.database import Store, StoreError
from farm.store.blobs import add_blobs
from tests.support.command import farm
from tests.support.results import result, store_run
store = Store()
claim_run(store, store_run(store, "starved", [result()], state="running"))
try:
    while True:
        add_blobs(store, [os.urandom(100)])
except StoreError:
    os._exit(0)
"""


@needs_mounts
@pytest.mark.parametrize("afterwards", ["", 'rm "$FARM_HOME"/*-shm; cat /dev/zero > "$FARM_HOME/filler" || true'])
def test_a_run_killed_by_a_full_disk_is_incomplete(farm_home, afterwards):
    farm_home.mkdir()
    script = f'mount -t tmpfs -o size=1m tmpfs "$FARM_HOME"; "$PYTHON" -c "$FILL"\n{afterwards}\nfarm runs --json'
    done = with_private_mounts(script, FILL=FILL_THE_DISK)
    assert [run["state"] for run in json.loads(done.stdout or "[]")] == ["incomplete"], done.stderr
