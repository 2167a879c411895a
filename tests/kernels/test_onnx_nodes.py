"""ONNX's own node tests, from the installed `onnx` package, with their stored outputs as the expected values."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from farm.cases.node_tests import named_values, node_tests_of
from farm.model.case import Case
from farm.model.tensor import ITEM_BYTES
from farm.ops.loader import load_operator
from farm.ops.onnx_operator import plain_attribute
from farm.ops.onnx_schemas import onnx_schemas
from tests.support.bench import built_in, check
from tests.support.effort import THOROUGH
from tests.support.variants import OPERATORS, variants_of

# How many of each operator's tests pass at the least.
LEAST = {
    **{"Equal": 8, "Less": 8, "Greater": 8, "Add": 8, "Sub": 9, "Mul": 9, "Div": 10, "Pow": 12, "Sum": 3, "Where": 2},
    **{"Cast": 4, "Clip": 12, "Abs": 1, "Relu": 1, "Sigmoid": 2, "Tanh": 2, "Exp": 2, "Erf": 1, "Sqrt": 2, "Gelu": 4},
    **{"Slice": 8, "SpaceToDepth": 4, "DepthToSpace": 2, "Transpose": 7, "Concat": 12, "Split": 16, "Expand": 2},
    **{"Gather": 4, "Pad": 11, "ReduceMin": 10, "ReduceMax": 11, "ReduceSum": 12, "ReduceMean": 8, "ArgMax": 16},
    **{"CumSum": 9, "MaxPool": 19, "AveragePool": 24, "GlobalAveragePool": 2, "Softmax": 7, "LayerNormalization": 19},
    **{"RMSNormalization": 19, "BatchNormalization": 2, "RotaryEmbedding": 8},
    **{"MatMul": 7, "Gemm": 22, "Conv": 6, "Attention": 50 if THOROUGH else 8},
}
# Its many tests take a software driver a second each to compile.
EVERY = {} if THOROUGH else {"Attention": 6}
# These take the place of a type that WGSL lacks, where they hold the same values.
STAND_INS = {"float64": "float32", "int64": "int32", "uint64": "uint32", "uint16": "uint32"}
# Their outputs were written down to four decimal places.
ROUNDED = {"test_averagepool_2d_ceil_last_window_starts_on_pad"}
# onnx 1.24 counts the cells that ceil_mode adds in this mean, unlike ONNX Runtime and PyTorch. Our reference judges it.
DISPUTED = {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}


def spec(given, keep_dtype):
    """None for what WGSL cannot hold."""
    values = numpy_helper.to_array(given) if isinstance(given, TensorProto) else np.asarray(given)
    dtype = values.dtype.name if keep_dtype else STAND_INS.get(values.dtype.name, values.dtype.name)
    if dtype not in ITEM_BYTES or not np.array_equal(values.astype(dtype), values, equal_nan=True):
        return None
    special = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    return {"dtype": dtype, "shape": values.shape, "data": [special.get(str(v), v) for v in values.ravel().tolist()]}


def as_case(operator, test):
    """None for a test that is left out: one in training mode, or with a type that WGSL lacks."""
    attrs = {each.name: plain_attribute(each) for each in test.model.graph.node[0].attribute}
    # A conversion's result is of the very type that it names.
    exact = {*operator.parameters, *(named_values(operator, test, "outputs") if "to" in attrs else ())}
    inputs, outputs = (
        {name: spec(values, name in exact) for name, values in named_values(operator, test, role).items()}
        for role in ("inputs", "outputs")
    )
    if attrs.get("training_mode") or None in (*inputs.values(), *outputs.values()):
        return None
    if test.name in DISPUTED:
        del outputs["Y"]["data"]
    rounded = {"tolerance": 1e-4} if test.name in ROUNDED else {}
    return Case.model_validate({"name": test.name, "attrs": attrs, "inputs": inputs, "outputs": outputs, **rounded})


@pytest.mark.parametrize("op", [op for op in OPERATORS if op in onnx_schemas()])
def test_node_tests_pass_through_every_variant(op):
    operator, passed, skipped = load_operator(built_in()[op]), 0, {}
    for case in filter(None, (as_case(operator, test) for test in node_tests_of(op)[:: EVERY.get(op, 1)])):
        for variant in variants_of(op):
            result = check(op, case, variant, software=False)
            assert result.status in ("ok", "skipped"), (case.name, variant, result.reason)
        # The last variant is the one that has to take every case.
        passed += result.status == "ok"
        skipped |= {case.name: result.reason} if result.status == "skipped" else {}
    assert passed >= LEAST[op], skipped
