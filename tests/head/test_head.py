"""One real head with its own adapter: submitting over HTTP, and faults of workers and of the head itself."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import httpx
import numpy as np
import pytest

from farm.client.protocol import MAX_REQUEST_BYTES
from farm.client.remote import connect
from farm.client.running import start
from farm.model.base import content_hash
from farm.model.job import Candidate, Submission
from farm.model.request import Prepared
from farm.workers.ray.node import ray_environment
from tests.support.command import farm, farm_json
from tests.support.drivers import mesa22
from tests.support.effort import thorough
from tests.support.farms import Daemon, is_running, running, running_head, wait_for
from tests.support.unruly_cases import KERNELS, Script


@pytest.fixture(scope="module")
def icd(tmp_path_factory):
    """The head's only Vulkan driver. Taking the file away breaks the adapter."""
    return Path(shutil.copy(mesa22(), tmp_path_factory.mktemp("icd")))


@pytest.fixture(scope="module")
def head(tmp_path_factory, icd):
    flags = ("--name", "hub", "--label", "rack=7")
    with running_head(tmp_path_factory.mktemp("head"), *flags, env={"VK_DRIVER_FILES": str(icd)}) as head:
        yield head
        assert head.stop() == 0
        assert "Traceback" not in head.log, head.log


@pytest.fixture
def client(head):
    with connect(head.address, head.token_file) as client:
        yield client


@pytest.fixture
def http(head):
    headers = {"Authorization": f"Bearer {head.token_file.read_text().strip()}"}
    with httpx.Client(base_url=f"http://{head.address}/api/v1", headers=headers, timeout=60, trust_env=False) as http:
        yield http


def ended(client, run):
    wait_for(lambda: client.progress(run).ended)
    return {result.case: result for result in client.results(run)}


def test_a_laptop_submits_without_ray_or_a_gpu_and_reads_the_run_back(head, tmp_path, farm_home):
    for module in ("ray", "wgpu", "fastapi"):
        (tmp_path / f"{module}.py").write_text("raise ImportError")
    laptop = {**head.env, "PYTHONPATH": str(tmp_path), "HTTP_PROXY": "unusable"}
    script = Script(tmp_path, {"a": "", "b": ""})
    options = ("--adapter", "rack=7,backend=Vulkan", "--save-tensors", tmp_path / "out")
    document = farm_json("submit", *script.arguments, *options, env=laptop)
    assert [(r["case"], r["status"], r["adapter"]["host"]) for r in document["results"]] == [
        ("a", "ok", "hub"),
        ("b", "ok", "hub"),
    ]
    [saved] = (tmp_path / "out/Unruly").glob("b*.npz")
    assert np.load(saved)["x"].any() and np.array_equal(np.load(saved)["x"], np.load(saved)["y"])
    assert not list(head.home.rglob("*.npz"))
    assert farm_json("show", "latest", env=laptop) == document
    assert farm_json("runs", env=laptop)[0]["run"] == document["run"]
    assert not (farm_home / "farm.sqlite").exists()


def test_commands_find_the_head_of_their_own_home(head):
    own_home = {"FARM_HOME": str(head.home)}
    assert {(a["host"], a["state"]) for a in farm_json("adapters", env=own_home)} == {("hub", "up")}
    assert "is serving" in farm("serve", "--port", 0, env=own_home, expect=2).stderr


def test_a_selection_that_matches_nothing_says_so(head, tmp_path):
    arguments = Script(tmp_path, {"a": ""}).arguments
    assert "matches 'rack=8'" in farm("submit", *arguments, "--adapter", "rack=8", env=head.env, expect=3).stderr


def test_ab_and_tune_run_on_the_head_and_a_run_with_no_jobs_left_is_done(head, tmp_path):
    cases = Script(tmp_path, {"a": ""}).path
    [comparison] = farm_json("ab", KERNELS, KERNELS, cases, "--budget", 0.02, env=head.env)["comparisons"]
    assert comparison["case"] == "a" and comparison["ratio"] > 0
    for _ in range(2):
        assert len(farm_json("tune", cases, "--kernels", KERNELS, "--budget", 0.02, env=head.env)["cases"]) == 1
    latest = farm_json("runs", "--limit", 2, env=head.env)
    assert [(run["kind"], run["state"], run["total"]) for run in latest] == [("tune", "done", 0), ("tune", "done", 1)]


