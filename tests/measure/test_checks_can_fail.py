"""Tolerances that let zeros through, and integer inputs that try only their lowest bit."""

import numpy as np
import pytest

from tests.support.bench import measurer
from tests.support.operators import floats, job_of, measure, operator

LOOSE = "op.tolerance(lambda p, i: Tolerance(absolute=1e-3))\n"
WORDS, SIGNED = ({"dtype": dtype, "shape": [100]} for dtype in ("uint32", "int32"))
LOOKUP = {"reference": 'i["x"][i["at"]]', "inputs": ("x", "at")}


@pytest.mark.parametrize("check_only", [False, True])
@pytest.mark.parametrize("body", ["y[i] = 0.0;", "y[i] = x[i];"])
def test_a_case_that_zeros_would_pass_is_not_verified(body, check_only):
    result = measure(operator(body, more=LOOSE), x=floats(scale=1e-6), check_only=check_only)
    assert (result.status, result.median_us) == ("error", None)
    assert result.reason.startswith("not verified: an all-zero y")


def test_one_check_that_can_fail_is_enough_and_a_true_zero_needs_none():
    probe = 'op.probes(lambda p, i, rng: [Probe("large", {"x": i["x"] * 1e6})])'
    assert measure(operator("y[i] = x[i];", more=LOOSE + probe), x=floats(scale=1e-6)).status == "ok"
    assert measure(operator("y[i] = x[i];", more=LOOSE), x=floats(dist="constant", value=0)).status == "ok"


@pytest.mark.parametrize(
    ("x", "body"),
    [
        (WORDS, "y[i] = x[i] & 0x7fffffffu;"),
        (SIGNED, "y[i] = i32(f32(x[i]));"),
        (SIGNED, "y[i] = max(x[i], -2147483647);"),
    ],
)
def test_integers_are_tried_over_their_whole_range(x, body):
    result = measure(operator(body), x=x, check_only=True)
    assert (result.status, result.mismatch.check) == ("wrong", "x over its whole range")
    assert "@op.ranges" in result.reason


def test_sums_that_wrap_are_right():
    result = measure(operator("y[i] = 3 * x[i];", '3 * i["x"].astype(np.int64)'), x=SIGNED, check_only=True)
    assert (result.status, result.warnings) == ("ok", [])


def test_a_declared_range_is_kept_to_and_tried_to_its_ends(tmp_path):
    ranges = 'op.ranges(lambda p: {"x": (5, 900)})'
    assert measure(operator("y[i] = clamp(x[i], 5, 900);", more=ranges), x=SIGNED).status == "ok"
    assert measure(operator("y[i] = clamp(x[i], 5, 900);", more=ranges), x={**SIGNED, "scale": 9}).status == "ok"
    for body in ("y[i] = min(x[i], 899);", "y[i] = max(x[i], 6);"):
        assert measure(operator(body, more=ranges), x=SIGNED).status == "wrong"
    measurer().run(job_of(operator("y[i] = x[i];", more=ranges), check_only=True, x=SIGNED), tmp_path)
    assert len(set(np.load(next(tmp_path.rglob("*.npz")))["x"])) > 50


@pytest.mark.parametrize(
    ("ranges", "cause"), [('{"z": (0, 1)}', "'z', which is no input"), ('{"x": (-9, -1)}', "no uint32")]
)
def test_a_mistaken_range_names_the_hook(ranges, cause):
    result = measure(operator("y[i] = x[i];", more=f"op.ranges(lambda p: {ranges})"), x=WORDS)
    assert result.status == "error"
    assert "op.py:18: @op.ranges" in result.reason and cause in result.reason


def test_a_reference_that_refuses_keeps_working_with_a_warning_and_other_inputs_are_still_tried():
    result = measure(operator("y[i] = x[at[i]];", **LOOKUP), x=WORDS, at=WORDS)
    [warning] = result.warnings
    assert result.median_us and "at is not checked" in warning and "IndexError" in warning and "@op.ranges" in warning
    assert measure(operator("y[i] = x[at[i]] & 0xffu;", **LOOKUP), x=WORDS, at=WORDS).status == "wrong"


def test_a_reference_must_answer_over_a_declared_range():
    def outcome(last):
        source = operator("y[i] = x[at[i]];", **LOOKUP, more=f'op.ranges(lambda p: {{"at": (0, {last})}})')
        result = measure(source, x=floats(), at=WORDS, check_only=True)
        return result.status, result.warnings

    assert (outcome(99), outcome(100)) == (("ok", []), ("error", []))


def test_answers_too_large_for_the_output_are_no_check():
    result = measure(operator("y[i] = 3 * x[i];", '3.0 * i["x"]'), x=SIGNED, check_only=True)
    assert result.status == "ok" and "y cannot hold the answers" in result.warnings[0]


def test_where_answers_overflow_bytes_are_still_tried():
    half = {"reference": 'i["x"] / 2', "output": 'Tensor("float16", (100,))'}
    assert measure(operator("y[i] = f16(x[i]) / 2;", **half), x=SIGNED, check_only=True).status == "ok"
    assert measure(operator("y[i] = f16(sign(x[i])) / 2;", **half), x=SIGNED, check_only=True).status == "wrong"


def test_a_reference_that_loops_by_its_values_is_not_left_to_hang():
    source = operator("y[i] = x[i];", 'np.array([sum(1 for _ in range(n)) for n in i["x"]])')
    result = measure(source, x=WORDS, check_only=True)
    assert result.status == "ok" and "ever longer" in result.warnings[0]


def test_what_planting_makes_true_holds_for_the_probe_too():
    source = operator("y[i] = x[i];", 'np.sort(i["x"])', more='op.plant(lambda p, i, rng: i["x"].sort())')
    result = measure(source, x=SIGNED, check_only=True)
    assert (result.status, result.warnings) == ("ok", [])


def test_an_empty_input_does_not_switch_the_probe_off():
    source = operator("y[i] = x[i] & 1u;", inputs=("x", "unused"))
    assert measure(source, x=WORDS, unused=floats(0), check_only=True).status == "wrong"


def test_given_integers_are_never_altered():
    result = measure(operator("y[i] = x[i] & 0xffu;"), x={**WORDS, "dist": "constant", "value": 7}, check_only=True)
    assert (result.status, result.warnings) == ("ok", [])
