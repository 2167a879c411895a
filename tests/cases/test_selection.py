import json
from collections import Counter
from pathlib import Path

import pytest

from farm.cases.metrics import declared_work
from farm.cases.scaffold import create_operator
from farm.model.case import Case
from farm.model.paths import shipped
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from tests.support.case_files import cumsum, refusal, select, write_cases

EXAMPLES = shipped("examples")


def names(selection):
    return [each.case.name for each in selection.cases]


def in_files(*files):
    return sum(
        len(json.loads(path.read_text())["cases"]) for file in files for path in shipped("cases").glob(f"*/{file}")
    )


def test_the_founding_suite_never_changes():
    selection = select(suite="founding")
    counts = Counter(each.op for each in selection.cases)
    assert counts == {"SpaceToDepth": 37, "Slice": 11, "CumSum": 14, "Equal": 5, "ReduceMin": 11}
    assert sum(each.case.preset is None for each in selection.cases) == 44
    assert select(suite="founding", kernels=EXAMPLES).cases == selection.cases
    assert selection.warnings == []


def test_the_default_is_the_founding_suite_and_the_models():
    cases = select().cases
    assert len(cases) == in_files("bench.json", "model.json")
    assert [each for each in cases if each.case.preset != "model"] == select(suite="founding").cases


@pytest.mark.parametrize(
    ("suite", "count"),
    {"founding": 78, "smoke": 18, "edge": 4, "stress": 12, "primary": 9, "conformance": in_files("test.json")}.items(),
)
def test_suites(suite, count):
    assert len(select(suite=suite).cases) == count
    assert len(select(shipped("cases"), suite=suite).cases) == count


def test_a_path_without_a_suite_runs_every_case_in_it():
    assert len(select(shipped("cases")).cases) == in_files("*.json")


def test_operators_and_globs_narrow():
    selection = select(ops=["ai.onnx.equal"], globs=["1m_f3?", "8m_*"])
    assert names(selection) == ["1m_f32", "8m_f32_dram_bound"]
    assert selection.cases[0].tunable_space == {"WORKGROUP_SIZE": [64, 128, 256]}
    assert select(globs=["1m_f32"]).warnings == []


def test_selecting_nothing_is_an_error(tmp_path):
    assert "did you mean '1m_f32'?" in refusal(globs=["8m_*", "1m_f23"])
    assert "did you mean 'Equal'?" in refusal(ops=["Equals"])
    assert "did you mean 'smoke'?" in refusal(suite="smok")
    assert refusal(ops=["CumSum"], suite="edge") == "there is no case in suite edge for CumSum"
    assert refusal(tmp_path) == f"{tmp_path}: holds no case file"
    assert refusal(tmp_path / "gone.json") == f"{tmp_path / 'gone.json'}: cannot be read: No such file or directory"


def test_other_files_in_a_folder_are_left_out(tmp_path):
    write_cases(tmp_path / "deep/er/mine.json", cumsum("x[0]"))
    (tmp_path / "README.md").write_text("Some cases.")
    (tmp_path / "manifest.json").write_text("{}")
    selection = select(tmp_path, globs=["x[0]"])
    assert names(selection) == ["x[0]"]
    assert selection.warnings == [f'{tmp_path / "manifest.json"}: has no "cases", so it is left out']


@pytest.mark.parametrize("place", ["CumSum/a.json", "ai.onnx.CumSum/a.json", "cumsum/a.json", "CumSum.json"])
def test_the_operator_comes_from_the_path(place, tmp_path):
    selection = select(write_cases(tmp_path / place, cumsum(), op=None))
    assert (selection.cases[0].op, selection.warnings) == ("CumSum", [])


def test_the_operator_is_inferred_aloud_or_not_at_all(tmp_path):
    path = write_cases(tmp_path / "a.json", cumsum(), op=None)
    assert "taken as CumSum" in select(path).warnings[0]
    assert "taken as Softmax" in select(path, kernels=EXAMPLES).warnings[0]
    assert select(path, kernels=EXAMPLES, ops=["cumsum"]).cases[0].op == "CumSum"
    assert "Relu and" in refusal(write_cases(tmp_path / "b.json", cumsum(args={}), op=None))
    assert "unknown operator" in refusal(write_cases(tmp_path / "ai.onnx.Hardmax/a.json", cumsum(), op=None))
    assert "--kernels" in refusal(create_operator(tmp_path / "LogSoftmax")[0])


def test_kernels_alone_pick_their_own_cases(monkeypatch):
    assert {each.op for each in select(kernels=EXAMPLES).cases} == {"MatMul", "Softmax"}
    others = [each for each in select().cases if each.op != "Softmax"]
    assert len(select(kernels=EXAMPLES / "Softmax", suite="all").cases) == len(others) + 4
    monkeypatch.chdir(EXAMPLES / "Softmax")
    assert len(select(kernels=Path()).cases) == 4


def test_an_override_adds_to_the_shipped_cases(tmp_path):
    write_cases(tmp_path / "CumSum/bench.json", cumsum("extra"), cumsum("rows_256_cols_4096_axis1"))
    (tmp_path / "CumSum/unused.wgsl").touch()
    cases = {each.case.name: each.case for each in select(kernels=tmp_path).cases}
    assert len(cases) == 15
    assert cases["rows_256_cols_4096_axis1"].inputs["x"].shape == (2, 3)


def test_work_is_declared_or_else_what_must_move():
    operator = load_operator(find_sources()["CumSum"])
    metrics = [{"type": "flops", "value": "numel(shapes.x)"}, {"type": "bandwidth", "value": 50}]
    assert declared_work(operator, Case.model_validate(cumsum())) == (48, None)
    assert declared_work(operator, Case.model_validate(cumsum(bench={"metrics": metrics}))) == (50, 6)


def test_a_blob_keeps_what_is_measured_and_nothing_else():
    for _, case, _ in select(shipped("cases")).cases:
        back = Case.model_validate_json(case.to_blob())
        assert (back.inputs, back.outputs, back.bench.metrics) == (case.inputs, case.outputs, case.bench.metrics)
    noted = cumsum(preset="smoke", provenance={"notes": "n"}, bench={"primary": True})
    assert Case.model_validate(noted).to_blob() == Case.model_validate(cumsum()).to_blob()


def test_a_whole_number_is_real_where_the_operator_s_default_is(tmp_path):
    folder, _ = create_operator(tmp_path / "Mine")
    path = write_cases(tmp_path / "c.json", cumsum(args={}, attrs={"alpha": 3}), op="Mine")
    assert repr(select(path, kernels=folder).cases[0].case.attrs) == "{'alpha': 3.0}"
