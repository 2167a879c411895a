"""That the elementwise operators' probes expose what they are meant to, and that bad cases are refused."""

import pytest

from farm.ops import Invalid
from tests.support.bench import broken, check, make_case

SOME = ("float32", [300])


@pytest.mark.parametrize(
    ("op", "inputs", "old", "new", "probe"),
    [
        ("Tanh", {"x": SOME}, "exp(-2.0 * abs(x))", "exp(-2.0 * min(abs(x), vec4(6.0)))", "small and large"),
        ("Less", {"a": SOME, "b": SOME}, "-magnitude, bits >=", "~magnitude, bits >=", "special values"),
        ("Equal", {"a": SOME, "b": SOME}, "<= vec4(infinity)", "<= vec4(sign)", "special values"),
        ("Pow", {"x": SOME, "y": SOME}, "== vec4(0.5)", "== vec4(0.7)", "negative bases"),
    ],
    ids=["good only near zero", "unequal zeros", "NaN equals itself", "no sign"],
)
def test_a_probe_shows_a_formula_that_only_suits_plain_values(op, inputs, old, new, probe):
    assert probe in broken(op, make_case(op, inputs), "functions.wgsl", old, new)


def test_a_sum_of_more_terms_than_a_dispatch_can_bind():
    case = make_case("Sum", {f"term{n}": ("float16", [n % 2 * 6 + 1, 5]) for n in range(9)})
    result = check("Sum", case, max_bindings=4)
    assert result.status == "ok", result.reason


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "cause"),
    [
        ("Add", {"a": SOME, "b": ("float32", [7])}, {}, "does not broadcast"),
        ("Add", {"a": SOME, "b": ("float16", [300])}, {}, "is float16, but a is float32"),
        ("Exp", {"x": ("int32", [3])}, {}, "must be one of float32, float16"),
        ("Cast", {"x": SOME}, {"to": 8}, "not 8"),
        ("Gelu", {"x": SOME}, {"approximate": "fast"}, "none or tanh"),
    ],
)
def test_bad_cases_are_refused_with_their_cause(op, inputs, attrs, cause):
    with pytest.raises(Invalid, match=cause):
        make_case(op, inputs, **attrs)
