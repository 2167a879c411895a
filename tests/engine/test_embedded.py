"""`farm submit` with no head: a real Ray that lasts for one command."""

import errno
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.command import farm, farm_json
from tests.support.effort import thorough
from tests.support.farms import Daemon, is_running, running, wait_for
from tests.support.namespaces import network
from tests.support.unruly_cases import Script


@pytest.fixture
def short_temp():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def cases_of(document):
    return [result["case"] for result in document["results"]]


def test_it_is_silent_stays_on_loopback_and_leaves_nothing(tmp_path, farm_home, short_temp):
    # Past 4 MiB, a tensor file travels in several pieces.
    script = Script(tmp_path, {"plain": "", "flaky": "segfault_once", "held": "gate"}, size=600_000)
    arguments = ["submit", *script.arguments, "--json", "--save-tensors", tmp_path / "tensors"]
    (tmp_path / "user").mkdir()
    env = {"TMPDIR": str(short_temp), "HOME": str(tmp_path / "user")}
    with network(1) as [host], running(Daemon(farm_home, arguments, env=env, prefix=host.prefix)) as command:
        wait_for(lambda: script.workers("held"), explain=lambda: command.log)
        processes = command.processes()
        assert command.processes("gcs_server")
        assert {ip for ip, _ in command.listening()} == {"127.0.0.1"}
        script.open_gate("held")
        assert command.process.wait() == 0, command.log
        assert host.unroutable_attempts() == 0

    # Stdout and stderr together hold the JSON, the store's name and, on a slow machine, the progress lines.
    [output] = [
        line for line in command.log.splitlines() if " jobs, about " not in line and not line.startswith("Using ")
    ]
    results = json.loads(output)["results"]
    assert [(r["case"], r["status"], r["adapter"]["software"]) for r in results] == [
        (name, "ok", True) for name in ("plain", "flaky", "held")
    ]
    assert all(result["median_us"] > 0 for result in results)
    assert len(script.workers("flaky")) == 2
    [saved] = (tmp_path / "tensors/Unruly").glob("plain*.npz")
    assert np.load(saved)["y"].shape == (600_000,)
    assert np.array_equal(np.load(saved)["x"], np.load(saved)["y"])
    assert not any(map(is_running, processes))
    assert not list(short_temp.iterdir())
    assert not list(farm_home.rglob("*.npz"))
    assert not list((tmp_path / "user").glob("*ray*"))


def test_ctrl_c_and_kill_9_lose_nothing_and_resume_does_only_the_rest(tmp_path, farm_home, short_temp):
    script = Script(tmp_path, {"a": "note", "b": "gate", "c": "note", "d": "gate", "e": "note"})
    with running(Daemon(farm_home, ["submit", *script.arguments, "--save-tensors", tmp_path / "out"])) as command:
        wait_for(lambda: script.workers("b"), explain=lambda: command.log)
        assert "still going" in farm("resume", "latest", expect=2).stderr
        command.process.send_signal(signal.SIGINT)
        assert command.process.wait() == 130
        assert "farm resume" in command.log and "Traceback" not in command.log
    interrupted = farm_json("watch", "latest", expect=3)
    assert (interrupted["state"], cases_of(interrupted)) == ("cancelled", ["a"])
    assert [path.name[0] for path in tmp_path.rglob("*.npz")] == ["a"] and list((tmp_path / "out/Unruly").iterdir())

    script.open_gate("b")
    with running(Daemon(farm_home, ["resume", "latest"], env={"TMPDIR": str(short_temp)})) as command:
        wait_for(lambda: script.workers("d"), explain=lambda: command.log)
        processes = command.processes()
        command.process.kill()
        wait_for(lambda: not any(map(is_running, processes)))
        assert not list(short_temp.iterdir())
    killed = farm_json("watch", "latest", expect=3)
    assert (killed["state"], cases_of(killed)) == ("incomplete", ["a", "b", "c"])

    script.open_gate("d")
    finished = farm_json("resume", "latest")
    assert cases_of(finished) == list("abcde")
    assert finished["results"][:3] == killed["results"]
    assert [len(script.workers(name)) for name in "abcde"] == [1, 2, 1, 2, 1]
    assert farm_json("resume", "latest") == finished


@thorough
def test_a_full_disk_loses_no_committed_result(tmp_path, farm_home):
    script = Script(tmp_path, {"a": "note", "b": "gate", "c": "note"})
    farm_home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", farm_home], check=True)
    try:
        env = {"FARM_HOME": str(farm_home)}
        with running(Daemon(tmp_path / "logs", ["submit", *script.arguments], env=env)) as command:
            wait_for(lambda: script.workers("b"), explain=lambda: command.log)
            with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                (farm_home / "ballast").write_bytes(bytes(5 << 20))
            script.open_gate("b")
            assert command.process.wait() == 3, command.log
            assert "disk is full" in command.log and "farm resume" in command.log and "Traceback" not in command.log
        (farm_home / "ballast").unlink()
        assert cases_of(farm_json("resume", "latest")) == list("abc")
        assert len(script.workers("a")) == 1
    finally:
        subprocess.run(["umount", "--lazy", farm_home], check=True)


def test_a_selection_that_matches_nothing_stores_no_run(tmp_path):
    script = Script(tmp_path, {"a": ""})
    assert (
        "no adapter matches 'nonesuch'" in farm("submit", *script.arguments, "--adapter", "nonesuch", expect=3).stderr
    )
    assert "no run matches" in farm("watch", "latest", expect=2).stderr


def test_detach_needs_a_head(tmp_path):
    assert "farm serve" in farm("submit", *Script(tmp_path, {"a": ""}).arguments, "--detach", expect=3).stderr


def test_adapters_are_listed_with_features_and_each_card_is_used_once():
    adapters = farm_json("adapters")
    [default] = [adapter for adapter in adapters if adapter["default"]]
    assert (default["backend"], default["software"], default["state"]) == ("Vulkan", True, "up")
    assert default["capabilities"]["f16"] and default["subgroup_size"] >= 4
    assert {adapter["card"] for adapter in adapters} == {default["card"]}
