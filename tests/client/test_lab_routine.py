"""What a small lab does, from a laptop that has nothing of the head but its address and its token."""

import getpass
import shutil
import signal
import threading

import pytest

import farm as api
from farm.client.connection import HeadConnection
from farm.client.remote import connect
from farm.client.running import start
from farm.engine.preparing import prepare
from farm.model.request import Request
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough
from tests.support.farms import running_head, wait_for
from tests.support.repositories import Repo

QUICK = ("--budget", "0.01")


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    with running_head(tmp_path_factory.mktemp("head")) as serving:
        yield serving


@pytest.fixture(autouse=True)
def _laptop(head, tmp_path, monkeypatch):
    monkeypatch.setenv("FARM_ADDRESS", head.address)
    monkeypatch.setenv("FARM_TOKEN_FILE", shutil.copy(head.token_file, str(tmp_path / "token")))


def sweep(head, name):
    """Runs the schedule once, and gives what `schedule show` says then."""
    with connect(head.address, head.token_file) as remote:
        before = len(remote.schedule(name).sweeps)
        farm("schedule", "run-now", name)
        wait_for(lambda: len(sweeps := remote.schedule(name).sweeps) > before and sweeps[0].finished_at)
    return farm_json("schedule", "show", name)


def test_the_whole_routine(head, tmp_path, farm_home):
    kernels = tmp_path / "kernels"
    repo = Repo(kernels)
    write_copy(kernels, "Copy")
    revision = repo.commit()
    submitted = farm("submit", "--kernels", kernels, *QUICK, "--title", "first try", "--tag", "pr=12")
    assert f"Using the head at http://{head.address}" in submitted.stderr
    [first] = farm_json("runs", "--tag", "pr=12")
    assert (first["user"], first["commit"], first["dirty"]) == (getpass.getuser(), revision, False)
    assert f"http://{head.address}/runs/{first['run']}" in submitted.stderr
    farm("baseline", "accept", "latest", "--note", "the start")
    assert [each["run"] for each in farm_json("baseline", "list")] == [first["run"]]

    # A change is caught by the head's baselines, and by the run before it.
    write_copy(kernels, "Copy", wrong=True)
    assert farm_json("submit", "--kernels", kernels, *QUICK, expect=1)["dirty"]
    for runs in (["latest"], ["latest~1", "latest"]):
        assert [each["verdict"] for each in farm_json("compare", *runs, expect=1)["comparisons"]] == ["broken"]
    farm("repro", "latest", "-o", tmp_path / "bug")
    assert "-x[i]" in next((tmp_path / "bug").glob("*.wgsl")).read_text()

    # The schedule's files travel with it, and are not needed again.
    farm("schedule", "add", "nightly", "--cron", "0 2 29 2 *", "--kernels", kernels, *QUICK, "--tag", "from=laptop")
    shutil.rmtree(kernels)
    shown = sweep(head, "nightly")
    assert [(each["kind"], each["op"]) for each in shown["findings"]] == [("wrong", "Copy")]
    assert "Copy small on" in farm("schedule", "show", "nightly").stdout
    assert [each["run"] for each in farm_json("runs", "--tag", "from=laptop")] == [shown["last_run"]]
    assert [len(each["points"]) for each in farm_json("history", "--op", "Copy")["histories"]] == [1]
    assert 'farm_schedule_paused{schedule="nightly"} 0.0' in farm("metrics").stdout
    farm("schedule", "pause", "nightly")
    assert [each["state"] for each in farm_json("schedule", "list")] == ["paused"]
    farm("schedule", "remove", "nightly")

    farm("report", "latest", "-o", tmp_path / "report.html")
    farm("export", "latest", "-o", tmp_path / "run.json.gz")
    farm("backup", tmp_path / "backup.sqlite")
    everything = farm_json("runs")
    assert "--yes" in farm("delete", "latest", expect=2).stderr
    farm("delete", "latest", "--yes")
    assert farm_json("runs") == everything[1:]
    assert farm_json("import", tmp_path / "run.json.gz") == [{"run": shown["last_run"], "outcome": "added"}]
    assert not farm_home.exists()

    assert "stop it" in farm("restore", tmp_path / "backup.sqlite", expect=2).stderr
    alone = {"FARM_ADDRESS": ""}
    farm("restore", tmp_path / "backup.sqlite", env={**alone, "FARM_HOME": str(head.home)}, expect=2)
    farm("restore", tmp_path / "backup.sqlite", env=alone)
    assert farm_json("runs", env=alone) == everything


