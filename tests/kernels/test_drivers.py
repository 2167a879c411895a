"""The conformance suite, ONNX's node tests, random shapes and the check of timed launches, on each software driver."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import farm_json
from tests.support.drivers import ROOT, mesa22, mesa26, swiftshader

HERE = Path(__file__).parent
# The environment, and the subgroup size that it gives.
DRIVERS = {
    "lavapipe, subgroups of 4": ({"VK_DRIVER_FILES": mesa22(), "LP_NATIVE_VECTOR_WIDTH": 128}, 4),
    "lavapipe, subgroups of 8": ({"VK_DRIVER_FILES": mesa26(), "LP_NATIVE_VECTOR_WIDTH": 256}, 8),
    "lavapipe, subgroups of 16": ({"VK_DRIVER_FILES": mesa22(), "LP_NATIVE_VECTOR_WIDTH": 512}, 16),
    "SwiftShader": ({"VK_DRIVER_FILES": swiftshader()}, 4),
    "OpenGL": ({"FARM_TEST_BACKEND": "OpenGL"}, None),
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_kernels_are_right(driver):
    variables, subgroup_size = DRIVERS[driver]
    env = {name: str(value) for name, value in variables.items()}
    # Mesa 22's shader cache takes no notice of the vector width, and would mix code of different widths.
    env["MESA_SHADER_CACHE_DISABLE"] = "true"
    backend = env.get("FARM_TEST_BACKEND", "Vulkan")
    results = farm_json("run", "--suite", "conformance", "--adapter", backend, env=env)["results"]
    assert [(result["status"], result["adapter"]["backend"]) for result in results] == [("ok", backend)] * 58

    env |= {"FARM_TEST_ROUNDS": os.environ.get("FARM_TEST_ROUNDS", "3"), "FARM_TEST_SEED": driver}
    env |= {"FARM_TEST_SUBGROUP_SIZE": str(subgroup_size or "")}
    files = [HERE / "test_random_shapes.py", HERE / "test_onnx_nodes.py", HERE / "test_sentry.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files]
    done = subprocess.run(command, env={**os.environ, **env}, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
