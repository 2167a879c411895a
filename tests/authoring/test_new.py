import pytest

from farm.cases.scaffold import create_operator
from farm.model.errors import InputError
from tests.support.case_files import select
from tests.support.command import farm, farm_json


def test_a_new_operator_passes_as_it_is(tmp_path):
    assert "farm run --kernels LogSoftmax" in farm("new", "LogSoftmax", cwd=tmp_path).stdout
    assert {path.name for path in (tmp_path / "LogSoftmax").iterdir()} == {"op.py", "logsoftmax.wgsl", "bench.json"}
    farm("cases", "check", "--strict", "LogSoftmax", "--kernels", "LogSoftmax", cwd=tmp_path)
    rows, odd = farm_json("run", "--kernels", "LogSoftmax", "--budget", "0.02", cwd=tmp_path)["results"]
    assert (rows["op"], rows["status"], odd["status"]) == ("LogSoftmax", "ok", "ok")
    assert rows["gflops"] == pytest.approx(256 * 1024 / rows["median_us"] / 1e3, rel=1e-3)
    assert odd["gflops"] is None


def test_a_shader_with_a_buffer_to_spare_still_gets_sound_cases(tmp_path):
    shader = tmp_path / "neg.wgsl"
    shader.write_text("""@group(0) @binding(0) var<storage> x: array<f32>;
        @group(0) @binding(1) var<storage> sizes: array<u32>;
        @group(0) @binding(2) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn main() { y[sizes[0]] = -x[0]; }""")
    folder, _ = create_operator(tmp_path / "Neg", shader)
    assert [list(each.case.inputs) for each in select(kernels=folder).cases] == [["X"], ["X"]]


def test_nothing_is_overwritten(tmp_path):
    folder, _ = create_operator(tmp_path / "Mine")
    (folder / "op.py").write_text("my work")
    with pytest.raises(InputError, match="is there already"):
        create_operator(folder)
    with pytest.raises(InputError, match="cannot be written"):
        create_operator(folder / "op.py/Inner")
    assert (folder / "op.py").read_text() == "my work"


@pytest.mark.parametrize("name", ["3d", "two words", 'quo"te', "_lib", ".."])
def test_a_name_must_be_a_word(name, tmp_path):
    with pytest.raises(InputError, match="an operator's name is"):
        create_operator(tmp_path / name)
