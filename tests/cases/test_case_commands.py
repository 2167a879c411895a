import json

import jsonschema
import pytest

from farm.model.paths import shipped
from tests.support.case_files import cumsum, tensor, write_cases
from tests.support.command import farm, farm_json


def test_check_passes_the_shipped_cases_without_a_gpu():
    done = farm("cases", "check", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "SpaceToDepth, 37 cases" in done.stdout
    assert "warning: " in done.stderr
    assert "| farm.cases.audit" in done.stderr
    assert "wgpu" not in done.stderr


def test_check_lists_problems_as_text_and_json(tmp_path):
    good = write_cases(tmp_path / "good.json", cumsum("fine", preest="edge"))
    bad = write_cases(tmp_path / "bad.json", cumsum("[red]", outputs={"y": tensor(6)}))
    assert f"{bad}: case '[red]': outputs.y.shape: " in farm("cases", "check", tmp_path, expect=2).stderr
    report = farm_json("cases", "check", tmp_path, expect=2)
    assert report["files"] == [{"path": str(good), "op": "CumSum", "cases": 1}]
    assert report["errors"] == [
        {"file": str(bad), "case": "[red]", "field": "outputs.y.shape", "cause": "CumSum gives [2, 3], not [6]"}
    ]
    assert [warning["field"] for warning in report["warnings"]] == ["preest"]
    assert "did you mean 'preset'?" in farm("cases", "check", good, "--strict", expect=2).stderr


def test_the_schema_accepts_our_files_and_rejects_mistakes():
    schema = json.loads(farm("cases", "schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in [*shipped("cases").glob("*/*.json"), *shipped("examples").glob("*/*.json")]:
        validator.validate(json.loads(path.read_text()))
    validator.validate({"$schema": "schema.json", "cases": [cumsum(inputs={"x": tensor(2, dtype="f16")})]})
    for mistake in ({"atrs": {}}, {"inputs": {"x": tensor(-1)}}, {"inputs": {"x": tensor(dtype="real")}}):
        with pytest.raises(jsonschema.ValidationError):
            validator.validate({"cases": [cumsum(**mistake)]})
