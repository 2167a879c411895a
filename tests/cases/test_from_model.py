import json
import os
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from farm.cases.from_model.derive import derive_cases
from farm.model.errors import InputError
from farm.model.paths import shipped
from tests.support.case_files import select
from tests.support.command import farm, farm_json

DIMENSIONS = ["batch=2", "sequence=8"]


def save_model(path, nodes, constants=None, opset=18):
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch_size", "sequence_length", 6]),
        helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch_size", "sequence_length"]),
        helper.make_tensor_value_info("wide", TensorProto.DOUBLE, [3]),
        helper.make_tensor_value_info("late", TensorProto.INT64, []),
    ]
    weights = [numpy_helper.from_array(np.array(value), name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, [], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), path)
    return path


@pytest.fixture
def model(tmp_path):
    node = helper.make_node
    branch = helper.make_graph([node("Equal", ["x", "x"], ["e"])], "b", [], [helper.make_empty_tensor_value_info("e")])
    nodes = [
        node("CumSum", ["x", "axis"], ["c1"], reverse=1),
        node("CumSum", ["c1", "axis"], ["c2"], reverse=1, exclusive=0),
        node("CumSum", ["c2", "axis"], ["c3"]),
        node("CumSum", ["x", "late"], ["c4"]),
        # The slice ends at half the sequence, which the model works out from a shape.
        node("Shape", ["c3"], ["length"], start=1, end=2),
        node("Div", ["length", "two"], ["half"]),
        node("Slice", ["c3", "zero", "half", "one"], ["front"]),
        node("ReduceMin", ["front", "two"], ["least"], keepdims=0),
        node("LogSoftmax", ["least"], ["soft"]),
        node("Equal", ["ids", "zero"], ["padding"]),
        node("Equal", ["wide", "wide"], ["same"]),
        node("NonZero", ["x"], ["places"]),
        node("Equal", ["places", "zero"], ["first"]),
        node("If", ["yes"], ["chosen"], then_branch=branch, else_branch=branch),
    ]
    return save_model(tmp_path / "net.onnx", nodes, {"axis": 1, "zero": [0], "one": [1], "two": [2], "yes": True})


def test_real_shapes_merged_and_the_rest_listed(model, tmp_path):
    written, uncovered = derive_cases(model, DIMENSIONS, None, tmp_path / "out")
    counts = {each.op: (each.cases, each.nodes) for each in written}
    assert counts == {"CumSum": (2, 3), "Div": (1, 1), "Equal": (1, 1), "ReduceMin": (1, 1), "Slice": (1, 1)}
    assert {
        ("CumSum", 1, "axis is not known until the model runs"),
        ("Equal", 1, "WGSL has no double"),
        ("Equal", 1, "a shape is not known until the model runs: NonZero 'places' hides it"),
        ("Equal", 2, "it is inside a branch or a loop"),
        ("LogSoftmax", 1, "no such operator"),
    } <= set(uncovered)

    selection = select(tmp_path / "out")
    assert selection.warnings == []
    backward, forward, _, equal, least, front = (each.case for each in selection.cases)
    assert (backward.attrs, forward.attrs, least.attrs) == ({"reverse": 1}, {}, {"keepdims": 0})
    assert backward.provenance.source == "net.onnx, batch_size=2, sequence_length=8: 2 nodes"
    assert (front.inputs["ends"].data, front.outputs["output"].shape) == ([4], (2, 4, 6))
    assert [each.shape for each in least.outputs.values()] == [(2, 4)]
    assert equal.inputs["a"].dtype == "int32"
    assert "int64" in equal.provenance.notes


def test_an_old_opset_keeps_its_own_attributes_and_defaults(tmp_path):
    nodes = [helper.make_node("Slice", ["x"], ["s"], starts=[1], ends=[2]), helper.make_node("Softmax", ["x"], ["y"])]
    path = save_model(tmp_path / "old.onnx", nodes, opset=9)
    derive_cases(path, DIMENSIONS, shipped("examples"), tmp_path)
    cases = select(tmp_path, kernels=shipped("examples")).cases
    assert [each.case.attrs for each in cases] == [{"starts": [1], "ends": [2]}, {}]
    assert cases[1].case.inputs["x"].shape == (2, 48)


@pytest.mark.parametrize(
    ("dimensions", "message"),
    [
        (["batch=1"], "add --dim sequence_length=N"),
        (["bacth_size=1"], "did you mean 'batch_size'?"),
        (["batch=-1"], "should be NAME=SIZE"),
        (["batch=1", "batch_size=2"], "given twice"),
    ],
)
def test_wrong_dimensions(dimensions, message, model, tmp_path):
    with pytest.raises(InputError, match=message):
        derive_cases(model, dimensions, None, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_not_a_model(content, tmp_path):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(InputError, match="is not an ONNX model"):
        derive_cases(tmp_path / "m.onnx", [], None, tmp_path)


def test_a_damaged_model_gives_cases_or_a_clean_error(model, tmp_path):
    rng, sound, outcomes = random.Random(3), model.read_bytes(), set()
    for _ in range(int(os.environ.get("FARM_FUZZ_ROUNDS", "1000")) // 10):
        damaged = bytearray(sound)
        damaged[rng.randrange(len(sound))] = rng.randrange(256)
        model.write_bytes(damaged)
        try:
            json.dumps(derive_cases(model, DIMENSIONS, None, tmp_path / "out", overwrite=True))
            outcomes.add("cases")
        except InputError:
            outcomes.add("error")
    assert outcomes == {"cases", "error"}


def test_the_command_writes_cases_that_run_and_overwrites_nothing(model, tmp_path):
    command = ["cases", "from-model", model, "--dim", "batch=2", "--dim", "sequence=8"]
    assert "LogSoftmax (1)" in farm(*command, cwd=tmp_path).stdout
    results = farm_json("run", "net-cases", "--check-only", cwd=tmp_path)["results"]
    assert [result["status"] for result in results] == ["ok"] * 6

    edited = tmp_path / "net-cases/Slice/bench.json"
    edited.write_text("mine")
    assert "--force" in farm(*command, cwd=tmp_path, expect=2).stderr
    assert edited.read_text() == "mine"
    assert len(farm_json(*command, "--force", cwd=tmp_path)["written"]) == 5
    assert json.loads(edited.read_text())["op"] == "Slice"
