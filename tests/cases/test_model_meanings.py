"""A node keeps the meaning of its own opset, or is listed as not covered."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from farm.cases.from_model.derive import derive_cases
from farm.cases.from_model.reading import read_models
from farm.cases.from_model.wiring import wire_all
from farm.measure.checks import CaseChecks
from farm.model.errors import InputError
from farm.model.network import coverage
from farm.ops.folders import find_sources
from tests.support.bench import built_in
from tests.support.case_files import select
from tests.support.folders import write_folder
from tests.support.models import perceptron, write_model

SOFT = """<domain: "local", opset_import: ["": {opset}]>
    Soft <along: int = 0> (a) => (b) {{ b = Softmax <axis: int = @along> (a) }}
    <domain: "local", opset_import: ["local": 1]> Outer (a) => (b) {{ b = local.Soft(a) }}"""


def cases_of(path):
    [model] = read_models([path], [], built_in())
    return model.cases


def last_case(tmp_path, text, opset=18, functions=""):
    made = cases_of(write_model(tmp_path / "m.onnx", text, opset, functions))[-1]
    assert not isinstance(made, str), made
    return made.case


def shapes(case):
    return [list(spec.shape) for spec in (*case.inputs.values(), *case.outputs.values())]


@pytest.mark.parametrize(
    ("opset", "attrs", "rows"), [(11, "", [2, 12]), (9, "<axis = 0>", [1, 24]), (11, "<axis = -2>", [2, 12])]
)
def test_an_old_softmax_takes_everything_from_its_axis_on(tmp_path, opset, attrs, rows):
    case = last_case(tmp_path, f"(float[2,3,4] x) => (float[] y) {{ y = Softmax {attrs} (x) }}", opset)
    assert (shapes(case), case.attrs) == ([rows, rows], {})


@pytest.mark.parametrize(("call", "axis"), [("Soft", 0), ("Outer", 0), ("Soft <along = 1>", 1)])
def test_a_function_is_written_out_with_its_defaults(tmp_path, call, axis):
    text = f"(float[2,3,4] x) => (float[] y) {{ y = local.{call} (x) }}"
    case = last_case(tmp_path, text, 18, SOFT.format(opset=13))
    assert (shapes(case)[0], case.attrs) == ([2, 3, 4], {"axis": axis})


def test_a_functions_nodes_keep_its_opset(tmp_path):
    case = last_case(tmp_path, "(float[2,3,4] x) => (float[] y) { y = local.Soft(x) }", 18, SOFT.format(opset=11))
    assert shapes(case)[0] == [1, 24]


def test_a_function_that_calls_itself_is_an_error(tmp_path):
    again = '<domain: "local", opset_import: ["local": 1]> Again (a) => (b) { b = local.Again(a) }'
    with pytest.raises(InputError, match=r"m\.onnx.*Again is called without end"):
        last_case(tmp_path, "(float[2] x) => (float[] y) { y = local.Again(x) }", 18, again)


@pytest.mark.parametrize(
    ("opset", "inputs", "node"),
    [
        (6, "float[3,4] x", "Clip <min = -0.25, max = 0.5> (x)"),
        (6, "float[3,4] x", "Clip <max = 0.5> (x)"),
        (2, "float[3,4] x", "Pad <pads = [1, 0, 0, 2], value = 7.0> (x)"),
        (9, "float[5,7] x", "Slice <starts = [1, 0], ends = [4, 3], axes = [1, 0]> (x)"),
        (18, "float[1,2,4,3] x, float[1,1,3,5] w", "MatMul(x, w)"),
    ],
)
def test_a_case_gives_what_its_node_does(tmp_path, opset, inputs, node):
    path = write_model(tmp_path / "m.onnx", f"({inputs}) => (float[] y) {{ y = {node} }}", opset)
    [made] = cases_of(path)
    check = CaseChecks(built_in()[made.op], made.case).timed
    fed = {tensor: check.inputs[name] for name, tensor in made.inputs.items() if tensor in ("x", "w")}
    [expected], [ours] = ReferenceEvaluator(str(path)).run(None, fed), check.expected.values()
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_an_old_broadcast_lines_up_at_its_axis(tmp_path):
    text = "(float[2,3,3] x, float[3] b) => (float[] y) { y = Add <broadcast = 1, axis = 1> (x, b) }"
    assert shapes(last_case(tmp_path, text, 6)) == [[2, 3, 3], [3, 1], [2, 3, 3]]


@pytest.mark.parametrize(
    ("opset", "nodes", "shape"),
    [
        (12, "made = GreaterOrEqual(x, x)", [2, 5, 8]),
        (18, "made = com.microsoft.QuickGelu(x)", [2, 5, 8]),
        (18, "normed, , , made = com.microsoft.SkipLayerNormalization(x, x, b)", [2, 5, 8]),
        (18, "made = com.microsoft.Attention <num_heads = 2> (x, w)", [2, 5, 4]),
        (18, "made = com.microsoft.FusedMatMul <transB = 1> (x, x)", [2, 5, 5]),
        (18, "made = com.microsoft.MultiHeadAttention <num_heads = 2> (x, x, x)", [2, 5, 8]),
        (11, "made = LayerNormalization(x, b)", [2, 5, 8]),
    ],
)
def test_shapes_pass_through_nodes_that_onnx_does_not_infer(tmp_path, opset, nodes, shape):
    text = f"(float[2,5,8] x, float[8] b, float[8,12] w) => (float[] y) {{ {nodes} y = Equal(made, made) }}"
    assert shapes(last_case(tmp_path, text, opset))[-1] == shape


def test_the_node_that_hid_a_shape_is_named(tmp_path):
    text = "(float[2] x) => (float[] y) { odd = local.Unknown(x) later = Relu(odd) y = Abs(later) }"
    path = write_model(tmp_path / "m.onnx", text)
    assert cases_of(path)[-1].endswith("local.Unknown 'odd' hides it")
    [model] = wire_all(read_models([path], [], built_in()))
    assert dict(coverage([], model.network.uncovered)) == {"nodes": 0, "bytes": None, "flops": None}


def test_a_random_draw_is_not_taken_for_a_constant(tmp_path):
    text = """(float[2,3] x) => (float[] y) <float[1] half = {0.5}> {
        axis = Bernoulli <dtype = 6> (half)
        y = CumSum(x, axis)
    }"""
    assert cases_of(write_model(tmp_path / "m.onnx", text))[-1] == "axis is not known until the model runs"


def test_external_constants_are_read_and_a_missing_file_is_named(tmp_path):
    model = onnx.load(write_model(tmp_path / "m.onnx", "(float[5,7] x) => (float[] y) { y = Slice(x, first, end) }"))
    model.graph.initializer.extend(
        numpy_helper.from_array(np.array([n]), name) for name, n in (("first", 1), ("end", 4))
    )
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    assert shapes(cases_of(tmp_path / "m.onnx")[0].case)[-1] == [3, 7]
    (tmp_path / "m.data").unlink()
    assert "'first' is in m.data, which cannot be read" in cases_of(tmp_path / "m.onnx")[0]


def test_only_work_on_the_device_counts_and_what_is_missing_comes_dearest_first(tmp_path):
    text = """(float[1,4,8,8] x) => (float[] y) <int64[4] sides = {4, 4, 3, 3}, int64 one = {1}> {
        w = ConstantOfShape(sides)
        doubled = Add(w, w)
        shape = Shape(x)
        same = Mul(shape, one)
        viewed = Reshape(x, same)
        soft = Softplus(viewed)
        wide = ConvTranspose(soft, doubled)
        y = Relu(wide)
    }"""
    [model] = wire_all(read_models([write_model(tmp_path / "m.onnx", text)], [], built_in()))
    assert [op for op, _ in model.cases] == ["Relu"]
    assert [(each.op, each.flops) for each in model.network.uncovered] == [
        ("ConvTranspose", 2 * 256 * 36),
        ("Softplus", 256),
    ]


def test_the_case_files_of_two_models_that_share_cases_run_together(tmp_path):
    for name in ("Relu", "Tanh"):
        derive_cases(perceptron(tmp_path / f"{name}.onnx", name, 4), [], None, tmp_path / name.lower() / "cases")
    cases = select(tmp_path / "relu/cases", tmp_path / "tanh/cases").cases
    assert sorted(each.op for each in cases) == ["MatMul", "Mul", "Relu", "Tanh"]


def wired(*paths, dims=(), kernels=None):
    return wire_all(read_models(paths, dims, find_sources(kernels), strict=True))


def test_models_that_differ_only_in_an_operator_stay_apart(tmp_path):
    one, other = wired(*(perceptron(tmp_path / name / "net.onnx", name, 4) for name in ("Relu", "Erf")))
    assert one.name != other.name and one.network != other.network


def test_a_size_that_the_model_cannot_take_is_refused(tmp_path):
    text = "(float[n,4] x) => (float[] y) <int64[2] one = {1, 4}> { row = Reshape(x, one) y = Relu(row) }"
    with pytest.raises(InputError, match=r"Reshape 'row' cannot reshape \[3, 4\] to \[1, 4\]"):
        wired(write_model(tmp_path / "m.onnx", text), dims=["n=3"])


def test_a_model_that_does_no_work_is_refused(tmp_path):
    with pytest.raises(InputError, match="none of its nodes does any work"):
        wired(write_model(tmp_path / "m.onnx", "(float[4] x) => (float[] y) { y = Identity(x) }"))


@pytest.mark.parametrize(
    ("text", "op"),
    [
        ("(float[9] x = {1,2,3,4,5,6,7,8,9}) => (float[] y) { y = Sin(x) }", "Sin"),
        ("(float[9] x) => (float[] y) <float r = {0.5}, bool on = {1}> { y = Dropout(x, r, on) }", "Dropout"),
        (
            "(int32[9,9] x) => (float[] y)"
            " { s = Shape(x) c = ConstantOfShape <value = int32[1] {1}> (s) y = Trilu(c) }",
            "Trilu",
        ),
    ],
)
def test_work_does_not_pass_for_a_constant_a_view_or_a_shape(tmp_path, text, op):
    [model] = wired(write_model(tmp_path / "m.onnx", text))
    assert [each.op for each in model.network.uncovered] == [op]


def test_a_branch_inside_a_function_sees_the_functions_tensors(tmp_path):
    branch = "graph () => (float[] b) { b = Identity(a) }"
    function = f"""<domain: "local", opset_import: ["": 18]> Either (c, a) => (o) {{
        o = If(c) <then_branch = {branch}, else_branch = {branch}> }}"""
    text = "(bool c, float[2,2] a, float[4,64] x) => (float[] y) { chosen = local.Either(c, x) y = Relu(chosen) }"
    assert shapes(last_case(tmp_path, text, 18, function))[0] == [4, 64]


def test_a_fault_in_a_users_operator_is_an_error_and_its_flops_are_no_part_of_the_model(tmp_path):
    path, like = perceptron(tmp_path / "m.onnx", rows=4), 'op = Operator.like("MatMul"); op.variant(lambda *_: None)\n'
    with pytest.raises(InputError, match=r"MatMul 'first': MatMul fails on it: .*op.py"):
        wired(path, kernels=write_folder(tmp_path / "bad/MatMul", like + "op.flops(lambda p: {}[1])"))
    assert wired(path, kernels=write_folder(tmp_path / "few/MatMul", like + "op.flops(lambda p: 1)")) == wired(path)


@pytest.mark.parametrize(
    ("text", "name", "shape"),
    [
        (
            """(float[1,1,8] q, float[1,1,9,8] past, int32[1] last, int32 total) => (float[1,1,9,8] k) {
                y, k, v = com.microsoft.GroupQueryAttention <num_heads = 1, kv_num_heads = 1>
                    (q, q, q, past, past, last, total) }""",
            "presentKeyT",
            (1, 1, 9, 8),
        ),
        (
            "(float[1,5,8] x, int64[1] at, float[9,2] c) => (float[] y)"
            " { y = com.microsoft.RotaryEmbedding(x, at, c, c) }",
            "positionIds",
            (1, 5),
        ),
    ],
    ids=["shared cache", "first position"],
)
def test_onnx_runtimes_short_forms_are_covered(tmp_path, text, name, shape):
    case = last_case(tmp_path, text)
    assert (case.inputs | case.outputs)[name].shape == shape
