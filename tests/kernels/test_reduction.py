"""What the reductions' random shapes do not reach, and that their probes expose what they are meant to."""

import pytest

from farm.ops import Invalid
from farm.ops.loader import load_operator
from farm.ops.problem import pose, traffic
from tests.support.bench import broken, built_in, check, make_case

MASK = "(vec4(whole) | (within < vec4(RUN)))"
DROPS_THE_LAST = "(within < vec4(RUN - 1u))"


def one_input(op, dtype, shape, **more):
    return make_case(op, {"x": (dtype, shape)}, **more)


@pytest.mark.parametrize(
    ("op", "probe"),
    [
        ("ReduceSum", "small integers"),
        ("ReduceMean", "small integers"),
        ("ReduceMin", "minima at the edges"),
        ("ReduceMax", "maxima at the edges"),
        ("ArgMax", "maxima at the edges"),
    ],
)
def test_a_probe_shows_the_last_term_dropped_from_a_long_line(op, probe):
    x = {"dtype": "float32", "shape": [1_000_000], "min": 1, "max": 2}
    assert probe in broken(op, make_case(op, {"x": x}), "shares.wgsl", MASK, DROPS_THE_LAST)


def test_a_probe_shows_zeros_that_do_not_tie():
    tying = "select(keys, enter(SIGN >> SHIFT), keys == enter(vec4u()))"
    assert "ties" in broken("ArgMax", one_input("ArgMax", "float32", [40, 9], axis=1), "states.wgsl", tying, "keys")


def test_a_probe_shows_padding_taken_for_zeros():
    x = {"dtype": "float32", "shape": [1, 2, 8, 8], "min": 1, "max": 2}
    case = make_case("MaxPool", {"x": x}, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    assert "negative" in broken("MaxPool", case, "strips.wgsl", "select(neutral(),", "select(enter(vec4u()),")


@pytest.mark.parametrize("flags", [{}, {"reverse": 1}, {"exclusive": 1}, {"reverse": 1, "exclusive": 1}])
@pytest.mark.parametrize(("dtype", "length"), [("float32", 5), ("float16", 7), ("int32", 2 + 4 * 2100)])
def test_scans_of_rows_that_share_vectors(dtype, length, flags):
    result = check("CumSum", one_input("CumSum", dtype, [5, length], axis=1, **flags))
    assert result.status == "ok", result.reason


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_a_window_wholly_in_the_padding_gives_zero(op):
    case = make_case(op, {"x": {"dtype": "float32", "shape": [1, 1, 1], "data": [-3]}}, kernel_shape=[1], pads=[1, 1])
    expected = case.outputs["y"].model_dump(exclude_unset=True) | {"data": [0, -3, 0]}
    result = check(op, case.model_validate(case.model_dump(exclude_unset=True) | {"outputs": {"y": expected}}))
    assert result.status == "ok", result.reason


def test_a_pools_traffic_leaves_out_what_no_window_covers():
    operator = load_operator(built_in()["MaxPool"])
    case = one_input("MaxPool", "float32", [1, 3, 8, 8], kernel_shape=[1, 2], strides=[2, 4])
    assert traffic(operator, pose(operator, case)) == (4 * 3 * 4 * 4, 4 * 3 * 4 * 2)


@pytest.mark.parametrize(
    ("op", "shape", "attrs", "cause"),
    [
        ("MaxPool", [1, 1, 4], {}, "is required"),
        ("MaxPool", [4, 4], {"kernel_shape": [2]}, "at least one more"),
        ("MaxPool", [1, 1, 4, 4], {"kernel_shape": [2]}, "must hold 2 numbers"),
        ("MaxPool", [1, 1, 4], {"kernel_shape": [2], "strides": [0]}, "of at least 1"),
        ("AveragePool", [1, 1, 4], {"kernel_shape": [9]}, "does not fit"),
        ("AveragePool", [1, 1, 4], {"kernel_shape": [2], "auto_pad": "SAME"}, "must be one of"),
        ("AveragePool", [1, 1, 4], {"kernel_shape": [2], "auto_pad": "VALID", "pads": [1, 0]}, "cannot be given"),
        ("ArgMax", [0, 3], {}, "no greatest element"),
        ("ReduceSum", [3], {"axes": [1]}, "no axis 1"),
        ("GlobalAveragePool", [3], {}, "one of channels"),
    ],
)
def test_bad_cases_are_refused_with_their_cause(op, shape, attrs, cause):
    with pytest.raises(Invalid, match=cause):
        one_input(op, "float32", shape, **attrs)
