import statistics
import subprocess
import sys

import pytest

import farm
from farm.cases.scaffold import create_operator


def test_run_load_and_compare_across_an_edit(tmp_path):
    folder, _ = create_operator(tmp_path / "Mine")
    before = farm.run(kernels=folder, cases="odd*", budget=0.02)
    [row] = before.rows()
    assert (row["op"], row["case"], row["status"]) == ("Mine", "odd_33x77_f16", "ok")
    assert row["gbps"] == pytest.approx(2 * 2 * 33 * 77 / row["median_us"] / 1e3, rel=1e-3)

    [loaded] = farm.load(before.run[:8], samples=True).headlines
    assert statistics.median(map(statistics.median, loaded.samples.rounds)) == pytest.approx(row["median_us"])

    shader = folder / "mine.wgsl"
    shader.write_text(shader.read_text().replace("i < COUNT", "i < COUNT - 1u"))
    after = farm.run(folder / "bench.json", kernels=str(folder), cases=["odd*"], budget=0.02)
    assert repr(after) == f"<Measurements {after.run}: done, 0 of 1 results ok>"
    assert [each.verdict for each in farm.compare(before, "latest")] == ["broken"]


def test_bad_input_raises():
    with pytest.raises(farm.InputError, match="budget: "):
        farm.run(budget=-1)
    with pytest.raises(farm.InputError, match="did you mean 'Equal'"):
        farm.run(ops="Equl")
    with pytest.raises(farm.InputError, match="no run matches"):
        farm.load()


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, farm; print(*sys.modules); from farm import *; print(run.__module__)"
    loaded, home = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert not {"numpy", "pydantic", "ray", "wgpu"} & set(loaded.split())
    assert home == "farm.api"
