import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from farm.client.running import run_locally
from farm.engine.preparing import prepare
from farm.model.job import Settings
from farm.model.request import Request
from farm.model.result import unmeasured
from farm.reports.repro import write_repro
from farm.store.results import load_results
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough
from tests.support.results import result

# The script must not lean on anything that only the farm installs.
WITHOUT_THE_FARM = """
import runpy, sys
sys.modules.update(dict.fromkeys(["farm", "pydantic", "scipy", "jinja2"]))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def run_script(bundle, *arguments, expect):
    command = [sys.executable, "-c", WITHOUT_THE_FARM, bundle / "run.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout


def test_the_script_shows_the_same_fault_after_the_kernels_are_gone(tmp_path):
    write_copy(tmp_path / "kernels", "Wrong", wrong=True)
    write_copy(tmp_path / "kernels", "Right")
    results = farm_json("run", "--kernels", tmp_path / "kernels", "--check-only", expect=1)["results"]
    [mismatch] = [each["mismatch"] for each in results if each["mismatch"]]
    (tmp_path / "kernels").rename(tmp_path / "gone")

    assert "warning" not in farm("repro", cwd=tmp_path).stderr
    bundle = tmp_path / "repro-Wrong-small"
    assert "-x[i]" in (bundle / "1_copy.wgsl").read_text()
    assert np.array_equal(np.load(bundle / "inputs.npz")["x"], np.load(bundle / "expected.npz")["y"])
    assert results[0]["adapter"]["driver"] in (bundle / "README.md").read_text()
    report = run_script(bundle, expect=1)
    assert "y[0]: expected" in report and "1024 of 1024 elements differ" in report
    assert np.float32(report.split("got ")[1].split(";")[0]) == np.float32(mismatch["actual"])
    assert "No such adapter" in run_script(bundle, "--adapter", "none like it", expect=2)
    assert "is in the way" in farm("repro", "-o", bundle, expect=2).stderr


@pytest.fixture
def scans(tmp_path):
    """An odd count of float16, which has a tolerance and padding."""
    tensor = {"dtype": "float16", "shape": [3, 5001]}
    cases = [{"name": name, "attrs": {"axis": 1}, "inputs": {"x": tensor}, "outputs": {"y": tensor}} for name in "ab"]
    (tmp_path / "scans.json").write_text(json.dumps({"op": "CumSum", "cases": cases}))
    return tmp_path / "scans.json"


@thorough
def test_a_right_result_passes_until_its_expected_output_is_changed(scans, tmp_path):
    farm("run", scans, "--budget", "0.01")
    assert "CumSum b on" in farm("repro", expect=2).stderr
    assert "warning" not in farm("repro", "latest", "--case", "b", "-o", tmp_path / "bug.zip").stderr
    bundle = tmp_path / "bug"
    zipfile.ZipFile(tmp_path / "bug.zip").extractall(bundle)
    assert "OK;" in run_script(bundle, expect=0)

    expected = np.load(bundle / "expected.npz")["y"]
    expected[2, 5000] += 1000
    np.savez(bundle / "expected.npz", y=expected)
    assert "y[2, 5000]" in run_script(bundle, expect=1)


@thorough
def test_a_kernel_that_keeps_state_between_launches(store, tmp_path):
    kernels = tmp_path / "kernels"
    write_copy(kernels, "Counting")
    python, shader = kernels / "Counting/op.py", kernels / "Counting/copy.wgsl"
    python.write_text(
        python.read_text()
        .replace('write("y")]', 'write("y"), write("seen")]')
        .replace("size)])", 'size)], state={"seen": p["x"]})')
    )
    # Right on the first launch alone, and only if its state starts as zero.
    shader.write_text(shader.read_text().replace("y[i] = x[i];", "y[i] = x[i] + seen[i]; seen[i] = 1.0;"))
    run_locally(store, prepare(Request(kernels=kernels)))
    farm("repro", "-o", tmp_path / "bug")
    assert "(launch 2)" in run_script(tmp_path / "bug", expect=1)


def test_the_readme_says_which_kind_of_roof_a_time_is_held_to(scans, tmp_path):
    prepared = prepare(Request(paths=[scans], cases=["a"]))
    [job] = prepared.submission.jobs
    timed = result(op=job.op, case_hash=job.case_hash, source_hash=job.candidates[0].source_hash)
    for peak, roof in ((None, "copy of as many bytes"), ("float32", "arithmetic with as many FLOPs")):
        write_repro(timed.model_copy(update={"roof_peak": peak}), [], prepared.blobs, tmp_path / roof)
        assert f"{roof} took 5.0 µs" in (tmp_path / roof / "README.md").read_text()


def test_a_crash_is_bundled_with_every_set_of_inputs(store, scans, tmp_path):
    prepared = prepare(Request(paths=[scans], cases=["a"], settings=Settings(check_only=True)))
    results = load_results(store, run_locally(store, prepared).run)
    [crash] = unmeasured(prepared.submission.jobs[0], results[0].adapter, "crashed", "signal 11")
    known = crash.model_copy(update={"capabilities": results[0].capabilities})
    assert write_repro(known, results, prepared.blobs, tmp_path / "crash") == []
    assert len(json.loads((tmp_path / "crash/plan.json").read_text())["checks"]) > 1
    run_script(tmp_path / "crash", expect=0)
    assert "not recorded" in write_repro(crash, [], prepared.blobs, tmp_path / "alone")[0]
