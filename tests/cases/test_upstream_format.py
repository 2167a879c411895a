"""The vocabulary of the `webgpu-kernels` collection, in cases of our own."""

import json

import jsonschema
import numpy as np
import pytest

from farm.cases.schema import case_file_schema
from farm.measure.tensors import tensor_values
from farm.model.base import content_hash
from farm.model.case import Case, TensorSpec
from farm.model.formula import evaluate
from farm.ops.folders import find_sources
from tests.support.bench import RELEASED, make_job, measurer
from tests.support.case_files import cumsum, refusal, select, tensor, write_cases
from tests.support.command import farm
from tests.support.operators import floats, operator

INDEX = np.arange(6)


def with_input(dtype="float32", shape=(2, 3), **fields):
    return cumsum(inputs={"x": tensor(*shape, dtype=dtype, **fields)}, outputs={"y": tensor(*shape, dtype=dtype)})


def values_of(tmp_path, case, **fields):
    path = write_cases(tmp_path / "mine.json", case, **fields)
    jsonschema.validate(json.loads(path.read_text()), case_file_schema())
    selection = select(path)
    assert selection.warnings == []
    # As a worker gets it.
    return tensor_values(Case.model_validate_json(selection.cases[0].case.to_blob()).inputs["x"], "seed").ravel()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"kind": "values", "values": [1, "NaN", 3, "-Infinity", 5, 6]}, [1, np.nan, 3, -np.inf, 5, 6]),
        ({"kind": "values", "values": {"$ref": "#/fixtureArrays/a~1b"}}, INDEX),
        ({"kind": "cycle", "values": {"$ref": "#/fixtureArrays/again"}}, INDEX),
        ({"kind": "cycle", "values": [7, 8, 9, 10]}, [7, 8, 9, 10, 7, 8]),
        ({"kind": "cycle", "values": list(range(9))}, INDEX),
        ({"kind": "cycle", "values": [1], "nanStart": 2, "nanCount": 3}, [1, 1, np.nan, np.nan, np.nan, 1]),
        ({"kind": "constant", "value": 0.5}, [0.5] * 6),
        ({"kind": "negativeInfinity"}, [-np.inf] * 6),
        ({"kind": "linspace", "start": 2, "end": -3}, 2 - INDEX),
        ({"kind": "rotaryCos", "thetaStart": 1, "thetaStep": 0.25}, np.cos(1 + INDEX / 4)),
        ({"kind": "rotarySin", "thetaStart": 1, "thetaStep": 0.25}, np.sin(1 + INDEX / 4)),
        (
            {"kind": "fillFloat32", "sinStep": 1, "cosStep": 2, "scale": 2, "offset": 5},
            5 + 2 * np.sin(INDEX) + np.cos(2 * INDEX),
        ),
    ],
)
def test_data_objects(tmp_path, data, expected):
    arrays = {"a/b": INDEX.tolist(), "again": {"$ref": "#/fixtureArrays/a~1b"}}
    np.testing.assert_allclose(values_of(tmp_path, with_input(data=data), fixtureArrays=arrays), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("start", "end", "count", "expected"), [(0, 159, 160, range(160)), (-2, 2, 6, [-2, -1, 0, 0, 1, 2])]
)
def test_integers_along_a_line_are_exact_and_cut_towards_zero(tmp_path, start, end, count, expected):
    case = with_input("int32", (1, count), data={"kind": "linspace", "start": start, "end": end})
    assert values_of(tmp_path, case).tolist() == list(expected)


