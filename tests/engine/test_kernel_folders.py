"""Nobody may take the built-in kernels' times for those of their own folder."""

import shutil

import pytest

from farm.engine.preparing import prepare, prepare_ab
from farm.model.errors import InputError
from farm.model.request import Request
from farm.ops.folders import find_sources
from tests.support.bench import RELEASED
from tests.support.copy_kernels import write_copy


def copy_of_equal(folder):
    return shutil.copytree(RELEASED / "Equal", folder)


def test_a_renamed_copy_is_said_to_be_unused(tmp_path):
    renamed, named = copy_of_equal(tmp_path / "Equal_old"), copy_of_equal(tmp_path / "Equal")
    for prepared in (prepare(Request(ops=["Equal"], kernels=renamed)), prepare_ab(Request(), renamed, named)):
        assert f"no selected case uses {renamed}, so the built-in" in prepared.warnings[-1]
    assert not any("built-in" in each for each in prepare(Request(kernels=named)).warnings)


def test_ab_never_passes_on_the_built_in_kernels_alone(tmp_path):
    a, b = (copy_of_equal(tmp_path / side / "Equal").parent for side in "ab")
    with pytest.raises(InputError, match="has kernels for the selected cases"):
        prepare_ab(Request(ops=["Slice"]), a, b)


def test_a_lone_python_file_replaces_the_built_in_one(tmp_path):
    write_copy(tmp_path, "Copy")
    (tmp_path / "CumSum").mkdir()
    (tmp_path / "CumSum/tiling.py").write_text("# mine")
    assert find_sources(tmp_path)["CumSum"].files["CumSum/tiling.py"] == "# mine"


def test_a_folder_that_cannot_be_read_is_explained(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        find_sources(tmp_path / ("x" * 300))