def test_each_fault_costs_its_own_job_alone(client, tmp_path):
    acts = {
        "once": "segfault_once",
        "a": "",
        "always": "segfault",
        "b": "",
        "forged": "forge",
        "c": "",
        "lost": "lose_device",
    }
    script = Script(tmp_path, acts)
    results = ended(client, start(client, script.prepared()).run)
    assert {case: result.status for case, result in results.items()} == {
        **dict.fromkeys(["once", "a", "b", "c"], "ok"),
        **{"always": "crashed", "lost": "crashed", "forged": "error"},
    }
    assert [len(script.workers(case)) for case in ("once", "always", "lost", "forged")] == [2, 2, 2, 1]
    assert "device is lost" in results["lost"].reason
    assert "malformed" in results["forged"].reason and results["forged"].median_us is None


def test_a_hung_job_is_killed_at_its_deadline_and_waiting_for_the_card_does_not_count(
    head, client, tmp_path, farm_home
):
    local = Script(tmp_path, {"local": "gate"})
    script = Script(tmp_path, {"hung": "hang"})
    with running(Daemon(farm_home, ["run", *local.arguments])) as command:
        wait_for(lambda: local.workers("local"), explain=lambda: command.log)
        run = start(client, script.prepared(timeout_s=3)).run
        wait_for(lambda: client.progress(run).run.state == "running")
        time.sleep(5)
        assert client.progress(run).done == 0 and not script.workers("hung")
        local.open_gate("local")
        assert command.process.wait() == 0
    assert ended(client, run)["hung"].status == "timeout"
    wait_for(lambda: not {process.pid for process in head.processes()} & set(script.workers("hung")))


def test_a_short_run_overtakes_a_long_one_which_can_be_cancelled_and_resumed(head, client, tmp_path):
    sweep = Script(tmp_path, {"first": "gate", "second": "note", "third": "gate", "fourth": "note"})
    long = farm("submit", *sweep.arguments, "--detach", env=head.env).stdout.strip()
    wait_for(lambda: sweep.workers("first"))
    short = start(client, Script(tmp_path, {"quick": ""}).prepared()).run
    sweep.open_gate("first")
    assert ended(client, short)["quick"].status == "ok"

    wait_for(lambda: sweep.workers("third"))
    assert farm_json("cancel", long[:6], env=head.env)["state"] == "cancelled"
    assert [result["case"] for result in farm_json("watch", long, env=head.env, expect=3)["results"]] == [
        "first",
        "second",
    ]
    sweep.open_gate("third")
    assert [result["status"] for result in farm_json("resume", long, env=head.env)["results"]] == ["ok"] * 4
    assert len(sweep.workers("second")) == 1


def test_one_card_runs_one_job_at_a_time_across_back_ends_and_submissions(client, tmp_path):
    script = Script(tmp_path, dict.fromkeys("abc", "occupy"))
    runs = [start(client, script.prepared(adapters=["hub"])).run for _ in range(2)]
    for run in runs:
        ended(client, run)
        assert {(r.adapter.backend, r.status) for r in client.results(run)} == {("Vulkan", "ok"), ("OpenGL", "ok")}
    assert not (script.notes / "overlap").exists()


@thorough
def test_an_adapter_that_keeps_failing_is_quarantined_until_a_probe_passes(head, client, icd, tmp_path):
    def vulkan():
        return next(health for health in client.adapters() if health.offer.adapter.backend == "Vulkan")

    hidden = icd.rename(icd.with_suffix(".hidden"))
    try:
        for worker in head.processes("ray::AdapterActor"):
            worker.kill()
        run = start(client, Script(tmp_path, {"a": "", "b": ""}).prepared()).run
        wait_for(lambda: vulkan().state == "quarantined", explain=lambda: head.log)
        assert "quarantined" in wait_for(lambda: client.progress(run).notes)[0]
        assert "quarantined: 5 failures in a row" in farm("adapters", env=head.env).stdout
    finally:
        hidden.rename(icd)
    assert [result.status for result in ended(client, run).values()] == ["ok", "ok"]
    assert vulkan().state == "up" and "passed its probe" in head.log


def test_every_route_needs_the_token(head, http, tmp_path):
    requests = [("GET", "/runs"), ("POST", "/runs"), ("POST", "/blobs"), ("GET", "/head"), ("GET", "/nonesuch")]
    for method, path in requests:
        for header in ("", "Bearer " + "0" * 64):
            assert http.request(method, path, headers={"Authorization": header}).status_code == 401
    assert http.get("/runs").status_code == 200
    assert httpx.get(f"http://{head.address}/healthz", trust_env=False).status_code == 200

    (tmp_path / "token").touch(0o600)
    (tmp_path / "token").write_text("0" * 64)
    assert "refused the token" in farm("join", head.address, "--token-file", tmp_path / "token", expect=2).stderr