@pytest.mark.parametrize(
    ("dtype", "fields", "low", "high"),
    [
        ("float32", {"dist": "uniform", "scale": 2}, -2, 2),
        ("float32", {"dist": "uniform", "scale": 2, "signed": False}, 0, 2),
        ("float32", {"dist": "uniform", "scale": 1.8, "offset": -0.9}, -0.9, 0.9),
        ("float32", {"dist": "uniform", "scale": 1, "offset": 5, "signed": True}, 4, 6),
        ("float32", {"dist": "normal", "scale": 0.001, "offset": 3}, 2.99, 3.01),
        ("float32", {"min": 0.5, "max": 1.5}, 0.5, 1.5),
        ("float16", {"dist": "uniform", "min": 100, "max": 101}, 100, 100.95),
        ("int32", {"dist": "uniform", "min": -128, "max": 128}, -128, 127),
        ("float32", {"dist": "randint", "min": 3, "max": 9}, 3, 8),
        ("uint32", {"dist": "q4pair"}, 0, 255),
        ("int32", {"dist": "linearMod", "mod": 10, "step": 4, "seed": 3}, 0, 8),
        ("int32", {"dist": "linearMod", "mod": 10, "step": 4, "offset": 13}, 1, 9),
    ],
)
def test_dists_fill_their_range_and_no_more(tmp_path, dtype, fields, low, high):
    values = values_of(tmp_path, with_input(dtype, (1, 20_000), **fields)).astype(float)
    assert low <= values.min() < low + 0.02 and high - 0.02 < values.max() <= high


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": {"kind": "spiral"}}, "inputs.x.data.kind: should be 'values'"),
        ({"data": {"kind": "values", "values": [1]}}, "inputs.x.data.values: has 1 values; [2, 3] needs 6"),
        ({"data": {"kind": "cycle", "values": [1, None]}}, "inputs.x.data.values[1]: should be a number"),
        ({"data": {"kind": "cycle", "values": []}}, "needs at least 1"),
        ({"data": {"kind": "linspace", "start": 0}}, "inputs.x.data.end: is missing"),
        ({"data": {"kind": "cycle", "values": {"$ref": "#/fixtureArrays/sx"}}}, "did you mean 'six'?"),
        ({"data": {"kind": "cycle", "values": {"$ref": "#/fixtureArrays/loop"}}}, "go round in a circle"),
        ({"data": {"kind": "cycle", "values": {"$ref": "other.json#/a"}}}, "for one in this file"),
        ({"dtype": "int32", "data": {"kind": "negativeInfinity"}}, "int32 cannot hold -Infinity"),
        ({"dist": "linearMod"}, "inputs.x.mod: is missing"),
        ({"dist": "randint", "min": 5, "max": 2}, "inputs.x.max: is less than min"),
    ],
)
def test_a_wrong_form_is_named(tmp_path, fields, message):
    arrays = {"six": [1] * 6, "loop": {"$ref": "#/fixtureArrays/loop"}}
    assert message in refusal(write_cases(tmp_path / "mine.json", with_input(**fields), fixtureArrays=arrays))


def test_references_cannot_multiply_a_files_size(tmp_path):
    case = with_input(data={"kind": "cycle", "values": {"$ref": "#/fixtureArrays/long"}})
    cases = [{**case, "name": f"c{n}"} for n in range(200)]
    assert "past the limit" in refusal(write_cases(tmp_path / "m.json", *cases, fixtureArrays={"long": [0] * 50_000}))


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("dim(shapes.x, 1) * dim(shapes.x, -2)", 6),
        ("ceilDiv(7, 2) + pow2ceil(5) + pow2ceil(8) + min(4, 2) + max(1, 3)", 25),
        ("attrs.reverse + ranks.x", 3),
        ("5 if ranks.x >= 2 and not args.t == 'f16' else 1 / 0", 5),
        ("dtypeBytes('int8')", 4),
    ],
)
def test_formulas(formula, value):
    assert evaluate(formula, Case.model_validate(cumsum(attrs={"reverse": 1}, vars={"t": "f32"}))) == value


def test_a_released_case_keeps_its_hash():
    case = cumsum(
        inputs={"x": tensor(2, 3, dist="normal", seed=1, scale=2)}, bench={"metrics": [{"type": "flops", "value": 6}]}
    )
    assert content_hash(Case.model_validate(case).to_blob()) == "8cee53456b2b527924b337f9330d529b"


def test_tunables_that_the_kernel_lacks_give_one_warning_and_no_jobs(tmp_path):
    own = {"tunables": {"WORKGROUP_SIZE": 64, "FAR": 1}, "tunableSpace": {"WORKGROUP_SIZE": [512], "NEAR": [1, 2]}}
    space = {"WORKGROUP_SIZE": [128, 256], "ITEMS_PER_THREAD": [2], "SPLIT": [1, 2, 3]}
    path = write_cases(tmp_path / "m.json", cumsum("a"), cumsum("b", **own), tunableSpace=space)
    selection = select(path, kernels=RELEASED / "CumSum")
    assert [each.tunable_space["WORKGROUP_SIZE"] for each in selection.cases] == [[128, 256], [64, 512]]
    assert all(each.tunable_space.keys() == {"WORKGROUP_SIZE", "ITEMS_PER_THREAD"} for each in selection.cases)
    [warning] = selection.warnings
    assert "FAR, NEAR, SPLIT" in warning


def test_a_case_that_cannot_be_read_blocks_only_a_selection_that_has_it(tmp_path):
    bad = {**with_input(dtype="complex64"), "name": "bad", "preset": "stress"}
    path = write_cases(tmp_path / "m.json", cumsum("good", preset="model"), bad, 7)
    assert [each.case.name for each in select(path, globs=["g*"]).cases] == ["good"]
    path = write_cases(tmp_path / "m.json", cumsum("good", preset="model"), bad)
    assert [each.case.name for each in select(path, suite="model").cases] == ["good"]
    for options in ({}, {"suite": "stress"}, {"globs": ["b*"]}):
        assert "case 'bad'" in refusal(path, **options)


