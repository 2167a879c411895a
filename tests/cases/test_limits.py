import tracemalloc

import pytest

from farm.model.limits import MAX_FILE_BYTES
from tests.support.case_files import cumsum, refusal, select, tensor, write_cases
from tests.support.command import farm_json


def sized(*shape):
    return cumsum(inputs={"x": tensor(*shape)}, outputs={"y": tensor(*shape)})


def test_file_size(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "limit of 32 MiB" in refusal(path)


@pytest.mark.parametrize("prefix", ["", "// untidy\n"])
@pytest.mark.parametrize("depth", [40, 1_000_000])
@pytest.mark.parametrize("level", [("[", "]"), ('{"a":', "}")])
def test_nesting(prefix, depth, level, tmp_path):
    path = tmp_path / "deep.json"
    path.write_text(f'{prefix}{{"cases": [{{"vars": {level[0] * depth}1{level[1] * depth}}}]}}')
    assert "nested more than 32 levels" in refusal(path)


@pytest.mark.parametrize("shape", [(10**6, 10**6), (0, 10**30), (2**64, 2**64)])
def test_tensor_size(shape, tmp_path):
    assert "inputs.x: its shape is past the limit of 256 GiB" in refusal(
        write_cases(tmp_path / "c.json", sized(*shape))
    )


@pytest.mark.parametrize(
    "last", [sized(10**6, 10**6), cumsum(bench={"metrics": [{"type": "flops", "value": "1" * 1001}]})]
)
def test_a_large_file_is_refused_before_its_other_cases_are_checked(last, tmp_path):
    others = [cumsum(f"wrong{n}", outputs={}) for n in range(400)]
    _, unchecked, *causes = refusal(write_cases(tmp_path / "c.json", *others, last)).splitlines()
    assert "the others were not checked" in unchecked
    assert causes
    assert all("case 'rows': " in cause and "limit" in cause for cause in causes)


def test_case_count(tmp_path):
    path = write_cases(tmp_path / "c.json", *[{"outputs": 0}] * 100_001)
    assert refusal(path) == f"{path}: cases times tunableSpace is past the limit of 100,000 jobs"


def test_rank(tmp_path):
    assert "inputs.x.shape: is longer than the limit of 32" in refusal(
        write_cases(tmp_path / "c.json", sized(*[1] * 33))
    )


def test_a_large_tensor_is_checked_without_being_made(tmp_path):
    path = write_cases(tmp_path / "c.json", sized(100_000, 100_000))
    select(path)
    tracemalloc.start()
    try:
        assert len(select(path).cases) == 1
        assert tracemalloc.get_traced_memory()[1] < 2 * MAX_FILE_BYTES
    finally:
        tracemalloc.stop()


def test_a_tensor_too_big_for_the_adapter_is_a_skip(tmp_path):
    path = write_cases(tmp_path / "c.json", sized(100_000, 100_000), cumsum("small"))
    big, small = farm_json("run", path, "--check-only")["results"]
    assert (big["status"], small["status"]) == ("skipped", "ok")
    assert "40000000000 bytes" in big["reason"]


def test_matrix_size(tmp_path):
    space = {f"T{n}": list(range(10)) for n in range(30)}
    assert "limit of 100,000 jobs" in refusal(write_cases(tmp_path / "one.json", cumsum(), tunableSpace=space))
    space = {"WORKGROUP_SIZE": list(range(1, 60_000))}
    halves = [write_cases(tmp_path / f"{name}.json", cumsum(name), tunableSpace=space) for name in "ab"]
    assert "limit of 100,000 jobs" in refusal(*halves)
    assert len(select(*halves, globs=["a"]).cases) == 1
