"""Folders that were made before there were families, and folders that change a family."""

import shutil

import pytest

from farm.cases.scaffold import create_operator
from farm.engine.preparing import prepare_ab
from farm.model.defaults import FOUNDING
from farm.model.request import Request
from farm.ops.folders import family_files, find_sources
from tests.support.bench import RELEASED, built_in, make_job, measurer, released
from tests.support.case_files import select, tensor, write_cases
from tests.support.copy_kernels import write_copy
from tests.support.folders import own_source, write_folder

FAMILIES = sorted({source.home for source in built_in().values()} - built_in().keys())
ROW = {"name": "row", "inputs": {"x": tensor(8)}, "outputs": {"y": tensor(8)}}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def changed(kernels):
    return {name: source for name, source in find_sources(kernels).items() if source.folder}


def names(selection, op):
    return [each.case.name for each in selection.cases if each.op == op]


@pytest.mark.parametrize("op", FOUNDING)
def test_a_released_copy_runs_the_cases_that_it_always_did(op, tmp_path):
    folder = shutil.copytree(RELEASED / op, tmp_path / op)
    assert own_source(folder).hash == released()[op].hash
    assert names(select(kernels=folder), op) == names(select(suite="founding"), op)
    case = select(kernels=folder, suite="conformance", ops=[op]).cases[0].case
    [result] = measurer().run(make_job(own_source(folder), case, check_only=True))
    assert result.status == "ok", result.reason


@pytest.mark.parametrize(
    "file", sorted(path.relative_to(RELEASED).as_posix() for path in RELEASED.glob("[!_]*/*.*") if path.name != "op.py")
)
def test_a_released_operators_file_is_laid_over_that_operator(file, tmp_path):
    write(tmp_path / file, text := (RELEASED / file).read_text() + "\n")
    [(op, source)] = changed(tmp_path).items()
    assert source.files == {**released()[op].files, file: text}


def test_a_released_shared_file_is_laid_over_the_operators_that_used_it(tmp_path):
    write(tmp_path / "_lib/mailbox.wgsl", "// edited")
    assert {op: source.files for op, source in changed(tmp_path).items()} == {
        op: {**released()[op].files, "_lib/mailbox.wgsl": "// edited"} for op in ("CumSum", "ReduceMin")
    }


def test_a_familys_shared_file_is_laid_over_the_families(tmp_path):
    write(tmp_path / "_lib/builtin/tensors.wgsl", "// edited")
    assert all(changed(tmp_path)[op].files["_lib/builtin/tensors.wgsl"] == "// edited" for op in ("Add", "Equal"))


@pytest.mark.parametrize("name", ["elementwise", "Add", "Equal"])
def test_a_familys_file_is_laid_over_the_family_or_the_one_operator(name, tmp_path):
    write(tmp_path / name / "map.wgsl", "// mine")
    sources = changed(tmp_path)
    assert set(sources) == {op for op, source in built_in().items() if name in (op, source.home)}
    assert all(source.files[f"{name}/map.wgsl"] == "// mine" for source in sources.values())


def test_other_files_under_a_new_name_change_nothing(tmp_path):
    write_copy(tmp_path, "Copy")
    for file in ("Add/notes.py", "elementwise/mine.wgsl"):
        write(tmp_path / file, "")
    assert {each.op for each in select(kernels=tmp_path).cases} == set(changed(tmp_path)) == {"Copy"}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_is_copied_whole_or_for_one_operator(family, tmp_path):
    members = [op for op, source in built_in().items() if source.home == family]
    whole, _ = create_operator(tmp_path / "all" / family)
    assert {op: each.hash for op, each in changed(whole).items()} == {op: built_in()[op].hash for op in members}
    for op in (members[0], members[-1]):
        folder, files = create_operator(tmp_path / "two" / op.lower())
        assert (folder.name, set(files)) == (op, set(family_files(family)))
        assert names(select(kernels=folder, suite="all"), op) == names(select(), op)
    assert set(changed(tmp_path / "two")) == {members[0], members[-1]}


def test_a_copy_for_one_operator_runs(tmp_path):
    folder, _ = create_operator(tmp_path / "Equal")
    case = select(kernels=folder, suite="conformance", ops=["Equal"]).cases[0].case
    [result] = measurer().run(make_job(own_source(folder), case, check_only=True))
    assert result.status == "ok", result.reason


def test_a_users_family_under_one_operators_name_defines_only_that(tmp_path):
    python = "for name in ('Neg', 'Abs'): Operator.like(name).variant(lambda p, gpu, t: Plan([]))"
    assert set(changed(write_folder(tmp_path / "Neg", python))) == {"Neg"}


@pytest.fixture
def shipped_relu(tmp_path, monkeypatch):
    """Shipped cases for Relu alone, in place of the real ones."""
    for file in ("bench", "test"):
        write_cases(tmp_path / f"cases/Relu/{file}.json", {**ROW, "name": f"shipped_{file}"}, op="Relu")
    monkeypatch.setattr("farm.cases.locations.shipped", lambda name: tmp_path / name)


def test_a_namesake_runs_only_its_own_cases(shipped_relu, tmp_path):
    write_copy(tmp_path / "own", "Relu", cases={"mine": {}})
    for suite in (None, "all"):
        assert names(select(kernels=tmp_path / "own", suite=suite), "Relu") == ["mine"]
    assert "runs on the built-in Relu" in "".join(select(tmp_path / "own").warnings)


def test_a_borrower_runs_the_shipped_cases_too(shipped_relu, tmp_path):
    folder = write_folder(tmp_path / "Relu", 'op = Operator.like("Relu")\nop.variant(lambda p, gpu, t: Plan([]))')
    write_cases(folder / "bench.json", ROW, op="Relu")
    assert names(select(kernels=folder), "Relu") == ["shipped_bench", "row"]


def test_in_ab_a_namesake_meets_the_built_in_only_on_request(shipped_relu, tmp_path):
    with_it, without = tmp_path / "with", tmp_path / "without"
    for folder in (with_it, without):
        write_copy(folder, "Copy")
    write_copy(with_it, "Relu", cases={"mine": {}})
    for sides, only in {
        (without, with_it): "b",
        (with_it, without): "a",
        (None, with_it): None,
        (with_it, None): None,
    }.items():
        jobs = prepare_ab(Request(), *sides).submission.jobs
        assert {(job.case, job.only) for job in jobs if job.op == "Relu"} == {("mine", only)}, sides


def test_a_file_that_fits_several_goes_to_the_users_own(tmp_path):
    write_copy(tmp_path / "own", "Mine")
    path = write_cases(tmp_path / "a.json", ROW, op=None)
    assert select(path, kernels=tmp_path / "own").cases[0].op == "Mine"
