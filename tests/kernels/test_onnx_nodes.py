"""ONNX's own node tests for the five operators, from the installed `onnx` package."""

import importlib

import numpy as np
from onnx import helper
from onnx.backend.test.case import node as node_tests

from farm.model.case import Case
from farm.ops.loader import load_operator
from tests.support.bench import built_in, check

# WGSL has no strings. Every other dtype narrows or widens to one that it has, without loss.
LEFT_OUT = {"test_equal_string", "test_equal_string_broadcast"}
STAND_INS = {"f": "float32", "i": "int32", "u": "uint32", "b": "bool"}


def onnx_cases():
    # Importing a module registers its cases. ONNX's own collector would build those of every operator.
    for op in built_in():
        importlib.import_module(f"{node_tests.__name__}.{op.lower()}")
    return [case for case in node_tests._NodeTestCases if not case.name.endswith("_expanded")]


def spec(values, keep_dtype=False):
    values = np.asarray(values)
    dtype = (
        values.dtype.name
        if keep_dtype or values.dtype.name in ("int8", "uint8", "int16")
        else STAND_INS[values.dtype.kind]
    )
    assert np.array_equal(values.astype(dtype), values)
    data = [{np.inf: "Infinity", -np.inf: "-Infinity"}.get(value, value) for value in values.ravel().tolist()]
    return {"dtype": dtype, "shape": values.shape, "data": data}


def test_node_tests_pass():
    cases = onnx_cases()
    assert {case.name for case in cases} >= LEFT_OUT
    ran = dict.fromkeys(built_in(), 0)
    for case in (case for case in cases if case.name not in LEFT_OUT):
        [node], [(inputs, [output])] = case.model.graph.node, case.data_sets
        operator = load_operator(built_in()[node.op_type])
        names = [*operator.inputs, *operator.parameters]
        attrs = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        converted = Case(
            name=case.name,
            attrs={name: value.decode() if isinstance(value, bytes) else value for name, value in attrs.items()},
            inputs={name: spec(v, name in operator.parameters) for name, v in zip(names, inputs, strict=False)},
            outputs={operator.outputs[0]: spec(output)},
        )
        for variant in (None, "general"):
            result = check(node.op_type, converted, variant)
            assert result.status == "ok", (case.name, result.reason)
        ran[node.op_type] += 1
    assert min(ran.values()) >= 2 and sum(ran.values()) >= 35, ran
