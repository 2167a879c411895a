import json
import math
import subprocess
import sys

import numpy as np
import pytest

from farm.ops.loader import load_operator
from tests.support.bench import built_in
from tests.support.command import farm, farm_json
from tests.support.effort import thorough

SMALL = ("--case", "rank3_end_past_dim", "--budget", "0.01")
FIELDS = {"op", "case", "variant", "tunables", "adapter", "status", "reason", "cache", "median_us", "gbps", "roof_us"}

UNRULY = """import os, time
from farm import ops
op = ops.Operator("Unruly", inputs=["x"], outputs=["y"], attrs={"does": None})
op.shapes(lambda problem: {"y": problem["x"]})
op.reference(lambda problem, inputs: {"y": inputs["x"]})
@op.variant
def only(problem, gpu, tunables):
    does = problem.attrs["does"]
    ops.require(does != "skip", "it prefers not to")
    {"crash": os.abort, "hang": lambda: time.sleep(600)}.get(does, int)()
    return ops.Plan([ops.dispatch("u.wgsl", [ops.read("x"), ops.write("y")], groups=1, threads=4, OFF=does == "err")])
"""


@pytest.fixture
def unruly(tmp_path):
    folder = tmp_path / "Unruly"
    folder.mkdir()
    (folder / "op.py").write_text(UNRULY)
    (folder / "u.wgsl").write_text("fn main(g: u32, t: u32) { y[t] = x[t] + f32(OFF && t == 2u); }")
    tensor = {"dtype": "float32", "shape": [4]}
    cases = [
        {"name": f"[red]{does}", "attrs": {"does": does}, "inputs": {"x": tensor}, "outputs": {"y": tensor}}
        for does in ("crash", "hang", "err", "skip", "well")
    ]
    (folder / "bench.json").write_text(json.dumps({"cases": cases}))
    return folder


def test_run_stores_what_it_prints():
    printed = farm_json("run", *SMALL)
    assert [result["tunables"]["WORKGROUP_SIZE"] for result in printed["results"]] == [64, 128, 256]
    assert all(result.keys() >= FIELDS and result["status"] == "ok" for result in printed["results"])
    assert sum(result["headline"] for result in printed["results"]) == 1
    assert farm_json("show", printed["run"][:6], "--samples") == printed
    assert [(run["run"], run["state"], run["done"]) for run in farm_json("runs")] == [(printed["run"], "done", 3)]
    shown = farm("show", "latest")
    assert shown.stderr.startswith("Using the local store") and shown.stderr.count("\n") == 1
    for text in ("software", "GB/s", "of roof", "rank3_end_past_dim", "1 of 1 cases verified and timed"):
        assert text in shown.stdout
    assert "no adapter of run" in farm("show", "--adapter", "nothing", expect=2).stderr


def test_each_failure_costs_its_job_alone(unruly, tmp_path):
    done = farm("run", "--kernels", unruly, "--timeout", 15, "--budget", 0.01, "--save-tensors", tmp_path, expect=1)
    statuses = [result["status"] for result in farm_json("show", expect=1)["results"]]
    assert statuses == ["crashed", "timeout", "wrong", "skipped", "ok"]
    for text in ("[red]err: y[2]: expected", "skipped: Unruly [red]skip: it prefers not to", "1 of 5 cases"):
        assert text in done.stdout
    [saved] = map(np.load, (tmp_path / "Unruly").glob("*err*.npz"))
    assert saved["y"][2] == saved["x"][2] + 1


def test_exit_codes(unruly):
    farm("run", "--kernels", unruly, "--case", "*skip", expect=3)
    assert "no adapter matches" in farm("run", *SMALL, "--adapter", "nothing", expect=3).stderr
    assert "--budget" in farm("run", "--budget", "-1", expect=2).stderr
    assert "no run matches" in farm("show", "zzz", expect=2).stderr
    assert "no peer is called" in farm("peers", "--peer", "jax", expect=2).stderr


def test_a_dry_run_stores_nothing():
    assert len(farm_json("run", "--suite", "founding", "--op", "Equal", "--dry-run")["jobs"]) == 15
    assert farm_json("runs") == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(("--help",), {"numpy", "pydantic", "ray"}), (("run", *SMALL), {"ray", "scipy"})]
)
def test_commands_import_no_more_than_they_need(arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "farm", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported and not imported & unwanted


@thorough
def test_tune_stores_winners_that_submit_uses(tmp_path):
    first = farm_json("tune", *SMALL, "--export", tmp_path / "winners.json")
    [winner] = first["results"]
    tried = [trial for trial in winner["trials"] if trial["status"] == "ok"]
    operator = load_operator(built_in()["Slice"])
    assert len(winner["trials"]) == len(operator.hooks.variants) * math.prod(
        map(len, (operator.tunables | {"WORKGROUP_SIZE": [64, 128, 256]}).values())
    )
    assert len({str(trial["tunables"]) for trial in tried}) >= 3
    best = min(tried, key=lambda trial: trial["median_us"])
    choice = {"variant": best["variant"], "tunables": best["tunables"]}
    assert {name: winner[name] for name in choice} == choice
    [exported] = json.loads((tmp_path / "winners.json").read_text())["cases"]
    assert exported["portable"] == {**choice, "slowdown": pytest.approx(1)}

    again = farm_json("tune", *SMALL)
    assert (again["results"], again["cases"]) == ([], first["cases"])
    [tuned] = farm_json("submit", *SMALL, "--tuned")["results"]
    assert tuned["kernel_hash"] == winner["kernel_hash"]
