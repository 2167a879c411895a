"""Sizes and values that random small shapes do not reach."""

import pytest

from tests.support.bench import check, make_case
from tests.support.command import farm_json


@pytest.mark.parametrize("case", ["nchw_dispatch_cliff_*", "slice-inner-true-misaligned-*"])
def test_cases_past_the_adapters_limits_run(case):
    results = farm_json("run", "--case", case, "--check-only")["results"]
    assert {result["status"] for result in results} == {"ok"}


@pytest.mark.parametrize("variant", [None, "general"])
@pytest.mark.parametrize(("op", "attrs"), [("CumSum", {"axis": 0}), ("ReduceMin", {"axes": [0]})])
@pytest.mark.parametrize("shape", [[1_200_001], [300_001, 3]])
def test_axes_longer_than_a_drivers_loop_limit(op, attrs, shape, variant):
    result = check(op, make_case(op, {"x": ("float32", shape)}, **attrs), variant)
    assert result.status == "ok", result.reason


@pytest.mark.parametrize("patience", [0, 8])
@pytest.mark.parametrize(("op", "attrs"), [("CumSum", {"axis": 0}), ("ReduceMin", {"axes": [0]}), ("ArgMax", {})])
@pytest.mark.parametrize(("dtype", "shape"), [("float32", [70_001]), ("float16", [3000, 34]), ("int32", [3000, 36])])
def test_waits_between_workgroups_with_and_without_their_fallback(op, attrs, dtype, shape, patience):
    case = make_case(op, {"x": (dtype, shape)}, **attrs)
    result = check(op, case, "lookback" if op == "CumSum" else "posting", {"PATIENCE": patience}, software=False)
    assert result.status == "ok", result.reason


@pytest.mark.parametrize("patience", [0, 8])
@pytest.mark.parametrize(("shape", "axis"), [([2, 9001], 1), ([1500, 3], 0)])
def test_a_scan_longer_than_its_window_takes_over_running_totals(shape, axis, patience):
    case = make_case("CumSum", {"x": ("float32", shape)}, axis=axis, reverse=1)
    tunables = {"PATIENCE": patience, "WORKGROUP_SIZE": 8, "ITEMS_PER_THREAD": 2}
    result = check("CumSum", case, "lookback", tunables, software=False)
    assert result.status == "ok", result.reason


@pytest.mark.parametrize("f16", [True, False])
@pytest.mark.parametrize("count", [3, 4])
def test_a_float16_sum_overflows_to_infinity(count, f16):
    x = {"dtype": "float16", "shape": [count], "data": [60000, 60000, "-Infinity", 1][:count]}
    result = check("CumSum", make_case("CumSum", {"x": x}, axis=0), **({} if f16 else {"f16": False}))
    assert result.status == "ok", result.reason


@pytest.mark.parametrize("dist", ["constant", "uniform"])
@pytest.mark.parametrize(("op", "attrs"), [("CumSum", {"axis": 0}), ("ReduceMean", {})])
def test_a_long_sum_of_like_terms_stays_within_its_bound(op, attrs, dist):
    case = make_case(op, {"x": {"dtype": "float32", "shape": [200_000], "dist": dist, "value": 0.1}}, **attrs)
    for variant in (None, "general"):
        result = check(op, case, variant)
        assert result.status == "ok", result.reason
