"""What the normalisations' random shapes do not reach, and that their probes expose what they are meant to."""

import pytest

from farm.ops import Invalid
from farm.ops.loader import load_operator
from farm.ops.problem import pose, traffic
from tests.support.bench import broken, built_in, check, make_case

PER_CHANNEL = ["scale", "b", "inputMean", "inputVar"]


def rows(op, dtype, shape, **more):
    weights = {} if op == "Softmax" else {"scale": (dtype, shape[-1:])}
    return make_case(op, {"x": (dtype, shape), **weights}, **more)


def channels(dtype, shape, **attrs):
    per_channel = {name: {"dtype": dtype, "shape": shape[1:2], "min": 1, "max": 2} for name in PER_CHANNEL}
    return make_case("BatchNormalization", {"x": (dtype, shape), **per_channel}, **attrs)


def rotary(x, table, positions, **attrs):
    inputs = {"x": ("float32", x), "cos": ("float32", table), "sin": ("float32", table), "positionIds": positions}
    return make_case("RotaryEmbedding", inputs, **attrs)


@pytest.mark.parametrize("op", ["Softmax", "LayerNormalization", "RMSNormalization"])
def test_a_probe_shows_the_last_term_dropped_from_a_long_sum(op):
    dropping = "own += term(select(vec4f(), held[step], indices(step) < vec4(LENGTH - 1u)));"
    whole = "own += term(select(vec4f(), held[step], inside(step)));"
    assert "dominant entries" in broken(op, rows(op, "float16", [1, 40_001]), "line.wgsl", whole, dropping)


@pytest.mark.parametrize(
    ("op", "shader", "old", "new", "probe"),
    [
        ("Softmax", "softmax.wgsl", "-0x1.fffffep+127f", "0f", "large magnitudes"),
        ("RMSNormalization", "moments.wgsl", " + EPSILON", "", "near epsilon"),
        (
            "LayerNormalization",
            "whole_lines.wgsl",
            "centre_held(centre);\n    write_results(centre, spread_of_held());",
            "let spread = spread_of_held() - f32(LENGTH) * centre * centre;\n"
            "centre_held(centre); write_results(centre, spread);",
            "a large mean",
        ),
    ],
    ids=["greatest from zero", "no epsilon", "variance in one step"],
)
def test_a_probe_shows_a_formula_that_only_suits_plain_values(op, shader, old, new, probe):
    assert probe in broken(op, rows(op, "float16", [8, 100]), shader, old, new)


def test_a_probe_shows_a_batch_normalised_without_epsilon():
    case = channels("float16", [2, 3, 5])
    assert "near epsilon" in broken("BatchNormalization", case, "batch.wgsl", " + EPSILON", "")


def test_positions_reach_the_whole_table():
    case = rotary([1, 1, 64, 8], [1000, 4], ("uint32", [1, 64]))
    broken("RotaryEmbedding", case, "rotary.wgsl", "(token * POSITION_WORDS)", "(token * POSITION_WORDS) % 256u")


@pytest.mark.parametrize("lacking", [{}, {"f16": False, "subgroups": False, "max_workgroup_size": 64}])
@pytest.mark.parametrize(
    ("op", "dtype", "shape", "more"),
    [
        ("Softmax", "float16", [3, 50_257], {}),
        ("Softmax", "float32", [1, 32_000], {}),
        ("Softmax", "float16", [2, 1100, 35], {"axis": 1}),
        ("Softmax", "float32", [2, 150, 64], {"axis": 1}),
        ("LayerNormalization", "float32", [2, 40_004], {"outputs": ["y", "mean", "invStdDev"]}),
        ("RMSNormalization", "float16", [9, 197], {}),
    ],
)
def test_lines_of_real_lengths_with_and_without_features(op, dtype, shape, more, lacking):
    result = check(op, rows(op, dtype, shape, **more), tunables={"WORKGROUP_SIZE": 64}, **lacking)
    assert result.status == "ok", result.reason


def test_attributes_that_are_not_taken_are_named():
    training = check("BatchNormalization", channels("float32", [2, 3], training_mode=1))
    stashing = check("RMSNormalization", rows("RMSNormalization", "float32", [2, 3], stash_type=10))
    assert (training.status, stashing.status) == ("skipped", "skipped")
    assert "training_mode" in training.reason and "stash_type" in stashing.reason


def test_unused_rows_of_the_rotary_tables_do_not_count_as_traffic():
    operator = load_operator(built_in()["RotaryEmbedding"])
    problem = pose(operator, rotary([1, 2, 3, 8], [1000, 4], ("uint32", [1, 3])))
    assert traffic(operator, problem) == (4 * (48 + 2 * 3 * 4 + 3), 4 * 48)


@pytest.mark.parametrize(
    ("field", "make"),
    [
        ("scale.shape", lambda: make_case("RMSNormalization", {"x": ("float32", [4]), "scale": ("float32", [2, 4])})),
        ("x.shape", lambda: rows("LayerNormalization", "float32", [2, 0], outputs=["y", "mean"])),
        ("epsilon", lambda: channels("float32", [2, 3], epsilon="small")),
        ("epsilon", lambda: rows("RMSNormalization", "float32", [2, 3], epsilon=1e300)),
        ("num_heads", lambda: rotary([1, 3, 8], [9, 4], ("uint32", [1, 3]))),
        ("cos.shape", lambda: rotary([1, 2, 3, 8], [9, 8], ("uint32", [1, 3]))),
    ],
)
def test_what_onnx_does_not_define_is_refused(field, make):
    with pytest.raises(Invalid, match=field):
        make()
