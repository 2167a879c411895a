"""Installing: from a wheel, from a git URL, and with ./bootstrap in a clone."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.drivers import swiftshader
from tests.support.effort import when_thorough

ROOT = Path(__file__).resolve().parents[1]


def run(*command, cwd=None, unset=()):
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", *unset)}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def from_wheel(folder):
    run("uv", "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def copy_checkout(folder):
    """The working tree, so that uncommitted work is tested too."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)


def from_git(folder):
    copy_checkout(folder)
    settings = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*settings, "commit", "-m", "Test"]):
        run("git", *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.fixture(params=[from_wheel, when_thorough(from_git)])
def installed(request, tmp_path):
    """An environment with the package and its declared dependencies alone, at their locked versions."""
    source, venv, pins = tmp_path / "source", tmp_path / "venv", tmp_path / "pins.txt"
    run("uv", "export", "--frozen", "--no-emit-project", "--no-hashes", "--output-file", pins, cwd=ROOT)
    run("uv", "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run("uv", "pip", "install", "--python", venv, "--constraints", pins, request.param(source), cwd=tmp_path)
    shutil.rmtree(source)
    return venv


def test_the_package_carries_what_it_needs(installed, tmp_path):
    farm, work = installed / "bin/farm", tmp_path / "work"
    work.mkdir()
    package = Path(sysconfig.get_path("purelib", vars={"base": installed})) / "farm"
    for folder in ("kernels", "cases"):
        wanted = {p.relative_to(ROOT) for p in (ROOT / folder).rglob("*") if p.suffix in (".py", ".wgsl", ".json")}
        assert wanted <= {path.relative_to(package / "data") for path in (package / "data").rglob("*")}
    scripts = {path.relative_to(ROOT / "farm") for path in (ROOT / "farm").rglob("*.js")}
    assert scripts <= {path.relative_to(package) for path in package.rglob("*.js")}

    run(farm, "new", "Mine", cwd=work)
    cases = ["--case", "odd_33x77_f16", "--case", "rank3_end_past_dim"]
    command = [farm, "submit", "--suite", "all", "--kernels", "Mine", *cases, "--budget", "0.02", "--json"]
    results = json.loads(run(*command, cwd=work))["results"]
    assert {(each["op"], each["status"]) for each in results} == {("Mine", "ok"), ("Slice", "ok")}
    assert all(each["median_us"] > 0 for each in results)

    command = [farm, "run", *cases[2:], "--runtime", "dawn", "--icd", swiftshader(), "--check-only", "--json"]
    results = json.loads(run(*command, cwd=work))["results"]
    assert {(each["adapter"]["runtime"], each["status"]) for each in results} == {("dawn", "ok")}


def test_bootstrap_installs_and_leaves_stdout_to_farm(tmp_path):
    copy_checkout(tmp_path / "clone")
    command = [sys.executable, "clone/bootstrap", "run", "--case", "rank3_end_past_dim", "--check-only", "--json"]
    results = json.loads(run(*command, cwd=tmp_path, unset=["VK_DRIVER_FILES"]))["results"]
    assert {each["status"] for each in results} == {"ok"}
    assert (tmp_path / "clone/.venv/bin/farm").exists()
    assert not (tmp_path / "clone/.venv/bin/pytest").exists()
