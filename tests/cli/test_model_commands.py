"""Whole models through the commands."""

from farm.model.paths import shipped
from tests.support.command import farm, farm_json
from tests.support.models import perceptron

QUICK = ["--dim", "rows=4", "--budget", 0.02]


def test_two_models_run_together_and_are_stored_judged_and_ranked(tmp_path):
    whole, partial = perceptron(tmp_path / "a.onnx"), perceptron(tmp_path / "b.onnx", "Softplus")
    run = farm_json("model", whole, partial, *QUICK)
    assert [each["op"] for each in run["results"]] == ["MatMul", "Mul", "Relu", "model", "model"]
    first, second = run["models"]
    assert (first["model"], first["whole"], first["uncovered"]) == ("a.onnx rows=4", True, [])
    assert first["interval"][0] <= first["total_us"] <= first["interval"][1]
    assert {each["op"]: each["nodes"] for each in first["operators"]} == {"MatMul": 2, "Mul": 1, "Relu": 1}
    assert (second["whole"], second["covered"]["nodes"], second["uncovered"][0]["op"]) == (False, 0.75, "Softplus")
    shown = farm("show", "latest").stdout
    assert "b.onnx rows=4: PARTLY covered" in shown and "unfused kernel time" in shown

    farm("export", "latest", "-o", tmp_path / "run.json")
    farm("import", tmp_path / "run.json", env={"FARM_HOME": str(tmp_path / "other")})
    assert farm_json("show", "latest", env={"FARM_HOME": str(tmp_path / "other")})["models"] == run["models"]

    farm("run", "--model", whole, "--model", partial, *QUICK)
    compared = farm_json("compare", "latest~1", "latest", "--fail-on", "none")["comparisons"]
    totals = {each["case"]: (each["partial"], each["ratio"] > 0) for each in compared if each["op"] == "model"}
    assert totals == {"a.onnx rows=4": (None, True), "b.onnx rows=4": ("3 of 4 nodes", True)}
    ranking = farm_json("compare", "latest", "--by", "runtime")
    assert (ranking["cases"], [each["whole"] for each in ranking["models"]]) == (3, [True, False])


def test_checking_gives_no_times(tmp_path):
    [total] = farm_json("run", "--model", perceptron(tmp_path / "a.onnx"), *QUICK, "--check-only")["models"]
    assert (total["total_us"], total["interval"], total["operators"][0]["us"]) == (None, None, None)
    assert total["covered"] == {"nodes": 1, "bytes": 1, "flops": 1}


def test_ab_judges_the_total_and_the_cases_that_differ(tmp_path):
    flags = ["--model", perceptron(tmp_path / "a.onnx"), *QUICK, "--fail-on", "broken"]
    compared = farm_json("ab", shipped("examples") / "MatMul", *flags)["comparisons"]
    assert sorted((each["op"], each["ratio"] > 0) for each in compared) == [("MatMul", True), ("model", True)]


def test_a_search_stays_within_its_budget_and_a_model_uses_its_winners(tmp_path):
    flags = ["--model", perceptron(tmp_path / "a.onnx"), *QUICK]
    product = farm_json("tune", *flags, "--search", 0.5)["results"][0]
    assert product["search"]["budget_s"] == 0.5 and 5 <= len(product["trials"]) < 200
    run = farm_json("run", *flags, "--tuned")
    assert run["results"][0]["kernel_hash"] == product["kernel_hash"] and run["models"][0]["total_us"]


def test_mistakes_are_named(tmp_path):
    path = perceptron(tmp_path / "a.onnx")
    assert "add --dim rows=N" in farm("model", path, expect=2).stderr
    assert "--model: a model brings its own cases" in farm("run", "--model", path, "--op", "Relu", expect=2).stderr
    assert "--dim: sizes a model's dimensions" in farm("run", "--dim", "rows=1", expect=2).stderr
