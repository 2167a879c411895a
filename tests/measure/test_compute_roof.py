"""What bounds a case, and which peak it is held to."""

import pytest

from farm.measure import admission
from farm.measure.plain import arithmetic_program, peaks_of
from farm.model.adapter import Capabilities, SubgroupMatrix
from tests.support.bench import built_in, make_case, make_job, measurer
from tests.support.operators import floats, measure, operator
from tests.support.results import result

MATRICES = Capabilities(
    f16=True, subgroups=True, subgroup_matrices=[SubgroupMatrix(component="f16", result="f32", m=16, n=8, k=16)]
)


def product(rows, depth, columns, dtype="float32", **settings):
    case = make_case("MatMul", {"a": (dtype, [rows, depth]), "b": (dtype, [depth, columns])})
    return measurer().run(make_job(built_in()["MatMul"], case, **settings))[0]


def test_the_roof_is_arithmetic_only_where_that_takes_longer():
    square, row = product(352, 352, 352), product(1, 2048, 2048)
    assert (square.bound, square.roof_peak, square.flops) == ("compute", "float32", 2 * 352**3)
    assert square.gflops == pytest.approx(square.flops / square.median_us / 1000)
    assert square.peaks.gflops.keys() == {*peaks_of(measurer().gpu)}
    assert len(square.roof_round_us) == len(square.round_us)
    assert (row.bound, row.roof_peak) == ("memory", None)


def test_an_operator_without_flops_has_a_bound_but_no_peaks():
    copy = measure(operator("y[i] = x[i];"))
    assert copy.bound in ("launch", "memory") and (copy.flops, copy.peaks, copy.gflops) == (None, None, None)


@pytest.mark.parametrize("flops", [1e3, 3.3e6, 151e6, 137e9])
@pytest.mark.parametrize("peak", peaks_of(MATRICES))
def test_the_roof_does_the_cases_arithmetic_and_no_more(peak, flops):
    done, least = (arithmetic_program(peak, each, MATRICES)[1] for each in (flops, 0))
    assert done == least if flops < least else flops - max(least, flops / 100) < done <= flops


@pytest.mark.parametrize(("claim", "cause"), [("10**8", None), ("-1", "op.py"), ("'many'", "should give a number")])
def test_a_false_claim_of_flops_gets_no_time(claim, cause, monkeypatch):
    # A busy machine would skip the claim as too slow.
    monkeypatch.setattr(admission, "_LONGEST_LAUNCH_US", 600e6)
    claimed = measure(operator("y[i] = x[i];", more=f"op.flops(lambda p: {claim} * 10)"), x=floats(4))
    assert claimed.status == "error" and (cause or "@op.flops claims too much") in claimed.reason


def test_a_case_that_is_too_heavy_is_skipped_with_the_reason():
    heavy = product(8192, 8192, 8192, timeout_s=10)
    assert heavy.status == "skipped" and "1.1e+03 GFLOP" in heavy.reason and "--timeout" in heavy.reason


def test_roofs_of_different_kinds_say_nothing_of_the_machine():
    copy, arithmetic = result(traffic_bytes=8, flops=64), result(traffic_bytes=8, flops=64, roof_peak="float32")
    assert copy.has_roof_like(result(traffic_bytes=8)) and not copy.has_roof_like(arithmetic)
