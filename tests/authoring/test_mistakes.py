"""What an author may well write gets a sentence, not a traceback."""

import pytest

from tests.support.command import farm
from tests.support.copy_kernels import write_copy


def edited(kernels, old, new):
    write_copy(kernels, "Copy")
    path = kernels / "Copy/op.py"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return kernels


@pytest.mark.parametrize("values", ["[]", "[(8, 8), (16, 16)]"])
def test_tunables_that_no_job_can_carry(tmp_path, values):
    kernels = edited(tmp_path, "attrs={", f'tunables={{"TILE": {values}}}, attrs={{')
    assert "op.py:7: ValueError: tunable TILE needs a list" in farm("tune", "--kernels", kernels, expect=2).stderr


def test_a_requirement_in_the_shapes_is_a_skip(tmp_path):
    kernels = edited(tmp_path, "def shapes(p):", 'def shapes(p):\n    require(False, "too small")')
    assert "skipped: Copy small THREADS=64: too small" in farm("run", "--kernels", kernels, expect=3).stdout


def test_a_case_that_only_the_planner_finds_invalid(tmp_path):
    kernels = edited(tmp_path, "    groups =", '    p.integer("size")\n    groups =')
    path = kernels / "Copy/op.py"
    path.write_text(path.read_text().replace("attrs={", 'attrs={"size": None, '))
    assert "Copy small: attrs.size: is required" in farm("shader", "--kernels", kernels, expect=2).stderr