def test_a_checkout_runs_what_it_can_and_lists_the_rest(tmp_path):
    def built(op):
        return tmp_path / "all" / op / "build/webgpu"

    flops = {"metrics": [{"type": "gflops", "value": "6", "name": "adds", "provenance": "logical"}]}
    write_cases(
        built("ai.onnx.CumSum") / "bench.json", cumsum(bench=flops), with_input(dtype="?") | {"name": "odd"}, op=None
    )
    write_cases(built("ai.onnx.CumSum") / "test.json", cumsum(), op=None)
    (built("ai.onnx.CumSum") / "manifest.json").write_text("{}")
    for op in ("ai.onnx.Einsum", "com.microsoft.Slice", "com.microsoft.QMoE"):
        write_cases(built(op) / "test.json", "not even read", op=None)
    done = farm("run", tmp_path / "all", "--budget", 0.01, "--json")
    results = json.loads(done.stdout)["results"]
    assert [(each["case"], each["status"], bool(each["gflops"])) for each in results] == [
        ("rows", "ok", True),
        ("rows_test", "ok", False),
    ]
    foreign, unread = (line for line in done.stderr.splitlines() if line.startswith("warning"))
    assert foreign.endswith("(3): Einsum, com.microsoft.QMoE, com.microsoft.Slice")
    assert "left out" in unread and "case 'odd'" in unread


def test_whole_ranges_of_bits():
    bits, flags = (
        tensor_values(TensorSpec(shape=[999], **fields), "seed")
        for fields in ({"dtype": "uint32", "dist": "uniformBits"}, {"dtype": "bool", "dist": "randint", "max": 1})
    )
    assert np.bitwise_or.reduce(bits) == 2**32 - 1 and 400 < flags.sum() < 600


@pytest.mark.parametrize(("length", "expected"), [(3, [-(2**63), 2**32 + 1, 2**63 - 1]), (0, [])])
def test_slice_moves_int64_and_reads_the_greatest_end_as_its_case_does(length, expected):
    data = tensor(3, dtype="int64", data={"kind": "cycle", "values": [str(2**63 - 1), str(2**32 + 1), str(-(2**63))]})
    output = tensor(length, dtype="int64", tolerance=0, data=expected)
    attrs = {"starts": [-1], "ends": [2**31 - 1], "steps": [-1]}
    case = Case.model_validate({"name": "c", "attrs": attrs, "inputs": {"data": data}, "outputs": {"output": output}})
    [result] = measurer().run(make_job(find_sources()["Slice"], case))
    assert (result.status, bool(result.median_us)) == ("ok", bool(length)), result.reason


def outcome(source, x=None, y=None, **fields):
    case = {"name": "c", "inputs": {"x": x or floats()}, "outputs": {"y": floats(**y or {})}, **fields}
    [result] = measurer().run(make_job(source, Case.model_validate(case), budget_s=0.01))
    return result


@pytest.mark.parametrize(
    ("own", "stated", "status"),
    [
        (0, {}, "wrong"),
        (0, {"tolerance": 0.01}, "ok"),
        (0, {"y": {"tolerance": 0.01}}, "ok"),
        (0, {"relTolerance": 0.01, "x": floats(min=1, max=2)}, "ok"),
        (0, {"tolerance": 0.01, "y": {"tolerance": 0}}, "wrong"),
        (0.01, {}, "ok"),
        (0.01, {"tolerance": 1e-4}, "wrong"),
        (0, {"tolerance": 10}, "error"),
    ],
)
def test_a_stated_tolerance_replaces_the_operators(own, stated, status):
    source = operator("y[i] = x[i] + 0.001;", more=f"op.tolerance(lambda p, i: Tolerance(absolute={own}))")
    assert outcome(source, **stated).status == status


def test_an_expected_nan_is_refused_only_where_the_case_forbids_it():
    copy, x = operator("y[i] = x[i];"), floats(data={"kind": "cycle", "values": [1, "NaN"]})
    assert [outcome(copy, x, **more).status for more in ({}, {"allowNaN": True}, {"allowNaN": False})] == [
        "ok",
        "ok",
        "error",
    ]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"skipGpu": {"category": "todo", "reason": "it needs subnormals"}}, "skipGpu (todo): it needs subnormals"),
        ({"requires": {"features": ["ray-tracing"]}}, "requires the feature ray-tracing"),
        ({"requires": {"limits": {"maxBufferSize": 1 << 50}}}, "requires a maxBufferSize"),
        ({"requires": {"features": ["subgroups"], "limits": {"maxBufferSize": 1 << 20}}}, None),
    ],
)
def test_a_file_may_ask_for_a_skip(fields, reason):
    [result] = measurer().run(
        make_job(find_sources()["CumSum"], Case.model_validate(cumsum(**fields)), check_only=True)
    )
    assert result.status == ("skipped" if reason else "ok") and (reason or "") in (result.reason or "")
