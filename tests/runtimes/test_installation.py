"""Finding and installing the runtimes, and naming one that is not there."""

import json
import shutil
from pathlib import Path

import pytest

from farm.runtimes.web.installation import DAWN_VERSION
from tests.support.command import farm, farm_json
from tests.support.drivers import swiftshader
from tests.support.farms import Daemon, free_port
from tests.support.namespaces import network

CASE = ("--case", "rank3_end_past_dim", "--check-only")
NOT_INSTALLED = "Dawn is not installed; `farm runtimes install dawn` fetches it"


@pytest.fixture
def no_dawn(monkeypatch):
    monkeypatch.delenv("FARM_DAWN")


@pytest.fixture
def bare(tmp_path):
    """A folder for a PATH without Node or a browser."""
    (tmp_path / "bin").mkdir()
    return tmp_path / "bin"


def test_dawn_is_installed_once_and_then_runs(no_dawn, farm_home):
    package = farm_home / f"runtimes/dawn-{DAWN_VERSION}/node_modules/webgpu"
    shutil.copytree(Path(__file__).parent, package)
    assert farm_json("runtimes", "install", "dawn")["fetched"]
    assert [path.name for path in package.parents[1].iterdir()] == ["node_modules"]
    assert not (package / Path(__file__).name).exists()
    assert not farm_json("runtimes", "install", "dawn")["fetched"]
    [result, *_] = farm_json("run", *CASE, "--runtime", "dawn", "--icd", swiftshader())["results"]
    assert (result["status"], result["versions"]["dawn"]) == ("ok", DAWN_VERSION)

    (package / "package.json").write_text(json.dumps({"version": "0.3.0"}))
    assert f"holds Dawn 0.3.0, not {DAWN_VERSION}" in farm("run", *CASE, "--runtime", "dawn", expect=3).stderr


def test_without_a_network_nothing_is_installed(no_dawn, farm_home, tmp_path):
    env = {"npm_config_cache": str(tmp_path / "cache"), "npm_config_registry": "http://127.0.0.1:9"}
    with network(1) as [host]:
        command = Daemon(farm_home, ["runtimes", "install", "dawn"], env=env, prefix=host.prefix).start(wait=False)
        assert command.process.wait() == 3
    assert "npm could not fetch" in command.log and "check the network" in command.log
    assert not list(farm_home.glob("runtimes/*"))


def test_node_and_npm_are_asked_for(no_dawn, bare):
    def error():
        return farm("runtimes", "install", "dawn", env={"PATH": str(bare)}, expect=3).stderr

    assert "needs Node, which is not on PATH" in error()
    (bare / "node").symlink_to(shutil.which("node"))
    assert "no `npm` on PATH" in error()
    (bare / "node").unlink()
    (bare / "node").write_text("#!/bin/sh\necho v18.19.0\n")
    (bare / "node").chmod(0o755)
    assert "Node 18.19.0, which is too old" in error()


def test_wgpu_needs_none_of_the_others_and_their_absence_is_no_problem(no_dawn, bare):
    env = {"PATH": str(bare)}
    states = {each["runtime"]: each for each in farm_json("runtimes", env=env)}
    assert [name for name, state in states.items() if state["usable"]] == ["wgpu"]
    assert "apt install firefox-esr" in states["firefox"]["remedy"]
    report = farm_json("doctor", env=env)
    assert [each["runtime"] for each in report["optional"]] == ["dawn", "chromium", "firefox"]
    assert "Node" not in str(report["findings"])
    asked = farm_json("doctor", "--runtime", "chromium", env=env, expect=3)
    assert asked["findings"][0]["problem"] == "Chromium is not on PATH"


def test_a_service_without_its_runtime_fails_at_once(no_dawn):
    assert NOT_INSTALLED in farm("serve", "--port", free_port(), "--runtime", "dawn", expect=3).stderr
    assert NOT_INSTALLED in farm("join", f"127.0.0.1:{free_port()}", "--runtime", "dawn", expect=3).stderr


def test_a_browser_that_does_not_start_is_unusable(bare):
    (bare / "broken").write_text('#!/bin/sh\n[ "$1" = --version ] && echo 1.0 && exit\necho no libxul; exit 7\n')
    (bare / "broken").chmod(0o755)
    [adapter] = farm_json("adapters", "--runtime", "firefox", env={"FARM_FIREFOX": str(bare / "broken")})
    assert (adapter["state"], adapter["reason"]) == ("unusable", "Firefox ended with code 7: no libxul")


@pytest.mark.parametrize("command", ["run --dry-run", "submit --dry-run", "schedule add x --on-new-driver", "adapters"])
def test_an_unknown_runtime_is_bad_input(command):
    assert "--runtime: 'chrome' is not one of" in farm(*command.split(), "--runtime", "chrome", expect=2).stderr


def test_a_guests_runtime_can_be_chosen_but_not_started():
    farm("submit", *CASE, "--dry-run", "--runtime", "safari")
    assert "which a machine can start" in farm("serve", "--runtime", "safari", expect=2).stderr