def test_ray_needs_the_token_too(head, http, tmp_path):
    ask = "import sys, ray; ray._raylet.GcsClient(sys.argv[1]).internal_kv_get(b'key', None)"
    address = http.get("/head").json()["ray_address"]
    (tmp_path / "token").write_text("0" * 64)
    answers = []
    (tmp_path / "reader").mkdir()
    (tmp_path / "reader/token").write_text(farm("token", "--read-only", env={"FARM_HOME": str(head.home)}).stdout)
    for folder in (head.home, tmp_path, tmp_path / "reader"):
        env = {**os.environ, **ray_environment(folder), "RAY_py_gcs_connect_timeout_s": "3"}
        answers.append(subprocess.run([sys.executable, "-c", ask, address], env=env, capture_output=True, text=True))
    assert answers[0].returncode == 0, answers[0].stderr
    assert all(refused.returncode != 0 and "authenticat" in refused.stderr.lower() for refused in answers[1:])


def test_the_token_is_private_and_nothing_listens_beyond_loopback(head):
    token = head.token_file.read_text().strip()
    [raylet] = head.processes("raylet/raylet")
    ray_folder = Path(raylet.environ()["HOME"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in (head.token_file, ray_folder / "token")} == {0o600}
    logs = [path.read_text(errors="replace") for path in ray_folder.glob("session_latest/logs/**/*") if path.is_file()]
    assert logs
    listings = [f"{process.cmdline()} {process.environ()}" for process in head.processes() if is_running(process)]
    assert not any(token in text for text in (head.log, *logs, *listings))
    assert {ip for ip, _ in head.listening()} == {"127.0.0.1"}


def test_bad_uploads_are_refused(head, http, tmp_path):
    assert "does not match" in http.post("/blobs", json={"blobs": {"a" * 32: "text"}}).json()["error"]
    assert http.post("/blobs", json={"blobs": {"../name": "text"}}).status_code == 400
    assert http.post("/runs", content=b"{").status_code == 400
    submission = Script(tmp_path, {"never_sent": ""}, size=77).prepared().submission
    assert "not uploaded" in http.post("/runs", content=submission.model_dump_json()).json()["error"]
    assert http.get("/runs/latest/tensors/..%2F..%2Ftoken").status_code in (400, 404)

    host, port = head.address.split(":")
    with socket.create_connection((host, port)) as connection:
        headers = f"Host: head\r\nContent-Length: {MAX_REQUEST_BYTES + 1}"
        connection.sendall(f"POST /api/v1/blobs HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)


def test_a_path_in_an_uploaded_folder_writes_no_file(client, tmp_path):
    prepared = Script(tmp_path, {"a": ""}).prepared()
    [job] = prepared.submission.jobs
    source = json.loads(prepared.blobs[job.candidates[0].source_hash])
    source["files"] |= {str(tmp_path / "absolute.wgsl"): "", f"{'../' * 20}{tmp_path}/relative.wgsl": ""}
    blob = json.dumps(source).encode()
    job = job.model_copy(update={"candidates": (Candidate(source_hash=content_hash(blob)),)})
    run = start(client, Prepared(Submission(jobs=[job]), {**prepared.blobs, content_hash(blob): blob}, [])).run
    assert ended(client, run)["a"].status == "ok"
    assert not list(tmp_path.glob("*.wgsl"))


def test_a_version_mismatch_is_one_sentence(head, tmp_path):
    metadata = tmp_path / "ray-2.0.0.dist-info/METADATA"
    metadata.parent.mkdir()
    metadata.write_text("Name: ray\nVersion: 2.0.0\n")
    [line] = farm("join", head.address, env={**head.env, "PYTHONPATH": str(tmp_path)}, expect=2).stderr.splitlines()
    assert f"this machine has Ray 2.0.0 but the head has Ray {version('ray')}" in line


def test_a_run_survives_kill_9_of_the_coordinator_and_of_ray(head, client, tmp_path, farm_home):
    script = Script(tmp_path, {"a": "note", "b": "gate", "c": "gate", "d": "note"})
    with running(Daemon(farm_home, ["submit", *script.arguments], env=head.env)) as command:
        wait_for(lambda: script.workers("b"), explain=lambda: command.log)
        [first] = client.results("latest")
        processes = head.processes()
        head.process.kill()
        wait_for(lambda: not any(map(is_running, processes)))
        script.open_gate("b")
        head.start()

        wait_for(lambda: script.workers("c"), explain=lambda: head.log)
        restart = len(head.log)
        head.processes("gcs_server")[0].send_signal(signal.SIGKILL)
        head.wait_for_log("Serving at", restart)
        script.open_gate("c")
        assert command.process.wait() == 0, command.log
    results = client.results("latest")
    assert [(result.case, result.status) for result in results] == [(case, "ok") for case in "abcd"]
    assert results[0] == first and len(script.workers("a")) == 1
