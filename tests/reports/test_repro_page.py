"""A bundle from Dawn, opened in Chromium."""

import json
import re

import numpy as np
import pytest

from tests.reports.test_repro import run_script
from tests.support.browser import opened
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.drivers import mesa26, swiftshader

FAULTS = {
    "Wrong": "y[i] = select(x[i], 7.0, i % 500u == 77u);",
    "Stray": "y[i] = x[i]; y[SIZE] = 1.0;",
    "Divergent": "y[i] = x[i]; /* </script> */ workgroupBarrier();",
}


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    for name, statement in FAULTS.items():
        write_copy(folder / "kernels", name)
        shader = folder / "kernels" / name / "copy.wgsl"
        shader.write_text(shader.read_text().replace("y[i] = x[i];", statement) + "fn f() { _ = subgroupAdd(1u); }")
    write_copy(folder / "kernels", "Half")
    write_copy(folder / "kernels", "Wide", threads=(1024,))
    shader = folder / "kernels/Half/copy.wgsl"
    shader.write_text(shader.read_text().replace("y[i] = x[i];", "y[i] = f32(f16(x[i])) + 1.0;"))
    # An odd count of float16, which has a tolerance and padding.
    tensor = {"dtype": "float16", "shape": [3, 5001]}
    case = {"name": "scan", "attrs": {"axis": 1}, "inputs": {"x": tensor}, "outputs": {"y": tensor}}
    (folder / "scan.json").write_text(json.dumps({"op": "CumSum", "cases": [case]}))
    env = {"FARM_HOME": str(folder / "home"), "VK_DRIVER_FILES": str(mesa26())}
    options = ("--kernels", folder / "kernels", "--runtime", "dawn", "--check-only")
    farm_json("run", folder / "kernels", *options, env=env, expect=1)
    for op in (*FAULTS, "Half"):
        assert "warning" not in farm("repro", "--op", op, "-o", folder / op, env=env).stderr
    farm("repro", "--op", "Wide", "-o", folder / "large-workgroups", env=env)
    farm("run", folder / "scan.json", *options, env={**env, "VK_DRIVER_FILES": str(swiftshader())})
    farm("repro", "--op", "CumSum", "-o", folder / "CumSum", env=env)
    return folder


def outcome(bundle, webgpu=True):
    alone = (bundle / "index.html").read_bytes()
    (path := bundle.with_suffix(".html")).write_bytes(alone)
    with opened(path, webgpu=webgpu) as page:
        return page.locator("#outcome[class]").inner_text()


def test_the_page_names_the_element_that_the_script_names(bundles):
    form = r"(WRONG with .*: y\[77\]): expected (\S+), got 7(?:\.0)?; 2 of 1024 elements differ \(launch 1\)"
    page, script = (
        re.search(form, text) for text in (outcome(bundles / "Wrong"), run_script(bundles / "Wrong", expect=1))
    )
    assert (page[1], np.float32(page[2])) == (script[1], np.float32(script[2]))
    assert (bundles / "Wrong/1_copy.wgsl").read_text().startswith("enable subgroups;\n")
    assert re.search(r"Runtime: dawn \d", (bundles / "Wrong/README.md").read_text())


def test_a_write_past_the_end_shows(bundles):
    assert "y was written outside its bounds" in outcome(bundles / "Stray")


def test_a_shader_that_chrome_refuses_shows_the_compilers_error(bundles):
    said = outcome(bundles / "Divergent")
    assert re.match(r"DOES NOT COMPILE: 1_copy.wgsl:12: .*workgroupBarrier.*\n.*uniform control flow", said), said


def test_a_right_kernel_passes_within_its_tolerance(bundles):
    assert outcome(bundles / "CumSum").startswith("OK")
    assert "OK;" in run_script(bundles / "CumSum", expect=0)


def test_a_feature_that_the_browser_lacks_is_no_fault_of_the_kernel(bundles):
    assert outcome(bundles / "Half") == "COULD NOT RUN: this browser's adapter lacks shader-f16"


def test_nor_is_a_lower_limit(bundles):
    said = outcome(bundles / "large-workgroups")
    assert re.match(r"COULD NOT RUN: \S+ is beyond the limits of this browser's adapter\s.*workgroup_size", said), said
