"""The conformance suite, ONNX's node tests, random shapes and the check of timed launches, on each software driver.

Each driver takes its own share of the operators.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.case_files import select, tensor, write_cases
from tests.support.command import farm_json
from tests.support.drivers import ROOT, mesa22, mesa26, swiftshader
from tests.support.effort import THOROUGH, when_thorough
from tests.support.variants import share

HERE = Path(__file__).parent
# The environment, and the subgroup size that it gives.
DRIVERS = {
    "lavapipe, subgroups of 4": ({"VK_DRIVER_FILES": mesa22(), "LP_NATIVE_VECTOR_WIDTH": 128}, 4),
    "lavapipe, subgroups of 8": ({"VK_DRIVER_FILES": mesa26(), "LP_NATIVE_VECTOR_WIDTH": 256}, 8),
    "lavapipe, subgroups of 16": ({"VK_DRIVER_FILES": mesa22(), "LP_NATIVE_VECTOR_WIDTH": 512}, 16),
    "SwiftShader": ({"VK_DRIVER_FILES": swiftshader()}, 4),
    "OpenGL": ({"FARM_TEST_BACKEND": "OpenGL"}, None),
}


def run_tests(env, *files):
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *(HERE / each for each in files)]
    done = subprocess.run(command, env={**os.environ, **env}, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]


@pytest.mark.parametrize("driver", [when_thorough(name) if "16" in name else name for name in DRIVERS])
def test_kernels_are_right(driver):
    variables, subgroup_size = DRIVERS[driver]
    env = {name: str(value) for name, value in variables.items()}
    # Mesa 22's shader cache takes no notice of the vector width, and would mix code of different widths.
    env["MESA_SHADER_CACHE_DISABLE"] = "true"
    backend, part = env.get("FARM_TEST_BACKEND", "Vulkan"), list(DRIVERS).index(driver) + 1
    ops = share(part, len(DRIVERS))
    flags = ["--suite", "conformance", "--adapter", backend, *(f"--op={op}" for op in ops)]
    outcomes = [(each["status"], each["adapter"]["backend"]) for each in farm_json("run", *flags, env=env)["results"]]
    assert outcomes == [("ok", backend)] * len(select(suite="conformance", ops=ops).cases)

    env |= {"FARM_TEST_SHARE": f"{part}/{len(DRIVERS)}", "FARM_TEST_SEED": driver}
    env |= {"FARM_TEST_SUBGROUP_SIZE": str(subgroup_size or "")}
    run_tests(env, "test_random_shapes.py", *(["test_onnx_nodes.py"] if THOROUGH else []))
    # The other tests run this on lavapipe.
    if THOROUGH or not driver.startswith("lavapipe"):
        run_tests(env, "test_sentry.py")


def test_float16_past_its_range_spoils_no_neighbour_on_swiftshader(tmp_path):
    def row(*values):
        return tensor(len(values), dtype="float16", data=list(values))

    inputs = {"a": row(60000, 1, -60000, 2, "NaN", 3), "b": row(60000, 1, 60000, 2, 1, 3)}
    outputs = {"c": {**row("Infinity", 1, "-Infinity", 4, "NaN", 9), "allowNaN": True, "tolerance": 0}}
    path = write_cases(tmp_path / "mul.json", {"name": "past", "inputs": inputs, "outputs": outputs}, op="Mul")
    [result] = farm_json("run", path, "--check-only", "--icd", swiftshader())["results"]
    assert result["status"] == "ok", result["reason"]


@pytest.mark.parametrize(("file", "half"), [("test_random_shapes.py", "1/2"), ("test_onnx_nodes.py", "2/2")])
def test_kernels_are_right_under_dawn(file, half):
    env = {"VK_DRIVER_FILES": str(mesa26()), "FARM_TEST_RUNTIME": "dawn", "FARM_TEST_SEED": "dawn"}
    env |= {"FARM_TEST_ROUNDS": os.environ.get("FARM_TEST_ROUNDS", "1"), "FARM_TEST_SHARE": "1/1" if THOROUGH else half}
    run_tests(env, file)
