"""Dawn, Chromium and Firefox, each started by the farm itself."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from farm.model.errors import FarmError
from farm.runtimes.web.dawn import DawnRuntime
from farm.workers.discovery import discover
from tests.support.bench import offer
from tests.support.case_files import select
from tests.support.command import farm, farm_json
from tests.support.drivers import ROOT, mesa22, mesa26, swiftshader
from tests.support.effort import thorough
from tests.support.farms import is_running, wait_for
from tests.support.namespaces import network
from tests.support.unruly_cases import Script

MESA_26 = {"VK_DRIVER_FILES": str(mesa26())}
# The features that each lacks on its software driver.
LACKS = {"dawn": "nothing", "chromium": "shader-f16", "firefox": "subgroup"}


@pytest.fixture
def temporary():
    """Short, because a browser makes sockets in it."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.mark.parametrize("runtime", LACKS)
def test_conformance_passes_with_no_outside_traffic_and_nothing_left_behind(runtime, temporary):
    with network(1) as [host]:
        command = [*host.prefix, sys.executable, "-m", "farm", "run", "--suite", "conformance", "--runtime", runtime]
        env = {**os.environ, **MESA_26, "TMPDIR": str(temporary)}
        done = subprocess.run([*command, "--json"], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        # Chromium asks the kernel whether there is an IPv6 route, which sends nothing and has no switch.
        assert host.unroutable_attempts(ipv6=runtime != "chromium") == 0
    results = json.loads(done.stdout)["results"]
    assert len(results) == len(select(suite="conformance").cases)
    assert {each["adapter"]["runtime"] for each in results} == {runtime}
    others = [each for each in results if each["status"] != "ok"]
    assert all(each["status"] == "skipped" and LACKS[runtime] in each["reason"] for each in others)
    assert len(others) < len(results) / 4
    wait_for(lambda: not list(temporary.glob(f"farm-{runtime}-*")), timeout=30)


@pytest.mark.parametrize("runtime", LACKS)
def test_broken_kernels_are_caught_and_whole_modules_run(runtime):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/measure/test_broken_kernels.py"]
    command.append("tests/ops/test_launch.py")
    env = {**os.environ, **MESA_26, "FARM_TEST_RUNTIME": runtime}
    done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]


@pytest.mark.parametrize(("runtime", "program"), [("dawn", "node"), ("chromium", "chromium")])
@pytest.mark.parametrize("victim", ["runtime", "command"])
def test_a_killed_runtime_is_replaced_and_a_killed_command_leaves_none(runtime, program, victim, tmp_path, temporary):
    script = Script(tmp_path, {"held": "gate", "next": "note"})
    command = [sys.executable, "-m", "farm", "run", *script.arguments, "--runtime", runtime, "--check-only", "--json"]
    env = {**os.environ, **MESA_26, "TMPDIR": str(temporary)}
    with psutil.Popen(command, env=env, stdout=subprocess.PIPE) as running:
        wait_for(lambda: script.workers("held"))
        started = [each for each in running.children(recursive=True) if each.name() == program]
        (started[0] if victim == "runtime" else running).kill()
        wait_for(lambda: not any(map(is_running, started)), timeout=30)
        script.open_gate("held")
        output, _ = running.communicate()
    if victim == "runtime":
        assert [each["status"] for each in json.loads(output)["results"]] == ["ok", "ok"]
        assert len(script.workers("held")) == 2
    wait_for(lambda: not list(temporary.glob(f"farm-{runtime}-*")), timeout=30)


@thorough
def test_runtimes_on_one_card_share_its_lock_and_have_ids_of_their_own():
    offers = [each for each in discover([mesa26()], runtimes=["wgpu", *LACKS]) if not each.unusable]
    assert {each.adapter.runtime for each in offers} == {"wgpu", *LACKS}
    assert len({(each.lock, each.adapter.card) for each in offers}) == 1
    assert len({each.adapter.id for each in offers}) == len(offers)
    [dawn] = [each for each in offers if each.adapter.runtime == "dawn" and each.icd]
    assert (8, 8, 8) in {(each.m, each.n, each.k) for each in dawn.capabilities.subgroup_matrices}


def test_a_driver_that_dawn_refuses_is_unusable_beside_one_that_it_takes():
    env = {"VK_DRIVER_FILES": os.pathsep.join([str(mesa22()), str(swiftshader())])}
    listed = {each["vendor"]: each for each in farm_json("adapters", "--runtime", "dawn", env=env)}
    assert (listed["Google"]["state"], listed["Mesa"]["state"]) == ("up", "unusable")
    assert listed["Mesa"]["reason"].startswith("Dawn refuses this driver")


def test_an_adapter_that_dawn_cannot_open_leaves_no_process():
    before = {*psutil.Process().children()}
    with pytest.raises(FarmError, match="no longer there"):
        DawnRuntime(str(mesa22()), native=None).open(offer())
    assert {*psutil.Process().children()} <= before


def test_chromium_is_never_named_after_a_driver_that_it_does_not_use():
    [entry] = [
        each for each in farm_json("adapters", "--runtime", "chromium", "--icd", mesa22()) if "llvmpipe" in each["id"]
    ]
    assert entry["state"] == "unusable" and "SwiftShader" in entry["reason"]


@pytest.mark.parametrize("command", [["tune"], ["ab", ROOT / "kernels", ROOT / "kernels"]], ids=["tune", "ab"])
@thorough
def test_other_commands_take_a_runtime(command):
    flags = ["--case", "rank3_end_past_dim", "--runtime", "dawn", "--budget", 0.01]
    farm_json(*command, *flags, env=MESA_26)
    results = farm_json("show", "latest")["results"]
    assert {(each["status"], each["adapter"]["runtime"]) for each in results} == {("ok", "dawn")}


def test_doctor_says_why_chromium_cannot_start(tmp_path):
    browser = tmp_path / "chromium"
    browser.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo Chromium 150.0.0.0 && exit\necho No usable sandbox >&2\nexit 1\n'
    )
    browser.chmod(0o700)
    said = farm("doctor", "--runtime", "chromium", env={"FARM_CHROMIUM": str(browser)}, expect=3).stdout
    assert "No usable sandbox" in said and "finds no driver" not in said
