"""Operators that take their reference from a built-in one, or from ONNX."""

import numpy as np
import pytest

from farm.measure.checks import CaseChecks
from tests.support.case_files import refusal, select, write_cases
from tests.support.folders import case_of, own_source, run_case, write_folder

F32, F16 = "float32", "float16"
EACH = """op = Operator.like("NAME")
@op.variant
def mine(p, gpu, t):
    return Plan([dispatch("each.wgsl", BINDINGS, groups=1, threads=p.outputs[OUTPUT].size)])
"""


def like(tmp_path, name, statement="", inputs=(), output="y"):
    bindings = ", ".join([*(f"read({each!r})" for each in inputs), f"write({output!r})"])
    python = EACH.replace("NAME", name).replace("BINDINGS", f"[{bindings}]").replace("OUTPUT", repr(output))
    return write_folder(tmp_path / "mine", python, each=f"fn main(group: u32, i: u32) {{ {statement} }}")


def given(dtype, shape, *values):
    return {"dtype": dtype, "shape": shape, "data": list(values)}


@pytest.mark.parametrize("names", [("x", "y"), ("data", "reduced"), ("DATA", "Y")])
def test_a_built_in_lends_its_checks_and_answers_to_onnxs_names(tmp_path, names):
    x, y = names
    case = case_of({x: (F32, [9, 2])}, {y: (F32, [9, 1])}, axes=[1])
    right, careless = (
        run_case(like(tmp_path, "ReduceMin", f"reduced[i] = {answer};", ["data"], "reduced"), case, check_only=True)
        for answer in (
            "select(data[2*i+1], data[2*i], data[2*i] < data[2*i+1] || (bitcast<u32>(data[2*i]) << 1u) > 0xff000000u)",
            "min(0.99, min(data[2*i], data[2*i+1]))",
        )
    )
    assert (right.op, right.status, right.variant) == ("ReduceMin", "ok", "mine"), right.reason
    assert "minima at the edges" in careless.reason


def test_it_has_the_built_ins_cases_without_their_tunables(tmp_path):
    selection = select(kernels=like(tmp_path, "slice"))
    assert [(each.op, each.tunable_space) for each in selection.cases] == [("Slice", {})] * len(
        select(ops=["Slice"]).cases
    )
    assert selection.warnings == []


@pytest.mark.parametrize(
    ("name", "dtype", "answer", "status"),
    [
        ("Softplus", F32, "log(1 + exp(x[i]))", "ok"),
        ("Softplus", F32, "1.001 * log(1 + exp(x[i]))", "wrong"),
        ("Softplus", F16, "log(1 + exp(x[i]))", "ok"),
        ("Softplus", F16, "1.03 * log(1 + exp(x[i]))", "wrong"),
        ("Identity", F32, "x[i]", "ok"),
        ("Identity", F32, "x[i] * 1.000001", "wrong"),
        ("Neg", "int32", "-x[i]", "ok"),
        ("Neg", "int32", "-(x[i] % 65536)", "wrong"),
    ],
)
def test_onnxs_reference_holds_a_kernel_to_the_default_tolerance(tmp_path, name, dtype, answer, status):
    x, y = ("input", "output") if name == "Identity" else ("x", "y")
    folder = like(tmp_path, name, f"{y}[i] = {answer.replace('x[', f'{x}[')};", [x], y)
    result = run_case(folder, case_of({x: (dtype, [200])}, {y: (dtype, [200])}))
    assert result.status == status, result.reason


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "attrs", "expected"),
    [
        (
            "Tile",
            {"x": given(F32, [1], 7), "repeats": given("uint32", [1], 2)},
            {"y": (F32, [2])},
            {},
            [7, 7],
        ),
        (
            "GatherElements",
            {"data": given("int8", [2], 4, -5), "indices": given("uint32", [1], 1)},
            {"output": ("int8", [1])},
            {},
            [-5],
        ),
        (
            "InstanceNormalization",
            {"x": given(F16, [1, 1, 2], 0, 2), "scale": given(F16, [1], 2), "b": given(F16, [1], 1)},
            {"y": (F16, [1, 1, 2])},
            {"epsilon": 3},
            [[[0, 2]]],
        ),
        ("TopK", {"x": given(F32, [2], 1, 2)}, {"values": (F32, [1]), "indices": ("int32", [1])}, {"K": [1]}, [2]),
        ("ReduceL1", {"data": given(F32, [2], 1, -2)}, {"reduced": (F32, [1])}, {"axes": [0]}, [3]),
        ("ArgMin", {"data": given(F32, [2], 2, 1)}, {"reduced": ("uint32", [1])}, {}, [1]),
        ("Max", {"b": given(F16, [1], 2), "a": given(F16, [1], 1)}, {"c": (F16, [1])}, {}, [2]),
        ("LeakyRelu", {"X": given(F32, [1], -1)}, {"Y": (F32, [1])}, {"alpha": 2}, [-2]),
        ("NonZero", {"x": given(F32, [3], 0, 1, 0)}, {"y": ("int32", [1, 1])}, {}, [[1]]),
    ],
)
def test_onnxs_signatures(tmp_path, name, inputs, outputs, attrs, expected):
    folder, case = like(tmp_path, name), case_of(inputs, outputs, **attrs)
    path = write_cases(tmp_path / "cases.json", case.model_dump(mode="json", exclude_defaults=True), op=name)
    assert select(path, kernels=folder).warnings == []
    first, *_ = CaseChecks(own_source(folder), case).timed.expected.values()
    np.testing.assert_allclose(first, expected, rtol=1e-6)


def test_a_case_that_onnx_refuses_is_bad_input(tmp_path):
    case = case_of({"a": (F32, [2, 3]), "b": (F32, [3, 2])}, {"c": (F32, [2, 3])})
    path = write_cases(tmp_path / "cases.json", case.model_dump(mode="json", exclude_defaults=True), op="Mod")
    assert "ONNX's Mod refuses them" in refusal(path, kernels=like(tmp_path, "Mod"))
    assert "op.py:2: 'MatMull' is neither" in refusal(path, kernels=like(tmp_path, "MatMull"))


def test_without_cases_it_has_onnxs_own_tests(tmp_path):
    assert "test_softplus" in [each.case.name for each in select(kernels=like(tmp_path, "Softplus")).cases]