def test_a_local_run_stays_visible_by_its_id(head, tmp_path):
    run = farm_json("run", "--case", "rank3_end_past_dim", "--check-only")["run"]
    assert run not in [each["run"] for each in farm_json("runs")]
    for env in ({}, {"FARM_ADDRESS": "127.0.0.1:9"}):
        assert "Using the local store" in farm("show", run, env=env).stderr
    farm("repro", run[:9], "-o", tmp_path / "bundle")
    assert "no run matches" in farm("baseline", "accept", run, expect=2).stderr


def test_an_interrupt_that_overtakes_the_heads_answer_still_cancels_the_run(head, tmp_path, monkeypatch):
    write_copy(tmp_path, "Interrupted")
    (tmp_path / "Interrupted.hold").touch()
    call = HeadConnection.call

    def overtaken(connection, returns, method, path, *body, **options):
        answer = call(connection, returns, method, path, *body, **options)
        if (method, path) == ("POST", "/runs"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return answer

    monkeypatch.setattr(HeadConnection, "call", overtaken)
    with connect(head.address, head.token_file) as remote:
        with pytest.raises(KeyboardInterrupt):
            start(remote, prepare(Request(kernels=tmp_path)))
        assert remote.progress("latest").run.state == "cancelled"


def test_on_the_heads_own_home_a_schedule_follows_its_files(head, tmp_path):
    write_copy(tmp_path, "Followed")
    own = {"FARM_HOME": str(head.home)}
    farm("schedule", "add", "own", "--cron", "0 2 29 2 *", "--kernels", tmp_path, "--check-only", env=own)
    write_copy(tmp_path, "Followed", wrong=True)
    shown = sweep(head, "own")
    assert (shown["copied"], shown["open_findings"]) == (False, 1)
    farm("schedule", "remove", "own")


@thorough
def test_an_operator_that_hangs_or_crashes_fails_its_own_sweep_alone(head, tmp_path):
    own = {"FARM_HOME": str(head.home), "FARM_ADDRESS": ""}
    for name, timeout in {"Hangs": 600, "Crashes": 60, "Sound": 60}.items():
        write_copy(tmp_path / name, name)
        flags = ("--kernels", tmp_path / name, "--check-only", "--timeout", timeout)
        farm("schedule", "add", name, "--cron", "0 2 29 2 *", *flags, env=own)
    began = tmp_path / "began"
    (tmp_path / "Hangs/Hangs/op.py").write_text(f"open({str(began)!r}, 'w')\nwhile True: __import__('time').sleep(1)\n")
    (tmp_path / "Crashes/Crashes/op.py").write_text("import os\nos.abort()\n")
    farm("schedule", "run-now", "Hangs")
    wait_for(began.exists)
    assert "Crashes/op.py:2: crashed" in sweep(head, "Crashes")["last_error"]
    assert sweep(head, "Sound")["sweeps"][0]["state"] == "succeeded"
    for name in ("Hangs", "Crashes", "Sound"):
        farm("schedule", "remove", name)


def test_python_reaches_the_head(head, tmp_path, farm_home):
    write_copy(tmp_path / "a", "Scripted", threads=(32, 64))
    write_copy(tmp_path / "b", "Scripted", threads=(32, 64), wrong=True)
    (tmp_path / "b/Scripted/bench.json").unlink()
    measured = api.submit(cases="rank3_end_past_dim", budget=0.01, title="scripted", tags={"by": "python"})
    assert (measured.state, api.load().tags) == ("done", {"by": "python"})
    assert [each.points[-1].run for each in api.history(cases="rank3_end_past_dim")] == [measured.run]
    with pytest.warns(UserWarning, match="Scripted small"):
        assert [each.verdict for each in api.ab(tmp_path / "a", tmp_path / "b", budget=0.01)] == ["broken"]
    assert [len(each.trials) for each in api.tune(kernels=tmp_path / "a", budget=0.01).results] == [2]
    assert not farm_home.exists()

    local = api.run(cases="rank3_end_past_dim", check_only=True)
    assert api.load("latest").run == local.run != api.load("latest", address=head.address).run
    assert api.load(measured.run).title == "scripted"
