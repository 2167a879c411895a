"""The worked examples pass, and their checks catch the mistakes that such kernels have."""

import shutil

import pytest

from farm.model.paths import shipped
from tests.support.case_files import tensor, write_cases
from tests.support.command import farm_json

EXAMPLES = shipped("examples")


def statuses(*arguments, **options):
    return [result["status"] for result in farm_json("run", *arguments, "--check-only", **options)["results"]]


def test_the_cases_are_right():
    all_but_square_1024 = ["--case", "[!s]*", "--case", "square_256"]
    assert statuses(EXAMPLES, "--kernels", EXAMPLES, *all_but_square_1024) == ["ok"] * 15


@pytest.mark.parametrize("op", ["Softmax", "MatMul"])
def test_the_python_fits_on_a_page(op):
    assert len((EXAMPLES / op / "op.py").read_text().splitlines()) <= 60


def test_matmul_gives_flops_and_its_tunables_constrain_each_other(tmp_path):
    case = {
        "name": "ragged",
        "inputs": {"a": tensor(33, 19), "b": tensor(19, 21)},
        "outputs": {"y": tensor(33, 21)},
        "bench": {"metrics": [{"type": "flops", "value": "2 * numel(shapes.y) * shapes.a[-1]"}]},
    }
    path = write_cases(tmp_path / "c.json", case, op="MatMul", tunableSpace={"TILE": [16], "BLOCK": [2, 3, 8]})
    fits, ragged, sparse = farm_json("run", path, "--kernels", EXAMPLES, "--budget", "0.02")["results"]
    assert fits["gflops"] == pytest.approx(2 * 33 * 19 * 21 / fits["median_us"] / 1e3, rel=1e-3)
    assert (ragged["status"], sparse["status"]) == ("skipped", "skipped")
    assert "BLOCK 3 does not divide TILE 16" in ragged["reason"]
    assert "4 threads are too few" in sparse["reason"]


@pytest.mark.parametrize(
    ("op", "shader", "right", "wrong", "case"),
    [
        ("Softmax", "softmax_parts.wgsl", "position < LENGTH", "position < LENGTH - 1u", "vocabulary*"),
        ("Softmax", "softmax_common.wgsl", "max(a.x, b.x)", "0.0", "channels*"),
        ("MatMul", "matmul.wgsl", "row >= M || k >= K", "row >= M || k >= K - 1u", "projection*"),
    ],
)
def test_a_mistake_is_caught(op, shader, right, wrong, case, tmp_path):
    folder = shutil.copytree(EXAMPLES / op, tmp_path / op)
    (folder / shader).write_text((folder / shader).read_text().replace(right, wrong))
    assert statuses("--kernels", folder, "--case", case, expect=1) == ["wrong"]
